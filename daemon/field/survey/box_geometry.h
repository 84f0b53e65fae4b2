/* The size and shape of the mesh, and the observer's position in it. */
#pragma once

#include "field/mesh/mesh.h"
#include "field/survey/config.h"

/* Sets `mesh` to an upper bound on the shape that survey_compute_box_geometry will choose. */
[[nodiscard]] bool survey_compute_max_mesh(const survey_box_config_t *config, mesh_t *mesh,
                                           error_info_t *error);

/* Sets `mesh` and `observer` for tracers in the bounding box from `low` to `high`, relative to the
 * observer. If `config` has no size, the box is padded so that opposite edges of the survey do not
 * interact through the periodic boundary. */
[[nodiscard]] bool survey_compute_box_geometry(const survey_box_config_t *config,
                                               const double low[3], const double high[3],
                                               mesh_t *mesh, double observer[3],
                                               error_info_t *error);
