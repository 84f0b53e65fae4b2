/* Writes a structured array, which np.load and pandas.DataFrame accept directly. */
#include "table/write/npy.h"

#include "table/io/npy_header.h"
#include "table/write/record_writer.h"

static void append_python_string(buffer_t *output, const char *text)
{
    buffer_append_text(output, "'");
    for (; *text; text++) {
        if ((unsigned char)*text < ' ')
            buffer_printf(output, "\\x%02x", *text);
        else
            buffer_printf(output, *text == '\'' || *text == '\\' ? "\\%c" : "%c", *text);
    }
    buffer_append_text(output, "'");
}

/* Has no spaces, because np.load rejects a header of over 10,000 bytes by default. */
static void append_dtype(const record_writer_t *writer, buffer_t *output)
{
    const table_t *schema = writer->reader->schema;
    buffer_append_text(output, "[");
    for (size_t i = 0; i < schema->column_count; i++) {
        const record_column_t *column = &writer->columns[i];
        buffer_append_text(output, "(");
        append_python_string(output, schema->columns[i].name);
        if (column->type == COLUMN_TEXT)
            buffer_printf(output, ",'<U%zu'),", column->size / 4);
        else
            buffer_printf(output, ",'<%c8'),", column->type == COLUMN_REAL ? 'f' : 'i');
    }
    buffer_append_text(output, "]");
}

static void append_header(const record_writer_t *writer, buffer_t *header)
{
    buffer_t dtype = {};
    append_dtype(writer, &dtype);
    table_append_npy_header(header, buffer_get_text(&dtype), &writer->reader->row_count, 1);
    header->failed |= dtype.failed;
    buffer_release(&dtype);
}

bool table_write_npy(batch_reader_t *reader, const char *path, const execution_context_t *execution,
                     error_info_t *error)
{
    record_writer_t writer;
    bool ok = record_writer_init(
        &writer, (record_encoding_t){.use_utf32 = true, .has_no_integer_null = true}, reader, path,
        execution, error);
    if (ok) {
        row_format_t format = {};
        append_header(&writer, &format.header);
        ok = record_writer_write_file(&writer, &format, path, execution, error);
    }
    record_writer_release(&writer);
    return ok;
}
