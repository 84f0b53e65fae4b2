#include "derive/import/virgo.h"

#include "common/system/file_descriptor.h"

batch_reader_t *virgo_open_reader(const import_config_t *import, fetcher_t *fetcher,
                                  error_info_t *error)
{
    import_url_t url = {};
    import_download_t download = {.fd = -1};
    bool is_downloaded =
        import_url_parse(&url, import->url, import->fetch_options.allowed_hosts, error) &&
        import_url_add_parameter(&url, "action", "doQuery", error) &&
        import_url_add_parameter(&url, "SQL", import->query, error) &&
        download_fetch(import, fetcher, &url, &download, error) &&
        (download_has_prefix(&download, "#OK") ||
         download_reject_response(import, &download, "the database rejected the query", error));
    batch_reader_t *reader =
        is_downloaded ? download_open_complete_reader(import, &download, error) : nullptr;
    file_close(download.fd);
    import_url_release(&url);
    return reader;
}
