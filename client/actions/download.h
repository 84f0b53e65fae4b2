/* Actions whose response is a table or a file. */
#pragma once

#include "client/cli/invocation.h"

/* Streams the response to --output, or to standard output. */
[[nodiscard]] bool download_response(invocation_t *invocation, error_info_t *error);
/* Like download_response, but infers ?format= from --output if the command has --format. */
[[nodiscard]] bool run_download(invocation_t *invocation, error_info_t *error);
/* Prints an aligned preview on a terminal, and otherwise streams the table (CSV by default). */
[[nodiscard]] bool run_table(invocation_t *invocation, error_info_t *error);
