/* Tables from remote archives. A response that is truncated, in transit or by the server, is an
 * error. */
#pragma once

#include "derive/import/fetcher.h"
#include "table/format.h"

typedef struct import_config import_config_t;

typedef struct {
    const char *name;
    const char *default_url; /* nullptr if the request must have a URL */
    enum {
        IMPORT_REQUEST_FILE,
        IMPORT_REQUEST_QUERY,
        IMPORT_REQUEST_FIELDS,
    } request_kind;
    batch_reader_t *(*open_reader)(const import_config_t *import, fetcher_t *fetcher,
                                   error_info_t *error);
    const char *login_url; /* replaces `default_url` if the request has a user; may be nullptr */
    token_scheme_t token_scheme;
} import_archive_t;

enum {
    IMPORT_ARCHIVE_COUNT = 7
};
extern const import_archive_t IMPORT_ARCHIVES[IMPORT_ARCHIVE_COUNT];

struct import_config {
    const import_archive_t *archive;
    const char *url;
    const char *query;
    /* For IllustrisTNG. */
    const char *simulation;
    int snapshot;
    const char *table; /* Subhalo or Group */
    const char *const *fields;
    size_t field_count;

    bool accept_unframed; /* accept text that is delimited only by the connection closing */
    table_read_options_t read_options;
    fetch_options_t fetch_options;
    const execution_context_t *execution;
};

/* Checks that `import->url` is allowed and contains no credentials. Makes no connection. */
[[nodiscard]] bool import_validate_url(const import_config_t *import, error_info_t *error);

/* Completes all downloads, and returns a reader of the table. An error message may quote a server
 * response, so pass it through import_redact_credentials. */
[[nodiscard]] batch_reader_t *import_open_reader(const import_config_t *import,
                                                 error_info_t *error);

/* Overwrites each credential of `import` that occurs in `text` with asterisks. */
void import_redact_credentials(const import_config_t *import, char *text);
