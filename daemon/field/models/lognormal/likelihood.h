/* The lognormal posterior. s is a Gaussian field of covariance S with no k = 0 mode, and the count
 * N of a cell has the mean
 *
 *     λ = N̄ R exp(b s − b²σ²/2),
 *
 * where R is the completeness and σ² the prior variance of a cell. N is Poisson, or negative
 * binomial with variance λ + λ²/β. The potential is U = ½ sᵀS⁻¹s − Σ ln P(N | λ). */
#pragma once

#include "field/mesh/mesh.h"

#include <stdint.h>

typedef enum {
    LOGNORMAL_LOG_BIAS,       /* ln b */
    LOGNORMAL_LOG_MEAN_COUNT, /* ln N̄ */
    LOGNORMAL_PARAMETER_COUNT
} lognormal_parameter_t;

typedef struct {
    mesh_t mesh;
    const float *power;         /* of s, for each mode */
    const float *counts;        /* zero wherever the completeness is zero */
    const float *completeness;  /* a field, or a single x plane that applies to every x */
    size_t completeness_stride; /* between x planes; 0 for a single plane */
    double variance;            /* σ² */
    float min_mode_variance;    /* the smallest eigenvalue of S, excluding k = 0 */
    float max_mode_variance;
    double beta;                                  /* infinite for Poisson counts */
    double parameters[LOGNORMAL_PARAMETER_COUNT]; /* fixed values, or initial estimates */
    bool is_sampled[LOGNORMAL_PARAMETER_COUNT];
} lognormal_posterior_t;

/* λ = R exp(bias × s + log_mean) */
typedef struct {
    float bias;
    float log_mean;
} lognormal_rate_t;

lognormal_rate_t lognormal_get_rate(const lognormal_posterior_t *posterior,
                                    const double *parameters);

/* Sums over cells, where r = ∂U/∂ln λ. */
typedef struct {
    double potential;         /* the likelihood term of U */
    double residual;          /* Σ r */
    double weighted_residual; /* Σ r s */
} lognormal_sums_t;

/* Replaces `plane`, the values of s at index `x`, by the likelihood term of ∂U/∂s. `sums` may be
 * nullptr, which is faster. */
void lognormal_compute_gradient(const lognormal_posterior_t *posterior, lognormal_rate_t rate,
                                size_t x, float *plane, lognormal_sums_t *sums);

/* Second derivatives of the likelihood term of U in each cell, averaged over `draw_count` draws. */
typedef struct {
    float *field;      /* W = ∂²U/∂s² */
    float *field_bias; /* ∂²U/∂s∂ln b, or nullptr */
    uint64_t draw_count;
} lognormal_curvature_t;

/* Adds `plane`, the values of s at index `x`, to the averages as draw number
 * curvature->draw_count. It uses model_weight × λ + (1 − model_weight) × N instead of λ, because
 * far from equilibrium λ is a poor estimate of its equilibrium value. */
void lognormal_accumulate_curvature(const lognormal_posterior_t *posterior, lognormal_rate_t rate,
                                    size_t x, const float *plane, float model_weight,
                                    const lognormal_curvature_t *curvature);

/* Returns the parameters' prior term of U, and sets `gradient` to ∂U/∂parameter given `sums` over
 * the whole mesh. The prior is a unit normal in ln b, and flat in ln N̄. */
double lognormal_evaluate_parameters(const lognormal_posterior_t *posterior,
                                     const double *parameters, const lognormal_sums_t *sums,
                                     double *gradient);
