#include "client/output/render.h"

#include "client/cli/values.h"
#include "client/output/terminal.h"
#include "common/arena.h"
#include "common/macros.h"
#include "common/text/json.h"

#include <stdint.h>
#include <string.h>
#include <time.h>

static constexpr int COLUMN_GAP = 2;
static constexpr size_t MAX_LIST_ITEMS = 12;
static constexpr int MAX_COLUMN_BLOCKS = 4;  /* a wide table wraps into at most this many blocks */
static constexpr size_t MAX_CELL_WIDTH = 60; /* applies only on a terminal */

const char *get_string_member(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

json_int_t get_integer_member(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

/* `names` ends with nullptr, and may itself be nullptr. */
static bool contains_name(const char *const *names, const char *name)
{
    for (; names && *names; names++)
        if (strcmp(*names, name) == 0)
            return true;
    return false;
}

static void render_text(buffer_t *text, const char *name, const json_t *value)
{
    struct tm utc_time = {};
    char local_time[32];
    if (contains_name(NAMES("created", "started", "finished", "time"), name) &&
        strptime(json_string_value(value), "%FT%T", &utc_time)) {
        time_t timestamp = timegm(&utc_time);
        buffer_append(text, local_time,
                      strftime(local_time, sizeof local_time, "%F %T", localtime(&timestamp)));
    } else {
        buffer_append(text, json_string_value(value), json_string_length(value));
    }
}

static void render_number(buffer_t *text, const char *name, const json_t *value)
{
    if (contains_name(NAMES("bytes", "storage_used", "storage_quota"), name))
        append_byte_count(text, json_number_value(value));
    else if (contains_name(NAMES("seconds", "eta_seconds"), name))
        append_duration(text, json_number_value(value));
    else if (strcmp(name, "progress") == 0)
        buffer_printf(text, "%.0f%%", 100 * json_number_value(value));
    else if (json_is_integer(value))
        buffer_printf(text, "%lld", json_integer_value(value));
    else
        buffer_printf(text, "%.6g", json_real_value(value));
}

static void render_members(buffer_t *text, const json_t *value)
{
    size_t count = json_array_size(value);
    for (size_t i = 0; i < MIN(count, MAX_LIST_ITEMS); i++) {
        buffer_append_text(text, i > 0 ? ", " : "");
        render_value(text, "", json_array_get(value, i));
    }
    if (count > MAX_LIST_ITEMS)
        buffer_printf(text, ", … (%zu in total)", count);
    const char *name = nullptr;
    json_t *member = nullptr;
    json_object_foreach ((json_t *)value, name, member) {
        buffer_printf(text, "%s%s=", count++ > 0 ? " " : "", name);
        render_value(text, name, member);
    }
}

void render_value(buffer_t *text, const char *name, const json_t *value)
{
    if (json_is_string(value))
        render_text(text, name, value);
    else if (json_is_number(value))
        render_number(text, name, value);
    else if (json_is_boolean(value))
        buffer_append_text(text, json_is_true(value) ? "yes" : "no");
    else
        render_members(text, value);
}

typedef struct {
    const char *name;
    const char **cells; /* the heading, then one cell per row */
    size_t *widths;
    size_t width;
    bool has_values;
    bool is_numeric;
} rendered_column_t;

static void render_column(rendered_column_t *column, const json_t *rows, bool has_units,
                          arena_t *arena)
{
    size_t count = json_array_size(rows) + 1;
    size_t max_width = terminal_get_width(stdout) ? MAX_CELL_WIDTH : SIZE_MAX;
    column->cells = ARENA_NEW_ARRAY(arena, const char *, count);
    column->widths = ARENA_NEW_ARRAY(arena, size_t, count);
    buffer_t text = {};
    buffer_t sanitized = {};
    buffer_append_text(&text, column->name);
    for (size_t i = 0; i < count && !arena->failed; i++) {
        const json_t *value =
            i ? value_get_path(json_array_get(rows, i - 1), column->name) : nullptr;
        render_value(&text, has_units ? column->name : "", value);
        column->has_values |= i > 0 && text.size > 0;
        column->is_numeric |= json_is_number(value);
        column->widths[i] = terminal_append_sanitized(&sanitized, buffer_get_text(&text), text.size,
                                                      max_width, false);
        column->cells[i] = arena_strdup(arena, buffer_get_text(&sanitized));
        column->width = MAX(column->width, column->widths[i]);
        buffer_clear(&text);
        buffer_clear(&sanitized);
    }
    buffer_release(&text);
    buffer_release(&sanitized);
}

/* Returns an object whose keys are `columns`, or all keys of `rows` if `columns` is nullptr. */
static json_t *collect_column_names(const json_t *rows, const char *const *columns)
{
    json_t *names = json_object();
    for (size_t i = 0; !columns && i < json_array_size(rows); i++)
        json_object_update_missing(names, json_array_get(rows, i));
    for (; columns && *columns; columns++)
        json_object_set(names, *columns, json_null());
    return names;
}

/* Accumulates spaces in `*pending_spaces` until a non-empty cell, so no line has trailing
 * spaces. */
static void print_cell(const rendered_column_t *column, size_t row, int *pending_spaces)
{
    int padding = (int)(column->width - column->widths[row]);
    *pending_spaces += column->is_numeric ? padding : 0;
    if (*column->cells[row]) {
        printf("%*s%s", *pending_spaces, "", column->cells[row]);
        *pending_spaces = 0;
    }
    *pending_spaces += COLUMN_GAP + (column->is_numeric ? 0 : padding);
}

/* Prints column 0 and the columns from `next` that fit the terminal. Returns the index of the first
 * column that was not printed. */
static size_t print_block(const rendered_column_t *columns, size_t column_count, size_t next,
                          size_t row_count, int indent)
{
    size_t max_width = terminal_get_width(stdout) ? terminal_get_width(stdout) : SIZE_MAX;
    size_t line_width = (size_t)indent + columns[0].width;
    size_t end = next;
    while (end < column_count &&
           ((line_width += COLUMN_GAP + columns[end].width) <= max_width || end == next))
        end++;
    for (size_t row = 0; row <= row_count; row++) {
        int pending_spaces = indent;
        print_cell(&columns[0], row, &pending_spaces);
        for (size_t i = next; i < end; i++)
            print_cell(&columns[i], row, &pending_spaces);
        putchar('\n');
    }
    return end;
}

void print_table(const json_t *rows, const char *const *columns, int indent)
{
    arena_t arena = {};
    json_t *names = collect_column_names(rows, columns);
    rendered_column_t *rendered_columns =
        ARENA_NEW_ARRAY(&arena, rendered_column_t, json_object_size(names) + 1);
    size_t count = 0;
    for (void *iterator = json_object_iter(names); iterator && rendered_columns;
         iterator = json_object_iter_next(names, iterator)) {
        rendered_columns[count] = (rendered_column_t){.name = json_object_iter_key(iterator)};
        render_column(&rendered_columns[count], rows, columns != nullptr, &arena);
        count += rendered_columns[count].has_values;
    }
    progress_clear();
    size_t next = 0;
    for (int block = 0; !arena.failed && next < count && block < MAX_COLUMN_BLOCKS; block++) {
        fputs(block > 0 ? "\n" : "", stdout);
        next = print_block(rendered_columns, count, MAX(next, 1), json_array_size(rows), indent);
    }
    if (next < count)
        terminal_print_note("(%zu of %zu columns)", next, count);
    json_decref(names);
    arena_release(&arena);
}

static bool is_nested(const json_t *value)
{
    return json_object_size(value) > 0 || json_is_object(json_array_get(value, 0));
}

json_t *convert_members_to_rows(const json_t *object, const char *heading)
{
    json_t *rows = json_array();
    const char *name = nullptr;
    json_t *member = nullptr;
    json_object_foreach ((json_t *)object, name, member) {
        json_t *row = json_is_object(member) ? json_pack("{ss}", heading, name) : nullptr;
        json_object_update(row, member);
        json_append_element(&rows, row);
    }
    return rows;
}

static void print_nested(const json_t *value, int indent)
{
    json_t *rows = json_object_size(value) > 1 ? convert_members_to_rows(value, "") : nullptr;
    if (json_array_size(value) == 1) /* a single row is printed as a record */
        print_record(json_array_get(value, 0), nullptr, indent);
    else if (rows || json_is_array(value))
        print_table(rows ? rows : value, nullptr, indent);
    else
        print_record(value, nullptr, indent);
    json_decref(rows);
}

/* Prints "name  value", or only `name` if `value` is nullptr. Prints nothing for an empty value. */
static void print_member(const char *name, const json_t *value, int indent, size_t name_width)
{
    buffer_t text = {};
    buffer_t line = {};
    render_value(&text, name, value);
    size_t width = terminal_append_sanitized(&line, name, strlen(name), SIZE_MAX, false);
    if (text.size > 0)
        buffer_printf(&line, "%*s", (int)(name_width - MIN(width, name_width) + COLUMN_GAP), "");
    terminal_append_sanitized(&line, buffer_get_text(&text), text.size, SIZE_MAX, true);
    if (text.size > 0 || !value)
        printf("%*s%s\n", indent, "", buffer_get_text(&line));
    buffer_release(&text);
    buffer_release(&line);
}

/* "warning" repeats the first of "warnings", which warnings_print has printed. */
static bool is_hidden(const char *const *hidden_names, const char *name)
{
    return contains_name(hidden_names, name) || contains_name(NAMES("warnings", "warning"), name);
}

void print_record(const json_t *record, const char *const *hidden_names, int indent)
{
    const char *name = nullptr;
    json_t *value = nullptr;
    size_t name_width = 0;
    progress_clear();
    json_object_foreach ((json_t *)record, name, value)
        if (!is_nested(value) && !json_is_null(value) && !is_hidden(hidden_names, name))
            name_width = MAX(name_width, strlen(name));
    json_object_foreach ((json_t *)record, name, value)
        if (!is_nested(value) && !is_hidden(hidden_names, name))
            print_member(name, value, indent, name_width);
    json_object_foreach ((json_t *)record, name, value) {
        if (is_nested(value) && !is_hidden(hidden_names, name)) {
            print_member(name, nullptr, indent, 0);
            print_nested(value, indent + COLUMN_GAP);
        }
    }
}

void print_members(const json_t *record, const char *const *names)
{
    json_t *selected = collect_column_names(nullptr, names);
    json_object_update_existing(selected, (json_t *)record);
    print_record(selected, nullptr, 0);
    json_decref(selected);
}

void print_json(const json_t *value)
{
    buffer_t text = {};
    buffer_append_json(&text, value);
    terminal_print(stdout, "%s\n", buffer_get_text(&text));
    buffer_release(&text);
}
