#include "api/derive/import_job.h"

#include "api/derive/catalogue_output.h"
#include "api/json_reader.h"
#include "common/macros.h"
#include "common/text/suggestion.h"
#include "derive/import/import.h"
#include "settings.h"

#include <ctype.h>
#include <string.h>

constexpr size_t MAX_TNG_FIELDS = 64;
constexpr size_t MAX_SIMULATION_NAME_BYTES = 64;

static const char *const SECRET_FIELDS[] = {"user", "password", "token", "api_key", nullptr};
static const char *const TNG_TABLES[] = {"Subhalo", "Group"};

typedef struct {
    const char *output_name;
    import_config_t import;
    arena_t arena;
} import_request_t;

static const char *parse_credential(json_reader_t *reader, const char *name)
{
    const char *text = json_read_string(reader, name, nullptr);
    size_t length = 0;
    while (text && text[length] && !iscntrl((unsigned char)text[length]))
        length++;
    if (text && (text[length] || length > IMPORT_MAX_CREDENTIAL_BYTES))
        json_reader_reject(reader, name, "must be one line of at most %zu bytes",
                           IMPORT_MAX_CREDENTIAL_BYTES);
    return text;
}

/* CosmoSim's manual writes a token with its scheme, as "Token 0a1b", so that form is accepted. */
static void parse_token(json_reader_t *reader, token_scheme_t default_scheme,
                        import_credentials_t *credentials)
{
    credentials->token = parse_credential(reader, "token");
    credentials->token_scheme =
        JSON_READ_CHOICE(reader, "token_scheme", default_scheme, TOKEN_SCHEME_NAMES);
    for (token_scheme_t scheme = 0; credentials->token && scheme < TOKEN_SCHEME_COUNT; scheme++) {
        size_t length = strlen(TOKEN_SCHEME_NAMES[scheme]);
        if (strncasecmp(credentials->token, TOKEN_SCHEME_NAMES[scheme], length) == 0 &&
            credentials->token[length] == ' ') {
            credentials->token += length + 1;
            credentials->token_scheme = scheme;
        }
    }
}

static void parse_credentials(json_reader_t *reader, const import_archive_t *archive,
                              import_credentials_t *credentials)
{
    credentials->user = parse_credential(reader, "user");
    credentials->password = parse_credential(reader, "password");
    parse_token(reader, archive->token_scheme, credentials);
    credentials->api_key = parse_credential(reader, "api_key");
    if (credentials->user)
        json_reader_require(reader, "password");
    if (credentials->password)
        json_reader_require(reader, "user");
}

/* The name becomes a URL path segment, so only letters, digits, '-' and '_' are allowed. */
static bool is_simulation_name(const char *name)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '-' || name[length] == '_')
        length++;
    return length > 0 && length <= MAX_SIMULATION_NAME_BYTES && name[length] == '\0';
}

static void parse_tng_fields(json_reader_t *reader, import_config_t *import, arena_t *arena)
{
    import->simulation = json_read_required_string(reader, "simulation");
    if (import->simulation && !is_simulation_name(import->simulation))
        json_reader_reject(reader, "simulation", "must be a name such as TNG100-1, not \"%.100s\"",
                           import->simulation);
    json_reader_require(reader, "snapshot");
    import->snapshot = (int)json_read_integer(reader, "snapshot", 0, 0, 100000);
    import->table = TNG_TABLES[JSON_READ_CHOICE(reader, "table", 0, TNG_TABLES)];
    import->fields =
        json_read_strings(reader, "fields", MAX_TNG_FIELDS, arena, &import->field_count);
    if (import->field_count == 0)
        json_reader_reject(reader, "fields", "must list at least one field, such as SubhaloMass");
}

static bool parse_read_option(const char *key, const json_t *value, table_read_options_t *options,
                              arena_t *arena, error_info_t *error)
{
    const char *text = json_string_value(value);
    if (json_is_boolean(value))
        text = json_is_true(value) ? "true" : "false";
    else if (json_is_number(value))
        text = json_is_integer(value) ? arena_printf(arena, "%lld", json_integer_value(value))
                                      : arena_printf(arena, "%.15g", json_real_value(value));
    return text ? table_set_read_option(options, key, text, error)
                : fail_invalid_input(error, "\"read.%s\" must be a string, a number or a boolean",
                                     key);
}

/* Applies each member of `object` as the upload query parameter of the same name. "missing" may be
 * an array. */
static bool parse_read_options(const json_t *object, table_read_options_t *options, arena_t *arena,
                               error_info_t *error)
{
    const char *key;
    const json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        bool is_list = json_is_array(value) && strcmp(key, "missing") == 0;
        for (size_t i = 0; i < (is_list ? json_array_size(value) : 1); i++) {
            if (!parse_read_option(key, is_list ? json_array_get(value, i) : value, options, arena,
                                   error)) {
                error_set_field(error, key);
                error_prefix_field(error, "read");
                return false;
            }
        }
    }
    return true;
}

/* The other fields depend on the archive, so an unknown archive is reported first. */
static bool parse_archive(json_reader_t *reader, import_config_t *import, error_info_t *error)
{
    int archive_index =
        LOOKUP_NAME(IMPORT_ARCHIVES, json_read_string(reader, "archive", "url"), "archive", error);
    import->archive = archive_index < 0 ? nullptr : &IMPORT_ARCHIVES[archive_index];
    if (archive_index < 0)
        error_set_field(error, "archive");
    return archive_index >= 0;
}

static bool parse_request(job_t *job, import_request_t *request, error_info_t *error)
{
    const settings_t *settings = job_get_settings(job);
    *request = (import_request_t){};
    import_config_t *import = &request->import;
    *import = (import_config_t){
        .read_options = {.drop_empty_rows = true, .max_bytes = settings->max_upload},
        .fetch_options = {.allowed_hosts = settings->import_hosts,
                          .timeout_seconds = (double)settings->import_seconds,
                          .max_bytes = settings->max_upload},
        .execution = job_get_execution(job)};
    json_reader_t reader = json_reader_init(job_get_request(job), nullptr);
    if (!parse_archive(&reader, import, error))
        return false;
    request->output_name = json_read_required_string(&reader, "catalogue");
    const import_archive_t *archive = import->archive;
    import_credentials_t *credentials = &import->fetch_options.credentials;
    parse_credentials(&reader, archive, credentials);
    const char *default_url =
        credentials->user && archive->login_url ? archive->login_url : archive->default_url;
    if (!(import->url = json_read_string(&reader, "url", default_url)))
        json_reader_require(&reader, "url");
    import->accept_unframed = json_read_bool(&reader, "accept_unframed", false);
    const json_t *read_options_json = nullptr;
    if (import->archive->request_kind == IMPORT_REQUEST_QUERY)
        import->query = json_read_required_string(&reader, "query");
    else if (import->archive->request_kind == IMPORT_REQUEST_FIELDS)
        parse_tng_fields(&reader, import, &request->arena);
    else
        read_options_json = json_read_object(&reader, "read");
    return json_reader_finish(&reader, error) &&
           parse_read_options(read_options_json, &import->read_options, &request->arena, error) &&
           import_validate_url(import, error);
}

static bool plan_import(job_t *job, job_plan_t *plan, error_info_t *error)
{
    const size_t reader_bytes = (size_t)16 << 20;
    import_request_t request;
    bool ok = parse_request(job, &request, error);
    *plan = derive_plan_catalogue_job(request.output_name,
                                      reader_bytes * MAX(request.import.field_count, 4));
    arena_release(&request.arena);
    return ok;
}

static bool run_import(job_t *job, error_info_t *error)
{
    import_request_t request;
    import_config_t *import = &request.import;
    const char *directory =
        parse_request(job, &request, error) ? job_get_temp_directory(job, error) : nullptr;
    import->read_options.temporary_directory = import->fetch_options.scratch_directory = directory;
    bool ok = directory && derive_store_catalogue(job, request.output_name,
                                                  import_open_reader(import, error), error);
    if (!ok)
        import_redact_credentials(import, error->message);
    arena_release(&request.arena);
    return ok;
}

const job_kind_t IMPORT_JOB = {.name = "import",
                               .plan = plan_import,
                               .run = run_import,
                               .job_class = JOB_CLASS_SHORT,
                               .secret_fields = SECRET_FIELDS};
