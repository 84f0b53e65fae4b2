#include "command_line.h"

#include "common/macros.h"
#include "common/text/suggestion.h"

#include <assert.h>
#include <getopt.h>
#include <string.h>

constexpr size_t MAX_OPTION_COUNT = 64;

/* Values that getopt_long returns, above those of short options. */
constexpr int OPTION_CONFIG = 0x100;
constexpr int OPTION_ACTION = 0x200;  /* plus the daemon_action_t */
constexpr int OPTION_SETTING = 0x300; /* plus the index of the setting */

static const struct option FIXED_OPTIONS[] = {
    {"config", required_argument, nullptr, OPTION_CONFIG},
    {"check", no_argument, nullptr, OPTION_ACTION + ACTION_CHECK},
    {"repair", no_argument, nullptr, OPTION_ACTION + ACTION_REPAIR},
    {"restore", required_argument, nullptr, OPTION_ACTION + ACTION_RESTORE},
    {"new-admin-token", no_argument, nullptr, OPTION_ACTION + ACTION_NEW_ADMIN_TOKEN},
    {"task", required_argument, nullptr, OPTION_ACTION + ACTION_TASK},
    {"help", no_argument, nullptr, OPTION_ACTION + ACTION_HELP},
    {"version", no_argument, nullptr, OPTION_ACTION + ACTION_VERSION},
    {"routes", no_argument, nullptr, OPTION_ACTION + ACTION_ROUTES},
};

typedef struct {
    struct option options[MAX_OPTION_COUNT]; /* terminated by a zeroed entry */
    size_t option_count;
    setting_option_t settings[MAX_OPTION_COUNT];
} daemon_option_table_t;

static void build_option_table(daemon_option_table_t *table)
{
    *table = (daemon_option_table_t){.option_count = ARRAY_SIZE(FIXED_OPTIONS)};
    memcpy(table->options, FIXED_OPTIONS, sizeof FIXED_OPTIONS);
    for (size_t i = 0; settings_get_option(i, &table->settings[i]); i++) {
        assert(table->option_count < MAX_OPTION_COUNT - 1);
        const setting_option_t *setting = &table->settings[i];
        table->options[table->option_count++] =
            (struct option){setting->name, setting->is_flag ? optional_argument : required_argument,
                            nullptr, OPTION_SETTING + (int)i};
    }
}

/* Sets the error for the command-line `word` that getopt_long has just rejected with '?'. */
static bool reject_option(const daemon_option_table_t *table, const char *word, error_info_t *error)
{
    if (optopt >= OPTION_CONFIG)
        return fail_invalid_input(error, "%s: the option takes no value", word);
    if (optopt != 0)
        return fail_invalid_input(error, "unknown option -%c", optopt);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    suggestion_t suggestion = {.input = name};
    for (size_t i = 0; i < table->option_count; i++)
        suggestion_add_candidate(&suggestion, table->options[i].name);
    suggestion_set_error(&suggestion, "option", error);
    return false;
}

/* `code` is the result of getopt_long for the command-line `word`. */
static bool apply_option(const daemon_option_table_t *table, int code, const char *word,
                         daemon_command_t *command, error_info_t *error)
{
    if (code >= OPTION_SETTING)
        return settings_set(&command->settings, table->settings[code - OPTION_SETTING].name,
                            optarg ? optarg : "true", error);
    if (code == OPTION_CONFIG)
        return settings_read_file(&command->settings, optarg, error);
    if (code == ':')
        return fail_invalid_input(error, "%s requires a value", word);
    if (code == '?')
        return reject_option(table, word, error);
    command->action = code == 'h' ? ACTION_HELP : (daemon_action_t)(code - OPTION_ACTION);
    command->argument = optarg;
    return true;
}

bool command_line_parse(int argc, char **argv, daemon_command_t *command, error_info_t *error)
{
    *command = (daemon_command_t){};
    if (!settings_init(&command->settings, error))
        return false;
    daemon_option_table_t table;
    build_option_table(&table);
    for (int code; (code = getopt_long(argc, argv, "+:h", table.options, nullptr)) != -1;) {
        if (!apply_option(&table, code, argv[optind - 1], command, error))
            return false;
        if (command->action >= ACTION_HELP)
            return true;
    }
    if (optind < argc)
        return fail_invalid_input(error, "unexpected argument \"%s\"", argv[optind]);
    if (command->action != ACTION_TASK && !*command->settings.data_dir)
        return fail_invalid_field(error, "data_dir", "missing required option --data-dir");
    return settings_finalize(&command->settings, error);
}

void command_line_print_help(void)
{
    puts("Usage: cosmod --data-dir DIR [--listen HOST:PORT] [OPTION]...\n"
         "Serves sum-product networks and density-field chains over HTTP, in the foreground.\n\n"
         "Other actions:\n"
         "  --check                  check the database of a stopped daemon\n"
         "  --repair                 discard its corrupt records, then check it\n"
         "  --restore FILE           restore a backup into a new data directory\n"
         "  --new-admin-token        replace DIR/admin.token; the daemon may be running\n"
         "  --routes                 print the API's routes as JSON\n"
         "  --task JOB               run one task of a job on a cluster node (internal)\n"
         "  --help, --version\n\n"
         "Settings, with their defaults; a later one overrides an earlier one:\n"
         "  --config FILE            read settings from lines such as data_dir = DIR");
    settings_print_help(stdout);
}
