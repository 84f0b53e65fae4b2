#include "config.h"

#include "client/commands/program.h"

#include "client/cli/completion.h"
#include "client/cli/help.h"
#include "client/cli/manual.h"

static bool run_version(invocation_t *, error_info_t *error)
{
    return puts("cosmoctl " PACKAGE_VERSION) >= 0 ||
           fail_with_errno(error, "cannot write standard output");
}

const command_t PROGRAM_COMMANDS[] = {
    {"help", "List the commands, or show the help of one", run_help,
     .options = {OPTIONS({nullptr, "[COMMAND]", TEXT, "@command", "the command"})},
     .examples = "cosmoctl help query\n"},
    {"manual", "Print the manual page, or with --json the commands as data", run_manual,
     .examples = "cosmoctl manual > cosmoctl.1\n"},
    {"complete", "Complete the last word of a command line, for shells", run_complete,
     .options = {OPTIONS(
         {nullptr, "LINE", TEXT, "@line", "what follows \"cosmoctl\", as one word"})},
     .examples = "cosmoctl complete 'show mo'\n"},
    {"version", "Print this program's version", run_version, .examples = "cosmoctl version\n"},
    {},
};
