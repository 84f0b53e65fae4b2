/* The scaled Fourier coordinates that all masses share, and the prior in Fourier space. */
#pragma once

#include "field/models/lognormal/hmc_target.h"

/* Sets mean_curvature, and fills mode_scale for modes of variance
 * max(0, P(k) / cell volume − `variance_floor`). */
void lognormal_set_mode_scales(lognormal_target_t *target, double variance_floor,
                               double mean_curvature);

/* An fft_ky_plane_fn: writes the modes that the evaluation's position represents. */
void lognormal_write_modes(void *context, size_t y, mesh_complex_t *plane);

/* Given `plane` of the transform of ∂U/∂s, updates its coordinates and, unless the evaluation is
 * final, replaces it by their new modes. If `includes_prior`, adds the prior's gradient and, in a
 * final evaluation, fills prior_sums. */
void lognormal_update_modes(lognormal_target_t *target, size_t y, mesh_complex_t *plane,
                            bool includes_prior);

/* Runs the last pass of an evaluation. `visitor` must call lognormal_update_modes. */
void lognormal_run_mode_pass(lognormal_target_t *target, fft_ky_plane_fn visitor);

/* Fills local.precision. */
void lognormal_compute_precision(lognormal_target_t *target);

/* An fft_ky_plane_fn: multiplies `plane` by S⁻¹, and fills prior_sums. */
void lognormal_apply_precision(void *context, size_t y, mesh_complex_t *plane);
