/* Shared by the fuzz targets. A reader may reject any input, but a table that it returns must be
 * valid. */
#pragma once

#include "common/system/file_descriptor.h"
#include "table/read/input.h"
#include "table/unicode.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void assert_or_abort(bool condition)
{
    if (!condition)
        abort();
}

static inline void check_batch(const table_t *batch)
{
    for (size_t i = 0; i < batch->column_count; i++) {
        const column_t *column = &batch->columns[i];
        assert_or_abort(*column->name && text_is_utf8(column->name, strlen(column->name)));
        for (size_t row = 0; column->type == COLUMN_TEXT && row < batch->row_count; row++)
            assert_or_abort(
                text_is_utf8(column_get_text(column, row), strlen(column_get_text(column, row))));
    }
}

/* Reads all batches and closes `reader`, which may be nullptr. */
static inline void check_reader(batch_reader_t *reader, error_info_t *error)
{
    size_t row_count = 0;
    const table_t *batch = nullptr;
    bool ok = reader != nullptr;
    while (ok && (ok = reader->read_batch(reader, &batch, error)) && batch) {
        check_batch(batch);
        row_count += batch->row_count;
    }
    if (ok)
        assert_or_abort(reader->row_count == ROW_COUNT_UNKNOWN || reader->row_count == row_count);
    else
        assert_or_abort(error->code == ERROR_INVALID_INPUT || error->code == ERROR_TOO_LARGE);
    batch_reader_close(reader);
}

static inline int run_reader(table_open_reader_fn open_reader, table_read_options_t options,
                             const uint8_t *data, size_t size)
{
    error_info_t error = {};
    options.max_bytes = 1 << 20;
    options.max_columns = 200;
    table_input_t input = {memfd_create("input", MFD_CLOEXEC), size, &options, nullptr};
    assert_or_abort(file_write_all(input.fd, data, size, &error));
    if (size > 0) /* table_open_file rejects an empty file before it calls a reader */
        check_reader(open_reader(&input, &error), &error);
    file_close(input.fd);
    return 0;
}
