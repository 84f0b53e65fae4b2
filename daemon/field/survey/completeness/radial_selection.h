/* The radial selection function: the mean density of tracers against distance.
 *
 * Its smooth part, such as the effect of a flux limit, depends on a tracer's real-space distance.
 * Its limits are cuts in redshift, so they apply to the redshift-space distance. */
#pragma once

#include "field/cosmology/background.h"
#include "field/interpolation.h"
#include "table/table.h"

constexpr size_t SELECTION_NODE_COUNT = 256;
constexpr size_t SELECTION_MAX_SHELLS = 48;
constexpr size_t SELECTION_MAX_FREE_PARAMETERS = 3;

typedef struct {
    double min_distance, max_distance;   /* Mpc/h */
    float density[SELECTION_NODE_COUNT]; /* equally spaced between the limits; at most 1 */
    /* Parameters constrained only by the tracers: 1 for the amplitude, 3 for a quadratic. */
    size_t free_parameter_count;
} radial_selection_t;

/* Returns the smooth part at `distance`. It is constant beyond the limits. */
static inline float radial_selection_evaluate(const radial_selection_t *selection, double distance)
{
    double fraction =
        (distance - selection->min_distance) / (selection->max_distance - selection->min_distance);
    double position = MIN(MAX(fraction, 0), 1) * (SELECTION_NODE_COUNT - 1.001);
    table_interval_t interval = interpolation_find_interval(position, SELECTION_NODE_COUNT);
    const float *nodes = selection->density + interval.index;
    return nodes[0] + (float)interval.fraction * (nodes[1] - nodes[0]);
}

static inline bool radial_selection_is_in_range(const radial_selection_t *selection,
                                                double distance)
{
    return distance >= selection->min_distance && distance <= selection->max_distance;
}

/* Tracer counts in shells of equal thickness between the distance limits. */
typedef struct {
    size_t shell_count;
    double tracer_counts[SELECTION_MAX_SHELLS];
    double volumes[SELECTION_MAX_SHELLS]; /* observed volume inside the box */
    bool is_clustered;                    /* false for random points */
} radial_histogram_t;

/* Fits the smoothest curve that is consistent with the counts in `shells`, given shot noise and
 * cosmic variance, so that the fit does not absorb large-scale structure. Sets `density` and
 * `free_parameter_count`; the distance limits must already be set. */
void radial_selection_fit_histogram(radial_selection_t *selection,
                                    const radial_histogram_t *shells);

/* Sets `density` from its values at equally spaced distances between the limits, in any unit. */
void radial_selection_set_density(radial_selection_t *selection,
                                  const double density[SELECTION_NODE_COUNT]);

/* How the tracer counts in shells differ from a selection. */
typedef struct {
    double chi_square; /* given shot noise and cosmic variance */
    size_t shell_count;
    double rms; /* of ln(tracers / selection) */
} selection_residual_t;

/* Compares `shells` with `selection` times distance^`exponent`, at the amplitude that fits best. */
selection_residual_t radial_selection_compare(const radial_selection_t *selection, double exponent,
                                              const radial_histogram_t *shells);

static inline double radial_selection_get_shell_distance(const radial_selection_t *selection,
                                                         size_t shell, size_t shell_count)
{
    return interpolate_linear(selection->min_distance, selection->max_distance,
                              ((double)shell + 0.5) / (double)shell_count);
}
