/* Commands for jobs that derive catalogues. */
#pragma once

#include "client/cli/command.h"

extern const command_t DERIVE_COMMANDS[];
