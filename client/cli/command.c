#include "client/cli/command.h"

#include "client/commands/accounts.h"
#include "client/commands/catalogues.h"
#include "client/commands/chains.h"
#include "client/commands/derive.h"
#include "client/commands/manage.h"
#include "client/commands/models.h"
#include "client/commands/paper.h"
#include "client/commands/program.h"
#include "common/macros.h"
#include "common/text/suggestion.h"

#include <string.h>

const command_group_t COMMAND_GROUPS[] = {
    {"Catalogues", CATALOGUE_COMMANDS},
    {"Derived catalogues", DERIVE_COMMANDS},
    {"Models", MODEL_COMMANDS},
    {"The paper's study", PAPER_COMMANDS},
    {"Density fields", CHAIN_COMMANDS},
    {"Jobs and resources", MANAGE_COMMANDS},
    {"Accounts and the server", ACCOUNT_COMMANDS},
    {"This program", PROGRAM_COMMANDS},
    {},
};

const cli_option_t COMMON_OPTIONS[] = {
    {"url", "URL", TEXT, "@url", "the server: http://HOST:PORT, https://HOST or unix:PATH"},
    {"token-file", "FILE", FILE_TEXT, "@token", "read the token from this file"},
    {"ca-file", "FILE", TEXT, "@ca_file", "trust the certificates in this file for https"},
    {"allow-plain-http", nullptr, FLAG, "@allow_plain_http",
     "send the token unencrypted to another host"},
    {"if-version", "VERSION", TEXT, "@if_version", "change a resource only if it has this version"},
    {"json", nullptr, FLAG, "@json", "print the server's response as JSON"},
    {"quiet", nullptr, FLAG, "@quiet", "suppress progress and notes, but not warnings"},
    {"curl", nullptr, FLAG, "@curl", "print the request as a curl command, and do not send it"},
    {"help", nullptr, FLAG, "@help", "show the command's help and examples"},
    {},
};

const cli_option_t JOB_OPTIONS[] = {
    {"replace", nullptr, FLAG, "replace", "overwrite an existing resource with that name"},
    {"executor", "local|slurm", TEXT, "executor", "where the job runs"},
    {"detach", nullptr, FLAG, "@detach", "submit the job and do not wait for it"},
    {},
};

const cli_option_t WAIT_OPTIONS[] = {
    {"detach", nullptr, FLAG, "@detach", "do not wait for the chain"},
    {},
};

const cli_option_t BODY_OPTIONS[] = {
    {"request", "JSON", JSON, "@request", "start from this request body, or from @FILE"},
    {"set", "FIELD=VALUE", PAIRS, "@set", "set any field of the request, such as a.b=1"},
    {},
};

static const char OUTPUT_HELP[] = "write to this file, whose extension selects the format (-o)";

const cli_option_t OUTPUT_OPTIONS[] = {
    {"output", "FILE", TEXT, "@output", OUTPUT_HELP},
    {},
};

const cli_option_t TABLE_OUT_OPTIONS[] = {
    {"output", "FILE", TEXT, "@output", OUTPUT_HELP},
    {"format", "csv|ecsv|json|fits|hdf5|npy|votable", TEXT, "?format", "the format; csv in a pipe"},
    {},
};

const cli_option_t TABLE_IN_OPTIONS[] = {
    {nullptr, "[FILE]", TEXT, "@input", "a table in any format; standard input by default"},
    {"group", "NAME", TEXT, "?group", "the HDF5 group, FITS extension or VOTable table"},
    {"delimiter", "comma|tab|semicolon|space|pipe", TEXT, "?delimiter",
     "the field delimiter, if it is ambiguous"},
    {"decimal", "point|comma", TEXT, "?decimal", "the decimal mark, if that is ambiguous"},
    {"header", nullptr, FLAG, "?header", "the first line is a header (--no-header: it is data)"},
    {"header-line", "N", NUMBER, "?header", "the number of the line that has the column names"},
    {"quoted", "text|number", TEXT, "?quoted", "the type of a column of quoted numbers"},
    {"skip", "N", NUMBER, "?skip", "the number of leading lines to skip"},
    {"missing", "VALUE", REPEATED, "?missing",
     "a missing-value marker, such as -99; may be repeated"},
    {"resumable", nullptr, FLAG, "@resumable",
     "continue an interrupted transfer; the default from 256 MiB"},
    {},
};

const command_t *command_find(const char *name, error_info_t *error)
{
    suggestion_t suggestion = {.input = name};
    for (const command_group_t *group = COMMAND_GROUPS; group->title; group++) {
        for (const command_t *command = group->commands; command->name; command++) {
            if (strcmp(command->name, name) == 0)
                return command;
            suggestion_add_candidate(&suggestion, command->name);
        }
    }
    suggestion_set_error(&suggestion, "command", error);
    return nullptr;
}

const cli_option_t *command_get_option(const command_t *command, size_t index)
{
    for (size_t i = 0; command && i < ARRAY_SIZE(command->options); i++)
        for (const cli_option_t *option = command->options[i]; option && option->key; option++)
            if (index-- == 0)
                return option;
    return nullptr;
}

static bool match_option_name(const cli_option_t *option, suggestion_t *suggestion)
{
    if (!option->name)
        return false;
    suggestion_add_candidate(suggestion, option->name);
    return strcmp(option->name, suggestion->input) == 0;
}

const cli_option_t *command_find_option(const command_t *command, const char *name,
                                        error_info_t *error)
{
    suggestion_t suggestion = {.input = name};
    const cli_option_t *option = nullptr;
    for (size_t i = 0; (option = command_get_option(command, i)); i++)
        if (match_option_name(option, &suggestion))
            return option;
    for (option = COMMON_OPTIONS; option->key; option++)
        if (match_option_name(option, &suggestion))
            return option;
    error_set(error, ERROR_INVALID_INPUT, "unknown option --%.100s; did you mean --%s?", name,
              suggestion.nearest);
    return nullptr;
}

size_t option_split_choices(const cli_option_t *option, arena_t *arena,
                            const char *choices[MAX_CHOICES])
{
    const char *placeholder = option->placeholder + (*option->placeholder == '[');
    char *rest = strchr(placeholder, '|') ? arena_strdup(arena, placeholder) : nullptr;
    size_t count = 0;
    while (rest && *rest && count < MAX_CHOICES)
        choices[count++] = strsep(&rest, "|]");
    return count;
}
