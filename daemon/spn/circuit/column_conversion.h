/* Conversion between table columns and a variable's values. */
#pragma once

#include "common/arena.h"
#include "spn/circuit/variable.h"

/* Fails if `column` contains text and `variable` is numeric. */
[[nodiscard]] bool spn_validate_column_type(const spn_variable_t *variable, const column_t *column,
                                            error_info_t *error);

/* Fills `values` from `column`, with NaN for a missing cell and -1 for an unknown label. */
void spn_read_column(const spn_variable_t *variable, const column_t *column, size_t row_count,
                     double *values);

/* Returns the values of `column` as the circuit reads them: its own cells if they need no
 * conversion, and otherwise a copy in `arena`. Returns nullptr if an allocation fails. */
const double *spn_get_column_values(const spn_variable_t *variable, const column_t *column,
                                    size_t row_count, arena_t *arena);

/* Appends a column of the variable's type to `table`. `values` has one element per row. */
[[nodiscard]] bool spn_append_column(const spn_variable_t *variable, const char *name,
                                     const double *values, table_t *table, error_info_t *error);
