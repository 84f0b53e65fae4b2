/* The linear matter power spectrum at z = 0: k in h/Mpc and P in (Mpc/h)^3. It is always
 * normalised to the cosmology's sigma8, so a table may be at any redshift. */
#pragma once

#include "field/cosmology/background.h"
#include "table/table.h"

constexpr size_t LINEAR_POWER_NODE_COUNT = 2048;

/* ln P at equal intervals of ln k, from 1e-5 to 1e3 h/Mpc. */
typedef struct {
    double log_power[LINEAR_POWER_NODE_COUNT];
} linear_power_t;

/* Tabulates the Eisenstein-Hu fit for `cosmology`. */
void linear_power_init_from_fit(linear_power_t *spectrum, const cosmology_t *cosmology);

/* Returns P(`k`), interpolated and extrapolated as a power law, or 0 if `k` is not positive. */
double linear_power_evaluate(const linear_power_t *spectrum, double k);

/* Returns the rms of the linear field in a top-hat sphere of `radius` Mpc/h. */
double linear_power_compute_sigma(const linear_power_t *spectrum, double radius);

double linear_power_get_node_k(size_t node);

/* Rescales `spectrum` so that its rms in spheres of 8 Mpc/h is `sigma8`. */
void linear_power_normalize(linear_power_t *spectrum, double sigma8);
