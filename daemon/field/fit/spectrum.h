/* The power of a windowed field, mode by mode, and its dependence on the direction of k. */
#pragma once

#include "field/fit/sample_field.h"

typedef struct {
    size_t index;
    size_t band;         /* in FIT_BAND_EDGES */
    double multiplicity; /* 2 if the conjugate mode is not stored */
    double k;
    double direction[3];
} fit_mode_t;

constexpr size_t FIT_BAND_COUNT = 7;
extern const double FIT_BAND_EDGES[FIT_BAND_COUNT + 1]; /* h/Mpc */

/* Calls `visitor` for each non-zero mode of `mesh` below `max_k` and the last band's edge. */
void fit_visit_modes(const mesh_t *mesh, double max_k,
                     void (*visitor)(void *context, const fit_mode_t *mode), void *context);

/* The directions that can be a line of sight, indexed by line_of_sight_t. */
constexpr size_t FIT_DIRECTION_COUNT = LINE_OF_SIGHT_RADIAL + 1;
extern const char *const FIT_DIRECTION_NAMES[FIT_DIRECTION_COUNT];

typedef struct {
    mesh_modes_t modes;
    mesh_modes_t radial_modes; /* weighted by μ² to the observer; absent without an observer */
    double volume;
} fit_spectrum_t;

/* Transforms `values`, which are already windowed. Borrows two scratch buffers until
 * fit_spectrum_release, and two more meanwhile. */
fit_spectrum_t fit_compute_spectrum(fit_sample_field_t *field, mesh_field_t values);
void fit_spectrum_release(fit_sample_field_t *field, const fit_spectrum_t *spectrum);

/* Returns the power of `mode` in (Mpc/h)³. */
double fit_get_power(const fit_spectrum_t *spectrum, const fit_mode_t *mode);

/* Returns the power of `mode` times μ² − 1/3, where μ is the cosine between k and `direction`. */
double fit_get_quadrupole(const fit_spectrum_t *spectrum, const fit_mode_t *mode, size_t direction);

/* The variance of μ² over all directions. */
constexpr double FIT_QUADRUPOLE_VARIANCE = 4.0 / 45;
