/* SQLite's identifiers are case-insensitive, but catalogues can have both z and Z. If a table has
 * two such columns, an invisible marker is appended to each upper-case letter of that name, in the
 * table declarations and in the query, which makes the name case-sensitive. */
#pragma once

#include "common/array.h"
#include "table/table.h"

/* Initialise with `{}`, and release `names` with ARRAY_RELEASE. */
typedef struct {
    ARRAY(const char *) names; /* borrowed from the schemas */
} sql_case_collisions_t;

void sql_collect_case_collisions(sql_case_collisions_t *collisions, const table_t *schema);

/* These append a quoted identifier, or a complete query, to `output` with case markers inserted. */
void sql_append_marked_identifier(const sql_case_collisions_t *collisions, const char *name,
                                  buffer_t *output);
void sql_append_marked_query(const sql_case_collisions_t *collisions, const char *query,
                             buffer_t *output);

/* Returns a copy of `text` without case markers, or nullptr if allocation fails. */
char *sql_strip_case_markers(const char *text, arena_t *arena);
