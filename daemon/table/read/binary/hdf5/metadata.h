/* Reads units, descriptions and header attributes from an HDF5 file. Strings are allocated in the
 * schema's arena. */
#pragma once

#include "table/table.h"

#include <hdf5.h>

/* Returns a column with the unit and description in the attributes of `dataset`; each is nullptr if
 * absent. */
column_t hdf5_read_dataset_attributes(hid_t file, hid_t dataset, table_t *schema);

/* Reads units and descriptions from the astropy metadata dataset of the table at `path`, if there
 * is one. */
[[nodiscard]] bool hdf5_read_column_metadata(hid_t file, const char *path, table_t *schema,
                                             error_info_t *error);

/* Stores the scalar numeric attributes of a simulation's Header group, such as BoxSize, in
 * TABLE_METADATA_COMMENTS. */
[[nodiscard]] bool hdf5_read_header_group(hid_t file, table_t *schema, error_info_t *error);
