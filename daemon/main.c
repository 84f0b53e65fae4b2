/* The entry point of cosmod. */
#include "config.h"

#include "api/api.h"
#include "command_line.h"
#include "jobs/cluster/node.h"
#include "service.h"
#include "store/backup.h"
#include "table/read/sandbox.h"

#include <curl/curl.h>
#include <gsl/gsl_errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int EXIT_USAGE = 2;

/* Runs an action that only prints. Returns false for any other action. */
static bool print_information(daemon_action_t action)
{
    if (action == ACTION_HELP) {
        command_line_print_help();
    } else if (action == ACTION_VERSION) {
        puts(PACKAGE_STRING);
    } else if (action == ACTION_ROUTES) {
        json_t *routes = api_describe_routes();
        json_dumpf(routes, stdout, JSON_INDENT(1));
        json_decref(routes);
    } else {
        return false;
    }
    return true;
}

static ino_t get_inode(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static bool request_token_renewal(const data_dir_t *data_dir, error_info_t *error)
{
    ino_t old_inode = get_inode(data_dir->token_file);
    if (access(data_dir->url_file, F_OK) != 0 || kill(data_dir->lock_owner_pid, SIGUSR1) != 0)
        return fail_with_errno(error, "cannot signal the daemon (process %d)",
                               (int)data_dir->lock_owner_pid);
    for (int attempt = 0; attempt < 600; attempt++, usleep(50000))
        if (get_inode(data_dir->token_file) != old_inode)
            return true;
    return fail_with_code(error, ERROR_INTERNAL,
                          "the daemon did not replace %s within 30 s; see its log",
                          data_dir->token_file);
}

static bool run_store_action(const daemon_command_t *command, const data_dir_t *data_dir,
                             error_info_t *error)
{
    const settings_t *settings = &command->settings;
    store_options_t options = {.directory = data_dir->path,
                               .storage_quota = settings->storage_quota,
                               .cache_budget = settings->model_memory,
                               .idle_seconds = (double)settings->model_idle_seconds,
                               .must_exist = command->action != ACTION_SERVE,
                               .repair = command->action == ACTION_REPAIR};
    store_t *store =
        data_dir_check_database(data_dir, error) ? store_open(&options, error) : nullptr;
    bool ok = store != nullptr;
    if (ok && command->action == ACTION_SERVE)
        ok = service_run(settings, data_dir, store, error);
    else if (ok && (command->action == ACTION_CHECK || command->action == ACTION_REPAIR))
        ok = store_check_integrity(store, nullptr, error);
    else if (ok)
        ok = data_dir_renew_admin_token(data_dir, store, error);
    store_close(store);
    return ok;
}

static bool run_task(const daemon_command_t *command, error_info_t *error)
{
    node_options_t options = {.url = getenv("COSMOD_URL"),
                              .token = getenv("COSMOD_TOKEN"),
                              .ca_file = command->settings.slurm_ca_file,
                              .job_id = command->argument,
                              .thread_count = command->settings.threads,
                              .find_kind = api_find_job_kind,
                              .settings = &command->settings};
    if (!options.url || !options.token)
        return fail_invalid_input(error,
                                  "--task requires the environment variables COSMOD_URL and "
                                  "COSMOD_TOKEN, but %s is unset",
                                  options.url ? "COSMOD_TOKEN" : "COSMOD_URL");
    return node_run_task(&options, error);
}

static bool run_action(const daemon_command_t *command, error_info_t *error)
{
    if (command->action == ACTION_TASK)
        return run_task(command, error);
    const char *path = command->settings.data_dir;
    if (command->action != ACTION_SERVE && command->action != ACTION_RESTORE && !store_exists(path))
        return fail_invalid_field(error, "data_dir", "%s contains no database", path);
    data_dir_t data_dir;
    bool ok = data_dir_open(&data_dir, path, error);
    if (ok && command->action == ACTION_RESTORE)
        ok = store_restore_backup(data_dir.path, command->argument, error);
    else if (ok)
        ok = run_store_action(command, &data_dir, error);
    else if (data_dir.lock_owner_pid > 0 && command->action == ACTION_NEW_ADMIN_TOKEN)
        ok = request_token_renewal(&data_dir, error);
    else if (data_dir.lock_owner_pid > 0 && command->action == ACTION_CHECK)
        error_append_message(error, "; use \"cosmoctl check\" for a running daemon");
    if (ok && command->action == ACTION_NEW_ADMIN_TOKEN)
        printf("The new token is in %s\n", data_dir.token_file);
    else if (ok && command->action != ACTION_SERVE)
        printf("The database in %s passed the integrity check\n", data_dir.path);
    data_dir_close(&data_dir);
    return ok;
}

int main(int argc, char **argv)
{
    table_run_sandbox_if_requested(argc, argv);
    daemon_command_t command;
    error_info_t error;
    int status = command_line_parse(argc, argv, &command, &error) ? EXIT_SUCCESS : EXIT_USAGE;
    if (status == EXIT_SUCCESS && !print_information(command.action)) {
        umask(077);
        if (command.action == ACTION_SERVE || command.action == ACTION_TASK)
            service_block_signals();
        gsl_set_error_handler_off(); /* the default handler aborts */
        json_object_seed(0);
        curl_global_init(CURL_GLOBAL_DEFAULT);
        status = run_action(&command, &error) ? EXIT_SUCCESS : EXIT_FAILURE;
        curl_global_cleanup();
    }
    if (status != EXIT_SUCCESS)
        fprintf(stderr, "cosmod: %s%s\n", error.message,
                status == EXIT_USAGE ? " (see --help)" : "");
    settings_release(&command.settings);
    return status;
}
