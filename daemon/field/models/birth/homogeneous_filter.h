/* The Wiener problem of a periodic box at one epoch with a plane-parallel line of sight. There A is
 * diagonal in Fourier space, so each mode has an independent posterior in closed form. */
#pragma once

#include "field/models/birth/wiener_filter.h"

/* Sets solver->white_noise_modes to the posterior mean. */
void wiener_compute_homogeneous_mean(wiener_solver_t *solver);

/* Converts solver->white_noise_modes from a draw of the prior to a draw of the posterior, and sets
 * solver->chi_squared. */
void wiener_constrain_homogeneous_draw(wiener_solver_t *solver);
