/* Prints the server's warnings. This is the only code in cosmoctl that prints a warning. */
#pragma once

#include <jansson.h>

/* Prints to standard error each warning of a response that this process has not yet printed, even
 * with --quiet. `body` is the JSON response and `header` the value of Cosmod-Warnings; either may
 * be nullptr. `header` is used only if `body` has no warnings, because it has a size limit. */
void warnings_print(const json_t *body, const char *header);
