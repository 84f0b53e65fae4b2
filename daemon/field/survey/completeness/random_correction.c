/* The completeness is multiplied by the ratio of the smoothed randoms to their smoothed
 * expectation, at decreasing radii. A ratio is shrunk towards 1 by its significance, so the
 * resolution follows the density of the randoms, and a completeness that already fits gains almost
 * no noise. */
#include "field/survey/completeness/random_correction.h"

#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"
#include "field/mesh/workspace.h"

/* The Gaussian radii, in cells. Each pass sharpens what the previous ones leave. */
static const double RADII[] = {8, 4, 4, 2, 2, 2, 1, 1, 1, 0.6, 0.6};

/* A residual of this many standard deviations is halved. */
constexpr double HALF_WEIGHT_SIGNIFICANCE = 2;

typedef struct {
    mesh_context_t *context;
    mesh_field_t completeness, counts, smoothed_counts, smoothed_expected;
    mesh_kernel_t kernel;
    double total_count;
} random_correction_t;

/* Deposits the randoms within the mask and the limits, in units whose variance equals their mean.
 */
static void count_randoms(random_correction_t *state, const survey_sample_builder_t *builder)
{
    const tracer_set_t *randoms = &builder->randoms;
    double sum = 0, sum_of_squares = 0, offset[3];
    for (size_t i = 0; i < randoms->count; i++) {
        double distance =
            survey_get_observer_offset(builder->survey, randoms->positions[i], offset);
        if (!survey_contains_position(builder->survey, randoms->positions[i]) ||
            !radial_selection_is_in_range(&builder->sample->selection, distance) ||
            angular_mask_evaluate(&builder->mask, offset) == 0)
            continue;
        double weight = randoms->weights[i];
        state->counts.data[mesh_find_cell(&builder->survey->mesh, randoms->positions[i])] +=
            (float)weight;
        sum += weight;
        sum_of_squares += weight * weight;
    }
    if (sum == 0)
        return;
    mesh_scale_field(state->context, sum / sum_of_squares, state->counts, state->counts);
    state->total_count = sum * sum / sum_of_squares;
}

static void apply_correction(random_correction_t *state, double radius)
{
    const mesh_t *mesh = &state->context->mesh;
    size_t cell_count = mesh_get_cell_count(mesh);
    double length = radius * mesh_get_max_spacing(mesh);
    mesh_tabulate_gaussian(mesh, length, state->kernel.data);
    mesh_filter_field(state->context, state->counts, state->kernel, state->smoothed_counts);
    mesh_filter_field(state->context, state->completeness, state->kernel, state->smoothed_expected);
    double kernel_cell_count = pow(2 * sqrt(M_PI) * length, 3) / mesh_get_cell_volume(mesh);
    double amplitude = state->total_count /
                       (mesh_compute_mean(mesh, state->completeness.data) * (double)cell_count);
    for (size_t cell = 0; cell < cell_count; cell++) {
        double count = kernel_cell_count * fmaxf(state->smoothed_counts.data[cell], 0);
        double expected = kernel_cell_count * amplitude * state->smoothed_expected.data[cell];
        if (!(expected > 1e-3))
            continue;
        double significance =
            2 * (sqrt(count + 0.375) - sqrt(expected + 0.375)) / HALF_WEIGHT_SIGNIFICANCE;
        double weight = 1 - 1 / (1 + significance * significance * significance * significance);
        state->completeness.data[cell] *= (float)(1 + weight * (count / expected - 1));
    }
}

static void limit_to_one(random_correction_t *state)
{
    float max_value = 1;
    for (size_t cell = 0; cell < mesh_get_cell_count(&state->context->mesh); cell++)
        max_value = fmaxf(max_value, state->completeness.data[cell]);
    mesh_scale_field(state->context, 1 / max_value, state->completeness, state->completeness);
}

bool survey_correct_by_randoms(survey_sample_builder_t *builder, error_info_t *error)
{
    const mesh_t *mesh = &builder->survey->mesh;
    mesh_context_t *context = mesh_context_create(mesh, builder->execution, error);
    if (!context)
        return false;
    mesh_workspace_t workspace = mesh_workspace_make(mesh, &context->backend);
    random_correction_t state = {.context = context,
                                 .completeness = mesh_wrap_field(builder->sample->completeness),
                                 .counts = mesh_allocate_field(&workspace),
                                 .smoothed_counts = mesh_allocate_field(&workspace),
                                 .smoothed_expected = mesh_allocate_field(&workspace),
                                 .kernel = mesh_allocate_kernel(&workspace)};
    bool ok = mesh_workspace_check(&workspace, error);
    if (ok) {
        count_randoms(&state, builder);
        for (size_t i = 0; state.total_count > 0 && i < ARRAY_SIZE(RADII); i++)
            apply_correction(&state, RADII[i]);
        limit_to_one(&state);
    }
    mesh_workspace_release(&workspace);
    mesh_context_destroy(context);
    return ok;
}
