/* Reads an angular mask from a user's table. */
#pragma once

#include "field/survey/completeness/angular_mask.h"

/* Reads a HEALPix map that has one row per pixel, or a column of pixel indices. The coordinates
 * are `default_system` unless the metadata of `map` states them. An ordering or nside that it does
 * not state is the one that fits `tracers`, which are relative to the observer. Fails if the map
 * would fit them far better with another layout. */
[[nodiscard]] bool survey_read_mask_table(angular_mask_t *mask, const table_t *map,
                                          sky_system_t default_system, const tracer_set_t *tracers,
                                          arena_t *arena, error_info_t *error);
