/* Help output, and the text that it shares with the manual page and error hints. */
#pragma once

#include "client/cli/invocation.h"

typedef struct {
    int status;
    unsigned error_code_mask; /* bit i is set if error code i gives `status` */
    const char *description;
} exit_status_t;

typedef struct {
    const char *term;
    const char *description;
} help_entry_t;

/* Each array ends with a zeroed element. */
extern const exit_status_t EXIT_STATUSES[];
extern const help_entry_t CONDITION_FORMS[], ENVIRONMENT_VARIABLES[];

/* Appends a usage line, such as "cosmoctl query MODEL [TARGET...]". */
void append_usage(buffer_t *text, const command_t *command);
/* Appends the name and placeholder of `option`, such as "--mesh N". */
void append_option_syntax(buffer_t *text, const cli_option_t *option);

/* Appends the usage line of `command` to the message of `error`. Returns false. */
bool append_usage_to_error(const command_t *command, error_info_t *error);

/* Prints the help of `command`, or the list of commands if it is nullptr. */
void print_help(const command_t *command);

[[nodiscard]] bool run_help(invocation_t *invocation, error_info_t *error);
