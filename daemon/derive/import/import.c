#include "derive/import/import.h"

#include "common/system/file_descriptor.h"
#include "derive/import/tap.h"
#include "derive/import/tng.h"
#include "derive/import/virgo.h"

#include <sodium.h>
#include <stdio.h>
#include <string.h>

static batch_reader_t *open_url_reader(const import_config_t *import, fetcher_t *fetcher,
                                       error_info_t *error)
{
    import_url_t url = {};
    import_download_t download = {.fd = -1};
    bool is_downloaded =
        import_url_parse(&url, import->url, import->fetch_options.allowed_hosts, error) &&
        download_fetch(import, fetcher, &url, &download, error);
    batch_reader_t *reader =
        is_downloaded ? download_open_complete_reader(import, &download, error) : nullptr;
    file_close(download.fd);
    import_url_release(&url);
    return reader;
}

#define DURHAM_URL "https://virgodb.dur.ac.uk:8443/"

const import_archive_t IMPORT_ARCHIVES[IMPORT_ARCHIVE_COUNT] = {
    {"url", nullptr, IMPORT_REQUEST_FILE, .open_reader = open_url_reader},
    {"eagle", DURHAM_URL "Eagle/", IMPORT_REQUEST_QUERY, .open_reader = virgo_open_reader},
    {"millennium", DURHAM_URL "Millennium/", IMPORT_REQUEST_QUERY, virgo_open_reader,
     .login_url = DURHAM_URL "MyMillennium/"},
    {"virgo", nullptr, IMPORT_REQUEST_QUERY, .open_reader = virgo_open_reader},
    {"tng", "https://www.tng-project.org/api/", IMPORT_REQUEST_FIELDS,
     .open_reader = tng_open_reader},
    {"tap", nullptr, IMPORT_REQUEST_QUERY, .open_reader = tap_open_reader},
    {"cosmosim", "https://www.cosmosim.org/tap/", IMPORT_REQUEST_QUERY, tap_open_reader,
     .token_scheme = TOKEN_SCHEME_TOKEN},
};

bool import_validate_url(const import_config_t *import, error_info_t *error)
{
    import_url_t url = {};
    bool ok = import_url_parse(&url, import->url, import->fetch_options.allowed_hosts, error) &&
              import_url_reject_secrets(&url, error);
    if (!ok)
        error_set_field(error, "url");
    import_url_release(&url);
    return ok;
}

batch_reader_t *import_open_reader(const import_config_t *import, error_info_t *error)
{
    fetcher_t *fetcher = fetcher_create(&import->fetch_options, import->execution, error);
    batch_reader_t *reader =
        fetcher ? import->archive->open_reader(import, fetcher, error) : nullptr;
    fetcher_destroy(fetcher);
    return reader;
}

static void redact_secret(char *text, const char *secret)
{
    size_t length = secret ? strlen(secret) : 0;
    for (; length > 0 && (text = strstr(text, secret)); text += length)
        memset(text, '*', length);
}

void import_redact_credentials(const import_config_t *import, char *text)
{
    const import_credentials_t *credentials = &import->fetch_options.credentials;
    if (credentials->user &&
        credentials->password) { /* redact the Basic authentication header value */
        constexpr size_t PAIR_SIZE = 2 * IMPORT_MAX_CREDENTIAL_BYTES + 2;
        char pair[PAIR_SIZE];
        char encoded[sodium_base64_ENCODED_LEN(PAIR_SIZE, sodium_base64_VARIANT_ORIGINAL)];
        snprintf(pair, sizeof pair, "%s:%s", credentials->user, credentials->password);
        redact_secret(text, sodium_bin2base64(encoded, sizeof encoded, (const unsigned char *)pair,
                                              strlen(pair), sodium_base64_VARIANT_ORIGINAL));
    }
    redact_secret(text, credentials->password);
    redact_secret(text, credentials->token);
    redact_secret(text, credentials->api_key);
}
