/* The posterior of the field given the tracers' Lagrangian positions: a linear Gaussian problem.
 *
 * The unknown is white noise ξ, standard normal in each cell, and the data are d = A ξ + η with
 * unit noise η. The posterior mean is Aᵀ(1 + A Aᵀ)⁻¹ d. A constrained realisation is
 * ξ' + Aᵀ(1 + A Aᵀ)⁻¹(d − A ξ' − η'), with new white noise ξ' and η' (Hoffman and Ribak 1991), so
 * realisations are independent. Preconditioned conjugate gradients apply the inverse. */
#pragma once

#include "common/serializer.h"
#include "field/forward/redshift_space.h"

constexpr size_t WIENER_MAX_NUISANCES = SURVEY_MAX_SAMPLES * SELECTION_MAX_FREE_PARAMETERS + 1;

/* A ξ = density.weight × (ξ filtered by density.kernel)
 *     + velocity.weight × the RSD operator applied to (ξ filtered by velocity.kernel) */
typedef struct {
    mesh_kernel_t kernel;
    mesh_field_t weight;
} wiener_term_t;

typedef struct {
    const rsd_operator_t *rsd; /* nullptr in real space, where the velocity term is unused */
    wiener_term_t density, velocity;
    mesh_field_t data;
    /* Templates whose amplitudes were fitted to the tracers, such as the mean density. Projecting
     * them out of the data and of A gives each amplitude a flat prior, so the field's component
     * along a template is inferred from the other data and is not measured as zero. */
    size_t nuisance_count;
    mesh_field_t nuisances[WIENER_MAX_NUISANCES];
    wiener_term_t preconditioner; /* the operator is 1 − weight × kernel × weight */

    /* Set it if the weights are uniform and the line of sight is not radial; see
     * homogeneous_filter.h. The preconditioner's kernel then holds the signal-to-noise ratio. */
    bool is_homogeneous;
    mesh_modes_t data_modes;
} wiener_problem_t;

/* Allocates zeroed arrays in `workspace`, which must use the CPU back end. */
void wiener_init_problem(wiener_problem_t *problem, const rsd_operator_t *rsd,
                         size_t nuisance_count, mesh_workspace_t *workspace);

/* Call after setting the terms, the data and the nuisances. Orthonormalises the nuisances, projects
 * them out of the data, and builds the preconditioner. */
void wiener_finalize_problem(wiener_problem_t *problem, mesh_context_t *context);

/* Writes a finalised problem's arrays, or reads them into an initialised problem. */
void wiener_serialize_problem(wiener_problem_t *problem, const mesh_t *mesh,
                              serializer_t *serializer);

typedef struct {
    const wiener_problem_t *problem;
    mesh_context_t *context;
    mesh_workspace_t *workspace;
    mesh_field_t solution; /* of the last linear system, in data space */

    /* Results. */
    mesh_modes_t white_noise_modes; /* ξ */
    double chi_squared;             /* |d − A ξ|²; unspecified after wiener_compute_mean */
    size_t iteration_count;         /* of conjugate gradients, in the last solve */
} wiener_solver_t;

/* Allocates in `workspace`, and keeps all three pointers. */
void wiener_init_solver(wiener_solver_t *solver, const wiener_problem_t *problem,
                        mesh_context_t *context, mesh_workspace_t *workspace);

/* Sets `response` to A ξ for ξ = `white_noise`, with no nuisance projected out. */
void wiener_compute_response(const wiener_solver_t *solver, mesh_modes_t white_noise,
                             mesh_field_t response);

/* Starts from the previous solution, which saves iterations when the data have changed little. */
[[nodiscard]] bool wiener_compute_mean(wiener_solver_t *solver, error_info_t *error);

/* Uses the first WIENER_SEED_COUNT seeds derived from `seed`. */
constexpr uint64_t WIENER_SEED_COUNT = 2;
[[nodiscard]] bool wiener_draw_realization(wiener_solver_t *solver, uint64_t seed,
                                           error_info_t *error);

/* Sets white_noise_modes and chi_squared for ξ = `white_noise`. Unless `gradient` is an empty
 * handle, sets it to the gradient of (|ξ|² + χ²) / 2. */
void wiener_evaluate_posterior(wiener_solver_t *solver, mesh_field_t white_noise,
                               mesh_field_t gradient);
