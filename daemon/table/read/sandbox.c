/* cfitsio and HDF5 do not validate their input, so a child process, which runs this executable
 * again, parses each file. The child reads the file from standard input, writes rows to standard
 * output, and has limits on CPU time, memory and file descriptors. A crash or an infinite loop in
 * it fails only one request. */
#include "table/read/sandbox.h"

#include "common/system/file_descriptor.h"
#include "common/text/suggestion.h"
#include "table/ipc.h"
#include "table/read/binary/fits.h"
#include "table/read/binary/hdf5.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

constexpr size_t BASE_CPU_SECONDS = 5;
constexpr size_t MIN_BYTES_PER_SECOND = 1 << 20; /* 1% of the typical parsing speed */
constexpr int PIPE_BYTES = 1 << 20;
constexpr int ARGUMENT_COUNT = 7;

static const char SANDBOX_FLAG[] = "--internal-read-table";

static const struct {
    const char *name;
    table_open_reader_fn open;
} READERS[] = {{"FITS", table_open_fits}, {"HDF5", table_open_hdf5}};

static void set_resource_limit(int resource, rlim_t limit)
{
    setrlimit(resource, &(struct rlimit){limit, limit});
}

static void apply_resource_limits(size_t file_size)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    set_resource_limit(RLIMIT_CORE, 0);
    set_resource_limit(RLIMIT_FSIZE, 0);
    set_resource_limit(RLIMIT_CPU, BASE_CPU_SECONDS + file_size / MIN_BYTES_PER_SECOND);
/* The sanitizers reserve terabytes of address space. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    set_resource_limit(RLIMIT_AS, (rlim_t)4 << 30);
#endif
}

static bool send_rows(batch_reader_t *reader, error_info_t *error)
{
    /* The input is already open, so forbid opening any other file. */
    set_resource_limit(RLIMIT_NOFILE, 0);
    const table_t *batch = nullptr;
    bool ok = table_ipc_send_schema(STDOUT_FILENO, reader, error);
    do
        ok = ok && reader->read_batch(reader, &batch, error) &&
             table_ipc_send_batch(STDOUT_FILENO, batch, error);
    while (ok && batch);
    return ok;
}

void table_run_sandbox_if_requested(int argc, char **argv)
{
    if (argc != ARGUMENT_COUNT || strcmp(argv[1], SANDBOX_FLAG) != 0)
        return;
    table_read_options_t options = {.max_bytes = strtoull(argv[3], nullptr, 10),
                                    .max_columns = strtoull(argv[4], nullptr, 10),
                                    .group = *argv[5] ? argv[5] : nullptr};
    snprintf(options.missing, sizeof options.missing, "%s", argv[6]);
    table_input_t input = {.fd = STDIN_FILENO, .options = &options};
    error_info_t error = {};
    int format_index = LOOKUP_NAME(READERS, argv[2], "format", &error);
    batch_reader_t *reader = nullptr;
    if (format_index >= 0 && file_get_size(input.fd, &input.size, &error)) {
        apply_resource_limits(input.size);
        reader = READERS[format_index].open(&input, &error);
    }
    if (!reader || !send_rows(reader, &error))
        table_ipc_send_error(STDOUT_FILENO, &error);
    _exit(EXIT_SUCCESS); /* skips the libraries' atexit handlers */
}

typedef struct {
    batch_reader_t base;
    const char *format;
    pid_t child_pid;
    batch_reader_t *ipc_reader;
} sandbox_reader_t;

/* Returns 0 or an errno value. The child inherits only `input_fd` and `output_fd`. */
static int spawn_process(pid_t *child_pid, char *const *arguments, int input_fd, int output_fd)
{
    posix_spawn_file_actions_t actions;
    int status = posix_spawn_file_actions_init(&actions);
    if (status)
        return status;
    status = posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
    status = status ? status : posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    status = status ? status
                    : posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null",
                                                       O_WRONLY, 0);
    status =
        status ? status : posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    status = status
                 ? status
                 : posix_spawn(child_pid, "/proc/self/exe", &actions, nullptr, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return status;
}

static bool start_child(sandbox_reader_t *self, const table_input_t *input, error_info_t *error)
{
    char max_bytes[32];
    char max_columns[32];
    snprintf(max_bytes, sizeof max_bytes, "%zu", input->options->max_bytes);
    snprintf(max_columns, sizeof max_columns, "%zu", input->options->max_columns);
    const char *group = input->options->group ? input->options->group : "";
    const char *arguments[ARGUMENT_COUNT + 1] = {
        "cosmod-reader", SANDBOX_FLAG, self->format,           max_bytes,
        max_columns,     group,        input->options->missing};
    int pipe_fds[2];
    if (pipe2(pipe_fds, O_CLOEXEC) != 0)
        return fail_with_errno(error, "cannot create a pipe for the reader process");
    fcntl(pipe_fds[0], F_SETPIPE_SZ, PIPE_BYTES);
    int spawn_status =
        spawn_process(&self->child_pid, (char *const *)arguments, input->fd, pipe_fds[1]);
    close(pipe_fds[1]);
    if (spawn_status) {
        close(pipe_fds[0]);
        errno = spawn_status;
        return fail_with_errno(error, "cannot start the %s reader process", self->format);
    }
    self->ipc_reader = table_ipc_open_reader(pipe_fds[0], input->execution, error);
    return self->ipc_reader != nullptr;
}

/* Reports a broken stream from the child as invalid input. Returns false. */
static bool fail_child_read(const sandbox_reader_t *self, error_info_t *error)
{
    if (error->code == ERROR_REMOTE)
        error_set(error, ERROR_INVALID_INPUT,
                  "the %s file is corrupt: its reader process crashed, or exceeded its CPU time or "
                  "memory limit",
                  self->format);
    return false;
}

static bool read_sandbox_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    sandbox_reader_t *self = (sandbox_reader_t *)reader;
    return self->ipc_reader->read_batch(self->ipc_reader, batch, error) ||
           fail_child_read(self, error);
}

static void close_sandbox_reader(batch_reader_t *reader)
{
    sandbox_reader_t *self = (sandbox_reader_t *)reader;
    if (self->child_pid > 0) {
        kill(self->child_pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(self->child_pid, nullptr, 0));
    }
    batch_reader_close(self->ipc_reader);
    free(self);
}

static batch_reader_t *open_sandbox_reader(const char *format, const table_input_t *input,
                                           error_info_t *error)
{
    sandbox_reader_t *self =
        batch_reader_allocate(sizeof *self, read_sandbox_batch, close_sandbox_reader, error);
    if (!self)
        return nullptr;
    self->format = format;
    if (!start_child(self, input, error))
        return batch_reader_close_unless(fail_child_read(self, error), &self->base);
    self->base.schema = self->ipc_reader->schema;
    self->base.row_count = self->ipc_reader->row_count;
    return &self->base;
}

batch_reader_t *table_open_fits_sandboxed(const table_input_t *input, error_info_t *error)
{
    return open_sandbox_reader("FITS", input, error);
}

batch_reader_t *table_open_hdf5_sandboxed(const table_input_t *input, error_info_t *error)
{
    return open_sandbox_reader("HDF5", input, error);
}
