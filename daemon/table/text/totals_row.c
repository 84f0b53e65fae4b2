#include "table/text/totals_row.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"

/* Returns the first non-empty cell of the next line if it is a totals label. A line with an odd
 * number of quotes is the end of a multi-line cell. */
static text_cell_t scan_totals_label(text_scanner_t *scanner)
{
    text_scanner_t row = *scanner;
    text_cell_t line = text_scan_line(scanner), cell = {};
    bool is_delimited = true;
    row.end = line.text + line.length;
    while (is_delimited && cell.length == 0)
        is_delimited = text_scan_cell(&row, &cell) == TERMINATOR_DELIMITER;
    bool is_label = is_delimited && cell_is_totals_label(cell.text, cell.length);
    for (size_t i = 0; is_label && i < line.length; i++)
        is_delimited ^= line.text[i] == '"';
    return is_label && is_delimited ? cell : (text_cell_t){};
}

bool text_exclude_totals_row(const text_layout_t *layout, int fd, size_t *size, error_info_t *error)
{
    size_t start = *size - MIN(*size - layout->data_offset, 64 << 10), row_count = 0,
           label_count = 0, last_offset = 0;
    buffer_t tail = {};
    text_cell_t label = {};
    bool ok = file_read_padded(fd, start, *size - start, &tail, error);
    for (text_scanner_t scanner = {&layout->dialect, tail.data,
                                   .end = ok ? tail.data + tail.size : tail.data};
         text_find_next_row(&scanner); row_count++) {
        last_offset = start + (size_t)(scanner.next - tail.data);
        label = scan_totals_label(&scanner);
        label_count += label.length > 0;
    }
    if (label.length > 0 && row_count > 1 && strcmp(layout->format, "text") == 0) {
        bool is_kept = label.quoted || label_count > 1 || !layout->dialect.drop_empty_rows;
        warning_list_add(
            &layout->schema->warnings, is_kept ? "totals_row_kept" : "totals_row_skipped",
            "the last row starts with \"%.*s\" and was %s", (int)label.length, label.text,
            is_kept ? "read as data" : "skipped; quote that word to keep it");
        *size = is_kept ? *size : last_offset;
    }
    buffer_release(&tail);
    return ok;
}
