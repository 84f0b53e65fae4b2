/* Commands for help, the manual page, completion and the version. */
#pragma once

#include "client/cli/command.h"

extern const command_t PROGRAM_COMMANDS[];
