#include "settings.h"

#include "common/macros.h"
#include "common/system/files.h"
#include "common/system/log.h"
#include "common/text/number.h"
#include "common/text/suggestion.h"
#include "compute/execution.h"

#include <ini.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef enum {
    SETTING_TEXT,
    SETTING_FLAG,
    SETTING_COUNT,
    SETTING_BYTES,
    SETTING_LIST,
} setting_type_t;

typedef struct {
    const char *name;
    size_t offset;
    setting_type_t type;
    const char *default_value;
    const char *help;
} setting_t;

#define SETTING(name, type, default_value, help)                                                   \
    {#name, offsetof(settings_t, name), type, default_value, help}

static const setting_t SETTINGS[] = {
    SETTING(data_dir, SETTING_TEXT, "", "directory of the database; required"),
    SETTING(listen, SETTING_TEXT, "127.0.0.1:8470", "HOST:PORT, or none"),
    SETTING(socket, SETTING_TEXT, "", "also listen on this Unix socket"),
    SETTING(tls_certificate, SETTING_TEXT, "", "PEM file; serve HTTPS"),
    SETTING(tls_key, SETTING_TEXT, "", "PEM file of the certificate's key"),
    SETTING(behind_proxy, SETTING_FLAG, "false", "allow plain HTTP beyond loopback"),
    SETTING(cors_origins, SETTING_LIST, "", "web origins that may call the API"),
    SETTING(log_level, SETTING_TEXT, "info", "debug, info, warning or error"),
    SETTING(threads, SETTING_COUNT, "0", "threads per computation; 0 uses all cores"),
    SETTING(short_slots, SETTING_COUNT, "4", "concurrent short jobs"),
    SETTING(long_slots, SETTING_COUNT, "2", "concurrent chains and studies"),
    SETTING(memory, SETTING_BYTES, "0", "budget of jobs and requests; 0 is 2/3 of the memory"),
    SETTING(model_memory, SETTING_BYTES, "0", "size of the model cache; 0 is memory/8, up to 1G"),
    SETTING(model_idle_seconds, SETTING_COUNT, "1800", "idle time before a model is evicted"),
    SETTING(checkpoint_seconds, SETTING_COUNT, "60", "interval between a chain's checkpoints"),
    SETTING(storage_quota, SETTING_BYTES, "0", "stored bytes per user; 0 is unlimited"),
    SETTING(spool_quota, SETTING_BYTES, "0", "temporary bytes per user; 0 is 4 storage quotas"),
    SETTING(job_quota, SETTING_COUNT, "200", "unfinished jobs per user"),
    SETTING(max_upload, SETTING_BYTES, "64G", "maximum table size, after decompression"),
    SETTING(max_json, SETTING_BYTES, "1M", "maximum size of a JSON body"),
    SETTING(max_connections, SETTING_COUNT, "2000", "maximum open connections"),
    SETTING(client_timeout, SETTING_COUNT, "60", "idle timeout of a client, in seconds"),
    SETTING(import_hosts, SETTING_TEXT, "public-archives", "hosts that import jobs may contact"),
    SETTING(import_seconds, SETTING_COUNT, "3600", "time limit of an import job"),
    SETTING(sql_seconds, SETTING_COUNT, "600", "time limit of an sql job"),
    SETTING(sql_memory, SETTING_BYTES, "1G", "memory limit of an sql job"),
    SETTING(slurm_url, SETTING_TEXT, "", "the daemon's URL from the nodes; enables Slurm"),
    SETTING(slurm_options, SETTING_TEXT, "", "extra options for sbatch"),
    SETTING(slurm_cpus, SETTING_COUNT, "1", "CPUs per Slurm task"),
    SETTING(slurm_program, SETTING_TEXT, "", "path of cosmod on the nodes, if it differs"),
    SETTING(slurm_ca_file, SETTING_TEXT, "", "PEM file of the CA certificate on the nodes"),
};

/* For --help, indexed by setting_type_t. */
static const char *const PLACEHOLDERS[] = {"TEXT", "", "N", "BYTES", "TEXT"};

static void replace_character(char *text, char old_character, char new_character)
{
    while ((text = strchr(text, old_character)))
        *text = new_character;
}

static const setting_t *find_setting(const char *name, error_info_t *error)
{
    char key[64];
    snprintf(key, sizeof key, "%s", name);
    replace_character(key, '-', '_');
    int index = LOOKUP_NAME(SETTINGS, key, "setting", error);
    return index < 0 ? nullptr : &SETTINGS[index];
}

static bool parse_count(const char *text, size_t *count)
{
    double value = 0;
    if (!number_parse_real(text, strlen(text), &value) ||
        !(value >= 0 && value <= 0x1p30 && value == floor(value)))
        return false;
    *count = (size_t)value;
    return true;
}

static bool parse_list(const char *text, arena_t *arena, setting_list_t *list)
{
    char *remaining_text = arena_strdup(arena, text);
    *list = (setting_list_t){.items = ARENA_NEW_ARRAY(arena, const char *, strlen(text) / 2 + 1)};
    for (const char *item; !arena->failed && (item = strsep(&remaining_text, " ,\t"));)
        if (*item)
            list->items[list->count++] = item;
    return !arena->failed;
}

bool settings_set(settings_t *settings, const char *name, const char *value, error_info_t *error)
{
    const setting_t *setting = find_setting(name, error);
    if (!setting)
        return false;
    void *member = (char *)settings + setting->offset;
    switch (setting->type) {
    case SETTING_TEXT:
        *(const char **)member = arena_strdup(&settings->strings, value);
        return !settings->strings.failed || fail_no_memory(error);
    case SETTING_FLAG:
        *(bool *)member = strcmp(value, "true") == 0;
        return *(bool *)member || strcmp(value, "false") == 0 ||
               fail_invalid_field(error, setting->name, "%s must be true or false, not \"%s\"",
                                  name, value);
    case SETTING_LIST:
        return parse_list(value, &settings->strings, member) || fail_no_memory(error);
    case SETTING_BYTES:
        return number_parse_bytes(value, member) ||
               fail_invalid_field(error, setting->name,
                                  "%s must be a size such as 500M or 8G, not \"%s\"", name, value);
    default:
        return parse_count(value, member) ||
               fail_invalid_field(error, setting->name,
                                  "%s must be an integer from 0 to 2^30, not \"%s\"", name, value);
    }
}

bool settings_get_option(size_t index, setting_option_t *option)
{
    if (index >= ARRAY_SIZE(SETTINGS))
        return false;
    snprintf(option->name, sizeof option->name, "%s", SETTINGS[index].name);
    replace_character(option->name, '_', '-');
    option->is_flag = SETTINGS[index].type == SETTING_FLAG;
    return true;
}

bool settings_init(settings_t *settings, error_info_t *error)
{
    *settings = (settings_t){};
    for (size_t i = 0; i < ARRAY_SIZE(SETTINGS); i++)
        if (!settings_set(settings, SETTINGS[i].name, SETTINGS[i].default_value, error))
            return false;
    return true;
}

void settings_release(settings_t *settings)
{
    arena_release(&settings->strings);
}

typedef struct {
    settings_t *settings;
    error_info_t first_error;
} config_parser_t;

static int parse_config_entry(void *context, const char *, const char *name, const char *value)
{
    config_parser_t *parser = context;
    return parser->first_error.code == ERROR_NONE &&
           settings_set(parser->settings, name, value, &parser->first_error);
}

bool settings_read_file(settings_t *settings, const char *path, error_info_t *error)
{
    buffer_t text = {};
    config_parser_t parser = {.settings = settings};
    bool ok = file_read_all(path, &text, error);
    ini_allow_multiline = false;
    ini_max_line = 8192;
    int error_line = ok ? ini_parse_string(buffer_get_text(&text), parse_config_entry, &parser) : 0;
    if (error_line != 0)
        ok = fail_invalid_input(error, "%s, line %d: %s", path, error_line,
                                parser.first_error.code ? parser.first_error.message
                                                        : "expected name = value");
    buffer_release(&text);
    return ok;
}

/* Returns the physical memory, or the lowest memory.max of this process's cgroup and its
 * ancestors. */
static size_t get_available_memory(void)
{
    size_t memory = (size_t)(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    buffer_t cgroup_text = {};
    error_info_t ignored;
    (void)file_read_all("/proc/self/cgroup", &cgroup_text, &ignored);
    const char *line = strstr(buffer_get_text(&cgroup_text), "0::/");
    const char *cgroup_path = line ? line + strlen("0::") : "";
    for (int length = (int)strcspn(cgroup_path, "\n"); length >= 0; length--) {
        if (cgroup_path[length] != '/' && cgroup_path[length] != '\n')
            continue;
        char path[PATH_MAX];
        buffer_t text = {};
        snprintf(path, sizeof path, "/sys/fs/cgroup%.*s/memory.max", length, cgroup_path);
        size_t limit = file_read_all(path, &text, &ignored) ? strtoull(text.data, nullptr, 10) : 0;
        memory = limit > 0 ? MIN(memory, limit) : memory; /* "max" parses as 0 */
        buffer_release(&text);
    }
    buffer_release(&cgroup_text);
    return memory;
}

bool settings_finalize(settings_t *settings, error_info_t *error)
{
    if (!*settings->tls_certificate != !*settings->tls_key)
        return fail_invalid_input(
            error, "tls_certificate and tls_key must be set together, but %s is unset",
            *settings->tls_key ? "tls_certificate" : "tls_key");
    if (settings->client_timeout == 0 || settings->max_connections == 0)
        return fail_invalid_input(error, "%s must be at least 1, not 0",
                                  settings->client_timeout == 0 ? "client_timeout"
                                                                : "max_connections");
    int level = LOOKUP_NAME(LOG_LEVEL_NAMES, settings->log_level, "log_level", error);
    if (level < 0)
        return false;
    log_set_level((log_level_t)level);
    if (settings->threads == 0)
        settings->threads = get_processor_count();
    if (settings->memory == 0)
        settings->memory = get_available_memory() / 3 * 2;
    if (settings->model_memory == 0)
        settings->model_memory = MIN(settings->memory / 8, (size_t)1 << 30);
    return true;
}

void settings_print_help(FILE *stream)
{
    for (size_t i = 0; i < ARRAY_SIZE(SETTINGS); i++) {
        const setting_t *setting = &SETTINGS[i];
        char option[64];
        snprintf(option, sizeof option, "%s %s", setting->name, PLACEHOLDERS[setting->type]);
        replace_character(option, '_', '-');
        fprintf(stream, "  --%-23s%s", option, setting->help);
        if (*setting->default_value && setting->type != SETTING_FLAG)
            fprintf(stream, " [%s]", setting->default_value);
        fputc('\n', stream);
    }
}
