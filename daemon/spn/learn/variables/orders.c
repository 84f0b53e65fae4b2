#include "spn/learn/variables/orders.h"

#include <string.h>

/* Fewer rows may satisfy an inequality by chance. */
static constexpr size_t MIN_ORDERED_ROWS = 50;
/* No draw crosses a wider gap between two columns' ranges. In standard deviations. */
static constexpr double MAX_RANGE_GAP = 3.0;

/* The factor by which a draw's ratio may exceed the largest in the training rows. */
static constexpr double RATIO_MARGIN = 2.0;

static bool may_need_order(const spn_variable_t *smaller, const spn_variable_t *larger)
{
    if (smaller == larger || smaller->scale == SPN_SCALE_NONE || larger->scale == SPN_SCALE_NONE ||
        smaller->is_integer != larger->is_integer ||
        (*smaller->unit && *larger->unit && strcmp(smaller->unit, larger->unit) != 0))
        return false;
    return spn_standardize_value(smaller, larger->percentiles[0]) <
           spn_standardize_value(smaller, smaller->percentiles[SPN_PERCENTILE_COUNT - 1]) +
               MAX_RANGE_GAP;
}

static bool is_order_satisfied(const spn_model_t *model, spn_order_t order,
                               const double *const *values, size_t row_count)
{
    size_t strict_count = 0;
    for (size_t row = 0; row < row_count; row++) {
        double low = values[order.smaller][row];
        double high = values[order.larger][row];
        strict_count += low < high;
        /* The tolerance admits sums that were rounded to single precision. */
        if (low - high > 1e-6 * fabs(high) &&
            !spn_is_fill_value(&model->variables[order.smaller], low) &&
            !spn_is_fill_value(&model->variables[order.larger], high))
            return false;
    }
    return strict_count >= MIN_ORDERED_ROWS;
}

static double find_max_ratio(const spn_model_t *model, spn_order_t order,
                             const double *const *values, size_t row_count)
{
    const spn_variable_t *smaller = &model->variables[order.smaller];
    const spn_variable_t *larger = &model->variables[order.larger];
    if (smaller->scale != SPN_SCALE_LOG || larger->scale != SPN_SCALE_LOG || smaller->is_integer ||
        smaller->percentiles[0] < 0)
        return 1;
    double ratio = 0;
    for (size_t row = 0; row < row_count; row++)
        ratio = fmax(ratio, values[order.smaller][row] / values[order.larger][row]);
    return ratio > 0 ? fmin(RATIO_MARGIN * ratio, 1) : 1;
}

/* Sorts by descending number of variables below `larger`, which is a topological order. */
static int compare_orders(const void *a, const void *b, void *smaller_counts)
{
    const spn_order_t *first = a;
    const spn_order_t *second = b;
    const int *counts = smaller_counts;
    int difference = counts[second->larger] - counts[first->larger];
    if (difference == 0)
        difference = (int)first->larger - (int)second->larger;
    return difference ? difference : (int)first->smaller - (int)second->smaller;
}

bool spn_detect_orders(spn_model_t *model, const double *const *values, size_t row_count,
                       error_info_t *error)
{
    spn_order_t orders[SPN_MAX_ORDERS];
    int smaller_counts[SPN_MAX_VARIABLES] = {};
    size_t count = 0;
    for (uint32_t larger = 0; larger < model->variable_count; larger++) {
        for (uint32_t smaller = 0; smaller < model->variable_count && count < SPN_MAX_ORDERS;
             smaller++) {
            spn_order_t order = {smaller, larger, 1};
            if (may_need_order(&model->variables[smaller], &model->variables[larger]) &&
                is_order_satisfied(model, order, values, row_count)) {
                order.max_ratio = find_max_ratio(model, order, values, row_count);
                orders[count++] = order;
                smaller_counts[larger]++;
            }
        }
    }
    qsort_r(orders, count, sizeof *orders, compare_orders, smaller_counts);
    model->order_count = count;
    model->orders = arena_copy(&model->arena, orders, count, sizeof *orders);
    return !model->arena.failed || fail_no_memory(error);
}
