#include "table/read/json/envelope.h"

#include "common/macros.h"
#include "table/read/schema.h"

#include <string.h>

/* Returns the first member of `envelope`, or of an object inside it, that has one of `keys`. */
static const json_t *find_member(const json_t *envelope, const char *const *keys,
                                 bool (*accepts)(const json_t *))
{
    static const char *const PARENTS[] = {nullptr, "paging", "pagination",
                                          "meta",  "links",  "schema"};
    for (size_t i = 0; i < ARRAY_SIZE(PARENTS); i++) {
        const json_t *parent = PARENTS[i] ? json_object_get(envelope, PARENTS[i]) : envelope;
        for (const char *const *key = keys; *key; key++)
            if (accepts(json_object_get(parent, *key)))
                return json_object_get(parent, *key);
    }
    return nullptr;
}

static bool is_array(const json_t *value)
{
    return json_array_size(value) > 0;
}

static bool is_integer(const json_t *value)
{
    return json_is_integer(value);
}

static bool is_link(const json_t *value)
{
    return json_string_length(value) > 0 || json_is_true(value) || json_integer_value(value) > 0;
}

static const char *copy_member(table_t *schema, const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? arena_strdup(&schema->strings, text) : "";
}

/* Rows that are arrays take the names by position. Rows that are objects have their own. */
static void apply_columns(const json_t *columns, table_t *schema)
{
    bool is_positional =
        schema->column_count == json_array_size(columns) && !*schema->columns->name;
    for (size_t i = 0; i < json_array_size(columns) && !schema->strings.failed; i++) {
        const json_t *entry = json_array_get(columns, i);
        const char *name =
            json_string_value(json_is_object(entry) ? json_object_get(entry, "name") : entry);
        int index = is_positional                      ? (int)i
                    : name && i < schema->column_count ? table_find_column(schema, name)
                                                       : -1;
        if (index < 0 || !name || strlen(name) > MAX_NAME_BYTES)
            continue;
        column_t *column = &schema->columns[index];
        column->name = arena_strdup(&schema->strings, name);
        column->unit = copy_member(schema, entry, "unit");
        column->description = copy_member(schema, entry, "description");
    }
}

bool json_apply_envelope(const json_t *envelope, size_t row_count, table_t *schema,
                         error_info_t *error)
{
    static const char *const COLUMN_KEYS[] = {"columns", "metadata", "fields", "info", nullptr};
    static const char *const TOTAL_KEYS[] = {"total",        "totalResults", "total_count",
                                             "rowsFiltered", "count",        nullptr};
    static const char *const NEXT_KEYS[] = {"next", "next_page", "nextPageToken", "has_more",
                                            nullptr};
    const json_t *columns = find_member(envelope, COLUMN_KEYS, is_array);
    if (columns)
        apply_columns(columns, schema);
    json_int_t total = json_integer_value(find_member(envelope, TOTAL_KEYS, is_integer));
    if (total > (json_int_t)row_count)
        warning_list_add(&schema->warnings, "result_truncated",
                         "the JSON is one page, with %zu of %lld rows", row_count, total);
    else if (find_member(envelope, NEXT_KEYS, is_link))
        warning_list_add(&schema->warnings, "result_truncated",
                         "the JSON is one page, with %zu rows, and links to a next page",
                         row_count);
    return !schema->strings.failed || fail_no_memory(error);
}
