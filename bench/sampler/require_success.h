#pragma once

#include "common/error.h"

#include <stdio.h>
#include <stdlib.h>

/* Prints the message of `error` and exits, unless `has_succeeded`. */
static inline void require_success(bool has_succeeded, const error_info_t *error)
{
    if (has_succeeded)
        return;
    fprintf(stderr, "%s\n", error->message);
    exit(EXIT_FAILURE);
}
