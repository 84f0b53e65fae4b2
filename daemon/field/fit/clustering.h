/* Fits linear theory to a sample's power, and tests its amplitude, direction and largest modes. */
#pragma once

#include "field/fit/sample_field.h"

/* The sample's power is amplitude × the linear power at z = 0, plus noise. */
typedef struct {
    double amplitude; /* averaged over directions; NaN if the mesh resolves too few scales */
    double amplitude_error;
    double noise;      /* (Mpc/h)³ */
    double shot_noise; /* the Poisson part of `noise` */
} fit_clustering_t;

fit_clustering_t fit_test_clustering(fit_sample_field_t *field);

/* Sets `power` to the linear power at z = 0 of a field averaged over cells. */
void fit_tabulate_cell_power(const fit_sample_field_t *field, mesh_kernel_t power);
