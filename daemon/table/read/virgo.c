#include "table/read/virgo.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "table/text/reader.h"

#include <string.h>

constexpr size_t EXCERPT_BYTES = 1 << 20; /* the comments include the text of the query */

bool virgo_has_trailer(const char *tail)
{
    const char *trailer = memrchr(tail, '#', strlen(tail));
    return trailer && strncmp(trailer, "#OK", 3) == 0 && !trailer[3 + strspn(trailer + 3, " \r\n")];
}

size_t virgo_find_exception(const char *response)
{
    static const char LABEL[] = "\n#SQLEXCEPTION";
    const char *line = strstr(response, LABEL);
    return line ? (size_t)(line - response) + strlen(LABEL) : 0;
}

static bool reject_error(const char *text, error_info_t *error)
{
    const char *start = strncmp(text, "#ERROR", 6) == 0 ? text : strstr(text, "\n#ERROR");
    if (!start)
        return true;
    start += virgo_find_exception(start);
    return fail_invalid_input(error, "the database reported an error: %.400s",
                              start + strspn(start, " \n"));
}

/* Returns the limit at which the database cuts a result without reporting it, or 0. */
static size_t find_row_limit(const char *head)
{
    static const char LABEL[] = "\n#MAXROWS";
    const char *line = strstr(head, LABEL);
    const char *value = line ? line + strlen(LABEL) : "";
    return strtoull(value + strspn(value, " =:"), nullptr, 10);
}

static void warn_if_truncated(batch_reader_t *reader, const char *head, const buffer_t *tail)
{
    warning_list_t *warnings = &((table_t *)reader->schema)->warnings;
    size_t row_limit = find_row_limit(head);
    if (row_limit > 0 && reader->row_count >= row_limit)
        warning_list_add(warnings, "result_truncated",
                         "the database truncated the result at its limit of %zu rows (#MAXROWS); "
                         "split the query",
                         row_limit);
    if (virgo_has_trailer(tail->data))
        return;
    if (strstr(head, "\n#DATE")) /* only the servers that send the trailer write this line */
        warning_list_add(warnings, "result_truncated",
                         "the response is truncated: it has #DATE, but does not end with #OK");
    else if (!strchr("\r\n", tail->data[tail->size - 1]))
        warning_list_add(warnings, "result_truncated",
                         "the response is truncated: its last row has no line end");
}

batch_reader_t *table_open_virgo(const table_input_t *input, error_info_t *error)
{
    size_t excerpt_size = MIN(input->size, EXCERPT_BYTES);
    buffer_t head = {}, tail = {};
    batch_reader_t *reader = nullptr;
    if (file_read_padded(input->fd, 0, excerpt_size, &head, error) &&
        file_read_padded(input->fd, input->size - excerpt_size, excerpt_size, &tail, error) &&
        reject_error(head.data, error) && reject_error(tail.data, error)) {
        table_read_options_t options = *input->options;
        table_input_t text_input = *input;
        text_input.options = &options;
        if (find_row_limit(head.data) > 0)
            options.inference_failed = nullptr; /* the row count must be known on opening */
        reader = table_open_text(&text_input, error);
    }
    if (reader)
        warn_if_truncated(reader, head.data, &tail);
    buffer_release(&head);
    buffer_release(&tail);
    return reader;
}
