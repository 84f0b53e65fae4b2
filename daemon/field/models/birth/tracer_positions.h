/* Draws the tracers' real-space and Lagrangian positions, given a draw of the field.
 *
 * A tracer's coherent velocity is the Eulerian, mass-weighted velocity at its position. Its virial
 * and sub-grid motions are drawn at random, with a variance that follows the density. Its
 * displacement is evaluated at the Lagrangian position from the reconstruction: a draw's flow is
 * multi-stream, and inverting it again would converge to the outer streams. */
#pragma once

#include "field/forward/velocity_dispersion.h"
#include "field/models/birth/context.h"
#include "field/models/birth/reconstruction/inverse_mapping.h"

typedef struct {
    const birth_context_t *birth;
    const mesh_context_t *context;
    const cic_lattice_t *lattice;
    mesh_field4_t matter; /* from eulerian_deposit_lattice */
    const tracer_set_t *tracers;
    lagrangian_offset_t *lagrangian_offsets;
    velocity_dispersion_t dispersion;
    uint64_t seed;
    /* Outputs: x, y and z at each tracer's table row, not wrapped into the box. */
    float *lagrangian_positions, *real_positions;

    double rms_density; /* at the tracers; set by birth_draw_positions */
} birth_position_draw_t;

void birth_draw_positions(birth_position_draw_t *draw);
