/* Encodes rows in parallel and writes them in order. Shared by all table writers. */
#pragma once

#include "table/batch_reader.h"
#include "table/write/real_text.h"

#include <string.h>

/* One row of a batch, whose numeric cells are already formatted. */
typedef struct {
    const table_t *batch;
    size_t index;
    bool is_first;                /* in the file */
    const number_text_t *numbers; /* that of column i is at i * `number_stride` */
    size_t number_stride;
} text_row_t;

/* Appends `row` to `output`. */
typedef void (*row_encoder_fn)(const void *context, text_row_t row, buffer_t *output);

/* Appends rows [first_row, end_row) to `output`. */
typedef void (*row_range_encoder_fn)(const void *context, const table_t *batch, size_t first_row,
                                     size_t end_row, buffer_t *output);

typedef struct {
    buffer_t header; /* released by table_write_rows */
    row_encoder_fn encode_row;
    const void *context;
    size_t row_size; /* in bytes, if constant; otherwise 0 */
    const char *trailer;
    size_t trailer_size;
    size_t offset;                         /* file offset of the header */
    row_range_encoder_fn encode_row_range; /* used instead of `encode_row` if set */
} row_format_t;

[[nodiscard]] bool table_write_rows(batch_reader_t *reader, row_format_t *format, const char *path,
                                    const execution_context_t *execution, error_info_t *error);

/* Appends `prefix`, and then the cell of a numeric column unless it is missing. */
static inline void table_append_number_text(buffer_t *output, const char *prefix,
                                            size_t prefix_length, text_row_t row,
                                            size_t column_index)
{
    const number_text_t *number = &row.numbers[column_index * row.number_stride];
    size_t size = output->size, max_length = prefix_length + REAL_TEXT_MAX_LENGTH;
    if (size + max_length >= output->capacity && !buffer_reserve(output, max_length))
        return;
    char *text = mempcpy(output->data + size, prefix, prefix_length);
    memcpy(text, number->text, REAL_TEXT_MAX_LENGTH);
    text[number->length] = '\0';
    output->size = size + prefix_length + number->length;
}
