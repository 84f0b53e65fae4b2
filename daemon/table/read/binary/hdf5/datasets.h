/* Selects the datasets of an HDF5 file that form the table, and rejects files that refer to other
 * files. */
#pragma once

#include "table/read/input.h"

#include <hdf5.h>

typedef struct {
    const char *path; /* relative to the root group */
    const char *name; /* the suffix of `path` below the table's group */
    size_t row_count;
    bool is_compound; /* a compound dataset is a complete table */
} hdf5_dataset_t;

typedef ARRAY(hdf5_dataset_t) hdf5_dataset_list_t;

/* Appends the datasets of `group`, or of the default group if it is nullptr, to `selected`. Their
 * strings and any warnings are stored in `schema`. */
[[nodiscard]] bool hdf5_select_datasets(hid_t file, const char *group, table_t *schema,
                                        hdf5_dataset_list_t *selected, error_info_t *error);

/* Sets ERROR_INVALID_INPUT with the innermost message of HDF5's error stack. Returns false. */
bool fail_hdf5_read(error_info_t *error);
