/* The linear response of the field to a sampled parameter, for the local mass.
 *
 * At fixed s, the counts constrain a parameter far more tightly than its marginal posterior: a
 * change of N̄, for example, is almost cancelled by a shift of s in the observed region. The
 * parameter's coordinate therefore also shifts the field, by the response h that keeps the field
 * at its conditional mean:
 *
 *     (S⁻¹ + W) h = −∂²U/∂s∂parameter.
 *
 * The chain is exact for any h; its accuracy affects only the mixing rate. */
#pragma once

#include "field/models/lognormal/hmc_target.h"

/* Fills target->local.responses[parameter] by conjugate gradients over fields of zero mean,
 * preconditioned by the inverse mass matrix. Borrows three scratch buffers. */
void lognormal_solve_response(lognormal_target_t *target, lognormal_parameter_t parameter,
                              const lognormal_curvature_t *curvature);
