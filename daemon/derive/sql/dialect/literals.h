/* Makes single-precision cells equal to the numbers that a query spells them with.
 *
 * The 32-bit real nearest to 0.1 is 0.100000001…, so `z = 0.1` would match nothing. A cell that is
 * the rounding of a literal is therefore given to SQLite as that literal. This preserves the order
 * of cells, and works in every kind of expression. */
#pragma once

#include "derive/sql/tokenizer.h"

#include <sqlite3.h>

/* The literals that single precision cannot represent, in increasing order. */
typedef ARRAY(double) sql_literal_list_t;

/* Uses `database` to parse each number as the query does. Sets literals->failed on failure. */
void sql_collect_literals(sqlite3 *database, const sql_token_list_t *tokens,
                          sql_literal_list_t *literals);

/* Returns the literal, of either sign, that rounds to `cell`, or else `cell`. */
double sql_match_literal(const sql_literal_list_t *literals, double cell);
