/* Tracers that fill a periodic box. */
#pragma once

#include "field/mesh/mesh.h"
#include "field/survey/tracers.h"

/* Detects positions in kpc/h or Mpc, and a box of the wrong size or shape, which wrapping would
 * conceal. `tracers` must be a complete sample. */
[[nodiscard]] bool survey_validate_position_span(const tracer_set_t *tracers, const mesh_t *mesh,
                                                 error_info_t *error);

/* Returns whether `randoms` are uniform over a periodic box of `box_size`, and do not exceed it. */
bool survey_randoms_fill_box(const tracer_set_t *randoms, const double box_size[3]);

/* Wraps `tracers` into the box of `mesh`. Fails if their extent is inconsistent with its size. */
[[nodiscard]] bool survey_wrap_periodic_tracers(tracer_set_t *tracers, const mesh_t *mesh,
                                                error_info_t *error);
