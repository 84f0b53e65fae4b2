/* Streamed responses. A file is written atomically, a pipe receives the bytes unchanged, and a
 * terminal receives an aligned table or sanitised text. */
#include "client/actions/download.h"

#include "client/actions/request.h"
#include "client/cli/values.h"
#include "client/http/resumption.h"
#include "client/output/output_file.h"
#include "client/output/render.h"
#include "client/output/terminal.h"
#include "common/macros.h"
#include "common/text/json.h"

#include <string.h>
#include <unistd.h>

/* A table with more than MAX_ROWS_SHOWN rows is cut to PREVIEW_ROW_COUNT rows on a terminal. */
static constexpr size_t MAX_ROWS_SHOWN = 100;
static constexpr size_t PREVIEW_ROW_COUNT = 20;
static constexpr size_t MAX_PREVIEW_BYTES = 4 << 20;

static const struct {
    const char *extension;
    const char *format;
} EXTENSION_FORMATS[] = {
    {"csv", "csv"},     {"ecsv", "ecsv"},   {"json", "json"}, {"votable", "votable"},
    {"vot", "votable"}, {"xml", "votable"}, {"fits", "fits"}, {"fit", "fits"},
    {"hdf5", "hdf5"},   {"h5", "hdf5"},     {"hdf", "hdf5"},  {"nc", "arviz"},
    {"npy", "npy"},     {"png", "png"},     {"dot", "dot"},   {"gv", "dot"},
    {"spn", "cosmod"},
};

static const char *find_extension_format(const char *extension)
{
    for (size_t i = 0; i < ARRAY_SIZE(EXTENSION_FORMATS); i++)
        if (strcasecmp(extension, EXTENSION_FORMATS[i].extension) == 0)
            return EXTENSION_FORMATS[i].format;
    return nullptr;
}

typedef struct {
    output_file_t destination;
    buffer_t partial_line; /* held back, since it may end inside a UTF-8 sequence */
} download_output_t;

static bool write_output(void *context, const char *bytes, size_t size, error_info_t *error)
{
    download_output_t *output = context;
    /* Nothing reads a temporary file before output_file_close flushes it. */
    return (fwrite(bytes, 1, size, output->destination.file) == size &&
            (output->destination.temporary_path || fflush(output->destination.file) == 0)) ||
           fail_with_errno(error, "cannot write %s",
                           output->destination.path ? output->destination.path : "standard output");
}

static bool write_terminal(void *context, const char *bytes, size_t size, error_info_t *error)
{
    download_output_t *output = context;
    if (memchr(bytes, '\0', size))
        return fail_invalid_input(error, "the response is binary and standard output is a "
                                         "terminal; use --output FILE or a pipe");
    const char *last_newline = memrchr(bytes, '\n', size);
    size_t complete_size = last_newline ? (size_t)(last_newline + 1 - bytes) : 0;
    buffer_append(&output->partial_line, bytes, complete_size);
    if (last_newline) {
        terminal_write(output->destination.file, buffer_get_text(&output->partial_line),
                       output->partial_line.size);
        buffer_clear(&output->partial_line);
    }
    buffer_append(&output->partial_line, bytes + complete_size, size - complete_size);
    return !output->partial_line.failed || fail_no_memory(error);
}

bool download_response(invocation_t *invocation, error_info_t *error)
{
    if (invocation_get_flag(invocation, "curl"))
        return print_curl_command(invocation, error);
    client_transfer_t transfer;
    download_output_t output = {};
    output_file_t *destination = &output.destination;
    if (!prepare_transfer(invocation, &transfer, error) ||
        !output_file_open(destination, invocation_get_text(invocation, "output"),
                          &invocation->arena, error))
        return false;
    transfer.write_callback = isatty(fileno(destination->file)) ? write_terminal : write_output;
    transfer.context = &output;
    /* In a pipeline, only the last command draws progress. */
    transfer.shows_progress = destination->temporary_path != nullptr;
    bool ok = download_resumably(&invocation->connection, &transfer, error);
    if (ok && output.partial_line.size > 0)
        terminal_print(destination->file, "%s\n", output.partial_line.data);
    buffer_release(&output.partial_line);
    return output_file_close(destination, ok, error);
}

/* Sets ?format= unless the user gave it: from the extension of --output, then --json, then
 * `default_format`. An unknown extension is an error, so that t.fits.gz does not receive CSV. */
static bool choose_format(invocation_t *invocation, const char *default_format, error_info_t *error)
{
    if (json_object_get(invocation->query, "format"))
        return true;
    const char *path = invocation_get_text(invocation, "output");
    const char *dot = path ? strrchr(basename(path), '.') : nullptr;
    const char *format = dot ? find_extension_format(dot + 1) : nullptr;
    if (!format && invocation_get_flag(invocation, "json"))
        format = "json";
    if (!format && dot)
        return fail_invalid_field(error, "format",
                                  "unknown output extension \"%.20s\"; change it, or give --format",
                                  dot);
    format = format ? format : default_format;
    return !format || value_set_path(invocation->query, "format", json_string(format), error);
}

bool run_download(invocation_t *invocation, error_info_t *error)
{
    bool has_formats = command_find_option(invocation->command, "format", error) != nullptr;
    return (!has_formats || choose_format(invocation, nullptr, error)) &&
           download_response(invocation, error);
}

/* Parses up to `max_row_count` objects from the JSON array `text`, which may be truncated. */
static json_t *parse_leading_rows(const char *text, size_t max_row_count, bool *has_more)
{
    json_t *rows = json_array();
    const char *next = strchr(text, '[');
    while (next && *(next += 1 + strspn(next + 1, " \n")) == '{' &&
           json_array_size(rows) < max_row_count) {
        json_error_t end;
        json_t *row = json_loads(next, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &end);
        if (!row)
            break;
        json_append_element(&rows, row);
        next = strpbrk(next + end.position, ",]");
        next = next && *next == ',' ? next : nullptr;
    }
    *has_more = next && *next == '{';
    return rows;
}

static bool preview_table(invocation_t *invocation, error_info_t *error)
{
    const json_t *limit = json_object_get(invocation->query, "limit");
    size_t max_row_count = limit ? SIZE_MAX : MAX_ROWS_SHOWN;
    bool is_paged = command_find_option(invocation->command, "limit", error) != nullptr;
    client_transfer_t transfer;
    if ((is_paged && !limit &&
         !value_set_path(invocation->query, "limit", json_integer(max_row_count + 1), error)) ||
        !choose_format(invocation, "json", error) ||
        !prepare_transfer(invocation, &transfer, error))
        return false;
    buffer_t text = {};
    bool ok =
        connection_read_prefix(&invocation->connection, &transfer, MAX_PREVIEW_BYTES, &text, error);
    bool has_more = false;
    json_t *rows =
        ok ? parse_leading_rows(buffer_get_text(&text), max_row_count, &has_more) : nullptr;
    while (has_more && !limit && json_array_size(rows) > PREVIEW_ROW_COUNT)
        json_array_remove(rows, PREVIEW_ROW_COUNT);
    print_table(rows, nullptr, 0);
    if (ok && (has_more || !json_array_size(rows)))
        terminal_print_note(has_more
                                ? "(the first %zu rows; --output FILE or a pipe receives all rows)"
                                : "(%zu rows)",
                            json_array_size(rows));
    json_decref(rows);
    buffer_release(&text);
    return ok;
}

bool run_table(invocation_t *invocation, error_info_t *error)
{
    if (isatty(STDOUT_FILENO) && !invocation_get_text(invocation, "output") &&
        !json_object_get(invocation->query, "format") && !invocation_get_flag(invocation, "json") &&
        !invocation_get_flag(invocation, "curl"))
        return preview_table(invocation, error);
    return choose_format(invocation, "csv", error) && download_response(invocation, error);
}
