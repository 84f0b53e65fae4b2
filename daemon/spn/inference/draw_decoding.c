#include "spn/inference/draw_decoding.h"

#include "common/macros.h"

/* The state of a cell that holds evidence. */
static constexpr int16_t EVIDENCE_STATE = -1;

typedef enum {
    ORDER_PASS_RAISE, /* moves the larger variable above evidence and collinear variables */
    ORDER_PASS_LOWER, /* moves the smaller variable */
    ORDER_PASS_CLAMP, /* restores the orders above evidence that the previous pass violated */
    ORDER_PASS_COUNT,
} order_pass_t;

static void decode_column(const spn_variable_t *variable, const int16_t *states, size_t row_count,
                          double *values)
{
    if (variable->scale != SPN_SCALE_NONE)
        spn_decode_latents(variable, row_count, values);
    for (size_t row = 0; row < row_count; row++) {
        double value = variable->is_integer ? floor(values[row] + 0.5) : values[row];
        size_t state = spn_count_states(variable) > 1 ? (size_t)states[row] : 0;
        bool is_level = state < variable->level_count;
        values[row] =
            is_level ? variable->levels[state] : MIN(MAX(value, variable->lower), variable->upper);
    }
}

void spn_draws_decode(spn_draws_t *draws, const spn_model_t *model, bool *is_decoded,
                      size_t row_count)
{
    for (size_t i = 0; i < model->order_count; i++)
        is_decoded[model->orders[i].smaller] = is_decoded[model->orders[i].larger] = true;
    for (size_t i = 0; i < model->variable_count; i++) {
        if (!is_decoded[i])
            continue;
        int16_t *states = draws->states + i * draws->capacity;
        decode_column(&model->variables[i], states, row_count, spn_draws_get_column(draws, i));
        for (size_t row = 0; row < row_count; row++)
            states[row] = 0;
    }
}

void spn_draws_set_evidence(spn_draws_t *draws, size_t variable, size_t row, double value)
{
    draws->values[variable * draws->capacity + row] = value;
    draws->states[variable * draws->capacity + row] = EVIDENCE_STATE;
}

/* Returns `value` reflected about `limit` on the scale of `variable`. The result respects the
 * variable's bounds, unless `limit` itself is beyond them. */
static double reflect_value(const spn_variable_t *variable, double value, double limit)
{
    bool is_log =
        variable->scale == SPN_SCALE_LOG && !variable->is_integer && value > 0 && limit > 0;
    double reflected = is_log ? limit * (limit / value) : 2 * limit - value;
    reflected = fmin(fmax(reflected, variable->lower), variable->upper);
    return value > limit ? fmin(reflected, limit) : fmax(reflected, limit);
}

static void apply_order(spn_draws_t *draws, const spn_model_t *model, spn_order_t order,
                        order_pass_t pass, size_t row_count)
{
    const spn_variable_t *smaller = &model->variables[order.smaller];
    const spn_variable_t *larger = &model->variables[order.larger];
    double *low = spn_draws_get_column(draws, order.smaller);
    double *high = spn_draws_get_column(draws, order.larger);
    bool prefers_raising = spn_is_collinear(&model->collinear_set, order.smaller) &&
                           !spn_is_collinear(&model->collinear_set, order.larger);
    double ratio = pass == ORDER_PASS_CLAMP ? 1 : order.max_ratio;
    for (size_t row = 0; row < row_count; row++) {
        if (!(low[row] > ratio * high[row]) || spn_is_fill_value(smaller, low[row]) ||
            spn_is_fill_value(larger, high[row]))
            continue;
        bool can_lower = draws->states[order.smaller * draws->capacity + row] != EVIDENCE_STATE;
        bool can_raise = draws->states[order.larger * draws->capacity + row] != EVIDENCE_STATE;
        if (pass == ORDER_PASS_RAISE && can_raise && (!can_lower || prefers_raising))
            high[row] = reflect_value(larger, high[row], low[row] / ratio);
        else if (pass == ORDER_PASS_LOWER && can_lower)
            low[row] = reflect_value(smaller, low[row], ratio * high[row]);
        else if (pass == ORDER_PASS_CLAMP && can_raise)
            high[row] = low[row];
    }
}

void spn_draws_apply_orders(spn_draws_t *draws, const spn_model_t *model, size_t row_count)
{
    for (order_pass_t pass = 0; pass < ORDER_PASS_COUNT; pass++)
        for (size_t i = 0; i < model->order_count; i++)
            apply_order(draws, model, model->orders[i], pass, row_count);
}
