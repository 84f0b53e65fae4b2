/* Parses a command line into the parts of a request. */
#pragma once

#include "client/cli/command.h"
#include "client/http/connection.h"

struct invocation {
    const command_t *command;
    json_t *body;
    json_t *query;
    json_t *path;     /* the values of the path's {names} */
    json_t *settings; /* the options whose key starts with "@" */
    client_connection_t connection;
    FILE *input; /* the request body, once opened */
    arena_t arena;
};

/* `arguments` is argv without the program name. Call invocation_release even on failure. */
[[nodiscard]] bool invocation_parse(invocation_t *invocation, char *const *arguments,
                                    error_info_t *error);
void invocation_release(invocation_t *invocation);

/* Return the value of the option whose key is "@`name`", or nullptr or false if it is absent. */
const char *invocation_get_text(const invocation_t *invocation, const char *name);
bool invocation_get_flag(const invocation_t *invocation, const char *name);
