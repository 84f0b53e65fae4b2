/* The manual page, generated from the command tables. */
#pragma once

#include "client/cli/invocation.h"

/* Prints the page in roff, or with --json the command tables. */
[[nodiscard]] bool run_manual(invocation_t *invocation, error_info_t *error);
