/* Evolves a draw of the initial field: the matter's density and velocity, and the tracers'
 * positions. */
#pragma once

#include "field/forward/velocity_dispersion.h"
#include "field/models/birth/reconstruction/reconstruction.h"

typedef struct {
    const birth_context_t *birth;
    const birth_reconstruction_t *reconstruction;
    mesh_context_t *context;
    mesh_workspace_t *workspace;
    velocity_dispersion_t dispersion;
    lpt_state_t lpt; /* unused with the particle-mesh solver */

    /* Results. */
    mesh_field4_t matter; /* see eulerian_fields.h */
    float *lagrangian_positions, *real_positions;
} birth_evolution_t;

/* Allocates in `workspace`, and keeps all four pointers. */
void birth_init_evolution(birth_evolution_t *evolution, const birth_context_t *birth,
                          const birth_reconstruction_t *reconstruction, mesh_context_t *context,
                          mesh_workspace_t *workspace);

void birth_evolve_draw(birth_evolution_t *evolution, mesh_modes_t white_noise, uint64_t seed);

/* Returns the number of floats in each of the two position arrays. */
size_t birth_get_position_length(const survey_t *survey);
