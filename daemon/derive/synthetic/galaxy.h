/* Histories and galaxies of synthetic haloes, from scaling relations with scatter, in EAGLE's units
 * (Msun, physical kpc and km/s, without h). The relations are not fitted to any simulation.
 *
 * A halo grows as exp(−α z). One that formed early has a small α, a high concentration and a more
 * massive galaxy, so its history is informative about the galaxy at fixed present mass. */
#pragma once

#include "derive/synthetic/universe.h"

/* A halo and its central galaxy at one snapshot, with EAGLE's tree links. */
typedef struct {
    int64_t id, descendant, top_leaf, last_progenitor, snapshot;
    double redshift;
    double group_mass, m200, r200;
    int64_t subhalo_count;
    double black_hole_mass, stellar_mass, dispersion, vmax;
} synthetic_galaxy_t;

constexpr size_t TREE_MAX_GALAXIES = 2 * (size_t)SNAPSHOT_COUNT;

/* Returns halo `halo_index` at the last snapshot. `id` is the only link that is set. */
synthetic_galaxy_t universe_draw_root_galaxy(const universe_options_t *options, size_t halo_index);

/* Fills `tree` with that galaxy and its progenitors in depth-first order, and returns their count,
 * which is at most TREE_MAX_GALAXIES. */
size_t universe_draw_merger_tree(const universe_options_t *options, size_t halo_index,
                                 synthetic_galaxy_t *tree);
