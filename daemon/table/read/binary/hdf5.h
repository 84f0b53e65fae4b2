/* Reads HDF5 groups and compound datasets. */
#pragma once

#include "table/read/input.h"

/* HDF5 does not validate its input, so call this only in the sandbox process. */
[[nodiscard]] batch_reader_t *table_open_hdf5(const table_input_t *input, error_info_t *error);
