/* SQLite cannot interrupt a call of a function, and these can run for minutes on small arguments:
 * printf, format, instr, replace and the trims. Each is overridden by a function that checks for
 * interruption, bounds the work, and then calls the original on a second connection. */
#pragma once

#include "derive/sql/query_state.h"

#include <sqlite3.h>

/* `state` must outlive `database`. Returns an SQLite result code. */
int sql_register_guarded_functions(sqlite3 *database, sql_query_state_t *state);
