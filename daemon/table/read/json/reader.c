/* Reads in two passes: the first finds the columns and their types, and the second converts. With
 * `inference_failed`, the first pass reads only a prefix. A row may omit columns. Strings are text,
 * except those that encode what JSON numbers cannot (integers above 2^53, and infinities), and
 * the numbers of a writer that quotes every value. */
#include "table/read/json/reader.h"

#include "common/hash_map.h"
#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "common/text/number.h"
#include "table/read/json/envelope.h"
#include "table/read/json/scanner.h"
#include "table/read/schema.h"
#include "table/text/parse/plain_number.h"

#include <stdlib.h>

/* If every row added new columns, the table size would be quadratic in the file size. */
constexpr size_t MAX_CELLS_PER_BYTE = 16;

typedef struct {
    size_t column_index;
    UT_hash_handle hh;
} json_key_entry_t;

typedef struct {
    text_cell_t key;           /* the name before renaming; empty if it contains a backslash */
    unsigned cell_flags;       /* CELL_ flags of the values so far */
    unsigned compatible_flags; /* flags that do not change the inferred type */
    unsigned quoted_flags;     /* CELL_ flags of the numbers in quotes */
    bool has_words;            /* a value is text that is not a number in quotes */
    bool is_declared_numeric;  /* numbers in quotes are converted */
    size_t last_row;
} json_column_state_t;

typedef struct {
    batch_reader_t base;
    json_scanner_t scanner;
    table_t *table;
    json_key_entry_t *key_map; /* entries are allocated in `table->strings` */
    ARRAY(json_column_state_t) column_states;
    buffer_t text;
    table_read_options_t options;
    bool is_converting;
    bool has_only_nested_values;
    bool has_nested_value;
    bool has_bare_number;
    bool is_finished;
} json_row_reader_t;

/* For a new column, sets `*index` to the column count and leaves its name in `self->text`. */
static bool find_column(json_row_reader_t *self, json_token_t key, size_t *index,
                        error_info_t *error)
{
    size_t count = self->table->column_count;
    *index = self->scanner.member_count - 1;
    if (!key.text.text) {
        buffer_clear(&self->text);
        return true;
    }
    text_cell_t expected_key =
        *index < count ? self->column_states.items[*index].key : (text_cell_t){};
    if (expected_key.length > 0 && expected_key.length == key.text.length &&
        memcmp(expected_key.text, key.text.text, expected_key.length) == 0)
        return true;
    if (!json_scanner_decode(&self->scanner, key, &self->text, error))
        return false;
    json_key_entry_t *entry = nullptr;
    HASH_FIND_STR(self->key_map, buffer_get_text(&self->text), entry);
    *index = entry ? entry->column_index : count;
    return true;
}

static bool add_column(json_row_reader_t *self, error_info_t *error)
{
    if (self->is_converting)
        return fail_type_inference(self->options.inference_failed, error);
    size_t index = self->table->column_count;
    if (!schema_add_column(self->table, &(column_t){.name = buffer_get_text(&self->text)},
                           &self->options, error))
        return false;
    const char *name = self->table->columns[index].name;
    json_column_state_t state = {.key = {name, strchr(name, '\\') ? 0 : strlen(name), false}};
    state.is_declared_numeric =
        self->options.quoted == QUOTED_NUMBER ||
        schema_get_known_flags(self->options.known_columns, name) == CELL_DECLARED_NUMERIC;
    json_key_entry_t *entry = ARENA_NEW_ARRAY(&self->table->strings, json_key_entry_t, 1);
    if (!entry || !ARRAY_PUSH(&self->column_states, state))
        return fail_no_memory(error);
    entry->column_index = index;
    HASH_ADD_KEYPTR(hh, self->key_map, name, strlen(name), entry);
    return HASH_WAS_ADDED(entry) || fail_no_memory(error);
}

static unsigned classify_string(text_cell_t text)
{
    int64_t integer = 0;
    if (text.length == 0)
        return CELL_EMPTY;
    if (cell_equals(text, "Infinity") || cell_equals(text, "-Infinity"))
        return CELL_NUMBER | CELL_REAL;
    bool is_above_2_53 = number_parse_integer(text.text, text.length, &integer) &&
                         *text.text != '0' && *text.text != '+' && integer != INTEGER_MISSING &&
                         llabs(integer) > INT64_C(1) << 53;
    return is_above_2_53 ? CELL_NUMBER | CELL_ABOVE_2_53 : CELL_TEXT;
}

static bool classify_value(const json_row_reader_t *self, json_token_t value, unsigned *flags,
                           error_info_t *error)
{
    if (value.kind != JSON_TOKEN_BARE) {
        *flags = value.kind == JSON_TOKEN_STRING ? classify_string(value.text) : CELL_TEXT;
        return true;
    }
    *flags = cell_classify(value.text);
    return !(*flags & CELL_TEXT) ||
           fail_invalid_input(
               error, "row %zu of the JSON has a number of %zu characters, which is too long",
               self->scanner.row_count, value.text.length);
}

static bool store_value(json_row_reader_t *self, json_token_t value, column_t *column,
                        error_info_t *error)
{
    size_t row = self->table->row_count - 1;
    if (column->type != COLUMN_TEXT)
        return cell_store(value.text, '.', column, row, error);
    if (value.kind == JSON_TOKEN_BARE && cell_is_missing_marker(value.text.text, value.text.length))
        return true;
    return json_scanner_decode(&self->scanner, value, &self->text, error) &&
           column_set_text(column, row, self->text.data, self->text.size, error);
}

static bool read_value(json_row_reader_t *self, json_token_t value, size_t index,
                       error_info_t *error)
{
    json_column_state_t *state = &self->column_states.items[index];
    column_t *column = &self->table->columns[index];
    if (state->last_row == self->scanner.row_count)
        return fail_invalid_input(error, "row %zu of the JSON has the key \"%.200s\" twice",
                                  self->scanner.row_count, column->name);
    state->last_row = self->scanner.row_count;
    if (value.kind == JSON_TOKEN_STRING &&
        missing_markers_contain(self->options.missing, value.text.text, value.text.length))
        return true;
    plain_number_t number;
    bool is_plain = value.kind == JSON_TOKEN_BARE &&
                    plain_scan_number(value.text.text, value.text.length, &number);
    unsigned flags = is_plain ? plain_classify_number(&number) : 0;
    if (!is_plain && !classify_value(self, value, &flags, error))
        return false;
    if (flags == CELL_TEXT && (state->is_declared_numeric || !state->has_words)) {
        unsigned unquoted_flags = cell_classify(value.text);
        bool is_number =
            (unquoted_flags & (CELL_NUMBER | CELL_MISSING)) &&
            !(unquoted_flags & (CELL_GROUPED | CELL_NEEDS_COMMA | CELL_AMBIGUOUS_COMMA));
        flags = !is_number                   ? CELL_TEXT
                : state->is_declared_numeric ? unquoted_flags | CELL_DECLARED_NUMERIC
                                             : CELL_TEXT;
        state->has_words |= !is_number;
        state->quoted_flags |= is_number ? unquoted_flags : 0;
    }
    self->has_bare_number |= value.kind == JSON_TOKEN_BARE && (flags & CELL_NUMBER);
    state->cell_flags |= flags;
    self->has_nested_value |= value.kind == JSON_TOKEN_NESTED;
    self->has_only_nested_values &= value.kind == JSON_TOKEN_NESTED;
    if (!self->is_converting)
        return true;
    if (flags & ~state->compatible_flags)
        return fail_type_inference(self->options.inference_failed, error);
    return (is_plain && plain_store_number(&number, column, self->table->row_count - 1)) ||
           store_value(self, value, column, error);
}

static bool read_members(json_row_reader_t *self, error_info_t *error)
{
    json_scanner_t *scanner = &self->scanner;
    json_token_t key;
    json_token_t value;
    bool found = false;
    while (json_scanner_read_next_member(scanner, &key, &value, &found, error)) {
        if (!found)
            return scanner->row_closing_bracket == '}' ||
                   (scanner->member_count == self->table->column_count &&
                    scanner->member_count > 0) ||
                   fail_invalid_input(error, "row %zu of the JSON has %zu elements; expected %zu",
                                      scanner->row_count, scanner->member_count,
                                      MAX(self->table->column_count, 1));
        size_t index = 0;
        if (!find_column(self, key, &index, error))
            return false;
        bool is_new = index == self->table->column_count;
        if (is_new && !key.text.text && scanner->row_count > 1)
            return fail_invalid_input(error,
                                      "row %zu of the JSON has more than the expected %zu elements",
                                      scanner->row_count, index);
        if ((is_new && !add_column(self, error)) || !read_value(self, value, index, error))
            return false;
    }
    return false;
}

/* Sets `is_finished` if there are no more rows. */
static bool read_row(json_row_reader_t *self, error_info_t *error)
{
    table_t *table = self->table;
    bool found = false;
    if (!json_scanner_read_next_row(&self->scanner, &found, error))
        return false;
    self->is_finished = !found;
    if (self->scanner.row_count * table->column_count >
        MAX_CELLS_PER_BYTE * self->scanner.size + (1 << 20))
        return fail_with_code(error, ERROR_TOO_LARGE,
                              "the JSON is too sparse: %zu rows have %zu distinct keys",
                              self->scanner.row_count, table->column_count);
    if (found && self->is_converting) {
        if (!table_resize_rows(table, table->row_count + 1, error))
            return false;
        for (size_t i = 0; i < table->column_count; i++)
            column_set_missing(&table->columns[i], table->row_count - 1);
    }
    return !found || read_members(self, error);
}

static bool scan_types(json_row_reader_t *self, const execution_context_t *execution,
                       error_info_t *error)
{
    self->has_only_nested_values = true;
    while (!self->is_finished) {
        if (self->options.inference_failed && self->has_bare_number && !self->scanner.envelope &&
            self->scanner.window_offset >= TYPE_INFERENCE_PREFIX_BYTES)
            return true;
        if ((self->scanner.row_count % 4096 == 0 &&
             !execution_check_cancellation(execution, error)) ||
            !read_row(self, error))
            return false;
    }
    self->base.row_count = self->scanner.row_count;
    bool is_one_object = self->base.row_count == 1 && !*self->scanner.closing_brackets;
    return self->base.row_count == 0 ||
           !(is_one_object ? self->has_nested_value : self->has_only_nested_values) ||
           fail_invalid_input(error, "the JSON is not an array of rows, such as [{\"x\": 1, \"y\": "
                                     "2}]; in pandas, use orient=\"records\"");
}

/* Returns whether a column has only numbers in quotes, none of which is a label such as 007. */
static bool has_only_quoted_numbers(const json_column_state_t *state)
{
    return !state->has_words && (state->quoted_flags & CELL_NUMBER) &&
           cell_infer_column_type(state->quoted_flags, '.') != COLUMN_TEXT;
}

/* Quotes do not mark text if the writer quotes every value, as a conversion from CSV does. The
 * evidence is a file of several columns with no bare number, and a column of decimal fractions. */
static void convert_quoted_columns(json_row_reader_t *self)
{
    const table_t *table = self->table;
    json_column_state_t *states = self->column_states.items;
    if (self->options.quoted != QUOTED_DETECT || self->has_bare_number || table->column_count < 2)
        return;
    bool has_fractions = false;
    for (size_t i = 0; i < table->column_count; i++)
        has_fractions |= has_only_quoted_numbers(&states[i]) &&
                         (states[i].quoted_flags & (CELL_NEEDS_POINT | CELL_AMBIGUOUS_POINT));
    for (size_t i = 0; has_fractions && i < table->column_count; i++) {
        if (!has_only_quoted_numbers(&states[i]) ||
            schema_get_known_flags(self->options.known_columns, table->columns[i].name) ==
                CELL_TEXT)
            continue;
        states[i].is_declared_numeric = true;
        states[i].cell_flags &= ~(unsigned)CELL_TEXT;
        states[i].cell_flags |= states[i].quoted_flags | CELL_DECLARED_NUMERIC;
    }
}

static bool resolve_types(json_row_reader_t *self, error_info_t *error)
{
    table_t *table = self->table;
    if (self->scanner.envelope &&
        !json_apply_envelope(self->scanner.envelope, self->base.row_count, table, error))
        return false;
    schema_adopt_known_columns(table, table->column_count, &self->options);
    if (table->strings.failed)
        return fail_no_memory(error);
    convert_quoted_columns(self);
    for (size_t i = 0; i < table->column_count; i++) {
        json_column_state_t *state = &self->column_states.items[i];
        state->compatible_flags = cell_get_compatible_flags(state->cell_flags);
        state->last_row = 0;
        if (!column_set_type(&table->columns[i], cell_infer_column_type(state->cell_flags, '.'),
                             error))
            return false;
        cell_warn_if_rounded(table, &table->columns[i], state->cell_flags);
        if ((state->cell_flags & CELL_TEXT) && !state->has_words &&
            self->options.quoted != QUOTED_TEXT)
            warning_list_add(&table->warnings, "column_read_as_text",
                             "column \"%s\" was read as text because its numbers are quoted; set "
                             "quoted=number to convert them",
                             table->columns[i].name);
        else if (table->columns[i].type == COLUMN_TEXT && (state->cell_flags & CELL_NUMBER))
            warning_list_add(
                &table->warnings, "column_read_as_text",
                "column \"%s\" was read as text because not all its values are 64-bit numbers",
                table->columns[i].name);
    }
    return schema_finalize(table, "json", error);
}

static bool read_json_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    json_row_reader_t *self = (json_row_reader_t *)reader;
    bool ok = table_resize_rows(self->table, 0, error);
    size_t window_offset = self->scanner.window_offset;
    size_t max_row_count = table_get_batch_row_count(self->table);
    while (ok && !self->is_finished && self->table->row_count < max_row_count &&
           self->scanner.window_offset == window_offset)
        ok = read_row(self, error);
    *batch = self->table->row_count > 0 ? self->table : nullptr;
    return ok;
}

static void close_json_reader(batch_reader_t *reader)
{
    json_row_reader_t *self = (json_row_reader_t *)reader;
    file_close(self->scanner.fd);
    buffer_release(&self->scanner.window);
    json_decref(self->scanner.envelope);
    ARRAY_RELEASE(&self->column_states);
    buffer_release(&self->text);
    HASH_CLEAR(hh, self->key_map);
    table_destroy(self->table);
    free(self);
}

static bool infer_schema(json_row_reader_t *self, const table_input_t *input, error_info_t *error)
{
    self->table = table_create(error);
    if (!self->table)
        return false;
    if (!json_scanner_start(&self->scanner, error) || !scan_types(self, input->execution, error) ||
        !resolve_types(self, error))
        return false;
    self->is_converting = true;
    self->is_finished = false;
    self->base.schema = self->table;
    return json_scanner_start(&self->scanner, error);
}

batch_reader_t *table_open_json(const table_input_t *input, error_info_t *error)
{
    json_row_reader_t *self =
        batch_reader_allocate(sizeof *self, read_json_batch, close_json_reader, error);
    if (!self)
        return nullptr;
    self->scanner.fd = file_duplicate(input->fd, error);
    self->scanner.size = input->size;
    self->scanner.group = input->options->group;
    self->options = *input->options;
    return batch_reader_close_unless(self->scanner.fd >= 0 && infer_schema(self, input, error),
                                     &self->base);
}
