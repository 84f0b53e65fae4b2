/* The server URL and credentials, and the profile file in which `login` saves them. */
#pragma once

#include "client/cli/invocation.h"

/* Sets invocation->connection from the options, then the environment, then the profile. */
[[nodiscard]] bool profile_apply(invocation_t *invocation, error_info_t *error);

[[nodiscard]] bool run_login(invocation_t *invocation, error_info_t *error);
[[nodiscard]] bool run_logout(invocation_t *invocation, error_info_t *error);
