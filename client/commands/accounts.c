#include "client/commands/accounts.h"

#include "client/actions/download.h"
#include "client/actions/profile.h"
#include "client/actions/request.h"
#include "client/output/output_file.h"
#include "client/output/render.h"
#include "client/output/terminal.h"

#include <string.h>
#include <sys/stat.h>

/* Prints only the token to standard output, for TOKEN=$(cosmoctl add-token). */
static void print_token(const invocation_t *, const json_t *response)
{
    terminal_print_note("Keep this token; it is not shown again.");
    terminal_print(stdout, "%s\n", get_string_member(response, "token"));
}

static bool run_token_request(invocation_t *invocation, error_info_t *error)
{
    output_restrict_stdout();
    return run_request(invocation, error);
}

static bool run_backup(invocation_t *invocation, error_info_t *error)
{
    umask(077); /* the backup holds every user's data */
    const char *path = invocation_get_text(invocation, "output");
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        output_restrict_stdout();
    return download_response(invocation, error);
}

static bool run_check(invocation_t *invocation, error_info_t *error)
{
    if (invocation_get_flag(invocation, "curl"))
        return print_curl_command(invocation, error);
    json_t *response = send_request(invocation, error);
    if (!response)
        return false;
    print_response(invocation, response);
    bool is_intact = json_is_true(json_object_get(response, "ok"));
    json_decref(response);
    return is_intact ||
           fail_with_code(error, ERROR_INTERNAL, "the database integrity check failed");
}

static bool run_raw_request(invocation_t *invocation, error_info_t *error)
{
    const char *target = invocation_get_text(invocation, "target");
    return *target == '/'
               ? download_response(invocation, error)
               : fail_invalid_input(
                     error, "PATH is \"%.100s\"; expected a leading /, as in /v1/jobs", target);
}

static const cli_option_t USER_OPTIONS[] = {
    {"admin", nullptr, FLAG, "admin", "an administrator"},
    {"disabled", nullptr, FLAG, "disabled", "reject this user's requests, and keep their data"},
    {"uid", "N|null", JSON, "uid", "the Unix user who needs no token on the server's socket"},
    {"storage-quota", "BYTES|null", BYTES, "storage_quota",
     "such as 50G; 0 for no limit, and null for the default"},
    {"job-quota", "N|null", JSON, "job_quota", "the maximum number of queued or running jobs"},
    {},
};

const command_t ACCOUNT_COMMANDS[] = {
    {"login", "Save a server's address and your token", run_login, "GET", "/v1/me",
     .options = {OPTIONS({nullptr, "[URL]", TEXT, "@url", "the server"})},
     .details = "The token comes from --token-file or COSMOD_TOKEN, or a prompt. It is verified, "
                "saved with mode 0600, and sent only to that server.",
     .examples = "cosmoctl login https://cosmod.example.org\n"
                 "cosmoctl login --token-file admin.token\n"},
    {"logout", "Delete the saved server and token", run_logout, .examples = "cosmoctl logout\n"},
    {"whoami", "Show your account and its quotas", run_request, "GET", "/v1/me",
     .examples = "cosmoctl whoami\n"},
    {"users", "List the users", run_list, "GET", "/v1/users",
     .columns = NAMES("name", "admin", "disabled", "uid", "storage_used", "storage_quota",
                      "job_quota", "created"),
     .examples = "cosmoctl users\n"},
    {"add-user", "Create a user, and print their first token", run_token_request, "POST",
     "/v1/users",
     .options = {OPTIONS({nullptr, "NAME", TEXT, "name", "the new user's name"}), USER_OPTIONS},
     .view = print_token, .examples = "cosmoctl add-user bob --storage-quota 50G\n"},
    {"change-user", "Change a user's rights or quotas", run_request, "PATCH", "/v1/users/{user}",
     .options = {OPTIONS({nullptr, "USER", TEXT, "/user", "the user"}), USER_OPTIONS},
     .examples = "cosmoctl change-user bob --no-admin --storage-quota null\n"},
    {"tokens", "List your tokens", run_list, "GET", "/v1/tokens",
     .options = {OPTIONS({"user", "USER", TEXT, "?user", "another user's, for administrators"})},
     .columns = NAMES("id", "label", "read_only", "created"), .examples = "cosmoctl tokens\n"},
    {"add-token", "Create a token, and print it", run_token_request, "POST", "/v1/tokens",
     .options = {OPTIONS({nullptr, "[LABEL]", TEXT, "label", "a description of the token"},
                         {"read-only", nullptr, FLAG, "read_only", "allow only reads and queries"},
                         {"user", "USER", TEXT, "user", "for another user, for administrators"})},
     .view = print_token, .examples = "cosmoctl add-token grafana --read-only\n"},
    {"health", "Check that the server responds", run_request, "GET", "/healthz",
     .examples = "cosmoctl health\n"},
    {"metrics", "Print the server's Prometheus metrics", run_download, "GET", "/metrics",
     .examples = "cosmoctl metrics\n"},
    {"backup", "Save a copy of the server's database", run_backup, "GET", "/v1/admin/backup",
     .options = {OPTIONS({nullptr, "FILE", TEXT, "@output", "the output file"})},
     .details = "To restore it: cosmod --data-dir NEW_DIR --restore FILE.",
     .examples = "cosmoctl backup cosmod-backup.db\n"},
    {"check", "Check the server's database for corruption", run_check, "GET", "/v1/admin/integrity",
     .examples = "cosmoctl check\n"},
    {"api", "Send any request, and print the response unchanged", run_raw_request, nullptr, "",
     .options = {OPTIONS(
         {nullptr, "GET|POST|PUT|PATCH|DELETE", TEXT, "@method", "the method"},
         {nullptr, "PATH", TEXT, "@target", "the path, with any query"},
         {nullptr, "[JSON]", JSON, "@request", "the body, or @FILE"},
         {"input", "FILE", TEXT, "@input", "send this file as the body"},
         {"output", "FILE", TEXT, "@output", "write the response to this file (-o)"})},
     .examples = "cosmoctl api GET /openapi.yaml -o openapi.yaml\n"
                 "cosmoctl api POST /v1/tokens '{\"label\": \"laptop\"}'\n"},
    {},
};
