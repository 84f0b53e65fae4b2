/* Reads FITS and HDF5 files in a child process with resource limits. */
#pragma once

#include "table/read/input.h"

[[nodiscard]] batch_reader_t *table_open_fits_sandboxed(const table_input_t *input,
                                                        error_info_t *error);
[[nodiscard]] batch_reader_t *table_open_hdf5_sandboxed(const table_input_t *input,
                                                        error_info_t *error);

/* Call this first in the main function of any program that reads FITS or HDF5 tables. In the child
 * process it parses the file and exits; otherwise it returns immediately. */
void table_run_sandbox_if_requested(int argc, char **argv);
