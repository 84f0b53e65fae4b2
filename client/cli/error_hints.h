/* Command-line hints for an error, derived from its code and field. */
#pragma once

#include "client/cli/invocation.h"

/* Prints the options that set `error->field`, or a command that would resolve `error`. */
void print_error_hints(const invocation_t *invocation, const error_info_t *error);
