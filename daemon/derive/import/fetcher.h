/* HTTP downloads within the limits of an import. Redirects are followed here, not by libcurl, so
 * that each target host is validated and credentials go only to the original server. */
#pragma once

#include "compute/execution.h"
#include "derive/import/url.h"

constexpr size_t IMPORT_MAX_CREDENTIAL_BYTES = 4096;

/* The scheme of the Authorization header that has the token. Django services such as CosmoSim
 * require "Token". */
typedef enum {
    TOKEN_SCHEME_BEARER,
    TOKEN_SCHEME_TOKEN,
    TOKEN_SCHEME_COUNT
} token_scheme_t;

extern const char *const TOKEN_SCHEME_NAMES[TOKEN_SCHEME_COUNT];

/* Each string may be nullptr. Control characters are not allowed, since they could inject a header.
 */
typedef struct {
    const char *user, *password; /* Basic */
    const char *token;
    token_scheme_t token_scheme;
    const char *api_key; /* IllustrisTNG's header */
} import_credentials_t;

typedef struct {
    const char *allowed_hosts;
    double timeout_seconds; /* this and `max_bytes` apply to the total of all downloads */
    size_t max_bytes;
    const char *scratch_directory;
    import_credentials_t credentials;
} fetch_options_t;

typedef struct {
    int fd; /* a temporary file with the body, or -1; the caller closes it */
    long http_status;
    size_t size;
    bool is_framed; /* the transport delimits the body, so truncation is detectable */
} import_download_t;

/* Reuses cookies and connections across downloads. It borrows `options`. */
typedef struct fetcher fetcher_t;
[[nodiscard]] fetcher_t *fetcher_create(const fetch_options_t *options,
                                        const execution_context_t *execution, error_info_t *error);
void fetcher_destroy(fetcher_t *fetcher);

/* Follows redirects and retries transient errors. Succeeds for a complete response of any
 * status. */
[[nodiscard]] bool fetcher_download_url(fetcher_t *fetcher, const import_url_t *url,
                                        import_download_t *download, error_info_t *error);
