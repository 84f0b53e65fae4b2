/* Reads NumPy .npy files. */
#pragma once

#include "table/read/input.h"

[[nodiscard]] batch_reader_t *table_open_npy(const table_input_t *input, error_info_t *error);
