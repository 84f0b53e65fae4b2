/* The members that surround the rows in the responses of web services. */
#pragma once

#include "table/table.h"

/* Applies the column names, units and descriptions that `envelope` lists to `schema`. Adds the
 * warning "result_truncated" if it shows that the `row_count` rows are one page of a larger result.
 */
[[nodiscard]] bool json_apply_envelope(const json_t *envelope, size_t row_count, table_t *schema,
                                       error_info_t *error);
