#include "table/read/json/vectors.h"

#include "common/macros.h"
#include "table/read/mask.h"
#include "table/read/schema.h"
#include "table/text/parse/cell.h"

typedef struct {
    batch_reader_t base;
    batch_reader_t *source;
    table_t *table;
    column_mask_list_t masks;
    size_t previous_row_count;
    size_t element_counts[]; /* per column of `source`; 0 if it is not a vector */
} vector_reader_t;

/* Returns 0 if `type` is a scalar or has a variable length, as "int32[null]" has. */
static size_t count_elements(const char *type)
{
    const size_t max_count = 1 << 30;
    const char *next = strchr(type, '[');
    size_t count = next != nullptr;
    while (next && *next && *next != ']') {
        char *end = nullptr;
        size_t length = strtoul(next + 1, &end, 10);
        if (length == 0)
            return 0;
        count = MIN(count * MIN(length, max_count), max_count);
        next = end;
    }
    return count;
}

/* Stores the element at `*next`, and advances past it. */
static bool store_element(const char **next, column_t *column, size_t row, error_info_t *error)
{
    text_cell_t token = {*next, strcspn(*next, ",] "), false};
    *next += token.length;
    if (column->type == COLUMN_INTEGER && cell_classify(token) == CELL_BOOLEAN)
        return cell_store(token, '.', column, row, error);
    if (column->type != COLUMN_TEXT)
        return cell_store_number(token, column, row, error);
    json_error_t status;
    json_t *string = json_loads(token.text, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &status);
    bool ok = json_is_string(string) || json_is_null(string)
                  ? column_set_text(column, row, json_string_value(string),
                                    json_string_length(string), error)
                  : fail_invalid_input(error, "column \"%s\" is declared as text, but has %.40s",
                                       column->name, token.text);
    *next = json_is_string(string) ? token.text + status.position : *next;
    json_decref(string);
    return ok;
}

/* All elements of an empty cell are missing. */
static bool store_vector(const char *text, column_t *elements, size_t count, size_t row,
                         error_info_t *error)
{
    const char *next = text;
    size_t index = 0;
    for (; *(next += strspn(next, "[], ")) && index < count; index++)
        if (!store_element(&next, &elements[index], row, error))
            return false;
    for (; !*text && index < count; index++)
        column_set_missing(&elements[index], row);
    return (index == count && !*next) ||
           fail_invalid_input(error, "the vector %.40s does not have the declared %zu elements",
                              text, count);
}

static bool expand_batch(vector_reader_t *self, const table_t *batch, error_info_t *error)
{
    column_t *column = self->table->columns;
    for (size_t i = 0; i < batch->column_count; i++) {
        const column_t *source = &batch->columns[i];
        size_t count = self->element_counts[i];
        if (count == 0 && !column_copy_cells(column, 0, source, nullptr, batch->row_count, error))
            return false;
        for (size_t row = 0; count > 0 && row < batch->row_count; row++) {
            if (!store_vector(column_get_text(source, row), column, count, row, error)) {
                error_add_context(error, "row %zu of column \"%.100s\"",
                                  self->previous_row_count + row + 1, source->name);
                return false;
            }
        }
        column += MAX(count, 1);
    }
    column_masks_apply(&self->masks, self->table);
    self->previous_row_count += batch->row_count;
    return true;
}

static bool read_vector_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    vector_reader_t *self = (vector_reader_t *)reader;
    const table_t *source_batch = nullptr;
    bool ok = self->source->read_batch(self->source, &source_batch, error);
    *batch = ok && source_batch ? self->table : nullptr;
    return ok &&
           (!source_batch || (table_resize_rows(self->table, 0, error) &&
                              table_resize_rows(self->table, source_batch->row_count, error) &&
                              expand_batch(self, source_batch, error)));
}

static void close_vector_reader(batch_reader_t *reader)
{
    vector_reader_t *self = (vector_reader_t *)reader;
    batch_reader_close(self->source);
    table_destroy(self->table);
    ARRAY_RELEASE(&self->masks);
    free(self);
}

static bool create_schema(vector_reader_t *self, const char *const *types,
                          const table_read_options_t *options, error_info_t *error)
{
    const table_t *source = self->source->schema;
    table_t prototype = *source;
    prototype.column_count = 0;
    self->base.schema = self->table = table_create_like(&prototype, error);
    bool ok = self->table != nullptr;
    for (size_t i = 0; ok && i < source->column_count; i++) {
        column_t column = source->columns[i];
        if ((self->element_counts[i] = count_elements(types[i])) > 0)
            column.type = strstr(types[i], "float")                             ? COLUMN_REAL
                          : strstr(types[i], "int") || strstr(types[i], "bool") ? COLUMN_INTEGER
                                                                                : COLUMN_TEXT;
        ok = schema_add_vector_columns(self->table, &column, MAX(self->element_counts[i], 1),
                                       options, error);
    }
    ok = ok && schema_finalize(self->table, "ecsv", error);
    for (size_t i = 0, index = 0; ok && i < source->column_count; i++)
        for (size_t j = 0; j < MAX(self->element_counts[i], 1); j++, index++)
            if (strncmp(types[i], "bool[", 5) == 0)
                column_masks_detect(&self->masks, self->table, index);
    return ok && (!self->masks.failed || fail_no_memory(error));
}

batch_reader_t *table_expand_json_vectors(batch_reader_t *source, const char *const *types,
                                          const table_read_options_t *options, error_info_t *error)
{
    size_t column_count = source->schema->column_count;
    bool has_vector = false;
    for (size_t i = 0; i < column_count; i++)
        has_vector |= count_elements(types[i]) > 0;
    if (!has_vector)
        return source;
    vector_reader_t *self = batch_reader_allocate(sizeof *self + column_count * sizeof(size_t),
                                                  read_vector_batch, close_vector_reader, error);
    if (!self) {
        batch_reader_close(source);
        return nullptr;
    }
    self->source = source;
    self->base.row_count = source->row_count;
    return batch_reader_close_unless(create_schema(self, types, options, error), &self->base);
}
