/* A synthetic universe with known true fields, for demonstrations, tests and benchmarks.
 *
 * A Gaussian linear field δ is evolved by augmented Lagrangian perturbation theory. Haloes start as
 * a Poisson sample of density ∝ exp((b − 1) D δ), whose Lagrangian bias is b − 1 for any variance
 * of δ, and move with the matter, so their large-scale bias is b. galaxy.h generates their
 * histories and galaxies.
 *
 * Each halo has its own random streams, so rows can be generated in any order in bounded memory. */
#pragma once

#include "field/cosmology/background.h"
#include "field/mesh/workspace.h"
#include "table/batch_reader.h"

constexpr int SNAPSHOT_LAST = 28; /* EAGLE's numbering */
constexpr int SNAPSHOT_COUNT = SNAPSHOT_LAST + 1;

typedef struct {
    uint64_t seed;
    size_t halo_count;
    mesh_t mesh;
    cosmology_t cosmology;
    double redshift; /* of the last snapshot */
    double bias;
    double min_mass;                /* M200 at the last snapshot, in Msun */
    bool snapshots[SNAPSHOT_COUNT]; /* snapshots in the trees; the last is always included */
} universe_options_t;

typedef struct {
    universe_options_t options;
    growth_t growth;
    mesh_field_t initial_density; /* the linear contrast, scaled to z = 0 */
    mesh_field_t final_density;   /* the evolved contrast */
    mesh_field_t displacement[3]; /* Mpc/h */
    mesh_field_t velocity[3];     /* km/s */
    double *cumulative_weights;   /* prefix sums of the Lagrangian halo density over the cells */
    mesh_workspace_t workspace;   /* owns the arrays */
} universe_t;

/* Comoving Mpc/h and km/s. */
typedef struct {
    double position[3];
    double velocity[3];
    double z_rsd; /* position[2] in redshift space, seen along +z */
} halo_phase_space_t;

size_t universe_estimate_bytes(const universe_options_t *options);

/* Call universe_release even if this fails. */
[[nodiscard]] bool universe_create(universe_t *universe, const universe_options_t *options,
                                   const execution_context_t *execution, error_info_t *error);
void universe_release(universe_t *universe);

halo_phase_space_t universe_draw_halo_phase_space(const universe_t *universe, size_t halo_index);

/* Indices for random_derive_seed, one for each use of random numbers. */
enum {
    UNIVERSE_SEED_FIELD,
    UNIVERSE_SEED_POSITIONS,
    UNIVERSE_SEED_HISTORIES,
    UNIVERSE_SEED_GALAXIES,
};
