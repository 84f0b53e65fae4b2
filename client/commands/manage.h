/* Commands for jobs, and operations common to catalogues, models and chains. */
#pragma once

#include "client/cli/command.h"

extern const command_t MANAGE_COMMANDS[];
