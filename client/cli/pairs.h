/* Options of the form NAME=VALUE, which add members to a JSON object. */
#pragma once

#include "common/error.h"

#include <jansson.h>

/* Parse `text` as an option of type PAIRS, UNITS or MAPPING, and add its members to the object. */
[[nodiscard]] bool pairs_add_assignment(json_t *pairs, const char *text, error_info_t *error);
[[nodiscard]] bool pairs_add_units(json_t *columns, const char *text, error_info_t *error);
[[nodiscard]] bool pairs_add_mapping(json_t *mapping, const char *text, error_info_t *error);
