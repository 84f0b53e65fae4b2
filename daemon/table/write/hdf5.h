/* Writes a table as an HDF5 compound dataset. */
#pragma once

#include "table/batch_reader.h"

[[nodiscard]] bool table_write_hdf5(batch_reader_t *reader, const char *path,
                                    const execution_context_t *execution, error_info_t *error);
