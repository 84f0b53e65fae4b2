#include "table/table.h"

#include "common/macros.h"
#include "common/system/huge_pages.h"
#include "common/text/number.h"
#include "common/text/suggestion.h"

#include <stdlib.h>
#include <string.h>

table_t *table_create(error_info_t *error)
{
    table_t *table = calloc(1, sizeof *table);
    if (!table)
        error_set_no_memory(error);
    return table;
}

table_t *table_create_like(const table_t *prototype, error_info_t *error)
{
    table_t *table = table_create(error);
    bool ok = table != nullptr;
    for (size_t i = 0; ok && i < prototype->column_count; i++)
        ok = table_add_column(table, &prototype->columns[i], error);
    for (size_t i = 0; ok && i < prototype->metadata_count; i++)
        ok = table_set_metadata(table, prototype->metadata[i].key, prototype->metadata[i].value,
                                error);
    if (ok) {
        warning_list_extend(&table->warnings, &prototype->warnings);
        return table;
    }
    table_destroy(table);
    return nullptr;
}

void table_destroy(table_t *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->column_count; i++) {
        free(table->columns[i].cells);
        buffer_release(&table->columns[i].text);
    }
    warning_list_release(&table->warnings);
    arena_release(&table->strings);
    free(table->columns);
    free(table->metadata);
    free(table);
}

static const char *copy_string(table_t *table, const char *text)
{
    return text && *text ? arena_strdup(&table->strings, text) : "";
}

bool table_add_column(table_t *table, const column_t *prototype, error_info_t *error)
{
    column_t column = {.name = copy_string(table, prototype->name),
                       .unit = copy_string(table, prototype->unit),
                       .description = copy_string(table, prototype->description),
                       .type = prototype->type,
                       .is_single_precision = prototype->is_single_precision};
    column_t *columns = reallocarray(table->columns, table->column_count + 1, sizeof *columns);
    if (!columns)
        return fail_no_memory(error);
    table->columns = columns;
    column.cells = reallocarray(nullptr, MAX(table->row_capacity, 1), sizeof(double));
    if (column.type == COLUMN_TEXT)
        buffer_append(&column.text, "", 1); /* offset 0 is the empty string of every missing cell */
    if (table->strings.failed || !column.cells || column.text.failed) {
        free(column.cells);
        buffer_release(&column.text);
        return fail_no_memory(error);
    }
    for (size_t row = 0; row < table->row_count; row++)
        column_set_missing(&column, row);
    columns[table->column_count++] = column;
    return true;
}

int table_find_column(const table_t *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (strcmp(table->columns[i].name, name) == 0)
            return (int)i;
    return -1;
}

int table_require_column(const table_t *table, const char *name, error_info_t *error)
{
    return lookup_name(table->columns, table->column_count, sizeof(column_t), name, "column",
                       error);
}

static size_t find_metadata_index(const table_t *table, const char *key)
{
    size_t i = 0;
    while (i < table->metadata_count && strcmp(table->metadata[i].key, key) != 0)
        i++;
    return i;
}

bool table_set_metadata(table_t *table, const char *key, const char *value, error_info_t *error)
{
    table_metadata_entry_t entry = {copy_string(table, key), copy_string(table, value)};
    table_metadata_entry_t *entries =
        reallocarray(table->metadata, table->metadata_count + 1, sizeof *entries);
    if (entries)
        table->metadata = entries;
    if (!entries || table->strings.failed)
        return fail_no_memory(error);
    size_t index = find_metadata_index(table, key);
    entries[index] = entry;
    table->metadata_count = MAX(table->metadata_count, index + 1);
    return true;
}

const char *table_get_metadata(const table_t *table, const char *key)
{
    size_t index = find_metadata_index(table, key);
    return index < table->metadata_count ? table->metadata[index].value : nullptr;
}

bool table_set_numeric_metadata(table_t *table, const char *key, double value, error_info_t *error)
{
    char text[NUMBER_TEXT_SIZE];
    number_format_real(value, text);
    return table_set_metadata(table, key, text, error);
}

double table_get_numeric_metadata(const table_t *table, const char *key)
{
    const char *text = table_get_metadata(table, key);
    double value;
    return text && number_parse_real(text, strlen(text), &value) ? value : NAN;
}

void table_remove_metadata(table_t *table, const char *key)
{
    size_t index = find_metadata_index(table, key);
    if (index < table->metadata_count)
        memmove(table->metadata + index, table->metadata + index + 1,
                (--table->metadata_count - index) * sizeof *table->metadata);
}

static bool reallocate_columns(table_t *table, size_t capacity, error_info_t *error)
{
    for (size_t i = 0; i < table->column_count; i++) {
        void *cells = reallocarray(table->columns[i].cells, capacity, sizeof(double));
        if (!cells)
            return fail_no_memory(error);
        table->columns[i].cells = cells;
    }
    table->row_capacity = capacity;
    return true;
}

bool table_reserve_rows(table_t *table, size_t row_count, error_info_t *error)
{
    if (row_count > table->row_capacity && !reallocate_columns(table, row_count, error))
        return false;
    for (size_t i = 0; i < table->column_count; i++)
        advise_huge_pages(table->columns[i].cells, row_count * sizeof(double));
    return true;
}

bool table_resize_rows(table_t *table, size_t row_count, error_info_t *error)
{
    if (row_count > table->row_capacity &&
        !reallocate_columns(table, MAX(row_count, table->row_capacity + table->row_capacity / 2),
                            error))
        return false;
    for (size_t i = 0; i < table->column_count; i++) {
        column_t *column = &table->columns[i];
        if (column->type != COLUMN_TEXT)
            continue;
        if (row_count == 0)
            column->text.size = 1;
        for (size_t row = table->row_count; row < row_count; row++)
            column->text_offsets[row] = 0;
    }
    table->row_count = row_count;
    return true;
}

bool table_append_rows(table_t *table, const table_t *source, const size_t *row_indices,
                       size_t count, error_info_t *error)
{
    size_t first_row = table->row_count;
    bool ok = table_resize_rows(table, first_row + count, error);
    for (size_t i = 0; ok && i < table->column_count; i++)
        ok = column_copy_cells(&table->columns[i], first_row, &source->columns[i], row_indices,
                               count, error);
    return ok;
}

/* Strings that are adjacent in `source`, as those of consecutive rows usually are, are copied
 * together. */
static void copy_text_cells(column_t *column, size_t first_row, const column_t *source,
                            const size_t *row_indices, size_t count)
{
    size_t run_start = 0, run_end = 0; /* offsets of the bytes that are not yet copied */
    for (size_t i = 0; i < count; i++) {
        size_t offset = source->text_offsets[row_indices ? row_indices[i] : i];
        size_t length = strlen(source->text.data + offset);
        if (length > 0 && offset != run_end) {
            buffer_append(&column->text, source->text.data + run_start, run_end - run_start);
            run_start = offset;
        }
        column->text_offsets[first_row + i] =
            length > 0 ? column->text.size + offset - run_start : 0;
        run_end = length > 0 ? offset + length + 1 : run_end;
    }
    buffer_append(&column->text, source->text.data + run_start, run_end - run_start);
    if (column->text.failed)
        memset(column->text_offsets + first_row, 0, count * sizeof *column->text_offsets);
}

bool column_copy_cells(column_t *column, size_t first_row, const column_t *source,
                       const size_t *row_indices, size_t count, error_info_t *error)
{
    if (column->type == COLUMN_TEXT) {
        copy_text_cells(column, first_row, source, row_indices, count);
    } else if (row_indices) {
        for (size_t i = 0; i < count; i++)
            memcpy(column->reals + first_row + i, source->reals + row_indices[i], sizeof(double));
    } else {
        memcpy(column->reals + first_row, source->reals, count * sizeof(double));
    }
    return !column->text.failed || fail_no_memory(error);
}

bool column_set_text(column_t *column, size_t row, const char *text, size_t length,
                     error_info_t *error)
{
    column->text_offsets[row] = 0;
    if (length == 0)
        return true;
    char *copy = buffer_reserve(&column->text, length + 1);
    if (!copy)
        return fail_no_memory(error);
    *(char *)mempcpy(copy, text, length) = '\0';
    column->text_offsets[row] = column->text.size;
    buffer_commit(&column->text, length + 1);
    return true;
}

bool column_set_type(column_t *column, column_type_t type, error_info_t *error)
{
    column->type = type;
    if (type == COLUMN_TEXT && column->text.size == 0)
        buffer_append(&column->text, "", 1);
    return !column->text.failed || fail_no_memory(error);
}

void column_set_missing(column_t *column, size_t row)
{
    if (column->type == COLUMN_REAL)
        column->reals[row] = NAN;
    else if (column->type == COLUMN_INTEGER)
        column->integers[row] = INTEGER_MISSING;
    else
        column->text_offsets[row] = 0;
}

bool column_is_missing(const column_t *column, size_t row)
{
    if (column->type == COLUMN_TEXT)
        return *column_get_text(column, row) == '\0';
    return isnan(column_get_number(column, row));
}

const char *column_get_type_name(column_type_t type)
{
    static const char *const NAMES[] = {"real", "integer", "text"};
    return NAMES[type];
}
