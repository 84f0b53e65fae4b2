/* Gives `/` and `%` their mathematical meaning. SQLite truncates the quotient of two integers and
 * the operands of `%`, and its operators cannot be overloaded, so the query's text is rewritten. */
#pragma once

#include "common/buffer.h"
#include "derive/sql/tokenizer.h"

/* Appends the valid query of `tokens` to `output`, with `a / b` as `a * 1.0 / b` and `a % b` as
 * `mod(a, b)`. */
void sql_rewrite_arithmetic(const sql_token_list_t *tokens, buffer_t *output);
