#include "field/models/lognormal/hmc_target.h"

#include "compute/simd.h"
#include "field/models/lognormal/mode_coordinates.h"
#include "field/models/lognormal/parameter_response.h"

#include <string.h>

/* The curvature must be averaged over this many draws before the responses are computed. */
constexpr uint64_t MIN_RESPONSE_DRAW_COUNT = 8;

/* A parameter's oscillation frequency, relative to that of a whitened mode. It is above 1 because
 * the remaining correlation with the field would otherwise slow the parameter's mixing. */
constexpr double PARAMETER_FREQUENCY = 1.8;

static size_t get_dimension(const mesh_t *mesh, const lognormal_mass_t *mass)
{
    return LOGNORMAL_MODE_OFFSET + 2 * mesh_get_mode_count(mesh) +
           mass->has_cell_coordinates * mesh_get_cell_count(mesh);
}

static void allocate_local_arrays(lognormal_target_t *target, const bool *is_sampled)
{
    mesh_workspace_t *workspace = &target->workspace;
    target->local.cell_scale = mesh_allocate_field(workspace).data;
    target->local.coupling = mesh_allocate_field(workspace).data;
    target->local.precision = mesh_allocate_kernel(workspace).data;
    /* lognormal_update_mass adds proposed_field to the pool, for a total of 2 or 3. */
    size_t scratch_count = 1;
    for (size_t i = 0; i < LOGNORMAL_PARAMETER_COUNT; i++)
        if (is_sampled[i]) {
            target->local.responses[i] = mesh_allocate_field(workspace).data;
            scratch_count = 2;
        }
    mesh_reserve_scratch(workspace, scratch_count);
}

static void allocate_arrays(lognormal_target_t *target, const bool *is_sampled)
{
    mesh_workspace_t *workspace = &target->workspace;
    const mesh_t *mesh = &workspace->mesh;
    target->field = mesh_allocate_field(workspace).data;
    target->proposed_field = mesh_allocate_field(workspace).data;
    target->mode_scale = mesh_allocate_kernel(workspace).data;
    target->multiplicity =
        mesh_allocate_array(workspace, mesh_get_plane_mode_count(mesh), sizeof(float));
    target->likelihood_sums =
        mesh_allocate_array(workspace, mesh->shape[0], sizeof *target->likelihood_sums);
    target->projection_sums = mesh_allocate_array(workspace, mesh->shape[0], sizeof(double));
    target->response_sums =
        mesh_allocate_array(workspace, mesh->shape[0], sizeof *target->response_sums);
    target->prior_sums = mesh_allocate_array(workspace, mesh->shape[1], sizeof(double));
    if (target->mass->has_cell_coordinates)
        allocate_local_arrays(target, is_sampled);
}

size_t lognormal_estimate_target_bytes(const mesh_t *mesh, const lognormal_mass_t *mass)
{
    lognormal_target_t target = {.mass = mass, .workspace = mesh_workspace_make(mesh, nullptr)};
    allocate_arrays(&target, (bool[LOGNORMAL_PARAMETER_COUNT]){true, true});
    return target.workspace.byte_count + mcmc_hmc_estimate_bytes(get_dimension(mesh, mass));
}

bool lognormal_target_init(lognormal_target_t *target, const lognormal_posterior_t *posterior,
                           const lognormal_mass_t *mass, mesh_context_t *mesh_context,
                           error_info_t *error)
{
    const mesh_t *mesh = &posterior->mesh;
    *target = (lognormal_target_t){.posterior = posterior,
                                   .mass = mass,
                                   .mesh_context = mesh_context,
                                   .workspace = mesh_workspace_make(mesh, &mesh_context->backend),
                                   .plane_cell_count = mesh_get_plane_cell_count(mesh),
                                   .plane_mode_count = mesh_get_plane_mode_count(mesh)};
    allocate_arrays(target, posterior->is_sampled);
    if (!mesh_workspace_check(&target->workspace, error))
        return false;
    memcpy(target->parameter_centres, posterior->parameters, sizeof posterior->parameters);
    for (size_t i = 0; i < target->plane_mode_count; i++)
        target->multiplicity[i] =
            (float)mesh_get_mode_multiplicity(mesh, i % mesh_get_kz_count(mesh));
    if (mass->has_cell_coordinates)
        lognormal_compute_precision(target);
    return true;
}

void lognormal_target_release(lognormal_target_t *target)
{
    mesh_workspace_release(&target->workspace);
}

static void compute_parameters(const lognormal_target_t *target, const float *position,
                               double *parameters)
{
    for (size_t i = 0; i < LOGNORMAL_PARAMETER_COUNT; i++)
        parameters[i] = target->parameter_centres[i] + target->parameter_scales[i] * position[i];
}

void lognormal_get_parameters(const lognormal_target_t *target,
                              double parameters[LOGNORMAL_PARAMETER_COUNT])
{
    compute_parameters(target, lognormal_get_position(target), parameters);
}

void lognormal_evaluate_plane(lognormal_target_t *target, size_t x, float *plane)
{
    lognormal_compute_gradient(target->posterior, target->rate, x, plane,
                               target->needs_sums ? &target->likelihood_sums[x] : nullptr);
}

static lognormal_sums_t reduce_likelihood_sums(const lognormal_target_t *target)
{
    lognormal_sums_t total = {};
    for (size_t x = 0; x < target->posterior->mesh.shape[0]; x++) {
        total.potential += target->likelihood_sums[x].potential;
        total.residual += target->likelihood_sums[x].residual;
        total.weighted_residual += target->likelihood_sums[x].weighted_residual;
    }
    return total;
}

static double evaluate_and_update(void *context, const mcmc_evaluation_t *evaluation)
{
    lognormal_target_t *target = context;
    const double *scales = target->parameter_scales;
    double parameters[LOGNORMAL_PARAMETER_COUNT];
    compute_parameters(target, evaluation->position, parameters);
    target->evaluation = evaluation;
    target->rate = lognormal_get_rate(target->posterior, parameters);
    target->needs_sums =
        evaluation->is_final || scales[LOGNORMAL_LOG_BIAS] + scales[LOGNORMAL_LOG_MEAN_COUNT] > 0;
    if (!evaluation->is_continuation)
        fft_visit_ky_planes(target->mesh_context, FFT_WRITE, lognormal_write_modes, target);
    target->mass->evaluate_gradient(target);

    lognormal_sums_t sums = reduce_likelihood_sums(target);
    double derivatives[LOGNORMAL_PARAMETER_COUNT];
    double potential =
        lognormal_evaluate_parameters(target->posterior, parameters, &sums, derivatives);
    float gradient[LOGNORMAL_MODE_OFFSET] = {};
    for (size_t i = 0; i < LOGNORMAL_PARAMETER_COUNT; i++) {
        for (size_t x = 0; x < target->posterior->mesh.shape[0]; x++)
            derivatives[i] += target->response_sums[x][i];
        gradient[i] = scales[i] > 0 ? (float)(scales[i] * derivatives[i]) : 0;
    }
    mcmc_apply_update(evaluation->update, 0, LOGNORMAL_MODE_OFFSET, gradient);

    for (size_t y = 0; y < target->posterior->mesh.shape[1]; y++)
        potential += target->prior_sums[y];
    return potential + sums.potential;
}

/* Zeroes the momentum of the fixed parameters and of the padding after them. */
static void project_momentum(void *context, backend_vector_t momentum)
{
    const lognormal_target_t *target = context;
    for (size_t i = 0; i < LOGNORMAL_MODE_OFFSET; i++)
        if (i >= LOGNORMAL_PARAMETER_COUNT || target->parameter_scales[i] == 0)
            momentum.data[i] = 0;
    if (target->mass->project_momentum)
        target->mass->project_momentum(target,
                                       (mesh_complex_t *)(momentum.data + LOGNORMAL_MODE_OFFSET));
}

mcmc_target_t lognormal_make_mcmc_target(lognormal_target_t *target)
{
    return (mcmc_target_t){.dimension = get_dimension(&target->posterior->mesh, target->mass),
                           .evaluate_and_update = evaluate_and_update,
                           .project_momentum = project_momentum,
                           .context = target};
}

/* Sets each parameter's mass to its curvature at fixed s: Σ W (∂ln λ/∂parameter)² / b². */
VECTORISED static void set_parameter_scales(lognormal_target_t *target, const float *curvature)
{
    const lognormal_posterior_t *posterior = target->posterior;
    double bias = exp(target->parameter_centres[LOGNORMAL_LOG_BIAS]);
    size_t cell_count = mesh_get_cell_count(&posterior->mesh);
    double bias_curvature = 1;
    double mean_count_curvature = 1;
#pragma omp simd reduction(+ : bias_curvature, mean_count_curvature)
    for (size_t i = 0; i < cell_count; i++) {
        double derivative = target->field[i] - bias * posterior->variance;
        bias_curvature += curvature[i] * derivative * derivative;
        mean_count_curvature += curvature[i] / (bias * bias);
    }
    target->parameter_scales[LOGNORMAL_LOG_BIAS] =
        posterior->is_sampled[LOGNORMAL_LOG_BIAS] / sqrt(bias_curvature);
    target->parameter_scales[LOGNORMAL_LOG_MEAN_COUNT] =
        posterior->is_sampled[LOGNORMAL_LOG_MEAN_COUNT] / sqrt(mean_count_curvature);
}

/* Rescales `parameter` to its smaller curvature along the response, from a central difference of
 * gradients. One draw suffices, because the curvature is a sum over many cells. In these
 * coordinates its sampling error is about the parameter's scale, which is thus its lower bound. */
static void rescale_along_response(lognormal_target_t *target, lognormal_parameter_t parameter)
{
    constexpr float STEP = 3;
    float *position = lognormal_get_position(target);
    float gradients[2];
    for (size_t side = 0; side < 2; side++) {
        position[parameter] = side ? STEP : -STEP;
        mcmc_hmc_invalidate_gradient(target->hmc);
        gradients[side] = mcmc_hmc_get_gradient(target->hmc).data[parameter];
    }
    position[parameter] = 0;
    double curvature = (gradients[1] - gradients[0]) / (2 * STEP);
    double *scale = &target->parameter_scales[parameter];
    *scale *= PARAMETER_FREQUENCY / sqrt(fmax(curvature, *scale));
}

void lognormal_update_mass(lognormal_target_t *target, const lognormal_curvature_t *curvature,
                           bool frees_parameters)
{
    lognormal_get_parameters(target, target->parameter_centres);
    memset(lognormal_get_position(target), 0, LOGNORMAL_MODE_OFFSET * sizeof(float));
    bool updates_responses = curvature->draw_count >= MIN_RESPONSE_DRAW_COUNT;

    /* proposed_field is unused between transitions, so it serves as a scratch buffer. */
    mesh_return_field(&target->workspace, mesh_wrap_field(target->proposed_field));
    target->mass->update_scales(target, curvature->field);
    for (lognormal_parameter_t i = 0; updates_responses && i < LOGNORMAL_PARAMETER_COUNT; i++)
        if (target->local.responses[i])
            lognormal_solve_response(target, i, curvature);
    target->proposed_field = mesh_borrow_field(&target->workspace).data;

    if (frees_parameters)
        set_parameter_scales(target, curvature->field);
    for (lognormal_parameter_t i = 0; updates_responses && i < LOGNORMAL_PARAMETER_COUNT; i++)
        if (target->local.responses[i])
            rescale_along_response(target, i);
    mcmc_hmc_invalidate_gradient(target->hmc);
}

void lognormal_accept_proposal(lognormal_target_t *target)
{
    float *previous_field = target->field;
    target->field = target->proposed_field;
    target->proposed_field = previous_field;
    if (target->mass->on_accept)
        target->mass->on_accept(target);
}

void lognormal_target_serialize(lognormal_target_t *target, serializer_t *serializer)
{
    const mesh_t *mesh = &target->posterior->mesh;
    size_t cell_count = mesh_get_cell_count(mesh);
    bool is_local = target->mass->has_cell_coordinates;
    serialize_value(serializer, target->parameter_centres);
    serialize_value(serializer, target->parameter_scales);
    serialize_value(serializer, target->mean_curvature);
    serialize_array(serializer, target->field, cell_count);
    serialize_array(serializer, target->mode_scale, mesh_get_mode_count(mesh));
    /* With the local mass, the field's coordinates are zero between transitions. */
    mcmc_hmc_serialize_position(
        target->hmc, is_local ? LOGNORMAL_MODE_OFFSET : get_dimension(mesh, target->mass),
        serializer);
    if (is_local) {
        serialize_array(serializer, target->local.cell_scale, cell_count);
        serialize_array(serializer, target->local.coupling, cell_count);
        serialize_value(serializer, target->local.total_variance);
    }
    for (size_t i = 0; i < LOGNORMAL_PARAMETER_COUNT; i++)
        if (target->local.responses[i])
            serialize_array(serializer, target->local.responses[i], cell_count);
}
