/* Formats a request as a curl command for a POSIX shell. */
#pragma once

#include "client/http/connection.h"

/* Prints the command equivalent to `transfer`. `input_path` is the file to send ("-" for standard
 * input), or nullptr. The command reads the token from $COSMOD_TOKEN and passes it to curl through
 * a pipe, because other users can read a process's arguments. */
void curl_command_print(const client_connection_t *connection, const client_transfer_t *transfer,
                        const char *input_path);
