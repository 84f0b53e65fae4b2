/* Reads VOTable files in the TABLEDATA, BINARY and BINARY2 serialisations. */
#pragma once

#include "table/read/input.h"

[[nodiscard]] batch_reader_t *table_open_votable(const table_input_t *input, error_info_t *error);
