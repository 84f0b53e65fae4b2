#include "field/analysis/environment.h"

#include "field/analysis/cosmic_web.h"
#include "field/chain/running_moments.h"
#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"

#include <stdlib.h>

/* In Mpc/h. On smaller scales the posterior is dominated by the prior. */
constexpr double MIN_WEB_SMOOTHING_RADIUS = 4;

typedef struct {
    mesh_context_t *context;
    mesh_workspace_t workspace;
    cosmic_web_classifier_t classifier;
    mesh_kernel_t density_kernel;
} environment_state_t;

static void init_state(environment_state_t *state, const environment_options_t *options)
{
    cosmic_web_init_classifier(&state->classifier,
                               fmax(options->smoothing_radius, MIN_WEB_SMOOTHING_RADIUS),
                               options->web_threshold, state->context, &state->workspace);
    state->density_kernel = mesh_allocate_kernel(&state->workspace);
}

size_t environment_estimate_bytes(const mesh_t *mesh)
{
    environment_state_t state = {.workspace = mesh_workspace_make(mesh, nullptr)};
    init_state(&state, &(environment_options_t){});
    size_t cell_count = mesh_get_cell_count(mesh);
    return state.workspace.byte_count + mesh_context_get_bytes(mesh) +
           chain_estimate_moments_bytes(cell_count) + cell_count * sizeof(float);
}

static bool compute_web_probability(environment_state_t *state,
                                    const field_sample_reader_t *samples,
                                    const environment_fields_t *fields, error_info_t *error)
{
    size_t cell_count = mesh_get_cell_count(&state->context->mesh);
    float *probability = fields->web_probability;
    cosmic_web_classify_cells(&state->classifier, mesh_wrap_field(fields->density_mean),
                              mesh_wrap_field(fields->web_class));
    mesh_clear_field(state->context, mesh_wrap_field(probability));
    for (size_t i = 0; i < samples->count; i++) {
        if (!execution_report_progress(mesh_context_get_execution(state->context), "classifying",
                                       (double)i / (double)samples->count, error))
            return false;
        float *sample = samples->read_sample(samples->context, i, error);
        if (!sample)
            return false;
        mesh_field_t classes = mesh_wrap_field(sample);
        cosmic_web_classify_cells(&state->classifier, mesh_wrap_field(sample), classes);
        for (size_t cell = 0; cell < cell_count; cell++)
            probability[cell] += (float)(classes.data[cell] == fields->web_class[cell]);
        free(sample);
    }
    for (size_t cell = 0; cell < cell_count; cell++)
        probability[cell] = samples->count ? probability[cell] / (float)samples->count : NAN;
    return true;
}

static void smooth_density(environment_state_t *state, float *density)
{
    mesh_filter_field(state->context, mesh_wrap_field(density), state->density_kernel,
                      mesh_wrap_field(density));
}

/* The per-cell standard deviation omits the covariance between cells, so that of the smoothed field
 * is estimated from the smoothed samples. */
static bool compute_smoothed_sd(environment_state_t *state, const field_sample_reader_t *samples,
                                float *sd, error_info_t *error)
{
    arena_t arena = {};
    chain_moments_t moments =
        chain_allocate_moments(mesh_get_cell_count(&state->context->mesh), &arena);
    bool ok = !arena.failed || fail_no_memory(error);
    for (size_t i = 0; ok && i < samples->count; i++) {
        float *sample = samples->read_sample(samples->context, i, error);
        ok = sample != nullptr;
        if (ok) {
            smooth_density(state, sample);
            chain_update_moments(&moments, sample, mesh_context_get_execution(state->context));
        }
        free(sample);
    }
    if (ok && !chain_compute_statistic(&moments, CHAIN_STATISTIC_SD, sd))
        ok = fail_invalid_field(
            error, "smoothing",
            "\"smoothing\" requires at least 2 kept samples, but the chain has %zu",
            samples->count);
    arena_release(&arena);
    return ok;
}

static bool compute_density(environment_state_t *state, double smoothing_radius,
                            const field_sample_reader_t *samples,
                            const environment_fields_t *fields, error_info_t *error)
{
    const mesh_t *mesh = &state->context->mesh;
    if (smoothing_radius > 0) {
        mesh_tabulate_gaussian(mesh, smoothing_radius, state->density_kernel.data);
        smooth_density(state, fields->density_mean);
        if (!compute_smoothed_sd(state, samples, fields->density_sd, error))
            return false;
    }
    for (size_t cell = 0; cell < mesh_get_cell_count(mesh); cell++)
        fields->density_mean[cell] = fmaxf(1 + fields->density_mean[cell], 0);
    return true;
}

bool environment_compute_fields(const mesh_t *mesh, const environment_options_t *options,
                                const field_sample_reader_t *samples,
                                const environment_fields_t *fields,
                                const execution_context_t *execution, error_info_t *error)
{
    mesh_context_t *context = mesh_context_create(mesh, execution, error);
    if (!context)
        return false;
    environment_state_t state = {.context = context,
                                 .workspace = mesh_workspace_make(mesh, &context->backend)};
    init_state(&state, options);
    bool ok = mesh_workspace_check(&state.workspace, error) &&
              compute_web_probability(&state, samples, fields, error) &&
              compute_density(&state, options->smoothing_radius, samples, fields, error);
    mesh_workspace_release(&state.workspace);
    mesh_context_destroy(context);
    return ok;
}
