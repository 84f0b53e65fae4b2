#include "field/models/birth/reconstruction/reconstruction.h"

#include "compute/simd.h"
#include "field/mesh/fft.h"
#include "field/models/birth/reconstruction/response_fit.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

/* Tolerances on the rms change of the Lagrangian positions, relative to their error. The iteration
 * stops below the first. At MAX_ITERATIONS it is unconverged above the second, which adds 2% to the
 * positions' error, and fails above the third. */
constexpr double STOPPING_TOLERANCE = 0.05;
constexpr double CONVERGENCE_TOLERANCE = 0.2;
constexpr double FINAL_TOLERANCE = 0.5;

/* Fraction of the difference to the new mean that is added to the reference. It is halved after
 * ESTIMATED_ITERATION_COUNT, when the remaining change is oscillation in collapsed regions. */
constexpr float RELAXATION = 0.7F;

/* The completeness at which a cell has half weight in the survey's mean contrast, over that at the
 * median distance. */
constexpr float WINDOW_COMPLETENESS = 0.05F;

constexpr uint64_t MIN_ITERATIONS = 4;
constexpr uint64_t ESTIMATED_ITERATION_COUNT = 12;
constexpr uint64_t MAX_ITERATIONS = 20;

typedef struct {
    const birth_context_t *birth;
    birth_reconstruction_t *result;
    chain_preparation_observer_t observer;
    mesh_context_t *context;
    mesh_workspace_t workspace;
    k_bins_t *bins;
    birth_counts_t counts;
    wiener_solver_t solver;
    mesh_modes_t reference; /* its white noise */
} fixed_point_state_t;

static double evaluate_density_transfer(const void *response, double k)
{
    return birth_compute_density_transfer(response, k);
}

static double evaluate_velocity_transfer(const void *response, double k)
{
    return birth_compute_velocity_transfer(response, k);
}

static double evaluate_noise_shape(const void *response, double k)
{
    return birth_compute_noise_shape(response, k);
}

/* Sets `whitening` to the inverse square root of the noise spectrum, and filters the counts. */
static void whiten_counts(fixed_point_state_t *state, mesh_kernel_t whitening)
{
    const mesh_t *mesh = &state->context->mesh;
    const birth_response_t *response = &state->result->response;
    mesh_tabulate_modes(mesh, evaluate_noise_shape, response, whitening.data);
    whitening.data[0] = (float)birth_compute_noise_shape(response, 0);
    float aliasing_weight = (float)response->aliasing_weight;
    const float *aliased_power = state->counts.aliased_power.data;
    for (size_t mode = 0; mode < mesh_get_mode_count(mesh); mode++)
        whitening.data[mode] =
            1 / sqrtf(whitening.data[mode] + aliasing_weight * aliased_power[mode]);
    for (size_t i = 0; i < response->sample_count; i++)
        mesh_filter_field(state->context, state->counts.samples[i].excess, whitening,
                          state->counts.samples[i].excess);
}

/* Sets the kernels of the Wiener problem, which map white noise to the whitened counts. */
static void set_response_kernels(fixed_point_state_t *state, mesh_kernel_t whitening)
{
    const birth_context_t *birth = state->birth;
    const mesh_t *mesh = &state->context->mesh;
    float *density = state->result->problem.density.kernel.data;
    float *velocity = state->result->problem.velocity.kernel.data;
    mesh_tabulate_modes(mesh, evaluate_density_transfer, &state->result->response, density);
    if (birth->rsd)
        mesh_tabulate_modes(mesh, evaluate_velocity_transfer, &state->result->response, velocity);
    for (size_t mode = 0; mode < mesh_get_mode_count(mesh); mode++) {
        float amplitude =
            birth->sqrt_power.data[mode] * state->counts.window.data[mode] * whitening.data[mode];
        density[mode] *= amplitude;
        if (birth->rsd)
            velocity[mode] *= amplitude * birth->rsd->inverse_laplacian.data[mode];
    }
}

/* Sets `cell` of a sample's nuisance templates, starting at `nuisance_index`, to `amplitude` times
 * the powers of the scaled distance. Returns the index after the last template that it set. */
static size_t set_nuisance_cell(const fixed_point_state_t *state, size_t cell, size_t sample_index,
                                size_t nuisance_index, double amplitude)
{
    const radial_selection_t *selection = &state->birth->survey->samples[sample_index].selection;
    double scaled_distance = (2 * state->birth->distance.data[cell] - selection->min_distance -
                              selection->max_distance) /
                             (selection->max_distance - selection->min_distance);
    for (size_t i = 0; i < selection->free_parameter_count; i++, amplitude *= scaled_distance)
        state->result->problem.nuisances[nuisance_index++].data[cell] = (float)amplitude;
    return nuisance_index;
}

/* Sets the data, weights and nuisances of the Wiener problem. The samples are added with weights of
 * bias over shot noise, a sufficient statistic for the density, and divided by the sum's noise. */
VECTORISED static void combine_samples(void *context, size_t first, size_t end, size_t)
{
    const fixed_point_state_t *state = context;
    const birth_context_t *birth = state->birth;
    const birth_response_t *response = &state->result->response;
    wiener_problem_t *problem = &state->result->problem;
    double noise_floor = response->model_noise / mesh_get_cell_volume(&birth->survey->mesh);
    for (size_t cell = first; cell < end; cell++) {
        double growth = birth->growth.factor.data[cell];
        double excess = 0, expected = 0, biased_expected = 0, edge_error = 0;
        double sample_expected[SURVEY_MAX_SAMPLES];
        for (size_t i = 0; i < response->sample_count; i++) {
            const birth_sample_counts_t *counts = &state->counts.samples[i];
            double bias =
                birth_compute_bias(&response->samples[i], growth, birth->distance.data[cell]);
            double weight =
                counts->expected.data[cell] > 1e-6 ? bias / counts->groups.mean_square_weight : 0;
            sample_expected[i] = weight * counts->expected.data[cell];
            excess += weight * counts->excess.data[cell];
            edge_error += weight * counts->edge_error.data[cell];
            expected += sample_expected[i];
            biased_expected += sample_expected[i] * bias;
        }
        double variance = response->shot_noise_ratio * biased_expected +
                          noise_floor * expected * expected + edge_error * edge_error;
        double scale = variance > 0 ? 1 / sqrt(variance) : 0;
        problem->data.data[cell] = (float)(scale * excess);
        problem->density.weight.data[cell] = (float)(scale * growth * biased_expected);
        problem->velocity.weight.data[cell] =
            (float)(scale * growth * birth->growth.rate.data[cell] * expected);
        size_t nuisance_index = 0;
        for (size_t i = 0; birth->survey->is_bounded && i < response->sample_count; i++)
            nuisance_index =
                set_nuisance_cell(state, cell, i, nuisance_index, scale * sample_expected[i]);
    }
}

/* Sets `window` to a weight that tends to 1 in the cells that any sample observes well. */
static void compute_survey_window(const survey_t *survey, mesh_field_t window)
{
    for (size_t i = 0; i < survey->sample_count; i++) {
        const tracer_sample_t *sample = &survey->samples[i];
        float half_point = WINDOW_COMPLETENESS * radial_selection_evaluate(
                                                     &sample->selection, sample->median_distance) +
                           FLT_MIN;
        for (size_t cell = 0; cell < mesh_get_cell_count(&survey->mesh); cell++) {
            float weight = sample->completeness[cell] / (sample->completeness[cell] + half_point);
            window.data[cell] = i ? fmaxf(window.data[cell], weight) : weight;
        }
    }
}

/* The mean density of the tracers is fitted, so the data could measure the mean contrast in the
 * survey only by its fall towards the edges, where the model is least accurate. The last nuisance
 * is the response to that mean, which leaves it with its prior. */
static void set_mean_contrast_nuisance(fixed_point_state_t *state)
{
    wiener_problem_t *problem = &state->result->problem;
    mesh_field_t nuisance = problem->nuisances[problem->nuisance_count - 1];
    mesh_modes_t white_noise = mesh_borrow_modes(&state->workspace);
    compute_survey_window(state->birth->survey, nuisance);
    mesh_transform_forward_filtered(state->context, nuisance, state->birth->sqrt_power,
                                    MESH_OVERWRITE, white_noise);
    wiener_compute_response(&state->solver, white_noise, nuisance);
    mesh_return_modes(&state->workspace, white_noise);
}

static void build_wiener_problem(fixed_point_state_t *state)
{
    const mesh_t *mesh = &state->context->mesh;
    mesh_kernel_t whitening = mesh_borrow_kernel(&state->workspace);
    whiten_counts(state, whitening);
    set_response_kernels(state, whitening);
    mesh_return_kernel(&state->workspace, whitening);
    parallel_for_ranges(mesh_context_get_execution(state->context), mesh_get_cell_count(mesh),
                        mesh_get_plane_cell_count(mesh), combine_samples, state);
    if (state->birth->survey->is_bounded)
        set_mean_contrast_nuisance(state);
    wiener_finalize_problem(&state->result->problem, state->context);
}

/* Steps 1 to 4. */
static bool update_posterior(fixed_point_state_t *state, error_info_t *error)
{
    birth_response_t *response = &state->result->response;
    state->result->last_rms_change = birth_update_counts(&state->counts, state->reference, response,
                                                         state->result->lagrangian_offsets);
    birth_shell_power_t power;
    birth_measure_shell_power(&power, &state->counts, state->bins);
    if (!birth_fit_response(response, state->birth, &power, error))
        return false;
    build_wiener_problem(state);
    return true;
}

static void relax_reference(fixed_point_state_t *state, float relaxation)
{
    mesh_complex_t *reference = state->reference.data;
    const mesh_complex_t *mean = state->solver.white_noise_modes.data;
    for (size_t mode = 0; mode < mesh_get_mode_count(&state->context->mesh); mode++)
        reference[mode] += relaxation * (mean[mode] - reference[mode]);
}

bool birth_is_reconstruction_converged(const birth_reconstruction_t *reconstruction)
{
    return reconstruction->last_rms_change <
           CONVERGENCE_TOLERANCE * reconstruction->response.displacement_dispersion;
}

static bool check_final_change(const birth_reconstruction_t *result, error_info_t *error)
{
    double limit = FINAL_TOLERANCE * result->response.displacement_dispersion;
    return result->last_rms_change < limit ||
           fail_invalid_input(
               error,
               "the reconstruction did not converge in %" PRIu64 " iterations: the "
               "Lagrangian positions change by %.2g Mpc/h per iteration, limit %.2g; "
               "check the bias, the mask and the units, and that the survey is "
               "several cells thick, or use a finer mesh",
               result->iteration_count, result->last_rms_change, limit);
}

static bool run_fixed_point_iteration(fixed_point_state_t *state, error_info_t *error)
{
    birth_reconstruction_t *result = state->result;
    for (result->iteration_count = 1;; result->iteration_count++) {
        double progress = 1 - pow(0.8, (double)result->iteration_count - 1);
        if (!execution_report_progress(mesh_context_get_execution(state->context),
                                       "finding Lagrangian positions", progress, error) ||
            !update_posterior(state, error))
            return false;
        double tolerance = STOPPING_TOLERANCE * result->response.displacement_dispersion;
        if (result->iteration_count > 1)
            chain_report_preparation(state->observer, result->last_rms_change, tolerance);
        if (result->last_rms_change < tolerance && result->iteration_count >= MIN_ITERATIONS)
            return true;
        if (result->iteration_count == MAX_ITERATIONS)
            return check_final_change(result, error);
        if (!wiener_compute_mean(&state->solver, error))
            return false;
        relax_reference(state, result->iteration_count < ESTIMATED_ITERATION_COUNT
                                   ? RELAXATION
                                   : RELAXATION / 2);
    }
}

void birth_init_reconstruction(birth_reconstruction_t *reconstruction, const birth_context_t *birth,
                               mesh_workspace_t *workspace)
{
    *reconstruction =
        (birth_reconstruction_t){.response.sample_count = birth->survey->sample_count};
    size_t nuisance_count = birth->survey->is_bounded;
    for (size_t i = 0; i < birth->survey->sample_count; i++) {
        nuisance_count += birth->survey->samples[i].selection.free_parameter_count;
        reconstruction->lagrangian_offsets[i] =
            mesh_allocate_array(workspace, birth->tracers[i].count, sizeof(lagrangian_offset_t));
    }
    wiener_init_problem(&reconstruction->problem, birth->rsd, nuisance_count, workspace);
    reconstruction->problem.is_homogeneous = !survey_has_observer(birth->survey);
}

/* Allocates the arrays of `state` in its workspace, which the caller has set. */
static void allocate_state(fixed_point_state_t *state, const wiener_problem_t *problem)
{
    state->reference = mesh_allocate_modes(&state->workspace);
    birth_init_counts(&state->counts, state->birth, state->context, &state->workspace);
    wiener_init_solver(&state->solver, problem, state->context, &state->workspace);
    mesh_reserve_scratch(&state->workspace, BIRTH_SHELL_SCRATCH_COUNT);
}

size_t birth_estimate_iteration_bytes(const birth_context_t *birth)
{
    const mesh_t *mesh = &birth->survey->mesh;
    fixed_point_state_t state = {.birth = birth, .workspace = mesh_workspace_make(mesh, nullptr)};
    allocate_state(&state, nullptr);
    size_t bin_bytes = sizeof(k_bins_t) + mesh_get_mode_count(mesh);
    return state.workspace.byte_count + mesh_context_get_bytes(mesh) + bin_bytes;
}

bool birth_run_reconstruction(birth_reconstruction_t *reconstruction, const birth_context_t *birth,
                              chain_preparation_observer_t observer,
                              const execution_context_t *execution, error_info_t *error)
{
    const mesh_t *mesh = &birth->survey->mesh;
    mesh_context_t *context = mesh_context_create(mesh, execution, error);
    if (!context)
        return false;
    reconstruction->response = birth_make_initial_response(birth);
    fixed_point_state_t state = {.birth = birth,
                                 .result = reconstruction,
                                 .observer = observer,
                                 .context = context,
                                 .workspace = mesh_workspace_make(mesh, &context->backend),
                                 .bins = birth_create_shell_bins(mesh, error)};
    allocate_state(&state, &reconstruction->problem);
    bool ok = state.bins && mesh_workspace_check(&state.workspace, error) &&
              run_fixed_point_iteration(&state, error);
    mesh_workspace_release(&state.workspace);
    free(state.bins);
    mesh_context_destroy(context);
    return ok;
}

void birth_serialize_reconstruction(birth_reconstruction_t *reconstruction,
                                    const birth_context_t *birth, serializer_t *serializer)
{
    serialize_value(serializer, reconstruction->iteration_count);
    serialize_value(serializer, reconstruction->last_rms_change);
    birth_serialize_response(&reconstruction->response, serializer);
    wiener_serialize_problem(&reconstruction->problem, &birth->survey->mesh, serializer);
    for (size_t i = 0; i < birth->survey->sample_count; i++)
        serialize_array(serializer, reconstruction->lagrangian_offsets[i], birth->tracers[i].count);
}
