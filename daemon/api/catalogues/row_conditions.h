/* Row conditions in the query string, shared by the rows and histogram routes. */
#pragma once

#include "api/request_context.h"
#include "table/filter.h"

/* Adds each query parameter to `filter` as a condition, except those in the nullptr-terminated list
 * `route_parameters`. On failure, the error's field is the invalid parameter. */
[[nodiscard]] bool api_parse_row_conditions(const request_context_t *context, const table_t *schema,
                                            const char *const *route_parameters,
                                            table_filter_t *filter, error_info_t *error);
