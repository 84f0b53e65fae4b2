#include "spn/circuit/column_conversion.h"

#include "common/text/number.h"

#include <string.h>

bool spn_validate_column_type(const spn_variable_t *variable, const column_t *column,
                              error_info_t *error)
{
    if (column->type != COLUMN_TEXT || variable->labels || column->text.size <= 1)
        return true;
    return fail_invalid_input(error,
                              "column \"%s\" contains text, but model column \"%s\" is numeric",
                              column->name, variable->name);
}

/* Also accepts a numeric `column`, which a reader infers if every label parses as a number. */
static double read_label(const spn_variable_t *variable, const column_t *column, size_t row)
{
    char number_text[NUMBER_TEXT_SIZE];
    if (column_is_missing(column, row))
        return NAN;
    if (column->type == COLUMN_TEXT)
        return spn_find_label(variable, column_get_text(column, row));
    number_format_real(column_get_number(column, row), number_text);
    return spn_find_label(variable, number_text);
}

void spn_read_column(const spn_variable_t *variable, const column_t *column, size_t row_count,
                     double *values)
{
    if (column->type == COLUMN_REAL && !variable->labels && row_count > 0) {
        memcpy(values, column->reals, row_count * sizeof *values);
        return;
    }
    for (size_t i = 0; i < row_count; i++) {
        if (variable->labels)
            values[i] = read_label(variable, column, i);
        else
            values[i] = column->type == COLUMN_TEXT ? NAN : column_get_number(column, i);
    }
}

const double *spn_get_column_values(const spn_variable_t *variable, const column_t *column,
                                    size_t row_count, arena_t *arena)
{
    if (column->type == COLUMN_REAL && !variable->labels && isnan(variable->binary_threshold))
        return column->reals;
    double *values = ARENA_NEW_ARRAY(arena, double, row_count);
    if (values) {
        spn_read_column(variable, column, row_count, values);
        spn_binarize_values(variable, row_count, values);
    }
    return values;
}

bool spn_append_column(const spn_variable_t *variable, const char *name, const double *values,
                       table_t *table, error_info_t *error)
{
    column_t prototype = {.name = name, .unit = variable->unit, .type = variable->type};
    if (!table_add_column(table, &prototype, error))
        return false;
    column_t *column = &table->columns[table->column_count - 1];
    for (size_t row = 0; row < table->row_count; row++) {
        if (isnan(values[row]))
            continue;
        if (variable->type == COLUMN_REAL) {
            column->reals[row] = values[row];
        } else if (variable->type == COLUMN_INTEGER) {
            column->integers[row] = llround(fmin(fmax(values[row], -9e18), 9e18));
        } else {
            const char *label = variable->labels[(size_t)values[row]];
            if (!column_set_text(column, row, label, strlen(label), error))
                return false;
        }
    }
    return true;
}
