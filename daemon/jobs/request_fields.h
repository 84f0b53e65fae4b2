/* Locates a value in a job's request, so that an error can name the field that holds it. */
#pragma once

#include "common/error.h"

#include <jansson.h>

/* If `request` contains the string `value` at any depth, sets the field of `error` to its dotted
 * path, without array indices. A top-level `preferred_key`, which may be nullptr, takes precedence
 * over other matches. */
void job_set_error_field(const json_t *request, const char *value, const char *preferred_key,
                         error_info_t *error);
