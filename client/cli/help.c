#include "client/cli/help.h"

#include "client/output/terminal.h"
#include "common/macros.h"

#include <string.h>

static constexpr size_t MAX_LINE_WIDTH = 100;
static constexpr int COMMAND_WIDTH = 19;
static constexpr int OPTION_WIDTH = 28;

#define CODE_BIT(name) (1U << ERROR_##name)

const exit_status_t EXIT_STATUSES[] = {
    {0, CODE_BIT(NONE), "success"},
    {1, CODE_BIT(INTERNAL) | CODE_BIT(NO_MEMORY) | CODE_BIT(NO_SPACE) | CODE_BIT(CORRUPT),
     "the job or chain failed or was cancelled, or another error occurred"},
    {2, CODE_BIT(INVALID_INPUT), "the command line, the request or the file is invalid"},
    {3, CODE_BIT(UNAUTHENTICATED) | CODE_BIT(FORBIDDEN), "no valid token, or permission denied"},
    {4, CODE_BIT(NOT_FOUND), "the resource does not exist or is not readable by you"},
    {5, CODE_BIT(CONFLICT) | CODE_BIT(PRECONDITION_FAILED),
     "the name exists, the resource's state does not allow the request, or the chain was paused"},
    {6, CODE_BIT(TOO_LARGE) | CODE_BIT(QUOTA_EXCEEDED), "a limit or a quota was exceeded"},
    {7, CODE_BIT(REMOTE) | CODE_BIT(BUSY), "the server is unreachable or busy; retry later"},
    {130, CODE_BIT(CANCELLED), "interrupted by Ctrl-C; jobs and chains continue to run"},
    {},
};

const help_entry_t CONDITION_FORMS[] = {
    {"M200=1e12", "a value"},
    {"'M200>=1e12'", "a bound, with < <= > or >=; the quotes prevent shell redirection"},
    {"M200=1e11..1e12", "an inclusive range; also '1e11<M200<=1e12'"},
    {"type=1,2", "one of several values"},
    {"'name=\"007\"'", "a literal string, not a number or a list"},
    {"'type!=3'", "in row filters only, as are name__contains=x and M200__null=true"},
    {},
};

const help_entry_t ENVIRONMENT_VARIABLES[] = {
    {"COSMOD_URL", "the server; by default the saved one, or " DEFAULT_URL},
    {"COSMOD_TOKEN", "the token; by default the one saved for that server"},
    {"COSMOD_CA_FILE", "certificates to trust for https"},
    {"XDG_CONFIG_HOME", "holds cosmod/client.json, which login writes; by default ~/.config"},
    {},
};

void append_usage(buffer_t *text, const command_t *command)
{
    buffer_printf(text, "cosmoctl %s", command->name);
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(command, i)); i++)
        if (!option->name)
            buffer_printf(text, " %s", option->placeholder);
}

bool append_usage_to_error(const command_t *command, error_info_t *error)
{
    buffer_t usage = {};
    append_usage(&usage, command);
    error_append_message(error, "\n  usage: %s [OPTION...]", buffer_get_text(&usage));
    buffer_release(&usage);
    return false;
}

void append_option_syntax(buffer_t *text, const cli_option_t *option)
{
    if (option->name)
        buffer_printf(text, "--%s%s", option->name, option->placeholder ? " " : "");
    buffer_append_text(text, option->placeholder ? option->placeholder : "");
}

/* Word-wraps `text`. The cursor must already be at column `indent`. */
static void print_wrapped(const char *text, size_t indent)
{
    size_t width = terminal_get_width(stdout) ? MIN(terminal_get_width(stdout), MAX_LINE_WIDTH)
                                              : MAX_LINE_WIDTH;
    for (size_t column = indent; *text; text += strspn(text, " ")) {
        size_t length = strcspn(text, " ");
        if (column > indent && column + 1 + length > width)
            column = (size_t)printf("\n%*s", (int)indent, "") - 1;
        column += (size_t)printf("%s%.*s", column > indent ? " " : "", (int)length, text);
        text += length;
    }
    putchar('\n');
}

static void print_entry(const char *term, const char *description, int indent)
{
    int column = printf("  %s", term);
    if (column + 2 > indent)
        printf("\n%*s", indent, "");
    else
        printf("%*s", indent - column, "");
    print_wrapped(description, (size_t)indent);
}

static void print_option(const cli_option_t *option)
{
    buffer_t syntax = {};
    append_option_syntax(&syntax, option);
    print_entry(buffer_get_text(&syntax), option->help, OPTION_WIDTH);
    buffer_release(&syntax);
}

static void print_entries(const char *title, const help_entry_t *entry)
{
    printf("\n%s:\n", title);
    for (; entry->term; entry++)
        print_entry(entry->term, entry->description, OPTION_WIDTH);
}

static void print_overview(void)
{
    puts("Usage: cosmoctl COMMAND [ARGUMENT...] [OPTION...]\n"
         "The client for cosmod. \"cosmoctl COMMAND --help\" shows a command's options and "
         "examples.");
    for (const command_group_t *group = COMMAND_GROUPS; group->title; group++) {
        printf("\n%s:\n", group->title);
        for (const command_t *command = group->commands; command->name; command++)
            print_entry(command->name, command->summary, COMMAND_WIDTH);
    }
    puts("\nOptions of every command:");
    for (const cli_option_t *option = COMMON_OPTIONS; option->key; option++)
        print_option(option);
    print_entries("Environment", ENVIRONMENT_VARIABLES);
}

/* Prints the named options if `named`, or else the positional arguments. Returns true if any of
 * them takes conditions. */
static bool print_options(const command_t *command, bool named)
{
    bool has_conditions = false;
    const char *title = named ? "\nOptions:\n" : "\nArguments:\n";
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(command, i)); i++) {
        if ((option->name != nullptr) != named)
            continue;
        fputs(title, stdout);
        title = "";
        print_option(option);
        has_conditions |= option->type == CONDITIONS;
    }
    return has_conditions;
}

void print_help(const command_t *command)
{
    if (!command) {
        print_overview();
        return;
    }
    buffer_t usage = {};
    append_usage(&usage, command);
    printf("Usage: %s [OPTION...]\n%s.\n", buffer_get_text(&usage), command->summary);
    buffer_release(&usage);
    if (command->details) {
        putchar('\n');
        print_wrapped(command->details, 0);
    }
    bool has_conditions = print_options(command, false);
    if (print_options(command, true) || has_conditions)
        print_entries("Conditions", CONDITION_FORMS);
    puts("\nExamples:");
    for (const char *line = command->examples; *line; line += strcspn(line, "\n") + 1)
        printf("  %.*s\n", (int)strcspn(line, "\n"), line);
}

bool run_help(invocation_t *invocation, error_info_t *error)
{
    const char *name = invocation_get_text(invocation, "command");
    const command_t *command = name ? command_find(name, error) : nullptr;
    if (name && !command)
        return false;
    print_help(command);
    return true;
}
