/* Bins of the separation of two points.
 *
 * A bin has a radial index and a line-of-sight index, and is numbered in that order. It includes
 * its lower edges. The line of sight is the z axis, or the direction of the pair's midpoint. */
#pragma once

#include <stddef.h>

typedef enum {
    PAIR_BINS_S,     /* the separation s, with one line-of-sight bin */
    PAIR_BINS_S_MU,  /* s, and equal bins of |mu| from 0 to 1 */
    PAIR_BINS_RP_PI, /* the projected separation rp, and equal bins of |pi| from 0 to pi_max */
} pair_binning_t;

constexpr size_t MAX_PAIR_BINS = 20000;

typedef struct {
    pair_binning_t binning;
    const double *edges; /* radial_count + 1 increasing values, from 0 up */
    size_t radial_count;
    size_t los_count;
    double pi_max;
    bool is_radial;
} pair_bins_t;

static inline size_t pair_bins_get_count(const pair_bins_t *bins)
{
    return bins->radial_count * bins->los_count;
}

/* Returns the radial bin of the squared separation, or radial_count if it is in none. */
size_t pair_bins_find_radial(const pair_bins_t *bins, double squared_separation);

/* Returns the bin of the pair at `position` and position + separation, or pair_bins_get_count if it
 * is in none. This double-precision function defines the counts. */
size_t pair_bins_find(const pair_bins_t *bins, const double position[3],
                      const double separation[3]);

/* Returns the volume of the separations in `bin`. */
double pair_bins_compute_volume(const pair_bins_t *bins, size_t bin);

/* Maps a point of the unit cube, uniformly, to a separation in `bin` with a positive x component.
 * The line of sight must be the z axis. */
void pair_bins_map_separation(const pair_bins_t *bins, size_t bin, const double uniform[3],
                              double separation[3]);
