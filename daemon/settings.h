/* The daemon's settings. Each has a key in the configuration file, such as data_dir, and a
 * command-line option, such as --data-dir. */
#pragma once

#include "common/arena.h"

#include <stdio.h>

/* A setting whose text is a list, separated by spaces or commas. */
typedef struct {
    const char **items;
    size_t count;
} setting_list_t;

typedef struct {
    arena_t strings;

    const char *data_dir;
    const char *listen; /* "none" disables TCP */
    const char *socket;
    const char *tls_certificate;
    const char *tls_key;
    bool behind_proxy;
    setting_list_t cors_origins;
    const char *log_level;

    size_t threads;
    size_t short_slots;
    size_t long_slots;
    size_t memory;
    size_t model_memory;
    size_t model_idle_seconds;
    size_t checkpoint_seconds;
    size_t storage_quota;
    size_t spool_quota;
    size_t job_quota;

    size_t max_upload;
    size_t max_json;
    size_t max_connections;
    size_t client_timeout;

    const char *import_hosts; /* separated by spaces or commas */
    size_t import_seconds;
    size_t sql_seconds;
    size_t sql_memory;

    const char *slurm_options;
    size_t slurm_cpus;
    const char *slurm_url;
    const char *slurm_program;
    const char *slurm_ca_file;
} settings_t;

/* Sets every default. A text setting without one is "". */
[[nodiscard]] bool settings_init(settings_t *settings, error_info_t *error);
void settings_release(settings_t *settings);

/* `name` is the key in the configuration file, in which "-" may replace "_". */
[[nodiscard]] bool settings_set(settings_t *settings, const char *name, const char *value,
                                error_info_t *error);
[[nodiscard]] bool settings_read_file(settings_t *settings, const char *path, error_info_t *error);

/* Validates the combination of settings, and resolves the defaults that depend on the machine. */
[[nodiscard]] bool settings_finalize(settings_t *settings, error_info_t *error);

typedef struct {
    char name[32]; /* without the leading "--" */
    bool is_flag;  /* its value is optional, and defaults to "true" */
} setting_option_t;

/* Describes the command-line option of setting `index`. Returns false past the last setting. */
bool settings_get_option(size_t index, setting_option_t *option);

void settings_print_help(FILE *stream);
