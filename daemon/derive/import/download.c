#include "derive/import/download.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "table/read/virgo.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

bool download_has_prefix(const import_download_t *download, const char *prefix)
{
    char head[8];
    error_info_t ignored_error;
    size_t size = MIN(strlen(prefix), sizeof head);
    return file_read_at(download->fd, 0, head, size, &ignored_error) &&
           memcmp(head, prefix, size) == 0;
}

/* Reduces `text` in place to one line of printable ASCII, and removes the tags if it is markup. */
static void extract_plain_text(char *text)
{
    bool is_markup = text[strspn(text, " \t\r\n")] == '<', in_tag = false;
    char *output = text;
    for (const char *input = text; *input; input++) {
        bool is_tag_character = in_tag || (is_markup && *input == '<');
        in_tag = is_tag_character && *input != '>';
        if (!is_tag_character && isgraph((unsigned char)*input))
            *output++ = *input;
        else if (output > text && output[-1] != ' ')
            *output++ = ' ';
    }
    output[output > text && output[-1] == ' ' ? -1 : 0] = '\0';
}

/* Quotes both ends of a long message, since a server may echo the query before or after the
 * cause. */
bool download_reject_response(const import_config_t *import, const import_download_t *download,
                              const char *summary, error_info_t *error)
{
    const size_t max_body_bytes = 1 << 20;
    const int end_length = 220;
    buffer_t body = {};
    if (file_read_padded(download->fd, 0, MIN(download->size, max_body_bytes), &body, error)) {
        import_redact_credentials(import, body.data);
        char *text = body.data + virgo_find_exception(body.data);
        extract_plain_text(text);
        int length = (int)strlen(text);
        /* The end of a partly read body may be part of a credential, which is not redacted. */
        bool quotes_end = length > 2 * end_length && download->size <= max_body_bytes;
        error_set(error, ERROR_REMOTE, "%s%s%.*s%s%s", summary, *text ? ": " : "",
                  quotes_end ? end_length : 2 * end_length, text, quotes_end ? " ... " : "",
                  quotes_end ? text + length - end_length : "");
    }
    buffer_release(&body);
    return false;
}

bool download_fetch(const import_config_t *import, fetcher_t *fetcher, const import_url_t *url,
                    import_download_t *download, error_info_t *error)
{
    if (!fetcher_download_url(fetcher, url, download, error))
        return false;
    if (download->http_status == 200)
        return download->size > 0 ||
               fail_with_code(error, ERROR_REMOTE, "%s sent an empty response", url->host);
    char summary[320];
    snprintf(summary, sizeof summary, "%s responded with HTTP %ld", url->host,
             download->http_status);
    if (download->http_status == 401 || download->http_status == 403)
        return fail_with_code(error, ERROR_REMOTE, "%s; the credentials are missing or invalid",
                              summary);
    return download_reject_response(import, download, summary, error);
}

batch_reader_t *download_open_reader(const import_config_t *import,
                                     const import_download_t *download, error_info_t *error)
{
    char path[FILE_PROC_PATH_SIZE];
    return table_open_file(file_get_proc_path(download->fd, path), &import->read_options,
                           import->execution, error);
}

bool download_has_format(const batch_reader_t *reader, const char *format)
{
    const char *detected = table_get_metadata(reader->schema, TABLE_METADATA_FORMAT);
    return detected && strcmp(detected, format) == 0;
}

/* Returns true if the format marks its end, and the reader checks that. */
static bool is_self_delimiting(const batch_reader_t *reader, const import_download_t *download)
{
    static const char *const FORMATS[] = {"fits", "hdf5", "npy", "votable"};
    for (size_t i = 0; i < ARRAY_SIZE(FORMATS); i++)
        if (download_has_format(reader, FORMATS[i]))
            return true;
    char tail[16] = "";
    error_info_t ignored_error;
    size_t size = MIN(sizeof tail - 1, download->size);
    return download_has_prefix(download, "\x1f\x8b") || /* gzip */
           (download_has_format(reader, "json") && download_has_prefix(download, "[")) ||
           (download_has_format(reader, "virgo") &&
            file_read_at(download->fd, download->size - size, tail, size, &ignored_error) &&
            virgo_has_trailer(tail));
}

static bool check_complete(const import_config_t *import, const import_download_t *download,
                           const batch_reader_t *reader, error_info_t *error)
{
    const warning_list_t *warnings = &reader->schema->warnings;
    for (size_t i = 0; i < warnings->count; i++)
        if (strcmp(warnings->items[i].code, "result_truncated") == 0)
            return fail_with_code(error, ERROR_REMOTE, "%s", warnings->items[i].message);
    if (download->is_framed || import->accept_unframed || is_self_delimiting(reader, download))
        return true;
    error_set(error, ERROR_REMOTE,
              "the response has neither Content-Length nor chunked encoding, so truncation cannot "
              "be detected; set accept_unframed to true to accept it");
    error_set_field(error, "accept_unframed");
    return false;
}

batch_reader_t *download_open_complete_reader(const import_config_t *import,
                                              const import_download_t *download,
                                              error_info_t *error)
{
    batch_reader_t *reader = download_open_reader(import, download, error);
    return batch_reader_close_unless(reader && check_complete(import, download, reader, error),
                                     reader);
}
