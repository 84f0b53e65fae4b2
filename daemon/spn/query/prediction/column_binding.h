/* The source of one variable's evidence: a table column with a unit conversion, or a constant. */
#pragma once

#include "spn/inference/encoding.h"
#include "table/units/conversion.h"

typedef struct {
    spn_usage_t usage;
    int column; /* or -1 to use `constant` in every row */
    double constant;
    bool is_log10;                /* the column contains log10 of the value */
    unit_conversion_t conversion; /* to the variable's unit, after exponentiation if `is_log10` */
} spn_column_binding_t;

static inline spn_column_binding_t spn_bind_column(spn_usage_t usage, int column)
{
    return (spn_column_binding_t){.usage = usage, .column = column, .conversion = UNIT_IDENTITY};
}

/* Fills `values` with one element per row of `table`. */
void spn_read_bound_values(const spn_column_binding_t *binding, const spn_variable_t *variable,
                           const table_t *table, double *values);
