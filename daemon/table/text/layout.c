#include "table/text/layout.h"

#include "table/read/schema.h"
#include "table/text/declared_formats.h"
#include "table/text/header_detection.h"

static bool load_head(text_head_t *head, const table_input_t *input, buffer_t *prefix,
                      error_info_t *error)
{
    for (size_t size = 64 << 10; size <= TEXT_MAX_ROW_BYTES; size *= 4) {
        if (!table_read_head(input, size, prefix, &head->start, error))
            return false;
        head->start.dialect = &head->layout->dialect;
        text_sample_read_lines(&head->sample, &head->start);
        size_t min_line_count = size < TEXT_MAX_ROW_BYTES ? TEXT_SAMPLE_MAX_LINES / 2 : 1;
        if (size >= input->size || head->sample.line_count >= min_line_count)
            return !head->sample.cells.failed || fail_no_memory(error);
    }
    return fail_with_code(error, ERROR_TOO_LARGE, "the first row ends past the limit of 16 MB");
}

static void skip_preamble(text_head_t *head)
{
    for (text_scanner_t rest = head->data = head->start; rest.next < rest.end;) {
        text_cell_t line = cell_skip(text_scan_line(&rest), " \t");
        if (line.length > 0 && *line.text != '#')
            break;
        head->data = line.length > 0 ? rest : head->data;
    }
    head->preamble = cell_from_range(head->start.next, head->data.next);
}

static bool parse_head(text_head_t *head, error_info_t *error)
{
    text_layout_t *layout = head->layout;
    table_t *schema = layout->schema;
    text_dialect_t *dialect = &layout->dialect;
    skip_preamble(head);
    if (head->sample.max_filled_count > head->options->max_columns)
        return schema_fail_too_many_columns(head->options, error);
    if (!text_read_declared_header(head, error) ||
        (!layout->format && !text_detect_header(head, error)))
        return false;
    if ((dialect->column_count = schema->column_count) == 0)
        return fail_invalid_input(error, "the file has no rows and no column names");
    dialect->header.text = cell_duplicate(dialect->header, &schema->strings);
    dialect->missing = arena_strdup(&schema->strings, dialect->missing);
    return (!schema->strings.failed || fail_no_memory(error)) &&
           schema_store_comments(schema, head->preamble.text, head->preamble.length, error) &&
           text_read_halo_finder_comments(head->preamble, schema, error);
}

bool text_detect_layout(text_layout_t *layout, const table_input_t *input, error_info_t *error)
{
    const table_read_options_t *options = input->options;
    layout->dialect = (text_dialect_t){options->delimiter, options->decimal, options->missing,
                                       .drop_empty_rows = options->drop_empty_rows};
    layout->schema = table_create(error);
    text_head_t head = {.layout = layout, .options = options};
    buffer_t prefix = {};
    bool ok = layout->schema && load_head(&head, input, &prefix, error) && parse_head(&head, error);
    layout->data_offset = ok ? (size_t)(head.data.next - prefix.data) : 0;
    layout->header_line_count = head.data.line_count;
    ARRAY_RELEASE(&head.sample.cells);
    buffer_release(&prefix);
    return ok;
}
