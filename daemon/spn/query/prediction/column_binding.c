#include "spn/query/prediction/column_binding.h"

#include "spn/circuit/column_conversion.h"

void spn_read_bound_values(const spn_column_binding_t *binding, const spn_variable_t *variable,
                           const table_t *table, double *values)
{
    for (size_t row = 0; binding->column < 0 && row < table->row_count; row++)
        values[row] = binding->constant;
    if (binding->column < 0)
        return;
    spn_read_column(variable, &table->columns[binding->column], table->row_count, values);
    bool is_converted = binding->is_log10 || !unit_is_identity(&binding->conversion);
    for (size_t row = 0; is_converted && row < table->row_count; row++)
        if (binding->is_log10 || !spn_is_fill_value(variable, values[row]))
            values[row] = unit_convert_value(&binding->conversion,
                                             binding->is_log10 ? exp10(values[row]) : values[row]);
    spn_binarize_values(variable, table->row_count, values);
}
