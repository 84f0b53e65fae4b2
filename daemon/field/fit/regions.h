/* Tests a sample's mean density in large regions of the sky, of distance or of the box, against
 * their cosmic variance and shot noise. */
#pragma once

#include "field/fit/clustering.h"

void fit_test_regions(fit_sample_field_t *field, const fit_clustering_t *clustering);
