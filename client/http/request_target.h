/* Builds the path and query string of a command's request. */
#pragma once

#include "client/cli/invocation.h"

/* Returns the command's path with each {name} substituted, followed by the query string. The
 * result is allocated in invocation->arena. */
[[nodiscard]] const char *invocation_build_target(invocation_t *invocation, error_info_t *error);
