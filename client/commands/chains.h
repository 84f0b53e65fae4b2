/* Commands for chains and their results. */
#pragma once

#include "client/cli/command.h"

extern const command_t CHAIN_COMMANDS[];
