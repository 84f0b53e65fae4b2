#include "config.h"

#include "client/cli/manual.h"

#include "client/cli/help.h"
#include "client/output/render.h"
#include "common/text/json.h"

static void print_roff(const char *prefix, const char *text, const char *suffix)
{
    printf("%s\\&", prefix);
    for (; *text; text++) {
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '\\' ? "\\e"
                             : *text == '\'' ? "\\(aq"
                             : *text == '~'  ? "\\(ti"
                             : *text == '^'  ? "\\(ha"
                                             : nullptr;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*text);
    }
    fputs(suffix, stdout);
}

static void print_entry(const char *term, const char *description)
{
    print_roff(".TP\n\\fB", term, "\\fR\n");
    print_roff("", description, "\n");
}

static void print_option(const cli_option_t *option)
{
    buffer_t syntax = {};
    append_option_syntax(&syntax, option);
    print_entry(buffer_get_text(&syntax), option->help);
    buffer_release(&syntax);
}

static void print_command(const command_t *command)
{
    buffer_t usage = {};
    append_usage(&usage, command);
    print_roff(".SS \"", buffer_get_text(&usage), "\"\n");
    buffer_release(&usage);
    print_roff("", command->summary, ".\n");
    if (command->details)
        print_roff("", command->details, "\n");
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(command, i)); i++)
        print_option(option);
    print_roff(".PP\n.EX\n", command->examples, ".EE\n");
}

static void print_entries(const char *title, const help_entry_t *entry)
{
    printf(".SH %s\n", title);
    for (; entry->term; entry++)
        print_entry(entry->term, entry->description);
}

static void print_page(void)
{
    puts(".TH COSMOCTL 1 \"\" \"" PACKAGE_STRING "\" \"User Commands\"\n.nh\n.ad l\n"
         ".SH NAME\ncosmoctl \\- the command-line client for cosmod\n"
         ".SH SYNOPSIS\n.B cosmoctl\n.I COMMAND\n.RI [ ARGUMENT ...]\n.RI [ OPTION ...]\n"
         ".SH DESCRIPTION\n"
         "cosmoctl stores catalogues on a cosmod server, trains and queries models of\n"
         "them, and samples density fields.\n"
         "A command that creates a resource takes the new name first.\n"
         "Results go to standard output, and progress, notes and warnings to standard error.\n"
         ".SH OPTIONS\nEvery command takes these. Any flag can be turned off as "
         "\\fB\\-\\-no\\-\\fIflag\\fR.");
    for (const cli_option_t *option = COMMON_OPTIONS; option->key; option++)
        print_option(option);
    print_entries("CONDITIONS", CONDITION_FORMS);
    for (const command_group_t *group = COMMAND_GROUPS; group->title; group++) {
        printf(".SH \"COMMANDS: %s\"\n", group->title);
        for (const command_t *command = group->commands; command->name; command++)
            print_command(command);
    }
    print_entries("ENVIRONMENT", ENVIRONMENT_VARIABLES);
    puts(".SH \"EXIT STATUS\"");
    for (const exit_status_t *exit_status = EXIT_STATUSES; exit_status->description; exit_status++)
        printf(".TP\n.B %d\n%s\n", exit_status->status, exit_status->description);
    puts(".SH \"SEE ALSO\"\n.BR cosmod (8)");
}

static json_t *describe_command(const command_t *command)
{
    json_t *options = json_array();
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(command, i)); i++)
        json_append_element(&options, json_pack("{ss? ss? ss}", "name", option->name, "placeholder",
                                                option->placeholder, "key", option->key));
    return json_pack("{ss ss ss? ss? ss? ss? so ss}", "name", command->name, "summary",
                     command->summary, "method", command->method, "path", command->path,
                     "longer_path", command->extended_path, "job_kind", command->job_kind,
                     "options", options, "examples", command->examples);
}

bool run_manual(invocation_t *invocation, error_info_t *error)
{
    if (!invocation_get_flag(invocation, "json")) {
        print_page();
        return true;
    }
    json_t *commands = json_array();
    for (const command_group_t *group = COMMAND_GROUPS; group->title; group++)
        for (const command_t *command = group->commands; command->name; command++)
            json_append_element(&commands, describe_command(command));
    if (!commands)
        return fail_no_memory(error);
    print_json(commands);
    json_decref(commands);
    return true;
}
