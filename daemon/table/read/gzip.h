/* Decompression of gzip input. */
#pragma once

#include "table/read/input.h"

/* Decompresses `input` into a temporary file. Returns its descriptor, or -1. */
[[nodiscard]] int table_decompress_gzip(const table_input_t *input, error_info_t *error);
