/* Shell completion. The scripts in client/completion/ pass the command line and offer each output
 * line as a candidate. If there is no output, the shell completes file names. */
#pragma once

#include "client/cli/invocation.h"

[[nodiscard]] bool run_complete(invocation_t *invocation, error_info_t *error);
