/* The command that submits the study of Parag and Belle (2022) and prints its report. */
#pragma once

#include "client/cli/command.h"

extern const command_t PAPER_COMMANDS[];
