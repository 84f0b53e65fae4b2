/* Predictive tests of a sample's counts in large cubes. */
#pragma once

#include "field/fit/clustering.h"

/* Compares the number of empty cubes with that of negative binomial counts with the variance of
 * `clustering`. */
void fit_test_voids(fit_sample_field_t *field, const fit_clustering_t *clustering);

/* Compares the counts with those that `contrast`, the evolved density of a posterior draw on
 * field->mesh, predicts. Overwrites `contrast`. */
void fit_test_predicted_counts(fit_sample_field_t *field, mesh_field_t contrast);
