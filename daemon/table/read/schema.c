#include "table/read/schema.h"

#include "common/hash_map.h"
#include "common/macros.h"
#include "table/format.h"
#include "table/text/parse/scanner.h"

#include <stdio.h>
#include <string.h>

bool schema_fail_too_many_columns(const table_read_options_t *options, error_info_t *error)
{
    return fail_with_code(error, ERROR_TOO_LARGE, "the table has more than %zu columns",
                          options->max_columns);
}

bool schema_add_column(table_t *schema, const column_t *prototype,
                       const table_read_options_t *options, error_info_t *error)
{
    if (schema->column_count >= options->max_columns)
        return schema_fail_too_many_columns(options, error);
    if (prototype->name && strlen(prototype->name) > MAX_NAME_BYTES)
        return fail_invalid_input(
            error, "the name of column %zu is longer than %d bytes: it has %zu",
            schema->column_count + 1, MAX_NAME_BYTES, strlen(prototype->name));
    return table_add_column(schema, prototype, error);
}

bool schema_add_vector_columns(table_t *schema, const column_t *prototype, size_t count,
                               const table_read_options_t *options, error_info_t *error)
{
    char name[MAX_NAME_BYTES + 32];
    column_t element = *prototype;
    element.name = count > 1 && prototype->name ? name : prototype->name;
    for (size_t i = 0; i < count; i++) {
        snprintf(name, sizeof name, "%s_%zu", prototype->name ? prototype->name : "", i);
        if (!schema_add_column(schema, &element, options, error))
            return false;
    }
    return true;
}

bool schema_store_comments(table_t *schema, const char *text, size_t length, error_info_t *error)
{
    const size_t max_bytes = 64 << 10;
    buffer_t comments = {};
    text_scanner_t scanner = {.next = text, .end = text + length};
    while (scanner.next < scanner.end && comments.size < max_bytes) {
        text_cell_t line = text_scan_line(&scanner);
        if (line.length > 0)
            buffer_printf(&comments, "%.*s\n", (int)MIN(line.length, max_bytes), line.text);
    }
    bool ok = (!comments.failed || fail_no_memory(error)) &&
              (!comments.data ||
               table_set_metadata(schema, TABLE_METADATA_COMMENTS, comments.data, error));
    buffer_release(&comments);
    return ok;
}

unsigned schema_get_known_flags(const table_t *known_columns, const char *name)
{
    int index = known_columns ? table_find_column(known_columns, name) : -1;
    if (index < 0)
        return 0;
    return known_columns->columns[index].type == COLUMN_TEXT ? CELL_TEXT : CELL_DECLARED_NUMERIC;
}

void schema_adopt_known_columns(table_t *schema, size_t min_count,
                                const table_read_options_t *options)
{
    const table_t *known = options->known_columns;
    if (!known || known->column_count < MAX(min_count, 1) ||
        known->column_count > schema->column_count)
        return;
    for (size_t i = 0; i < schema->column_count; i++)
        if (*schema->columns[i].name)
            return;
    for (size_t i = 0; i < known->column_count; i++) {
        schema->columns[i].name = arena_strdup(&schema->strings, known->columns[i].name);
        schema->columns[i].unit = arena_strdup(&schema->strings, known->columns[i].unit);
    }
    if (table_find_column(known, "col1") != 0)
        warning_list_add(
            &schema->warnings, "columns_matched_by_position",
            "the file has no column names, so its %zu columns were matched by position",
            known->column_count);
}

void schema_warn_skipped_column(table_t *schema, const char *name, const char *reason)
{
    warning_list_add(&schema->warnings, "column_skipped", "column \"%.200s\" was skipped: %s",
                     name ? name : "", reason);
}

/* Replaces the non-ASCII bytes of `*text` with "?" if it is not valid UTF-8. Old headers often
 * contain a Latin-1 byte, which should not make the file unreadable. */
static void replace_invalid_utf8(table_t *schema, const char **text)
{
    if (text_is_utf8(*text, strlen(*text)))
        return;
    char *copy = arena_strdup(&schema->strings, *text);
    for (char *next = copy; next && *next; next++)
        if ((unsigned char)*next >= 0x80)
            *next = '?';
    *text = copy ? copy : "";
}

/* An entry in the set of column names that are in use. */
typedef struct {
    const char *name;
    size_t last_suffix; /* the largest N for which NAME_N has been tried; initially 1 */
    UT_hash_handle hh;
} name_entry_t;

static name_entry_t *find_name(name_entry_t *used_names, const char *name)
{
    name_entry_t *entry = nullptr;
    HASH_FIND_STR(used_names, name, entry);
    return entry;
}

static bool add_name(name_entry_t **used_names, name_entry_t *entry, const char *name)
{
    *entry = (name_entry_t){.name = name, .last_suffix = 1};
    HASH_ADD_KEYPTR(hh, *used_names, name, strlen(name), entry);
    return HASH_WAS_ADDED(entry);
}

/* Gives column `index` a name that is not in `used_names`. Returns false if out of memory. */
static bool rename_column(table_t *schema, size_t index, name_entry_t *used_names,
                          bool warn_if_unnamed)
{
    const char *old_name = schema->columns[index].name;
    const char *stem = *old_name ? old_name : arena_printf(&schema->strings, "col%zu", index + 1);
    const char *name = stem;
    while (name && find_name(used_names, name))
        name = arena_printf(&schema->strings, "%s_%zu", stem,
                            ++find_name(used_names, stem)->last_suffix);
    if (!name)
        return false;
    schema->columns[index].name = name;
    if (*old_name)
        warning_list_add(&schema->warnings, "duplicate_column_name",
                         "column %zu has the duplicate name \"%s\" and was renamed \"%s\"",
                         index + 1, old_name, name);
    else if (warn_if_unnamed)
        warning_list_add(&schema->warnings, "unnamed_column",
                         "column %zu has no name and was named \"%s\"", index + 1, name);
    return true;
}

/* The names in the file are reserved first, so that a generated name never displaces one. */
static bool make_names_unique(table_t *schema)
{
    name_entry_t *used_names = nullptr;
    name_entry_t *entries = calloc(schema->column_count + 1, sizeof *entries);
    bool ok = entries != nullptr;
    for (size_t i = 0; ok && i < schema->column_count; i++) {
        const char *name = schema->columns[i].name;
        if (*name && !find_name(used_names, name))
            ok = add_name(&used_names, &entries[i], name);
    }
    bool has_named_column = used_names != nullptr;
    for (size_t i = 0; ok && i < schema->column_count; i++)
        if (!entries[i].name)
            ok = rename_column(schema, i, used_names, has_named_column) &&
                 add_name(&used_names, &entries[i], schema->columns[i].name);
    HASH_CLEAR(hh, used_names);
    free(entries);
    return ok;
}

bool schema_finalize(table_t *schema, const char *format, error_info_t *error)
{
    for (size_t i = 0; i < schema->column_count; i++) {
        replace_invalid_utf8(schema, &schema->columns[i].name);
        replace_invalid_utf8(schema, &schema->columns[i].unit);
        replace_invalid_utf8(schema, &schema->columns[i].description);
    }
    if (!make_names_unique(schema))
        return fail_no_memory(error);
    for (size_t i = 0; i < schema->metadata_count; i++)
        replace_invalid_utf8(schema, &schema->metadata[i].value);
    return table_set_metadata(schema, TABLE_METADATA_FORMAT, format, error);
}
