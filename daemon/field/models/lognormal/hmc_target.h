/* The lognormal posterior as an HMC target, on the CPU back end with fused updates.
 *
 * The Hessian of U is S⁻¹ + W, where S is diagonal in Fourier space and the likelihood's curvature
 * W is diagonal in real space. A mass matrix is a choice of coordinates that approximately whitens
 * it. The position vector is [parameters][modes][cell coordinates, if the mass has them]. */
#pragma once

#include "field/mesh/fft.h"
#include "field/mesh/workspace.h"
#include "field/models/lognormal/likelihood.h"
#include "sampler/hmc.h"

/* The offset of the modes in the position vector: after the parameters, aligned to a cache line. */
constexpr size_t LOGNORMAL_MODE_OFFSET = 16;

typedef struct lognormal_target lognormal_target_t;

typedef struct {
    bool is_whitening;         /* the posterior is near a unit Gaussian at 0, so splitting helps */
    bool has_cell_coordinates; /* the position has one per cell, and `local` is allocated */
    /* Recomputes the scales from the field `curvature`, and sets the position to represent
     * target->field. May borrow two scratch buffers if `has_cell_coordinates`. */
    void (*update_scales)(lognormal_target_t *target, const float *curvature);
    /* Computes the gradient and applies the update for all coordinates except the parameters. A
     * final evaluation also fills proposed_field and prior_sums. */
    void (*evaluate_gradient)(lognormal_target_t *target);
    /* Optional: projects the momentum of the modes. */
    void (*project_momentum)(const lognormal_target_t *target, mesh_complex_t *modes);
    /* Optional: called after an accepted transition. */
    void (*on_accept)(lognormal_target_t *target);
} lognormal_mass_t;

struct lognormal_target {
    const lognormal_posterior_t *posterior;
    const lognormal_mass_t *mass;
    mesh_context_t *mesh_context;
    mcmc_hmc_t *hmc; /* borrowed; holds the position */
    mesh_workspace_t workspace;
    size_t plane_cell_count; /* per x plane */
    size_t plane_mode_count; /* per ky plane */

    float *field;          /* s at the current position */
    float *proposed_field; /* s at the last final evaluation */

    /* parameter = centre + scale × coordinate. The scale of a fixed parameter is 0. */
    double parameter_centres[LOGNORMAL_PARAMETER_COUNT];
    double parameter_scales[LOGNORMAL_PARAMETER_COUNT];

    /* mode = mode_scale × coordinate, where
     * 1 / mode_scale² = multiplicity × cell count × (1 / mode variance + mean_curvature). */
    float *mode_scale;
    double mean_curvature;
    float *multiplicity; /* for one ky plane */

    /* See mass_local.c. */
    struct {
        float *cell_scale;
        float *coupling;
        double total_variance;                       /* Σ cell_scale² */
        float *precision;                            /* S⁻¹ / cell count, for each mode */
        float *responses[LOGNORMAL_PARAMETER_COUNT]; /* ∂s/∂parameter, or nullptr if it is fixed */
        float *gradient;                             /* scratch, borrowed during an evaluation */
        float projection; /* the Lagrange multiplier of the constraint Σ s = 0, in the last pass */
    } local;

    /* The evaluation in progress, and its partial sums for each plane. */
    const mcmc_evaluation_t *evaluation;
    lognormal_rate_t rate;
    bool needs_sums;
    lognormal_sums_t *likelihood_sums;                  /* by x */
    double *prior_sums;                                 /* by ky */
    double *projection_sums;                            /* by x */
    double (*response_sums)[LOGNORMAL_PARAMETER_COUNT]; /* response · ∂U/∂s, by x */
};

/* The field starts at zero. Before the first transition, set target->hmc to a sampler of
 * lognormal_make_mcmc_target, and call lognormal_update_mass. Call lognormal_target_release even on
 * failure. */
[[nodiscard]] bool lognormal_target_init(lognormal_target_t *target,
                                         const lognormal_posterior_t *posterior,
                                         const lognormal_mass_t *mass, mesh_context_t *mesh_context,
                                         error_info_t *error);
void lognormal_target_release(lognormal_target_t *target);

/* Returns the memory of a target and its sampler if every parameter is sampled. */
size_t lognormal_estimate_target_bytes(const mesh_t *mesh, const lognormal_mass_t *mass);

/* The result points to `target`. */
mcmc_target_t lognormal_make_mcmc_target(lognormal_target_t *target);

static inline float *lognormal_get_position(const lognormal_target_t *target)
{
    return target->hmc->current.position.data;
}

void lognormal_get_parameters(const lognormal_target_t *target,
                              double parameters[LOGNORMAL_PARAMETER_COUNT]);

/* Fits the mass matrix to `curvature`. The sampled parameters stay fixed until a call with
 * `frees_parameters`. */
void lognormal_update_mass(lognormal_target_t *target, const lognormal_curvature_t *curvature,
                           bool frees_parameters);

/* Call after each accepted transition. */
void lognormal_accept_proposal(lognormal_target_t *target);

/* Includes the sampler's position. */
void lognormal_target_serialize(lognormal_target_t *target, serializer_t *serializer);

/* For the masses: calls lognormal_compute_gradient on `plane`, and stores its sums if the
 * evaluation needs them. */
void lognormal_evaluate_plane(lognormal_target_t *target, size_t x, float *plane);
