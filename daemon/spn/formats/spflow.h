/* SPFlow's text format:
 *
 *     sum      = term { "+" term }
 *     term     = [ number "*" ] factor { "*" factor }
 *     factor   = "(" sum ")" | Name "(" "V" digits "|" argument { ";" argument } ")"
 *     argument = [ key "=" ] ( number | "[" number { "," number } "]" )
 */
#pragma once

#include "spn/circuit/model.h"

/* `bytes[size]` must be NUL. */
[[nodiscard]] spn_model_t *spn_read_spflow(const void *bytes, size_t size, error_info_t *error);
[[nodiscard]] bool spn_write_spflow(const spn_model_t *model, buffer_t *bytes, error_info_t *error);
