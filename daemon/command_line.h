/* The command line of cosmod. */
#pragma once

#include "settings.h"

typedef enum {
    ACTION_SERVE,
    ACTION_CHECK,
    ACTION_REPAIR,
    ACTION_RESTORE,
    ACTION_NEW_ADMIN_TOKEN,
    ACTION_TASK,
    /* These only print, and end the parsing. */
    ACTION_HELP,
    ACTION_VERSION,
    ACTION_ROUTES,
} daemon_action_t;

typedef struct {
    settings_t settings;
    daemon_action_t action;
    const char *argument; /* of --restore or --task */
} daemon_command_t;

/* The caller releases command->settings even if this fails. */
[[nodiscard]] bool command_line_parse(int argc, char **argv, daemon_command_t *command,
                                      error_info_t *error);

void command_line_print_help(void);
