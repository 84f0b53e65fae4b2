#include "field/models/birth/wiener_filter.h"

#include "common/macros.h"
#include "compute/random.h"
#include "field/mesh/conjugate_gradient.h"
#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"
#include "field/mesh/gaussian_field.h"
#include "field/models/birth/homogeneous_filter.h"

/* The residual's norm bounds the error of every linear function of the field, in posterior standard
 * deviations. A tolerance per cell would not: the residual concentrates in the longest modes. */
constexpr double RESIDUAL_TOLERANCE = 0.3;
constexpr size_t MAX_ITERATIONS = 2000;

/* The peak is in a realisation: noise and residual, two vectors of conjugate gradients, the modes
 * and one term of the covariance, and the RSD operator's buffer. */
constexpr size_t SCRATCH_COUNT = 6 + RSD_SCRATCH_COUNT;

static wiener_term_t allocate_term(mesh_workspace_t *workspace)
{
    return (wiener_term_t){mesh_allocate_kernel(workspace), mesh_allocate_field(workspace)};
}

void wiener_init_problem(wiener_problem_t *problem, const rsd_operator_t *rsd,
                         size_t nuisance_count, mesh_workspace_t *workspace)
{
    *problem = (wiener_problem_t){.rsd = rsd,
                                  .density = allocate_term(workspace),
                                  .velocity = allocate_term(workspace),
                                  .data = mesh_allocate_field(workspace),
                                  .nuisance_count = nuisance_count,
                                  .preconditioner = allocate_term(workspace),
                                  .data_modes = mesh_allocate_modes(workspace)};
    for (size_t i = 0; i < nuisance_count; i++)
        problem->nuisances[i] = mesh_allocate_field(workspace);
}

void wiener_serialize_problem(wiener_problem_t *problem, const mesh_t *mesh,
                              serializer_t *serializer)
{
    size_t cell_count = mesh_get_cell_count(mesh);
    const wiener_term_t terms[] = {problem->density, problem->preconditioner, problem->velocity};
    for (size_t i = 0; i < ARRAY_SIZE(terms) - !problem->rsd; i++) {
        serialize_array(serializer, terms[i].kernel.data, mesh_get_mode_count(mesh));
        serialize_array(serializer, terms[i].weight.data, cell_count);
    }
    serialize_array(serializer, problem->data.data, cell_count);
    if (problem->is_homogeneous)
        serialize_array(serializer, problem->data_modes.data, mesh_get_mode_count(mesh));
    for (size_t i = 0; i < problem->nuisance_count; i++)
        serialize_array(serializer, problem->nuisances[i].data, cell_count);
}

/* Sets `ratio` to each mode's signal-to-noise power ratio in `cell`, and returns its maximum. */
static double compute_signal_to_noise(const wiener_problem_t *problem, const mesh_t *mesh,
                                      size_t cell, mesh_kernel_t ratio)
{
    const wiener_term_t *density = &problem->density, *velocity = &problem->velocity;
    if (problem->rsd)
        rsd_compute_mean_kernel(problem->rsd, mesh, density->weight, ratio);
    float maximum = 0;
    for (size_t mode = 0; mode < mesh_get_mode_count(mesh); mode++) {
        float amplitude = density->weight.data[cell] * density->kernel.data[mode];
        if (problem->rsd) {
            float mean_k2_mu2 = ratio.data[mode];
            amplitude += velocity->weight.data[cell] * velocity->kernel.data[mode] * mean_k2_mu2;
        }
        ratio.data[mode] = amplitude * amplitude;
        maximum = ratio.data[mode] > maximum ? ratio.data[mode] : maximum;
    }
    return maximum;
}

/* For a signal-to-noise ratio x, the inverse is 1 − x / (1 + x). The preconditioner factorises that
 * fraction into a function of the mode and a function of the cell. This is exact in the cells of
 * maximum weight and in unobserved cells, and therefore throughout a periodic box. */
static void build_preconditioner(wiener_problem_t *problem, const mesh_t *mesh)
{
    const float *weight = problem->density.weight.data;
    size_t best_cell = 0;
    for (size_t cell = 0; cell < mesh_get_cell_count(mesh); cell++)
        best_cell = weight[cell] > weight[best_cell] ? cell : best_cell;

    mesh_kernel_t kernel = problem->preconditioner.kernel;
    float typical_ratio = (float)(0.3 * compute_signal_to_noise(problem, mesh, best_cell, kernel));
    for (size_t mode = 0; mode < mesh_get_mode_count(mesh); mode++)
        kernel.data[mode] /= 1 + kernel.data[mode];
    for (size_t cell = 0; cell < mesh_get_cell_count(mesh); cell++) {
        float relative_weight = weight[cell] > 0 ? weight[cell] / weight[best_cell] : 0;
        problem->preconditioner.weight.data[cell] =
            relative_weight *
            sqrtf((1 + typical_ratio) / (1 + typical_ratio * relative_weight * relative_weight));
    }
}

/* Projects the first `count` nuisances, which must be orthonormal, out of `field`. */
static void project_out_nuisances(const wiener_problem_t *problem, const mesh_context_t *context,
                                  size_t count, mesh_field_t field)
{
    for (size_t i = 0; i < count; i++) {
        mesh_field_t nuisance = problem->nuisances[i];
        mesh_combine_fields(context, 1, field, -mesh_compute_dot(context, field, nuisance),
                            nuisance, field);
    }
}

void wiener_finalize_problem(wiener_problem_t *problem, mesh_context_t *context)
{
    if (problem->is_homogeneous) {
        mesh_transform_forward(context, problem->data, problem->data_modes);
        compute_signal_to_noise(problem, &context->mesh, 0, problem->preconditioner.kernel);
        return;
    }
    for (size_t i = 0; i < problem->nuisance_count; i++) {
        mesh_field_t nuisance = problem->nuisances[i];
        double initial_square = mesh_compute_dot(context, nuisance, nuisance);
        project_out_nuisances(problem, context, i, nuisance);
        project_out_nuisances(problem, context, i, nuisance); /* removes the rounding error */
        double square = mesh_compute_dot(context, nuisance, nuisance);
        bool is_independent = square > 1e-8 * initial_square;
        mesh_scale_field(context, is_independent ? 1 / sqrt(square) : 0, nuisance, nuisance);
    }
    project_out_nuisances(problem, context, problem->nuisance_count, problem->data);
    build_preconditioner(problem, &context->mesh);
}

void wiener_init_solver(wiener_solver_t *solver, const wiener_problem_t *problem,
                        mesh_context_t *context, mesh_workspace_t *workspace)
{
    *solver = (wiener_solver_t){.problem = problem,
                                .context = context,
                                .workspace = workspace,
                                .solution = mesh_allocate_field(workspace),
                                .white_noise_modes = mesh_allocate_modes(workspace)};
    mesh_reserve_scratch(workspace, SCRATCH_COUNT);
}

static void marginalise_nuisances(const wiener_solver_t *solver, mesh_field_t field)
{
    project_out_nuisances(solver->problem, solver->context, solver->problem->nuisance_count, field);
}

/* result = base + sign × A ξ. `result` may be `base`. */
static void add_unprojected_response(const wiener_solver_t *solver, mesh_field_t base, double sign,
                                     mesh_modes_t white_noise, mesh_field_t result)
{
    const wiener_problem_t *problem = solver->problem;
    mesh_context_t *context = solver->context;
    mesh_field_t term = mesh_borrow_field(solver->workspace);
    mesh_transform_inverse_filtered(context, white_noise, problem->density.kernel, term);
    mesh_add_product(context, base, sign, problem->density.weight, term, result);
    if (problem->rsd) {
        mesh_transform_inverse_filtered(context, white_noise, problem->velocity.kernel, term);
        rsd_apply_operator(problem->rsd, context, solver->workspace, term);
        mesh_add_product(context, result, sign, problem->velocity.weight, term, result);
    }
    mesh_return_field(solver->workspace, term);
}

static void add_response(const wiener_solver_t *solver, mesh_field_t base, double sign,
                         mesh_modes_t white_noise, mesh_field_t result)
{
    add_unprojected_response(solver, base, sign, white_noise, result);
    marginalise_nuisances(solver, result);
}

void wiener_compute_response(const wiener_solver_t *solver, mesh_modes_t white_noise,
                             mesh_field_t response)
{
    mesh_clear_field(solver->context, response);
    add_unprojected_response(solver, response, 1, white_noise, response);
}

/* Writes or adds the modes of Aᵀ `field` to `result`. */
static void apply_transpose(const wiener_solver_t *solver, mesh_field_t field,
                            mesh_write_mode_t write_mode, mesh_modes_t result)
{
    const wiener_problem_t *problem = solver->problem;
    mesh_context_t *context = solver->context;
    mesh_transform_forward_weighted(context, field, problem->density.weight,
                                    problem->density.kernel, write_mode, result);
    if (!problem->rsd)
        return;
    mesh_field_t term = mesh_borrow_field(solver->workspace);
    mesh_multiply_fields(context, field, problem->velocity.weight, term);
    rsd_apply_operator(problem->rsd, context, solver->workspace, term);
    mesh_transform_forward_filtered(context, term, problem->velocity.kernel, MESH_ACCUMULATE,
                                    result);
    mesh_return_field(solver->workspace, term);
}

/* result = (1 + A Aᵀ) field, for a `field` that is orthogonal to the nuisances. */
static void apply_covariance(void *context, mesh_field_t field, mesh_field_t result)
{
    const wiener_solver_t *solver = context;
    mesh_modes_t modes = mesh_borrow_modes(solver->workspace);
    apply_transpose(solver, field, MESH_OVERWRITE, modes);
    add_response(solver, field, 1, modes, result);
    mesh_return_modes(solver->workspace, modes);
}

static void apply_preconditioner(void *context, mesh_field_t residual, mesh_field_t result)
{
    const wiener_solver_t *solver = context;
    const wiener_term_t *preconditioner = &solver->problem->preconditioner;
    mesh_multiply_fields(solver->context, preconditioner->weight, residual, result);
    mesh_filter_field(solver->context, result, preconditioner->kernel, result);
    mesh_add_product(solver->context, residual, -1, preconditioner->weight, result, result);
    marginalise_nuisances(solver, result);
}

/* Iterates on solver->solution and its `residual` until the residual is within the tolerance. */
static bool solve_covariance_system(wiener_solver_t *solver, mesh_field_t residual,
                                    error_info_t *error)
{
    cg_system_t system = {apply_covariance,   apply_preconditioner, solver,
                          RESIDUAL_TOLERANCE, MAX_ITERATIONS,       .is_cancellable = true};
    cg_vectors_t vectors = {solver->solution, residual,
                            .direction = mesh_borrow_field(solver->workspace),
                            .scratch = mesh_borrow_field(solver->workspace)};
    cg_result_t result = mesh_solve_cg(solver->context, &system, vectors, error);
    mesh_return_field(solver->workspace, vectors.direction);
    mesh_return_field(solver->workspace, vectors.scratch);
    solver->iteration_count = result.iteration_count;
    if (result.status == CG_ITERATION_LIMIT || result.status == CG_BREAKDOWN)
        return fail_with_code(error, ERROR_INTERNAL,
                              "conjugate gradient did not converge: residual norm %g after %zu "
                              "iterations, tolerance %g",
                              result.residual_norm, result.iteration_count, RESIDUAL_TOLERANCE);
    return result.status == CG_CONVERGED;
}

bool wiener_compute_mean(wiener_solver_t *solver, error_info_t *error)
{
    if (solver->problem->is_homogeneous) {
        wiener_compute_homogeneous_mean(solver);
        return true;
    }
    mesh_field_t residual = mesh_borrow_field(solver->workspace);
    marginalise_nuisances(solver, solver->solution);
    apply_covariance(solver, solver->solution, residual);
    mesh_combine_fields(solver->context, 1, solver->problem->data, -1, residual, residual);
    bool ok = solve_covariance_system(solver, residual, error);
    mesh_return_field(solver->workspace, residual);
    if (ok)
        apply_transpose(solver, solver->solution, MESH_OVERWRITE, solver->white_noise_modes);
    return ok;
}

static void draw_prior_modes(wiener_solver_t *solver, uint64_t seed)
{
    mesh_field_t white_noise = mesh_borrow_field(solver->workspace);
    mesh_draw_white_noise(solver->context, seed, white_noise);
    mesh_transform_forward(solver->context, white_noise, solver->white_noise_modes);
    mesh_return_field(solver->workspace, white_noise);
}

bool wiener_draw_realization(wiener_solver_t *solver, uint64_t seed, error_info_t *error)
{
    mesh_context_t *context = solver->context;
    draw_prior_modes(solver, random_derive_seed(seed, 0));
    if (solver->problem->is_homogeneous) {
        wiener_constrain_homogeneous_draw(solver);
        return true;
    }
    mesh_field_t noise = mesh_borrow_field(solver->workspace);
    mesh_field_t residual = mesh_borrow_field(solver->workspace);
    mesh_draw_white_noise(context, random_derive_seed(seed, 1), noise);
    mesh_combine_fields(context, 1, solver->problem->data, -1, noise, residual);
    add_response(solver, residual, -1, solver->white_noise_modes, residual);
    mesh_clear_field(context, solver->solution);
    bool ok = solve_covariance_system(solver, residual, error);
    if (ok) {
        apply_transpose(solver, solver->solution, MESH_ACCUMULATE, solver->white_noise_modes);
        /* The data residual d − A ξ equals the solution plus η'. */
        mesh_combine_fields(context, 1, solver->solution, 1, noise, residual);
        marginalise_nuisances(solver, residual);
        solver->chi_squared = mesh_compute_dot(context, residual, residual);
    }
    mesh_return_field(solver->workspace, residual);
    mesh_return_field(solver->workspace, noise);
    return ok;
}

void wiener_evaluate_posterior(wiener_solver_t *solver, mesh_field_t white_noise,
                               mesh_field_t gradient)
{
    mesh_context_t *context = solver->context;
    mesh_field_t residual = mesh_borrow_field(solver->workspace);
    mesh_transform_forward(context, white_noise, solver->white_noise_modes);
    add_response(solver, solver->problem->data, -1, solver->white_noise_modes, residual);
    solver->chi_squared = mesh_compute_dot(context, residual, residual);
    if (gradient.data) {
        mesh_modes_t likelihood_gradient = mesh_borrow_modes(solver->workspace);
        apply_transpose(solver, residual, MESH_OVERWRITE, likelihood_gradient);
        mesh_transform_inverse(context, likelihood_gradient, gradient);
        mesh_combine_fields(context, 1, white_noise, -1, gradient, gradient);
        mesh_return_modes(solver->workspace, likelihood_gradient);
    }
    mesh_return_field(solver->workspace, residual);
}
