/* Reads delimited text, including ECSV, RDB and Virgo database responses. */
#pragma once

#include "table/read/input.h"

[[nodiscard]] batch_reader_t *table_open_text(const table_input_t *input, error_info_t *error);
