/* cosmoctl, the command-line client. It uses only the REST API. cli/command.h describes how a
 * command line becomes a request, and actions/ sends it and prints the response. */
#include "client/actions/profile.h"
#include "client/cli/error_hints.h"
#include "client/cli/help.h"
#include "client/output/terminal.h"

static int get_exit_status(error_code_t code)
{
    const exit_status_t *entry = EXIT_STATUSES;
    while (entry->description && !(entry->error_code_mask & 1U << code))
        entry++;
    return entry->description ? entry->status : 1;
}

static bool run_command(invocation_t *invocation, error_info_t *error)
{
    if (!invocation->command || invocation_get_flag(invocation, "help")) {
        print_help(invocation->command);
        return true;
    }
    if (!invocation->command->path)
        return invocation->command->run(invocation, error);
    terminal_catch_interrupt();
    return profile_apply(invocation, error) && invocation->command->run(invocation, error);
}

int main(int argc, char **argv)
{
    invocation_t invocation;
    error_info_t error = {};
    bool ok = invocation_parse(&invocation, argv + (argc > 0), &error);
    terminal_init(invocation_get_flag(&invocation, "quiet"));
    ok = ok && run_command(&invocation, &error);
    if ((fflush(stdout) != 0 || ferror(stdout)) && ok)
        ok = fail_with_errno(&error, "cannot write standard output");
    if (!ok) {
        terminal_print(stderr, "%scosmoctl: %s\n",
                       terminal_is_interrupted() && terminal_get_width(stderr) ? "\n" : "",
                       error.message);
        print_error_hints(&invocation, &error);
    }
    invocation_release(&invocation);
    return ok ? 0 : get_exit_status(error.code);
}
