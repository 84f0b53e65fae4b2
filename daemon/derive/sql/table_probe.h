/* Detection of the tables that a query references.
 *
 * Only SQLite's parser can determine which identifiers are tables, and it has no callback for an
 * unknown one. It does, however, try a module of the same name as an eponymous virtual table. So
 * each identifier is registered as a module whose xConnect records the name and fails. */
#pragma once

#include "common/arena.h"

#include <sqlite3.h>

typedef struct {
    arena_t *arena;
    /* The first undeclared table, without case markers, or nullptr. If the query spells the name in
     * several cases, this is a spelling that follows FROM or JOIN, if there is one. */
    const char *missing_table;
} sql_table_probe_t;

/* Registers a module for each identifier in `query`. `probe` must outlive `database`. Returns an
 * SQLite result code. */
int sql_register_table_probes(sqlite3 *database, const char *query, sql_table_probe_t *probe);
