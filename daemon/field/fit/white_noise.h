/* Tests of the white noise of a posterior draw, where the tracers constrain it. */
#pragma once

#include "field/fit/sample_field.h"

/* `noise` is on field->mesh, with a variance of 1 in each cell under the prior. It is overwritten.
 */
void fit_test_white_noise(fit_sample_field_t *field, mesh_field_t noise);
