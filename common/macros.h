/* General-purpose macros. MIN and MAX come from <sys/param.h>. */
#pragma once

#include <sys/param.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define DIV_ROUND_UP(total, size) (((total) + (size) - 1) / (size))
