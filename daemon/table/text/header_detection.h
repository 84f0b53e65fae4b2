/* Classifies the lines before the data of a file that declares no format: titles, column names,
 * units and a ruler. An ambiguous line is an error whose field is the option that resolves it. */
#pragma once

#include "table/text/layout.h"

[[nodiscard]] bool text_detect_header(text_head_t *head, error_info_t *error);
