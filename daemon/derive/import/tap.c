#include "derive/import/tap.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"

/* A service reduces MAXREC to its own limit, and reports OVERFLOW if a result reaches that. */
static const char TAP_MAX_RECORDS[] = "2000000000";

batch_reader_t *tap_open_reader(const import_config_t *import, fetcher_t *fetcher,
                                error_info_t *error)
{
    const char *const parameters[][2] = {{"REQUEST", "doQuery"},
                                         {"LANG", "ADQL"},
                                         {"MAXREC", TAP_MAX_RECORDS},
                                         {"QUERY", import->query}};
    import_url_t url = {};
    import_download_t download = {.fd = -1};
    bool ok = import_url_parse(&url, import->url, import->fetch_options.allowed_hosts, error) &&
              import_url_append_path(&url, "/sync", error);
    for (size_t i = 0; ok && i < ARRAY_SIZE(parameters); i++)
        ok = import_url_add_parameter(&url, parameters[i][0], parameters[i][1], error);
    ok = ok && download_fetch(import, fetcher, &url, &download, error);
    batch_reader_t *reader = ok ? download_open_reader(import, &download, error) : nullptr;
    ok = reader &&
         (download_has_format(reader, "votable") ||
          download_reject_response(import, &download, "the response is not a VOTable", error));
    file_close(download.fd);
    import_url_release(&url);
    return batch_reader_close_unless(ok, reader);
}
