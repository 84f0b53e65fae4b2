/* HDF5 set-up shared by the table reader, the table writer and the field export. A function that
 * returns a handle returns a negative one on failure, which makes later HDF5 calls fail too. */
#pragma once

#include "common/error.h"

#include <hdf5.h>

/* Returns a file access property list with locking disabled, and disables HDF5's printing of errors
 * on this thread. */
hid_t table_create_hdf5_access_list(void);

/* Creates or truncates `path`. `use_v18_format` selects the file format of HDF5 1.8, which encodes
 * compound types more compactly than the default format. */
hid_t table_create_hdf5_file(const char *path, bool use_v18_format);

/* Closes a created file and every object that is open in it, and clears HDF5's error stack. Sets
 * `error` only if closing fails. */
[[nodiscard]] bool table_close_hdf5_file(hid_t file, error_info_t *error);

/* Sets ERROR_INTERNAL and returns false. */
bool fail_hdf5_write(error_info_t *error);
