/* An input as an SQLite virtual table. The client data of the module is a sql_input_t.
 *
 * The first scan of each table reference is streamed, so a table larger than memory can be filtered
 * or aggregated. Rows that are scanned again, as in the inner loop of a join, are materialized and
 * indexed. Rows that must be sorted are materialized if they fit in memory. */
#pragma once

#include <sqlite3.h>

extern const sqlite3_module SQL_INPUT_MODULE;
