#include "client/commands/manage.h"

#include "client/actions/download.h"
#include "client/actions/job_wait.h"
#include "client/actions/request.h"
#include "client/output/render.h"
#include "client/output/terminal.h"
#include "client/output/views.h"

#include <string.h>

static bool check_user_list(const invocation_t *invocation, const char *field, error_info_t *error)
{
    return json_object_get(invocation->body, field) ||
           fail_invalid_input(error, "missing readers: give user names, or '*' for everyone");
}

/* Adds readers. --only, or '' as the list, replaces the readers with a PUT instead. */
static bool run_share(invocation_t *invocation, error_info_t *error)
{
    if (!check_user_list(invocation, "add", error))
        return false;
    json_t *users = json_object_get(invocation->body, "add");
    if (!invocation_get_flag(invocation, "only") && json_array_size(users) > 0)
        return run_request(invocation, error);
    if (json_object_set(invocation->body, "readers", users) != 0 ||
        json_object_set_new(invocation->settings, "method", json_string("PUT")) != 0)
        return fail_no_memory(error);
    json_object_del(invocation->body, "add");
    return run_request(invocation, error);
}

static bool run_unshare(invocation_t *invocation, error_info_t *error)
{
    return check_user_list(invocation, "remove", error) && run_request(invocation, error);
}

static void print_readers(const invocation_t *, const json_t *response)
{
    size_t i = 0;
    json_t *reader = nullptr;
    json_array_foreach (json_object_get(response, "readers"), i, reader)
        terminal_print(stdout, "%s\n", json_is_string(reader) ? json_string_value(reader) : "");
    if (i == 0)
        terminal_print_note("(only its owner can read it)");
}

static void print_updated_readers(const invocation_t *invocation, const json_t *response)
{
    if (json_array_size(json_object_get(response, "readers")) > 0)
        terminal_print_note("Besides its owner, only these can now read it:");
    print_readers(invocation, response);
}

static void print_job_log(const invocation_t *, const json_t *response)
{
    size_t i = 0;
    json_t *entry = nullptr;
    json_array_foreach (json_object_get(response, "results"), i, entry) {
        buffer_t line = {};
        render_value(&line, "time", json_object_get(entry, "time"));
        buffer_append_text(&line, "  ");
        render_value(&line, "", json_object_get(entry, "message"));
        terminal_print(stdout, "%s\n", buffer_get_text(&line));
        buffer_release(&line);
    }
}

static void print_resource(const invocation_t *invocation, const json_t *response)
{
    const char *kind = get_string_member(invocation->path, "kind");
    if (strcmp(kind, "catalogue") == 0)
        print_catalogue(invocation, response);
    else if (strcmp(kind, "model") == 0)
        print_model(invocation, response);
    else
        print_generic_response(invocation, response);
}

static bool run_events(invocation_t *invocation, error_info_t *error)
{
    if (json_object_size(invocation->path) == 1)
        return fail_invalid_input(error, "missing argument NAME: the job's id or the chain's name");
    return download_response(invocation, error);
}

static const cli_option_t RESOURCE_ARGUMENTS[] = {
    {nullptr, "catalogue|model|chain", TEXT, "/kind", "the kind of resource"},
    {nullptr, "NAME", TEXT, "/name", "its name"},
    {},
};

static const cli_option_t JOB_ARGUMENT[] = {
    {nullptr, "ID", NUMBER, "/id", "the job's id"},
    {},
};

const command_t MANAGE_COMMANDS[] = {
    {"show", "Describe a catalogue, model, chain, job or upload", run_request, "GET",
     "/v1/{kind}s/{name}",
     .options = {OPTIONS(
         {nullptr, "catalogue|model|chain|job|upload", TEXT, "/kind", "the kind of resource"},
         {nullptr, "NAME", TEXT, "/name", "its name or id; OWNER:NAME if shared"})},
     .view = print_resource,
     .examples = "cosmoctl show catalogue haloes\n"
                 "cosmoctl show model m --json\n"},
    {"delete", "Delete a catalogue, model, chain, job, upload, token or user", run_request,
     "DELETE", "/v1/{kind}s/{name}",
     .options = {OPTIONS({nullptr, "catalogue|model|chain|job|upload|token|user", TEXT, "/kind",
                          "the kind of resource"},
                         {nullptr, "NAME", TEXT, "/name", "its name or id"})},
     .examples = "cosmoctl delete model m\n"},
    {"share", "Add readers to a resource", run_share, "PATCH", "/v1/{kind}s/{name}/access",
     .options = {RESOURCE_ARGUMENTS,
                 OPTIONS({nullptr, "USER...", TEXTS, "add", "the readers; '*' is everyone"},
                         {"remove", "USER,...", TEXTS, "remove", "also remove these readers"},
                         {"only", nullptr, FLAG, "@only", "also remove all other readers"})},
     .view = print_updated_readers,
     .details = "Readers refer to it as OWNER:NAME. The list '' removes every reader.",
     .examples = "cosmoctl share model m bob carol\n"
                 "cosmoctl share catalogue haloes '*'\n"},
    {"unshare", "Remove readers from a resource", run_unshare, "PATCH", "/v1/{kind}s/{name}/access",
     .options = {RESOURCE_ARGUMENTS,
                 OPTIONS({nullptr, "USER...", TEXTS, "remove", "the readers to remove"},
                         {"add", "USER,...", TEXTS, "add", "also add these readers"})},
     .view = print_updated_readers, .examples = "cosmoctl unshare model m carol\n"},
    {"readers", "List a resource's readers", run_request, "GET", "/v1/{kind}s/{name}/access",
     .options = {RESOURCE_ARGUMENTS}, .view = print_readers,
     .examples = "cosmoctl readers model m\n"},
    {"jobs", "List your jobs, the newest first", run_list, "GET", "/v1/jobs",
     .options = {OPTIONS({"kind", "KIND", TEXT, "?kind", "only this kind, such as train"},
                         {"phase", "QUEUED|EXECUTING|SUSPENDED|COMPLETED|ERROR|ABORTED", TEXTS,
                          "?phase", "only in these phases"},
                         {"user", "USER", TEXT, "?user", "another user's, for administrators"},
                         {"limit", "N", NUMBER, "?limit", "the maximum number of jobs"})},
     .columns =
         NAMES("id", "kind", "output.name", "phase", "progress", "created", "stage", "error"),
     .examples = "cosmoctl jobs --phase QUEUED,EXECUTING\n"},
    {"wait", "Wait for a job to end, and show its result", run_job, "GET", "/v1/jobs/{id}",
     .options = {JOB_ARGUMENT}, .examples = "cosmoctl wait 1\n"},
    {"log", "Print a job's log", run_list, "GET", "/v1/jobs/{id}/log", .options = {JOB_ARGUMENT},
     .view = print_job_log, .examples = "cosmoctl log 1\n"},
    {"cancel", "Stop a job", run_request, "POST", "/v1/jobs/{id}/cancel", .options = {JOB_ARGUMENT},
     .examples = "cosmoctl cancel 7\n"},
    {"events", "Print server-sent events: of all your active jobs, or of one", run_events, "GET",
     "/v1/events", .extended_path = "/v1/{kind}s/{name}/events",
     .options = {OPTIONS({nullptr, "[job|chain]", TEXT, "/kind", "the kind of resource"},
                         {nullptr, "[NAME]", TEXT, "/name", "its id or name"})},
     .examples = "cosmoctl events job 1\n"},
    {},
};
