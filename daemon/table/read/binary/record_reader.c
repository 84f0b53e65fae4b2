#include "table/read/binary/record_reader.h"

#include "common/macros.h"
#include "table/read/mask.h"
#include "table/read/schema.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t BATCH_BYTES = 8 << 20;
constexpr size_t MAX_RECORD_BYTES = 1 << 30;
constexpr size_t CACHE_BLOCK_BYTES = 256 << 10;

static size_t get_row_size(const record_reader_t *self)
{
    size_t size = 0;
    for (size_t i = 0; i < self->arrays.count; i++)
        size += MIN(self->arrays.items[i].record_size, MAX_RECORD_BYTES + 1);
    return MAX(size, 1);
}

static size_t get_next_batch_size(const record_reader_t *self, size_t first_record)
{
    size_t cell_limit = table_get_batch_row_count(self->table) / self->rows_per_record;
    return MIN(self->record_count - first_record,
               MAX(MIN(cell_limit, BATCH_BYTES / get_row_size(self)), 1));
}

/* Decodes all fields of one cache-sized block of records before moving to the next block. */
static bool decode_array(record_reader_t *self, const record_array_t *array, const char *bytes,
                         size_t count, error_info_t *error)
{
    size_t rows_per_record = self->rows_per_record;
    size_t block_size =
        rows_per_record > 1 ? 1 : CACHE_BLOCK_BYTES / MAX(array->record_size, 1) + 1;
    for (size_t first_record = 0; first_record < count; first_record += block_size) {
        for (size_t i = array->first_field; i < array->first_field + array->field_count; i++) {
            const record_field_t *field = &self->fields.items[i];
            record_span_t span = {.records = bytes + first_record * array->record_size,
                                  .stride = rows_per_record > 1 ? field->size : array->record_size,
                                  .count = MIN(block_size, count - first_record) * rows_per_record,
                                  .column = &self->table->columns[i],
                                  .first_row = first_record * rows_per_record};
            if (!record_field_decode(field, span, error))
                return false;
        }
    }
    return true;
}

/* Fills the table from arrays [first_array, end_array). */
static bool read_records(record_reader_t *self, size_t first_array, size_t end_array,
                         size_t first_record, size_t count, error_info_t *error)
{
    if (!table_resize_rows(self->table, 0, error) ||
        !table_resize_rows(self->table, count * self->rows_per_record, error))
        return false;
    for (size_t i = first_array; i < end_array; i++) {
        const record_array_t *array = &self->arrays.items[i];
        const char *bytes = nullptr;
        if (array->field_count > 0 &&
            (!self->load_records(self, i, first_record, count, &bytes, error) ||
             !decode_array(self, array, bytes, count, error)))
            return false;
    }
    return true;
}

static bool read_record_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    record_reader_t *self = (record_reader_t *)reader;
    size_t count = get_next_batch_size(self, self->next_record);
    *batch = count > 0 ? self->table : nullptr;
    self->next_record += count;
    if (count == 0)
        return true;
    if (!read_records(self, 0, self->arrays.count, self->next_record - count, count, error))
        return false;
    column_masks_apply(&self->masks, self->table);
    return true;
}

static void close_record_reader(batch_reader_t *reader)
{
    record_reader_t *self = (record_reader_t *)reader;
    if (self->release)
        self->release(self);
    table_destroy(self->table);
    buffer_release(&self->scratch);
    ARRAY_RELEASE(&self->arrays);
    ARRAY_RELEASE(&self->fields);
    ARRAY_RELEASE(&self->masks);
    free(self);
}

void *record_reader_create(size_t size, error_info_t *error)
{
    record_reader_t *self =
        batch_reader_allocate(size, read_record_batch, close_record_reader, error);
    if (!self)
        return nullptr;
    self->rows_per_record = 1;
    self->base.schema = self->table = table_create(error);
    return batch_reader_close_unless(self->table != nullptr, &self->base);
}

void record_reader_add_array(record_reader_t *self, size_t record_size)
{
    record_array_t array = {record_size, self->table->column_count, 0};
    ARRAY_PUSH(&self->arrays, array);
}

void record_reader_set_record_size(record_reader_t *self, size_t record_size)
{
    if (!self->arrays.failed)
        self->arrays.items[self->arrays.count - 1].record_size = record_size;
}

bool record_reader_add_field(record_reader_t *self, record_field_t field, size_t count,
                             column_t prototype, const table_input_t *input, error_info_t *error)
{
    if (!record_field_is_supported(&field)) {
        char reason[96];
        snprintf(reason, sizeof reason, "the size of its numeric type is not supported: %zu bytes",
                 field.size);
        schema_warn_skipped_column(self->table, prototype.name, reason);
        return true;
    }
    prototype.type = record_field_get_column_type(&field);
    prototype.is_single_precision = record_field_is_single_precision(&field);
    if (!schema_add_vector_columns(self->table, &prototype, count, input->options, error))
        return false;
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(&self->fields, record_field_get_element(field, i, count));
    if (self->fields.failed || self->arrays.failed)
        return fail_no_memory(error);
    self->arrays.items[self->arrays.count - 1].field_count += count;
    return true;
}

static bool convert_overflowing_columns(record_reader_t *self, const record_array_t *array,
                                        bool *has_candidate, error_info_t *error)
{
    *has_candidate = false;
    for (size_t i = array->first_field; i < array->first_field + array->field_count; i++) {
        column_t *column = &self->table->columns[i];
        const record_field_t *field = &self->fields.items[i];
        if (!record_field_may_overflow(field) || column->type == COLUMN_TEXT)
            continue;
        bool has_overflow = false;
        for (size_t row = 0; row < self->table->row_count; row++)
            has_overflow |= column->integers[row] < 0 &&
                            !(field->has_null && column->integers[row] == INTEGER_MISSING);
        *has_candidate |= !has_overflow;
        if (!has_overflow)
            continue;
        warning_list_add(&self->table->warnings, "column_read_as_text",
                         "column \"%s\" was read as text because it has integers of 2^63 or more",
                         column->name);
        if (!column_set_type(column, COLUMN_TEXT, error))
            return false;
    }
    return true;
}

/* Scans the unsigned 64-bit columns of an array. A column with a value of 2^63 or more becomes
 * text, which preserves it exactly. */
static bool resolve_uint64_columns(record_reader_t *self, size_t array_index, error_info_t *error)
{
    const record_array_t *array = &self->arrays.items[array_index];
    bool has_candidate = false;
    bool ok = table_resize_rows(self->table, 0, error) &&
              convert_overflowing_columns(self, array, &has_candidate, error);
    for (size_t first_record = 0, count = 0;
         ok && has_candidate && first_record < self->record_count; first_record += count) {
        count = get_next_batch_size(self, first_record);
        ok = read_records(self, array_index, array_index + 1, first_record, count, error) &&
             convert_overflowing_columns(self, array, &has_candidate, error);
    }
    return ok;
}

static bool detect_masks(record_reader_t *self, error_info_t *error)
{
    for (size_t i = 0; i < self->table->column_count; i++)
        if (self->fields.items[i].size == 1)
            column_masks_detect(&self->masks, self->table, i);
    return !self->masks.failed || fail_no_memory(error);
}

bool record_reader_finalize(record_reader_t *self, const char *format, const table_input_t *input,
                            error_info_t *error)
{
    if (self->arrays.failed)
        return fail_no_memory(error);
    if (get_row_size(self) > MAX_RECORD_BYTES)
        return fail_with_code(error, ERROR_TOO_LARGE,
                              "a row of the table exceeds the limit of %zu bytes: it has %zu",
                              MAX_RECORD_BYTES, get_row_size(self));
    const warning_list_t *warnings = &self->table->warnings;
    if (self->record_count > 0 && self->table->column_count == 0)
        return fail_invalid_input(error, "the table has no column of a supported type%s%s",
                                  warnings->count > 0 ? ": " : "",
                                  warnings->count > 0 ? warnings->items[warnings->count - 1].message
                                                      : "");
    if (self->record_count > table_get_decompression_limit(input, false) /
                                 MAX(get_row_size(self), self->table->column_count / 8))
        return fail_decompression_limit(input, false, error);
    self->base.row_count = self->record_count * self->rows_per_record;
    if (!schema_finalize(self->table, format, error) || !detect_masks(self, error))
        return false;
    for (size_t i = 0; i < self->arrays.count; i++)
        if (!resolve_uint64_columns(self, i, error))
            return false;
    return true;
}
