/* Commands for accounts, tokens and server administration. */
#pragma once

#include "client/cli/command.h"

extern const command_t ACCOUNT_COMMANDS[];
