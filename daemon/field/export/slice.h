/* Two-dimensional slices of a field, as values or as a PNG image. */
#pragma once

#include "common/arena.h"
#include "field/mesh/mesh.h"
#include "field/slab.h"

typedef struct {
    size_t axes[2];        /* the two in-plane axes, in increasing order */
    size_t shape[2];       /* cell counts along `axes` */
    double *values;        /* row-major */
    double color_range[2]; /* the 0.5th and 99.5th percentiles */
} field_slice_t;

/* Averages `thickness` planes perpendicular to `axis`, centred on `index`, with periodic
 * wrapping. */
[[nodiscard]] bool export_extract_slice(field_slice_t *slice, const mesh_t *mesh,
                                        slab_reader_t field, size_t axis, size_t index,
                                        size_t thickness, arena_t *arena, error_info_t *error);

/* Writes `slice` with its first axis to the right and its second upward, at `scale` pixels per
 * cell. */
[[nodiscard]] bool export_write_slice_png(const field_slice_t *slice, size_t scale,
                                          const char *path, error_info_t *error);
