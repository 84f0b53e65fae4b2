#include "table/read/column_yaml.h"

#include "table/units/spelling.h"

#include <stdio.h>
#include <string.h>
#include <yaml.h>

/* The nesting depth of a column's keys: root mapping, "datatype" sequence, column mapping. */
constexpr int COLUMN_DEPTH = 3;
constexpr int MAX_DEPTH = 64;

typedef struct {
    table_t *schema;
    const char **types;
    int depth;
    bool in_datatype;
    const char *key; /* the key whose value comes next, or nullptr */
    column_t column;
    const char *original_unit; /* the spelling that an export keeps in the column's `meta` */
    bool expects_original_unit;
    const char *type;
    size_t position;
} column_yaml_state_t;

static void handle_scalar(column_yaml_state_t *state, const char *text)
{
    if (state->depth == 1)
        state->in_datatype = strcmp(text, "datatype") == 0;
    if (state->expects_original_unit)
        state->original_unit = arena_strdup(&state->schema->strings, text);
    state->expects_original_unit =
        state->in_datatype && state->depth > COLUMN_DEPTH && strcmp(text, "original_unit") == 0;
    if (!state->in_datatype || state->depth != COLUMN_DEPTH)
        return;
    const char *key = state->key;
    const char *copy = arena_strdup(&state->schema->strings, text);
    state->key = key ? nullptr : copy;
    if (key && strcmp(key, "name") == 0)
        state->column.name = copy;
    else if (key && strcmp(key, "unit") == 0)
        state->column.unit = copy;
    else if (key && strcmp(key, "description") == 0)
        state->column.description = copy;
    else if (key && (strcmp(key, "subtype") == 0 || (strcmp(key, "datatype") == 0 && !state->type)))
        state->type = copy;
}

/* Returns the index of NAME_0, and sets `*count` to the number of its consecutive elements. */
static int find_vector_columns(const table_t *schema, const char *name, size_t *count)
{
    char element[1100];
    snprintf(element, sizeof element, "%s_0", name);
    int index = table_find_column(schema, element);
    for (size_t i = (size_t)index;
         index >= 0 && i < schema->column_count && strcmp(schema->columns[i].name, element) == 0;
         i++)
        snprintf(element, sizeof element, "%s_%zu", name, ++*count);
    return index;
}

static void finish_column(column_yaml_state_t *state)
{
    table_t *schema = state->schema;
    const char *name = state->column.name;
    size_t position = state->position++;
    bool is_in_order = name && position < schema->column_count &&
                       strcmp(schema->columns[position].name, name) == 0;
    int index = is_in_order ? (int)position : name ? table_find_column(schema, name) : -1;
    const char *unit = unit_restore_spelling(state->column.unit ? state->column.unit : "",
                                             state->original_unit ? state->original_unit : "");
    size_t count = index >= 0;
    if (name && index < 0)
        index = find_vector_columns(schema, name, &count);
    for (size_t i = 0; i < count; i++) {
        column_t *column = &schema->columns[(size_t)index + i];
        column->unit = unit;
        column->description = state->column.description ? state->column.description : "";
        if (state->types)
            state->types[(size_t)index + i] = state->type;
    }
    state->original_unit = nullptr;
    state->column = (column_t){};
    state->type = nullptr;
}

static void handle_event(column_yaml_state_t *state, const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT) {
        handle_scalar(state, (const char *)event->data.scalar.value);
        return;
    }
    state->key = nullptr; /* its value was a sequence, a mapping or an alias */
    if (event->type == YAML_MAPPING_END_EVENT && state->in_datatype && state->depth == COLUMN_DEPTH)
        finish_column(state);
    state->depth +=
        event->type == YAML_MAPPING_START_EVENT || event->type == YAML_SEQUENCE_START_EVENT;
    state->depth -= event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT;
}

bool column_yaml_parse(const char *text, size_t size, table_t *schema, const char **types,
                       error_info_t *error)
{
    if (size > COLUMN_YAML_MAX_BYTES)
        return fail_with_code(error, ERROR_TOO_LARGE,
                              "the YAML column metadata has %zu bytes; the limit is %zu", size,
                              COLUMN_YAML_MAX_BYTES);
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return fail_no_memory(error);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    column_yaml_state_t state = {.schema = schema, .types = types};
    bool is_finished = false;
    for (yaml_event_t event;
         !is_finished && state.depth < MAX_DEPTH && yaml_parser_parse(&parser, &event);) {
        handle_event(&state, &event);
        is_finished = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    if (!is_finished && parser.problem)
        error_set(error, ERROR_INVALID_INPUT, "the column metadata is not valid YAML: %s",
                  parser.problem);
    else if (!is_finished)
        error_set(
            error, ERROR_INVALID_INPUT,
            "the column metadata is not valid YAML: it is nested too deeply (limit %d levels)",
            MAX_DEPTH);
    yaml_parser_delete(&parser);
    return is_finished && (!schema->strings.failed || fail_no_memory(error));
}
