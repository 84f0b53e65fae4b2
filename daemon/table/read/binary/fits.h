/* Reads FITS binary and ASCII tables, including HEALPix maps. */
#pragma once

#include "table/read/input.h"

/* cfitsio does not validate its input, so call this only in the sandbox process. */
[[nodiscard]] batch_reader_t *table_open_fits(const table_input_t *input, error_info_t *error);
