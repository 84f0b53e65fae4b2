#include "derive/import/fetcher.h"

#include "common/macros.h"
#include "common/system/clock.h"
#include "common/system/file_descriptor.h"
#include "derive/import/allowlist.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr int MAX_ATTEMPTS = 3;
constexpr int MAX_REDIRECTS = 8;
constexpr long CONNECT_TIMEOUT_SECONDS = 30;
constexpr double MAX_RETRY_DELAY_SECONDS = 60;
constexpr size_t DISK_CHECK_INTERVAL_BYTES = 8 << 20;

constexpr double INITIAL_RETRY_DELAY_SECONDS = 0.25;

const char *const TOKEN_SCHEME_NAMES[TOKEN_SCHEME_COUNT] = {"Bearer", "Token"};

struct fetcher {
    const fetch_options_t *options;
    const execution_context_t *execution;
    CURL *curl;
    struct curl_slist *secret_headers;
    double deadline;
    size_t downloaded_bytes; /* total of the completed downloads */

    /* The state of the current request. */
    import_download_t *download;
    error_info_t callback_error; /* set by a callback that aborts the transfer */
    buffer_t location;
    char rejected_address[IMPORT_ADDRESS_TEXT_SIZE];
};

static size_t write_body_chunk(char *bytes, size_t, size_t size, void *context)
{
    fetcher_t *fetcher = context;
    const fetch_options_t *options = fetcher->options;
    import_download_t *download = fetcher->download;
    error_info_t *error = &fetcher->callback_error;
    bool should_check_disk = download->size / DISK_CHECK_INTERVAL_BYTES !=
                             (download->size + size) / DISK_CHECK_INTERVAL_BYTES;
    download->size += size;
    bool ok = (fetcher->downloaded_bytes + download->size <= options->max_bytes ||
               fail_with_code(error, ERROR_TOO_LARGE,
                              "the download exceeds the limit of %zu bytes (max_upload)",
                              options->max_bytes)) &&
              (!should_check_disk || disk_check_free_space(options->scratch_directory,
                                                           DISK_CHECK_INTERVAL_BYTES, error)) &&
              file_write_all(download->fd, bytes, size, error);
    return ok ? size : 0;
}

static bool is_header(const char *line, size_t size, const char *name)
{
    return size > strlen(name) && strncasecmp(line, name, strlen(name)) == 0;
}

/* Reads Location from the raw header, because CURLINFO_REDIRECT_URL includes the password. */
static size_t parse_header_line(char *line, size_t, size_t size, void *context)
{
    fetcher_t *fetcher = context;
    if (is_header(line, size, "transfer-encoding:") && memmem(line, size, "chunked", 7))
        fetcher->download->is_framed = true;
    if (is_header(line, size, "location:") && fetcher->location.size == 0) {
        for (size_t i = strlen("location:"); i < size; i++)
            if (!isspace((unsigned char)line[i]))
                buffer_append(&fetcher->location, line + i, 1);
    }
    return size;
}

static bool report_progress(const fetcher_t *fetcher, double fraction, error_info_t *error)
{
    if (get_monotonic_time() > fetcher->deadline)
        return fail_with_code(error, ERROR_REMOTE,
                              "the import exceeded the time limit of %g s (import_seconds)",
                              fetcher->options->timeout_seconds);
    return execution_report_progress(fetcher->execution, "downloading", fraction, error);
}

/* libcurl calls this about once a second, even if no data arrives. */
static int on_transfer_progress(void *context, curl_off_t total_bytes, curl_off_t received_bytes,
                                curl_off_t, curl_off_t)
{
    fetcher_t *fetcher = context;
    double fraction = total_bytes > 0 ? 0.8 * (double)received_bytes / (double)total_bytes : 0;
    return fetcher->callback_error.code != ERROR_NONE ||
           !report_progress(fetcher, fraction, &fetcher->callback_error);
}

static curl_socket_t open_socket(void *context, curlsocktype, struct curl_sockaddr *address)
{
    fetcher_t *fetcher = context;
    char text[IMPORT_ADDRESS_TEXT_SIZE];
    if (import_is_address_allowed(fetcher->options->allowed_hosts, &address->addr, text))
        return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
    memcpy(fetcher->rejected_address, text, sizeof text);
    return CURL_SOCKET_BAD;
}

static bool add_secret_header(fetcher_t *fetcher, const char *name, const char *scheme,
                              const char *secret)
{
    if (!secret)
        return true;
    buffer_t line = {};
    buffer_printf(&line, "%s: %s%s%s", name, scheme, *scheme ? " " : "", secret);
    struct curl_slist *headers =
        line.failed ? nullptr : curl_slist_append(fetcher->secret_headers, line.data);
    if (headers)
        fetcher->secret_headers = headers;
    buffer_release(&line);
    return headers != nullptr;
}

static bool configure_curl(fetcher_t *fetcher)
{
    CURL *curl = fetcher->curl;
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 1L << 18);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, write_body_chunk);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, fetcher);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, parse_header_line);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, fetcher);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_transfer_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, fetcher);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, fetcher);
    const import_credentials_t *credentials = &fetcher->options->credentials;
    /* A proxy from the environment would bypass the address check. No content encoding is
     * requested, because libcurl does not detect truncation of an encoded body. */
    return curl_easy_setopt(curl, CURLOPT_PROXY, "") == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_USERAGENT, "cosmod") == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_COOKIEFILE, "") == CURLE_OK &&
           add_secret_header(fetcher, "api-key", "", credentials->api_key) &&
           add_secret_header(fetcher, "Authorization",
                             TOKEN_SCHEME_NAMES[credentials->token_scheme], credentials->token);
}

fetcher_t *fetcher_create(const fetch_options_t *options, const execution_context_t *execution,
                          error_info_t *error)
{
    fetcher_t *fetcher = malloc(sizeof *fetcher);
    if (fetcher)
        *fetcher = (fetcher_t){.options = options,
                               .execution = execution,
                               .curl = curl_easy_init(),
                               .deadline = get_monotonic_time() + options->timeout_seconds};
    if (fetcher && fetcher->curl && configure_curl(fetcher))
        return fetcher;
    fetcher_destroy(fetcher);
    error_set_no_memory(error);
    return nullptr;
}

void fetcher_destroy(fetcher_t *fetcher)
{
    if (!fetcher)
        return;
    curl_easy_cleanup(fetcher->curl);
    curl_slist_free_all(fetcher->secret_headers);
    buffer_release(&fetcher->location);
    free(fetcher);
}

/* Sends credentials only if `is_trusted`. Otherwise also clears the cookies, which are not scoped
 * by port. */
static bool set_request_target(fetcher_t *fetcher, const import_url_t *url, bool is_trusted)
{
    CURL *curl = fetcher->curl;
    import_credentials_t credentials =
        is_trusted ? fetcher->options->credentials : (import_credentials_t){};
    curl_easy_setopt(curl, CURLOPT_CURLU, url->handle);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, is_trusted ? fetcher->secret_headers : nullptr);
    return curl_easy_setopt(curl, CURLOPT_USERNAME, credentials.user) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_PASSWORD, credentials.password) == CURLE_OK &&
           (is_trusted || curl_easy_setopt(curl, CURLOPT_COOKIELIST, "ALL") == CURLE_OK);
}

static bool is_transient_error(CURLcode code)
{
    static const CURLcode TRANSIENT_CODES[] = {
        CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT,
        CURLE_PARTIAL_FILE,         CURLE_GOT_NOTHING,     CURLE_SEND_ERROR,
        CURLE_RECV_ERROR,           CURLE_HTTP2,           CURLE_HTTP2_STREAM};
    for (size_t i = 0; i < ARRAY_SIZE(TRANSIENT_CODES); i++)
        if (code == TRANSIENT_CODES[i])
            return true;
    return false;
}

/* Sets `error` from `code`. Returns true if the request should be retried. */
static bool translate_curl_error(const fetcher_t *fetcher, const import_url_t *url, CURLcode code,
                                 error_info_t *error)
{
    if (fetcher->callback_error.code != ERROR_NONE) {
        *error = fetcher->callback_error;
        return false;
    }
    if (code == CURLE_COULDNT_CONNECT && *fetcher->rejected_address)
        return fail_with_code(error, ERROR_FORBIDDEN,
                              "%s resolves to %s, which is not a public address; an administrator "
                              "can add that address to import_hosts",
                              url->host, fetcher->rejected_address);
    error_set(error, ERROR_REMOTE, "%s %s: %s",
              fetcher->download->size > 0 ? "truncated response from" : "no response from",
              url->host, curl_easy_strerror(code));
    return is_transient_error(code);
}

static void read_response_info(fetcher_t *fetcher)
{
    curl_off_t length = -1;
    long version = 0;
    curl_easy_getinfo(fetcher->curl, CURLINFO_RESPONSE_CODE, &fetcher->download->http_status);
    curl_easy_getinfo(fetcher->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    curl_easy_getinfo(fetcher->curl, CURLINFO_HTTP_VERSION, &version);
    fetcher->download->is_framed |= length >= 0 || version >= CURL_HTTP_VERSION_2_0;
}

static bool perform_request(fetcher_t *fetcher, const import_url_t *url, bool is_trusted,
                            bool *should_retry, error_info_t *error)
{
    import_download_t *download = fetcher->download;
    *should_retry = false;
    file_close(download->fd);
    *download = (import_download_t){
        .fd = file_create_temporary(fetcher->options->scratch_directory, error)};
    if (download->fd < 0 ||
        !(set_request_target(fetcher, url, is_trusted) || fail_no_memory(error)))
        return false;
    *fetcher->rejected_address = '\0';
    buffer_clear(&fetcher->location);
    CURLcode code = curl_easy_perform(fetcher->curl);
    if (code != CURLE_OK) {
        *should_retry = translate_curl_error(fetcher, url, code, error);
        return false;
    }
    read_response_info(fetcher);
    *should_retry = download->http_status == 429 ||
                    (download->http_status >= 502 && download->http_status <= 504);
    return true;
}

static bool perform_with_redirects(fetcher_t *fetcher, const import_url_t *initial_url,
                                   bool *should_retry, error_info_t *error)
{
    import_url_t redirect_url = {};
    const char *allowed_hosts = fetcher->options->allowed_hosts;
    bool ok = perform_request(fetcher, initial_url, true, should_retry, error);
    for (int redirect_count = 0;
         ok && fetcher->download->http_status / 100 == 3 && fetcher->location.size > 0;
         redirect_count++) {
        if (redirect_count == MAX_REDIRECTS)
            ok = fail_with_code(error, ERROR_REMOTE, "%s redirected more than %d times",
                                initial_url->host, redirect_count);
        else if (fetcher->location.failed)
            ok = fail_no_memory(error);
        else if ((ok = import_url_resolve_redirect(&redirect_url,
                                                   redirect_count ? &redirect_url : initial_url,
                                                   fetcher->location.data, allowed_hosts, error)))
            ok = perform_request(fetcher, &redirect_url,
                                 import_url_may_share_credentials(initial_url, &redirect_url),
                                 should_retry, error);
        else
            error_add_context(error, "after a redirect");
    }
    curl_easy_setopt(fetcher->curl, CURLOPT_CURLU, nullptr);
    import_url_release(&redirect_url);
    return ok;
}

static bool wait_before_retry(const fetcher_t *fetcher, int attempt, error_info_t *error)
{
    const useconds_t poll_microseconds = 50000;
    curl_off_t retry_after_seconds = 0;
    curl_easy_getinfo(fetcher->curl, CURLINFO_RETRY_AFTER, &retry_after_seconds);
    double delay_seconds =
        fmax(INITIAL_RETRY_DELAY_SECONDS * attempt * attempt, (double)retry_after_seconds);
    double retry_time = get_monotonic_time() + fmin(delay_seconds, MAX_RETRY_DELAY_SECONDS);
    while (get_monotonic_time() < retry_time) {
        if (!report_progress(fetcher, 0, error))
            return false;
        usleep(poll_microseconds);
    }
    return true;
}

bool fetcher_download_url(fetcher_t *fetcher, const import_url_t *url, import_download_t *download,
                          error_info_t *error)
{
    *download = (import_download_t){.fd = -1};
    fetcher->download = download;
    for (int attempt = 1;; attempt++) {
        bool should_retry;
        bool ok = perform_with_redirects(fetcher, url, &should_retry, error);
        if (!should_retry || attempt == MAX_ATTEMPTS) {
            fetcher->downloaded_bytes += download->size;
            return ok;
        }
        if (!wait_before_retry(fetcher, attempt, error))
            return false;
    }
}
