#include "jobs/cluster/slurm_commands.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr int STREAM_COUNT = 3; /* standard input, output and error */

/* Requested in addition to the job's estimate, for the program and its transfers. */
constexpr size_t EXTRA_MEBIBYTES = 512;

/* Keeps a hung command from blocking shutdown. */
#define TIMEOUT_PREFIX "timeout --verbose --signal=KILL 90 "

static int spawn_shell(const char *command, const int streams[STREAM_COUNT], pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t empty_mask;
    sigemptyset(&empty_mask);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &empty_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    for (int i = 0; i < STREAM_COUNT; i++)
        posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    char *const arguments[] = {(char *)"sh", (char *)"-c", (char *)command, nullptr};
    int error_number = posix_spawn(child, "/bin/sh", &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error_number;
}

static bool read_stream(int stream, buffer_t *text, error_info_t *error)
{
    char path[FILE_PROC_PATH_SIZE];
    return file_read_all(file_get_proc_path(stream, path), text, error);
}

static bool set_error_from_stderr(int error_stream, error_info_t *error)
{
    buffer_t error_text = {};
    if (read_stream(error_stream, &error_text, error))
        error_set(error, ERROR_REMOTE, "Slurm: %.*s", (int)MAX(error_text.size, 1) - 1,
                  buffer_get_text(&error_text));
    buffer_release(&error_text);
    return false;
}

/* Runs `command` in a shell and releases it. Fails with its standard error if the exit status is
 * not 0. */
static bool run_command(buffer_t *command, const char *input, buffer_t *output, error_info_t *error)
{
    int streams[STREAM_COUNT];
    bool ok = !command->failed || fail_no_memory(error);
    for (int i = 0; i < STREAM_COUNT; i++)
        if ((streams[i] = memfd_create("slurm", MFD_CLOEXEC)) < 0)
            ok = fail_with_errno(error, "cannot create a memfd for a Slurm command");
    ok = ok && file_write_all(streams[0], input, strlen(input), error) &&
         file_seek(streams[0], 0, error);
    pid_t child = 0;
    int status = 0;
    if (ok &&
        ((errno = spawn_shell(command->data, streams, &child)) || waitpid(child, &status, 0) < 0))
        ok = fail_with_errno(error, "cannot run a Slurm command");
    ok = ok && (status == 0 ? read_stream(streams[1], output, error)
                            : set_error_from_stderr(streams[2], error));
    for (int i = 0; i < STREAM_COUNT; i++)
        file_close(streams[i]);
    buffer_release(command);
    return ok;
}

static void append_argument(buffer_t *script, const char *prefix, const char *word)
{
    buffer_append_text(script, prefix);
    buffer_append_shell_word(script, word);
}

static void append_cluster_option(buffer_t *command, const char *cluster)
{
    if (*cluster)
        append_argument(command, " --clusters=", cluster);
}

/* Parses "ID" or "ID;CLUSTER", the output of sbatch --parsable. */
static bool parse_submission(const char *text, slurm_job_t *slurm_job, error_info_t *error)
{
    char *end = nullptr;
    *slurm_job = (slurm_job_t){.id = strtoll(text, &end, 10)};
    if (*end == ';')
        snprintf(slurm_job->cluster, sizeof slurm_job->cluster, "%.*s", (int)strcspn(end + 1, "\n"),
                 end + 1);
    return slurm_job->id > 0 ||
           fail_with_code(error, ERROR_REMOTE, "expected a job id from sbatch, got \"%s\"", text);
}

bool slurm_submit_task(const slurm_options_t *options, const slurm_task_t *task,
                       slurm_job_t *slurm_job, error_info_t *error)
{
    /* The token is in the script, which only its owner can read, and in no command line. */
    buffer_t script = {};
    append_argument(&script, "#!/bin/sh\nexport COSMOD_URL=", options->url);
    append_argument(&script, " COSMOD_TOKEN=", task->token);
    append_argument(&script, "\nexec ", options->program);
    append_argument(&script, " --slurm-ca-file ", options->ca_file);
    buffer_printf(&script, " --task %lld --threads %zu --checkpoint-seconds %zu\n",
                  (long long)task->job_id, options->cpus_per_task, options->checkpoint_seconds);

    /* SIGUSR1 triggers a checkpoint 45 s before the time limit. sbatch_options follows the
     * defaults, so that it overrides them. The memory is in the environment, because sbatch
     * rejects --mem beside --mem-per-cpu or --mem-per-gpu. */
    buffer_t command = {.failed = script.failed};
    buffer_printf(
        &command,
        "unset SBATCH_MEM_PER_CPU SBATCH_MEM_PER_GPU; SBATCH_MEM_PER_NODE=%zuM " TIMEOUT_PREFIX
        "sbatch --chdir=/tmp --output=/dev/null --signal=B:USR1@45 --cpus-per-task=%zu "
        "%s --parsable --job-name=cosmod-%lld",
        (task->memory_bytes >> 20) + EXTRA_MEBIBYTES, options->cpus_per_task,
        options->sbatch_options, (long long)task->job_id);
    buffer_t output = {};
    bool ok = run_command(&command, buffer_get_text(&script), &output, error) &&
              parse_submission(buffer_get_text(&output), slurm_job, error);
    buffer_release(&output);
    buffer_release(&script);
    return ok;
}

bool slurm_list_tasks(int64_t job_id, const char *cluster, slurm_id_list_t *ids,
                      error_info_t *error)
{
    buffer_t command = {};
    buffer_printf(&command,
                  TIMEOUT_PREFIX "squeue --all --noheader --format=%%i --name=cosmod-%lld",
                  (long long)job_id);
    append_cluster_option(&command, cluster);
    buffer_t output = {};
    bool ok = run_command(&command, "", &output, error);
    char *remaining_text = output.data;
    for (const char *line; ok && (line = strsep(&remaining_text, "\n"));)
        if (*line)
            ok = ARRAY_PUSH(ids, strtoll(line, nullptr, 10)) || fail_no_memory(error);
    buffer_release(&output);
    return ok;
}

bool slurm_cancel_task(const slurm_job_t *slurm_job, error_info_t *error)
{
    buffer_t command = {};
    buffer_t output = {};
    buffer_printf(&command, TIMEOUT_PREFIX "scancel %lld", (long long)slurm_job->id);
    append_cluster_option(&command, slurm_job->cluster);
    bool ok = run_command(&command, "", &output, error);
    buffer_release(&output);
    return ok;
}
