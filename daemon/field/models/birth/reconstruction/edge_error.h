/* The error of the expected counts at a survey's edges.
 *
 * The mesh does not resolve the position of an edge within a cell, so the expected counts next to
 * it are biased by a fraction of the discontinuity. For dense tracers this exceeds the shot noise.
 */
#pragma once

#include "field/mesh/context.h"

/* Sets `edge_error` to the standard deviation of each cell of `expected`. */
void birth_compute_edge_error(const mesh_context_t *context, mesh_field_t expected,
                              mesh_field_t edge_error);
