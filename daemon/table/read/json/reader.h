/* Reads JSON rows: an array, JSON Lines, or a page of API results. */
#pragma once

#include "table/read/input.h"

[[nodiscard]] batch_reader_t *table_open_json(const table_input_t *input, error_info_t *error);
