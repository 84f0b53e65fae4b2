#include "derive/import/url.h"

#include "common/buffer.h"
#include "common/macros.h"
#include "derive/import/allowlist.h"

#include <string.h>

static const char CREDENTIALS_IN_URL_MESSAGE[] =
    "the URL must not contain credentials, because it is stored with the job; use \"user\" and "
    "\"password\", \"api_key\" or \"token\"";

/* Returns `part` of `url`, or nullptr if it is absent. Free the result with curl_free. */
static char *get_url_part(const import_url_t *url, CURLUPart part)
{
    char *text = nullptr;
    curl_url_get(url->handle, part, &text, part == CURLUPART_PORT ? CURLU_DEFAULT_PORT : 0);
    return text;
}

static bool has_url_part(const import_url_t *url, CURLUPart part)
{
    char *text = get_url_part(url, part);
    curl_free(text);
    return text != nullptr;
}

/* Parses `text` relative to `base`, and takes ownership of `base`. */
static bool parse_with_base(import_url_t *url, CURLU *base, const char *text,
                            const char *allowed_hosts, error_info_t *error)
{
    import_url_release(url);
    if (!(url->handle = base))
        return fail_no_memory(error);
    if (curl_url_set(url->handle, CURLUPART_URL, text, 0) != CURLUE_OK ||
        !(url->scheme = get_url_part(url, CURLUPART_SCHEME)) ||
        (strcmp(url->scheme, "http") != 0 && strcmp(url->scheme, "https") != 0))
        return fail_invalid_input(error, "the URL must be a valid http:// or https:// address");
    if (has_url_part(url, CURLUPART_USER) || has_url_part(url, CURLUPART_PASSWORD))
        return fail_invalid_input(error, "%s", CREDENTIALS_IN_URL_MESSAGE);
    url->host = get_url_part(url, CURLUPART_HOST);
    url->port = get_url_part(url, CURLUPART_PORT);
    if (!url->host || !url->port)
        return fail_no_memory(error);
    return import_is_host_allowed(allowed_hosts, url->host, url->port) ||
           fail_with_code(error, ERROR_FORBIDDEN,
                          "host %s:%s is not allowed; an administrator can add it to import_hosts",
                          url->host, url->port);
}

bool import_url_parse(import_url_t *url, const char *text, const char *allowed_hosts,
                      error_info_t *error)
{
    return parse_with_base(url, curl_url(), text, allowed_hosts, error);
}

bool import_url_resolve_redirect(import_url_t *url, const import_url_t *base_url,
                                 const char *location, const char *allowed_hosts,
                                 error_info_t *error)
{
    return parse_with_base(url, curl_url_dup(base_url->handle), location, allowed_hosts, error);
}

void import_url_release(import_url_t *url)
{
    curl_url_cleanup(url->handle);
    curl_free(url->scheme);
    curl_free(url->host);
    curl_free(url->port);
    *url = (import_url_t){};
}

static bool is_secret_parameter(const char *parameter)
{
    static const char *const SECRET_SUFFIXES[] = {"password", "passwd",  "pwd",
                                                  "secret",   "token",   "apikey",
                                                  "api_key",  "api-key", "signature"};
    size_t length = strcspn(parameter, "=");
    for (size_t i = 0; i < ARRAY_SIZE(SECRET_SUFFIXES); i++) {
        size_t suffix_length = strlen(SECRET_SUFFIXES[i]);
        if (suffix_length <= length &&
            strncasecmp(parameter + length - suffix_length, SECRET_SUFFIXES[i], suffix_length) == 0)
            return true;
    }
    return false;
}

bool import_url_reject_secrets(const import_url_t *url, error_info_t *error)
{
    char *query = get_url_part(url, CURLUPART_QUERY), *remaining = query;
    bool has_secret = false;
    for (const char *parameter; !has_secret && (parameter = strsep(&remaining, "&;"));)
        has_secret = is_secret_parameter(parameter);
    curl_free(query);
    return !has_secret || fail_invalid_input(error, "%s", CREDENTIALS_IN_URL_MESSAGE);
}

bool import_url_may_share_credentials(const import_url_t *initial_url,
                                      const import_url_t *redirect_url)
{
    bool is_same_origin = strcmp(initial_url->scheme, redirect_url->scheme) == 0 &&
                          strcmp(initial_url->port, redirect_url->port) == 0;
    bool is_https_upgrade =
        strcmp(initial_url->scheme, "http") == 0 && strcmp(redirect_url->scheme, "https") == 0;
    bool is_www_alias = strncasecmp(redirect_url->host, "www.", 4) == 0 &&
                        strcasecmp(redirect_url->host + 4, initial_url->host) == 0;
    return (is_www_alias || strcasecmp(initial_url->host, redirect_url->host) == 0) &&
           (is_same_origin || is_https_upgrade);
}

/* Sets `part` of `url` to `text`, and releases `text`. */
static bool set_url_part(import_url_t *url, CURLUPart part, buffer_t *text, unsigned flags,
                         error_info_t *error)
{
    bool ok = !text->failed && curl_url_set(url->handle, part, text->data, flags) == CURLUE_OK;
    buffer_release(text);
    return ok || fail_no_memory(error);
}

bool import_url_append_path(import_url_t *url, const char *path, error_info_t *error)
{
    char *current_path = get_url_part(url, CURLUPART_PATH);
    if (!current_path)
        return fail_no_memory(error);
    size_t length = strlen(current_path);
    if (length > 0 && current_path[length - 1] == '/')
        current_path[--length] = '\0';
    bool has_suffix =
        length >= strlen(path) && strcmp(current_path + length - strlen(path), path) == 0;
    buffer_t text = {};
    buffer_printf(&text, "%s%s", current_path, has_suffix ? "" : path);
    curl_free(current_path);
    return set_url_part(url, CURLUPART_PATH, &text, 0, error);
}

bool import_url_add_parameter(import_url_t *url, const char *key, const char *value,
                              error_info_t *error)
{
    buffer_t text = {};
    buffer_printf(&text, "%s=%s", key, value);
    return set_url_part(url, CURLUPART_QUERY, &text, CURLU_APPENDQUERY | CURLU_URLENCODE, error);
}
