#include "table/condition.h"

#include "common/macros.h"
#include "common/text/number.h"
#include "common/text/suggestion.h"
#include "compute/simd.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    table_condition_t prototype;
} OPERATORS[] = {
    {"eq", {.operator_kind = OPERATOR_COMPARE, .accepts_equal = true}},
    {"ne", {.operator_kind = OPERATOR_COMPARE, .accepts_less = true, .accepts_greater = true}},
    {"gt", {.operator_kind = OPERATOR_COMPARE, .accepts_greater = true}},
    {"ge", {.operator_kind = OPERATOR_COMPARE, .accepts_greater = true, .accepts_equal = true}},
    {"gte", {.operator_kind = OPERATOR_COMPARE, .accepts_greater = true, .accepts_equal = true}},
    {"lt", {.operator_kind = OPERATOR_COMPARE, .accepts_less = true}},
    {"le", {.operator_kind = OPERATOR_COMPARE, .accepts_less = true, .accepts_equal = true}},
    {"lte", {.operator_kind = OPERATOR_COMPARE, .accepts_less = true, .accepts_equal = true}},
    {"in", {.operator_kind = OPERATOR_IN, .accepts_equal = true}},
    {"notin", {.operator_kind = OPERATOR_IN}},
    {"null", {.operator_kind = OPERATOR_IS_NULL}},
    {"contains", {.operator_kind = OPERATOR_CONTAINS, .accepts_equal = true}},
};

static int compare_reals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static int compare_integers(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static comparison_fn_t get_comparator(column_type_t type)
{
    return type == COLUMN_REAL      ? compare_reals
           : type == COLUMN_INTEGER ? compare_integers
                                    : compare_strings;
}

/* Splits `key` into a column name and an operator suffix, unless the whole key is a column name. */
static bool parse_key(table_condition_t *condition, const table_t *schema, const char *key,
                      arena_t *arena, error_info_t *error)
{
    char *name = arena_strdup(arena, key);
    if (!name)
        return fail_no_memory(error);
    char *suffix = nullptr;
    if (table_find_column(schema, key) < 0)
        for (char *found = name; (found = strstr(found, "__")); found++)
            suffix = found;
    if (suffix)
        *suffix = '\0';
    int column = table_require_column(schema, name, error);
    if (column < 0)
        return false;
    int operator_index = suffix ? LOOKUP_NAME(OPERATORS, suffix + 2, "comparison", error) : 0;
    if (operator_index < 0)
        return false;
    *condition = OPERATORS[operator_index].prototype;
    condition->column_index = (size_t)column;
    return true;
}

const column_t *table_condition_find_column(const table_t *schema, const char *key)
{
    table_condition_t condition;
    arena_t arena = {};
    bool is_valid = parse_key(&condition, schema, key, &arena, &(error_info_t){});
    arena_release(&arena);
    return is_valid ? &schema->columns[condition.column_index] : nullptr;
}

/* Adds floor(`real`) as the operand for an integer column. If `real` is not an integer, a cell that
 * equals the operand is less than `real`. */
static void add_rounded_operand(table_condition_t *condition, double real)
{
    int64_t integer = real >= 0x1p63 ? INT64_MAX : (int64_t)floor(MAX(real, -0x1p63));
    bool is_exact = fabs(real) < 0x1p63 && real == floor(real);
    if (!is_exact && condition->operator_kind == OPERATOR_COMPARE)
        condition->accepts_equal = condition->accepts_less;
    if (is_exact || condition->operator_kind == OPERATOR_COMPARE)
        condition->operands[condition->operand_count++].integer = integer;
}

static bool add_text_operand(table_condition_t *condition, const char *text, error_info_t *error)
{
    double number;
    const char *unit;
    if (condition->accepts_less != condition->accepts_greater &&
        unit_parse_quantity(text, &number, &unit) && isfinite(number))
        return fail_invalid_input(error,
                                  "the column is text, so it cannot be compared with the number "
                                  "%.100s; if it has a marker of missing values, upload it again "
                                  "with \"missing\"",
                                  text);
    condition->operands[condition->operand_count++].text = text;
    return true;
}

static bool add_numeric_operand(table_condition_t *condition, const column_t *column,
                                const char *text, unit_context_t context, error_info_t *error)
{
    double real;
    const char *unit;
    unit_conversion_t conversion;
    if (!unit_parse_quantity(text, &real, &unit) || isnan(real))
        return fail_invalid_input(error,
                                  "\"%.100s\" is not a number, or a number and a known unit; use "
                                  "__null to match missing cells",
                                  text);
    if (!unit_find_conversion(unit, column->unit, context, &conversion, error))
        return false;
    real = unit_convert_value(&conversion, real);
    if (isnan(real))
        return fail_invalid_input(error, "%.100s is negative, so it has no value in \"%s\"", text,
                                  column->unit);
    table_operand_t *operand = &condition->operands[condition->operand_count];
    text += strspn(text, " ");
    if (column->type == COLUMN_REAL) {
        operand[0].real = real;
        operand[1].real = (float)real;
        condition->operand_count += column->is_single_precision && isnormal((float)real) ? 2 : 1;
    } else if (!*unit && number_parse_integer(text, strcspn(text, " "), &operand->integer)) {
        condition->operand_count++;
    } else {
        add_rounded_operand(condition, real);
    }
    return true;
}

static bool parse_value(table_condition_t *condition, const column_t *column, const char *value,
                        unit_context_t context, arena_t *arena, error_info_t *error)
{
    if (condition->operator_kind == OPERATOR_IS_NULL) {
        static const char *const BOOLEANS[] = {"false", "true", "0", "1"};
        int boolean_index = LOOKUP_NAME(BOOLEANS, value, "value", error);
        condition->accepts_equal = boolean_index % 2 == 1;
        return boolean_index >= 0;
    }
    if (condition->operator_kind == OPERATOR_CONTAINS && column->type != COLUMN_TEXT)
        return fail_invalid_input(error,
                                  "__contains requires a text column, but this column is numeric");
    char *remaining = arena_strdup(arena, value);
    condition->operands = ARENA_NEW_ARRAY(arena, table_operand_t, strlen(value) + 2);
    if (!remaining || !condition->operands)
        return fail_no_memory(error);
    while (remaining) {
        const char *text = strsep(&remaining, condition->operator_kind == OPERATOR_IN ? "," : "");
        if (column->type == COLUMN_TEXT
                ? !add_text_operand(condition, text, error)
                : !add_numeric_operand(condition, column, text, context, error))
            return false;
    }
    qsort(condition->operands, condition->operand_count, sizeof(table_operand_t),
          get_comparator(column->type));
    return true;
}

bool table_condition_parse(table_condition_t *condition, const table_t *schema, const char *key,
                           const char *value, unit_context_t context, arena_t *arena,
                           error_info_t *error)
{
    if (!parse_key(condition, schema, key, arena, error))
        return false;
    if (parse_value(condition, &schema->columns[condition->column_index], value,
                    unit_complete_context(context, schema), arena, error))
        return true;
    error_add_context(error, "%.200s", key);
    return false;
}

static bool test_cell(const table_condition_t *condition, const column_t *column, size_t row)
{
    if (condition->operator_kind == OPERATOR_IS_NULL)
        return column_is_missing(column, row) == condition->accepts_equal;
    if (column_is_missing(column, row))
        return false;
    table_operand_t cell;
    if (column->type == COLUMN_TEXT)
        cell.text = column_get_text(column, row);
    else
        memcpy(&cell, column->reals + row, sizeof cell);
    if (condition->operator_kind == OPERATOR_CONTAINS)
        return strstr(column_get_text(column, row), condition->operands[0].text) != nullptr;
    if (condition->operator_kind == OPERATOR_IN)
        return (bsearch(&cell, condition->operands, condition->operand_count, sizeof cell,
                        get_comparator(column->type)) != nullptr) == condition->accepts_equal;
    int order = get_comparator(column->type)(&cell, condition->operands);
    return order == 0  ? condition->accepts_equal
           : order < 0 ? condition->accepts_less
                       : condition->accepts_greater;
}

/* Branch-free comparison for numeric columns, which are the common case. */
#define COMPARE_CELL(condition, cell, low, high)                                                   \
    ((((cell) < (low)) & (condition).less) |                                                       \
     (((cell) >= (low)) & ((cell) <= (high)) & (condition).equal) |                                \
     (((cell) > (high)) & (condition).greater))

/* Returns a bit mask of the `count` rows, at most 64, that satisfy `condition`. */
VECTORISED static uint64_t test_rows(const table_condition_t *condition, const column_t *column,
                                     const size_t *row_indices, size_t count)
{
    const struct {
        uint64_t less, equal, greater;
    } accepts = {condition->accepts_less, condition->accepts_equal, condition->accepts_greater};
    uint64_t match_mask = 0;
    if (condition->operator_kind == OPERATOR_COMPARE && column->type == COLUMN_REAL) {
        double low = condition->operands[0].real;
        double high = condition->operands[condition->operand_count - 1].real;
#pragma omp simd reduction(| : match_mask)
        for (size_t i = 0; i < count; i++)
            match_mask |= COMPARE_CELL(accepts, column->reals[row_indices[i]], low, high) << i;
    } else if (condition->operator_kind == OPERATOR_COMPARE && column->type == COLUMN_INTEGER) {
        int64_t operand = condition->operands->integer;
#pragma omp simd reduction(| : match_mask)
        for (size_t i = 0; i < count; i++) {
            int64_t cell = column->integers[row_indices[i]];
            match_mask |=
                (COMPARE_CELL(accepts, cell, operand, operand) & (cell != INTEGER_MISSING)) << i;
        }
    } else {
        for (size_t i = 0; i < count; i++)
            match_mask |= (uint64_t)test_cell(condition, column, row_indices[i]) << i;
    }
    return match_mask;
}

size_t table_condition_filter_rows(const table_condition_t *condition, const table_t *batch,
                                   size_t *row_indices, size_t count)
{
    const column_t *column = &batch->columns[condition->column_index];
    size_t match_count = 0;
    for (size_t first = 0; first < count; first += 64) {
        uint64_t match_mask =
            test_rows(condition, column, row_indices + first, MIN(count - first, 64));
        for (; match_mask; match_mask &= match_mask - 1)
            row_indices[match_count++] = row_indices[first + (size_t)__builtin_ctzll(match_mask)];
    }
    return match_count;
}
