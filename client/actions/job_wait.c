#include "client/actions/job_wait.h"

#include "client/actions/request.h"
#include "client/http/resumption.h"
#include "client/output/render.h"
#include "client/output/terminal.h"
#include "common/macros.h"

#include <math.h>
#include <string.h>

/* The fields on each line below a chain's progress bar. Absent and null fields are omitted. */
static const char *const CHAIN_PROGRESS_FIELDS[][5] = {
    {"iteration", "draws", "gradients", "acceptance", "divergences"},
    {"rhat", "rhat_median", "ess", "tail_ess", "converged"},
};

static bool is_in_phase(const json_t *state, const char *phase)
{
    return strcmp(get_string_member(state, "phase"), phase) == 0;
}

static bool is_active(const json_t *state)
{
    return is_in_phase(state, "QUEUED") || is_in_phase(state, "EXECUTING");
}

/* `name` is a job's id, or a chain's OWNER:NAME. */
typedef struct {
    bool is_chain;
    char name[256];
} job_reference_t;

static job_reference_t get_job_reference(const json_t *state)
{
    job_reference_t job = {.is_chain = *get_string_member(state, "name")};
    if (job.is_chain)
        snprintf(job.name, sizeof job.name, "%s:%s", get_string_member(state, "owner"),
                 get_string_member(state, "name"));
    else
        snprintf(job.name, sizeof job.name, "%lld", get_integer_member(state, "id"));
    return job;
}

static void append_chain_lines(buffer_t *text, const json_t *state)
{
    for (size_t line = 0; line < ARRAY_SIZE(CHAIN_PROGRESS_FIELDS); line++) {
        const char *separator = "\n";
        for (size_t i = 0;
             i < ARRAY_SIZE(CHAIN_PROGRESS_FIELDS[0]) && CHAIN_PROGRESS_FIELDS[line][i]; i++) {
            const char *name = CHAIN_PROGRESS_FIELDS[line][i];
            const json_t *value = json_object_get(state, name);
            if (!value || json_is_null(value))
                continue;
            buffer_printf(text, "%s%s ", separator, name);
            render_value(text, name, value);
            separator = "   ";
        }
    }
}

/* Appends latest / prior power for each of `bands`, in order of k. The ratios converge to 1. */
static void append_power_line(buffer_t *text, const json_t *bands)
{
    size_t i = 0;
    json_t *band = nullptr;
    json_array_foreach (bands, i, band)
        buffer_printf(text, "%s %.2f", i ? "" : "\npower/prior",
                      json_number_value(json_object_get(band, "latest")) /
                          json_number_value(json_object_get(band, "prior")));
}

static void show_progress(const json_t *state)
{
    buffer_t text = {};
    const json_t *eta = json_object_get(state, "eta_seconds");
    buffer_append_text(&text,
                       is_in_phase(state, "QUEUED") ? "queued" : get_string_member(state, "stage"));
    if (json_is_number(eta)) {
        buffer_append_text(&text, text.size ? ", " : "");
        append_duration(&text, json_number_value(eta));
        buffer_append_text(&text, " left");
    }
    append_chain_lines(&text, state);
    append_power_line(&text, json_object_get(state, "power"));
    progress_show(json_number_value(json_object_get(state, "progress")), buffer_get_text(&text));
    buffer_release(&text);
}

/* Jobs survive a restart of the daemon, so connection errors are retried. */
static json_t *poll_job_state(client_connection_t *connection, const char *target,
                              error_info_t *error)
{
    double deadline = INFINITY;
    json_t *state = nullptr;
    while (!(state = connection_request_json(connection, "GET", target, nullptr, error)) &&
           wait_for_retry(error, &deadline)) {
    }
    return state;
}

static void describe_interrupted_wait(const job_reference_t *job, error_info_t *error)
{
    error_info_t cause = *error;
    error_set(error, cause.code,
              "%.200s; %s %s %s running on the server\n"
              "  to wait for it:  cosmoctl %s %s\n"
              "  to stop it:      cosmoctl %s %s",
              cause.message, job->is_chain ? "chain" : "job", job->name,
              cause.code == ERROR_CANCELLED ? "is still" : "may still be",
              job->is_chain ? "watch" : "wait", job->name, job->is_chain ? "pause" : "cancel",
              job->name);
}

json_t *wait_for_job(client_connection_t *connection, json_t *state, error_info_t *error)
{
    job_reference_t job = get_job_reference(state);
    char target[512];
    snprintf(target, sizeof target, "/v1/%s/%s?wait=%s", job.is_chain ? "chains" : "jobs", job.name,
             progress_is_visible() ? "0.25" : "30");
    while (is_active(state)) {
        show_progress(state);
        json_decref(state);
        state = poll_job_state(connection, target, error);
    }
    progress_clear();
    if (!state && error->code != ERROR_NOT_FOUND)
        describe_interrupted_wait(&job, error);
    return state;
}

static bool check_phase(const json_t *state, job_reference_t job, error_info_t *error)
{
    const char *kind = job.is_chain ? "chain" : "job";
    if (is_in_phase(state, "ABORTED"))
        return fail_with_code(error, ERROR_INTERNAL, "%s %s was cancelled", kind, job.name);
    if (!is_in_phase(state, "ERROR"))
        return true;
    /* The exit status of a failed job is 1 for every `error_code`, so that code is only shown. */
    const char *code = get_string_member(state, "error_code");
    error_set(error, ERROR_INTERNAL, "%s %s failed", kind, job.name);
    if (*code)
        error_append_message(error, " (%s)", code);
    error_append_message(error, ": %s", get_string_member(state, "error"));
    error_set_field(error, get_string_member(state, "error_field"));
    return false;
}

bool check_job_succeeded(const json_t *state, error_info_t *error)
{
    return check_phase(state, get_job_reference(state), error);
}

/* If the job `job_id` failed to replace a chain, `state` is that of the previous chain. */
static bool check_replacement_succeeded(const json_t *state, json_int_t job_id, error_info_t *error)
{
    const json_t *replacement = json_object_get(state, "replacement");
    if (!json_is_object(replacement) || get_integer_member(replacement, "job") != job_id ||
        check_phase(replacement, get_job_reference(state), error))
        return true;
    error_append_message(error, "; the previous chain is unchanged");
    return false;
}

/* A paused job is incomplete, so a script that waited for it must not continue. */
static bool check_not_paused(const invocation_t *invocation, const json_t *state,
                             error_info_t *error)
{
    if (!is_in_phase(state, "SUSPENDED") || strcmp(invocation->command->name, "pause") == 0)
        return true;
    job_reference_t job = get_job_reference(state);
    return job.is_chain
               ? fail_with_code(error, ERROR_CONFLICT,
                                "chain %s is paused and incomplete\n"
                                "  to continue it:  cosmoctl resume %s",
                                job.name, job.name)
               : fail_with_code(error, ERROR_CONFLICT, "job %s is paused and incomplete", job.name);
}

/* Prints `state` with the view of the command that submits jobs of its kind. */
static void print_job(const invocation_t *invocation, const json_t *state)
{
    job_reference_t job = get_job_reference(state);
    const json_t *output = json_object_get(state, "output");
    error_info_t ignored;
    const command_t *command = job.is_chain
                                   ? invocation->command
                                   : command_find(get_string_member(state, "kind"), &ignored);
    if (is_active(state)) {
        terminal_print(stdout, "%s\n", job.name);
        terminal_print_note("To wait for it: cosmoctl %s %s", job.is_chain ? "watch" : "wait",
                            job.name);
    } else if (command && command->view && (job.is_chain || command->job_kind)) {
        command->view(invocation, state);
    } else {
        terminal_print(stdout, "job %s %s", job.name, get_string_member(state, "phase"));
        if (json_is_object(output))
            terminal_print(stdout, ": %s %s", get_string_member(output, "kind"),
                           get_string_member(output, "name"));
        putchar('\n');
        print_record(json_object_get(state, "result"), nullptr, 0);
    }
}

bool run_job(invocation_t *invocation, error_info_t *error)
{
    if (invocation_get_flag(invocation, "curl"))
        return print_curl_command(invocation, error);
    json_t *state = send_request(invocation, error);
    const json_int_t job_id = json_integer_value(json_object_get(state, "job"));
    if (state && !invocation_get_flag(invocation, "detach"))
        state = wait_for_job(&invocation->connection, state, error);
    if (!state)
        return false;
    bool ok = check_replacement_succeeded(state, job_id, error) &&
              check_job_succeeded(state, error) && check_not_paused(invocation, state, error);
    if (invocation_get_flag(invocation, "json"))
        print_json(state);
    else if (ok)
        print_job(invocation, state);
    json_decref(state);
    return ok;
}
