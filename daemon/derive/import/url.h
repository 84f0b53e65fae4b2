/* Validated URLs for imports. Error messages include only the host and port. */
#pragma once

#include "common/error.h"

#include <curl/curl.h>

/* Initialise with `{}`. */
typedef struct {
    CURLU *handle;
    char *scheme, *host, *port;
} import_url_t;

/* Replaces `url` with `text`. Fails unless the scheme is http or https, there is no user or
 * password, and the host is in `allowed_hosts`. */
[[nodiscard]] bool import_url_parse(import_url_t *url, const char *text, const char *allowed_hosts,
                                    error_info_t *error);
/* As import_url_parse, for a Location header relative to `base_url`, which may alias `url`. */
[[nodiscard]] bool import_url_resolve_redirect(import_url_t *url, const import_url_t *base_url,
                                               const char *location, const char *allowed_hosts,
                                               error_info_t *error);
void import_url_release(import_url_t *url);

/* Fails if a query parameter is named like a credential. Use it for a URL that will be stored. */
[[nodiscard]] bool import_url_reject_secrets(const import_url_t *url, error_info_t *error);

/* Returns true if `redirect_url` has the origin of `initial_url`, or is its upgrade from http to
 * https on any port. The host may gain the prefix "www.". */
bool import_url_may_share_credentials(const import_url_t *initial_url,
                                      const import_url_t *redirect_url);

/* Appends `path` unless the URL's path already ends with it. */
[[nodiscard]] bool import_url_append_path(import_url_t *url, const char *path, error_info_t *error);

/* Appends the query parameter `key`, and percent-encodes `value`. */
[[nodiscard]] bool import_url_add_parameter(import_url_t *url, const char *key, const char *value,
                                            error_info_t *error);
