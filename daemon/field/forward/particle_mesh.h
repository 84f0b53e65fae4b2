/* A particle-mesh gravity solver with BullFrog steps (arXiv 2409.19049).
 *
 * There is one particle per cell, and the forces are computed on the same mesh. Time is the growth
 * factor over its final value, which on a light cone differs from particle to particle. Until the
 * last stage, a velocity is the derivative of the displacement by that time. The steps start from
 * the Zel'dovich approximation at time 0, and any number of them is exact to second order.
 *
 * pm_evolve_lattice runs the stages, each of which is a few operations of the mesh toolkit. */
#pragma once

#include "field/cosmology/linear_power.h"
#include "field/forward/light_cone.h"
#include "field/mesh/context.h"

/* Constant after initialisation, so that concurrent runs can share it. */
typedef struct {
    const growth_fields_t *growth;
    size_t step_count;
    mesh_kernel_t green_function; /* converts the mass to a potential whose gradient attracts */
} pm_solver_t;

/* Allocates in `workspace`, which must use the CPU back end, and keeps `growth`. The step count
 * follows the rms contrast of `spectrum` on the mesh. */
void pm_init_solver(pm_solver_t *solver, const growth_fields_t *growth,
                    const linear_power_t *spectrum, mesh_workspace_t *workspace);

/* velocity ← decay × velocity + kick × acceleration */
typedef struct {
    double decay, kick;
} pm_kick_t;

/* Returns the coefficients of the kick halfway between the times `start` and `end`. */
pm_kick_t pm_compute_kick(double start, double end);

/* Sets the state at time 0, from `initial`, the linear density contrast at z = 0. */
void pm_start_lattice(const pm_solver_t *solver, mesh_context_t *context, mesh_modes_t initial,
                      const cic_lattice_t *lattice);

void pm_drift_lattice(const mesh_context_t *context, double duration, const cic_lattice_t *lattice);

/* Overwrites `potential` with that of the particles, and applies `kick`. */
void pm_kick_lattice(const pm_solver_t *solver, mesh_context_t *context, pm_kick_t kick,
                     mesh_field_t potential, const cic_lattice_t *lattice);

/* Converts the velocities at time 1 to peculiar velocities in km/s. */
void pm_convert_velocities(const pm_solver_t *solver, const mesh_context_t *context,
                           const cic_lattice_t *lattice);

/* Sets the displacements and velocities of `lattice`. `initial` must be shifted by the lattice's
 * offset. It must come from a workspace, because it is overwritten as a field. */
void pm_evolve_lattice(const pm_solver_t *solver, mesh_context_t *context, mesh_modes_t initial,
                       const cic_lattice_t *lattice);
