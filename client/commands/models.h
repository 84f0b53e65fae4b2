/* Commands for training and querying models. */
#pragma once

#include "client/cli/command.h"

extern const command_t MODEL_COMMANDS[];
