/* Additional scalar and aggregate SQL functions. */
#pragma once

#include "derive/sql/query_state.h"

#include <sqlite3.h>

/* `state` must outlive `database`. Returns an SQLite result code. */
int sql_register_functions(sqlite3 *database, sql_query_state_t *state);
