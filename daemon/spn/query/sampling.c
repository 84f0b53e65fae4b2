#include "spn/query/sampling.h"

#include "spn/inference/ancestral_sampling.h"
#include "spn/inference/draw_decoding.h"

#include <string.h>

static constexpr size_t ROWS_PER_TASK = 1024;
static constexpr size_t CANCELLATION_ROWS = 64;

typedef struct {
    const spn_posterior_t *posterior;
    uint64_t seed, first_row;
    size_t row_count;
    double *const *columns;
    const execution_context_t *execution;
    atomic_bool failed;
} sampling_context_t;

static const spn_pass_t *draw_region(const spn_posterior_t *posterior, random_stream_t *random)
{
    double remaining_mass = posterior->region_count > 1 ? random_draw_uniform(random) : 0;
    size_t selected = 0;
    for (size_t i = 0; i < posterior->region_count && remaining_mass >= 0; i++) {
        selected = posterior->regions[i].weight > 0 ? i : selected;
        remaining_mass -= posterior->regions[i].weight;
    }
    return posterior->regions[selected].pass;
}

/* Returns the value nearest to `value` that satisfies `condition` exactly, which the round trip
 * through latents does not guarantee. */
static double project_to_condition(const spn_variable_t *variable, const spn_condition_t *condition,
                                   double value)
{
    if (condition->kind == SPN_CONDITION_RANGE &&
        !spn_condition_contains(variable, condition, value)) {
        value = fmin(fmax(value, condition->low), condition->high);
        return !variable->is_integer ? value : value == condition->low ? ceil(value) : floor(value);
    }
    double nearest = condition->kind == SPN_CONDITION_SET ? condition->values[0] : value;
    for (size_t i = 1; condition->kind == SPN_CONDITION_SET && i < condition->value_count; i++)
        if (fabs(condition->values[i] - value) < fabs(nearest - value))
            nearest = condition->values[i];
    return nearest;
}

static void write_draws(const sampling_context_t *sampling, spn_draws_t *draws, size_t offset,
                        size_t row_count)
{
    const spn_model_t *model = sampling->posterior->model;
    bool is_decoded[SPN_MAX_VARIABLES];
    for (size_t i = 0; i < model->variable_count; i++)
        is_decoded[i] = sampling->columns[i] != nullptr;
    spn_draws_decode(draws, model, is_decoded, row_count);
    for (size_t i = 0; i < model->variable_count; i++) {
        const spn_condition_t *condition = &sampling->posterior->evidence[i];
        const double *values = spn_draws_get_column(draws, i);
        for (size_t row = 0;
             is_decoded[i] && condition->kind != SPN_CONDITION_NONE && row < row_count; row++)
            spn_draws_set_evidence(
                draws, i, row, project_to_condition(&model->variables[i], condition, values[row]));
    }
    spn_draws_apply_orders(draws, model, row_count);
    for (size_t i = 0; i < model->variable_count; i++)
        if (sampling->columns[i])
            memcpy(sampling->columns[i] + offset, spn_draws_get_column(draws, i),
                   row_count * sizeof(double));
}

static void run_sampling_task(void *context, size_t task, size_t)
{
    sampling_context_t *sampling = context;
    const spn_posterior_t *posterior = sampling->posterior;
    const spn_model_t *model = posterior->model;
    size_t offset = task * ROWS_PER_TASK;
    size_t row_count = MIN(sampling->row_count - offset, ROWS_PER_TASK);
    spn_draws_t draws;
    error_info_t error;
    if (!spn_draws_create(&draws, model->variable_count, row_count, &error)) {
        sampling->failed = true;
        row_count = 0;
    }
    for (size_t row = 0; row < row_count; row++) {
        /* A draw under many ranges can take milliseconds. */
        if (row % CANCELLATION_ROWS == 0 &&
            !execution_check_cancellation(sampling->execution, &error))
            row_count = 0;
        random_stream_t random =
            random_create_stream(sampling->seed, sampling->first_row + offset + row);
        if (row_count > 0)
            spn_draw_row(&draws, row, draw_region(posterior, &random), 0, &random);
    }
    if (row_count > 0)
        write_draws(sampling, &draws, offset, row_count);
    spn_draws_release(&draws);
}

bool spn_sample_posterior(const spn_posterior_t *posterior, uint64_t seed, uint64_t first_row,
                          size_t row_count, double *const *columns,
                          const execution_context_t *execution, error_info_t *error)
{
    sampling_context_t sampling = {posterior, seed,      first_row, row_count,
                                   columns,   execution, false};
    parallel_for(execution, DIV_ROUND_UP(row_count, ROWS_PER_TASK), run_sampling_task, &sampling);
    return sampling.failed ? fail_no_memory(error) : execution_check_cancellation(execution, error);
}
