/* Commands for uploading and reading catalogues. */
#pragma once

#include "client/cli/command.h"

extern const command_t CATALOGUE_COMMANDS[];
