#include "derive/sql/case_collisions.h"

#include "derive/sql/tokenizer.h"

#include <sqlite3.h>
#include <string.h>

static const char CASE_MARKER[] = "\xE2\x81\xA3"; /* U+2063, valid in an unquoted identifier */

static bool has_case_collision(const sql_case_collisions_t *collisions, const char *name,
                               size_t length)
{
    for (size_t i = 0; i < collisions->names.count; i++) {
        const char *colliding_name = collisions->names.items[i];
        if (sqlite3_strnicmp(colliding_name, name, (int)length) == 0 &&
            colliding_name[length] == '\0')
            return true;
    }
    return false;
}

void sql_collect_case_collisions(sql_case_collisions_t *collisions, const table_t *schema)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        const char *name = schema->columns[i].name;
        size_t earlier_index = 0;
        while (earlier_index < i && sqlite3_stricmp(name, schema->columns[earlier_index].name) != 0)
            earlier_index++;
        if (earlier_index < i)
            ARRAY_PUSH(&collisions->names, name);
    }
}

static void append_character(char character, bool needs_markers, buffer_t *output)
{
    buffer_append(output, &character, 1);
    if (needs_markers && character >= 'A' && character <= 'Z')
        buffer_append_text(output, CASE_MARKER);
}

void sql_append_marked_identifier(const sql_case_collisions_t *collisions, const char *name,
                                  buffer_t *output)
{
    bool needs_markers = has_case_collision(collisions, name, strlen(name));
    buffer_append_text(output, "\"");
    for (; *name; name++) {
        append_character(*name, needs_markers, output);
        if (*name == '"')
            buffer_append_text(output, "\"");
    }
    buffer_append_text(output, "\"");
}

void sql_append_marked_query(const sql_case_collisions_t *collisions, const char *query,
                             buffer_t *output)
{
    bool is_qualified = false; /* after "table.", a keyword is an identifier */
    while (*query) {
        sql_token_t token = sql_scan_token(query);
        bool needs_markers = token.name && (is_qualified || sql_token_can_be_column(token)) &&
                             has_case_collision(collisions, token.name, token.name_length);
        is_qualified = *query == '.';
        for (; query < token.end; query++)
            append_character(*query, needs_markers, output);
    }
}

char *sql_strip_case_markers(const char *text, arena_t *arena)
{
    char *copy = arena_allocate(arena, strlen(text) + 1, 1);
    for (char *destination = copy; destination && *text;) {
        if (strncmp(text, CASE_MARKER, sizeof CASE_MARKER - 1) == 0)
            text += sizeof CASE_MARKER - 1;
        else
            *destination++ = *text++;
    }
    return copy;
}
