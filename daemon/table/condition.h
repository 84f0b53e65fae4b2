/* One filter condition, parsed and bound to a column of a schema. filter.h defines the syntax. */
#pragma once

#include "table/units/conversion.h"

typedef union {
    double real;
    int64_t integer;
    const char *text;
} table_operand_t;

typedef struct {
    size_t column_index;
    enum {
        OPERATOR_COMPARE,
        OPERATOR_IN,
        OPERATOR_IS_NULL,
        OPERATOR_CONTAINS
    } operator_kind;
    /* OPERATOR_COMPARE uses all three. The other operators keep a cell if the result of their test
     * equals `accepts_equal`. */
    bool accepts_less, accepts_equal, accepts_greater;
    /* Sorted. A comparison with a single-precision column has two, the value and its rounding to
     * that precision, and a cell from one to the other is equal. */
    table_operand_t *operands;
    size_t operand_count;
} table_condition_t;

/* A number in `value` may have a unit, which is converted to the column's with `context`. */
[[nodiscard]] bool table_condition_parse(table_condition_t *condition, const table_t *schema,
                                         const char *key, const char *value, unit_context_t context,
                                         arena_t *arena, error_info_t *error);

/* Returns the column that the condition `key` tests, or nullptr if it is not valid. */
const column_t *table_condition_find_column(const table_t *schema, const char *key);

/* Compacts the `count` entries of `row_indices` to those that satisfy `condition`. Returns the new
 * count. */
size_t table_condition_filter_rows(const table_condition_t *condition, const table_t *batch,
                                   size_t *row_indices, size_t count);
