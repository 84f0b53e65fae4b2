/* The constants of a reconstruction: the survey, the prior, and fields derived from them. */
#pragma once

#include "field/chain/model.h"
#include "field/forward/particle_mesh.h"
#include "field/forward/redshift_space.h"
#include "field/models/birth/options.h"

typedef struct {
    const survey_t *survey;
    const cosmology_t *cosmology;
    const linear_power_t *spectrum;
    const birth_options_t *options;
    tracer_set_t tracers[SURVEY_MAX_SAMPLES]; /* the survey's, sorted in mesh order */
    bool is_mass_weighted;                    /* true if any sample has masses */
    double smoothing_radius; /* Mpc/h; keeps the reference field's flow single-stream */
    growth_fields_t growth;
    pm_solver_t gravity;
    const rsd_operator_t *rsd; /* &rsd_storage, or nullptr in real space */
    rsd_operator_t rsd_storage;
    mesh_field_t distance;    /* from the observer of a bounded survey; otherwise 0 */
    mesh_kernel_t sqrt_power; /* converts white noise to the initial field */
} birth_context_t;

/* Allocates in `workspace`, which must use the CPU back end. `birth` must not be moved. */
void birth_init_context(birth_context_t *birth, const chain_input_t *input,
                        mesh_workspace_t *workspace);
