#include "field/export/slice.h"

#include "common/macros.h"
#include "field/interpolation.h"

#include <gsl/gsl_statistics_double.h>
#include <png.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t COLOR_COUNT = 256;

/* RGB control points from dark blue to pale yellow, with monotonically increasing lightness. */
static const uint8_t PALETTE[][3] = {{4, 4, 24},    {52, 20, 102},  {134, 38, 118},
                                     {212, 74, 78}, {248, 156, 48}, {252, 250, 190}};

constexpr double CLIPPED_FRACTION = 0.005;

typedef struct {
    field_slice_t *slice;
    const mesh_t *mesh;
    size_t axis;
    size_t first_plane;
    size_t thickness;
} slice_accumulator_t;

/* Adds the cells of `plane` that lie in `slab` to the slice. */
static void accumulate_plane(const slice_accumulator_t *accumulator, size_t plane, slab_t slab)
{
    const field_slice_t *slice = accumulator->slice;
    const size_t *mesh_shape = accumulator->mesh->shape;
    const size_t strides[3] = {mesh_shape[1] * mesh_shape[2], mesh_shape[2], 1};
    for (size_t row = 0; row < slice->shape[0]; row++) {
        size_t start = plane * strides[accumulator->axis] + row * strides[slice->axes[0]];
        if (start < slab.first || start >= slab.first + slab.count)
            continue;
        for (size_t column = 0; column < slice->shape[1]; column++)
            slice->values[row * slice->shape[1] + column] +=
                slab.values[start - slab.first + column * strides[slice->axes[1]]] /
                (double)accumulator->thickness;
    }
}

static bool accumulate_slab(void *context, slab_t slab, error_info_t *)
{
    const slice_accumulator_t *accumulator = context;
    for (size_t i = 0; i < accumulator->thickness; i++)
        accumulate_plane(
            accumulator,
            (accumulator->first_plane + i) % accumulator->mesh->shape[accumulator->axis], slab);
    return true;
}

bool export_extract_slice(field_slice_t *slice, const mesh_t *mesh, slab_reader_t field,
                          size_t axis, size_t index, size_t thickness, arena_t *arena,
                          error_info_t *error)
{
    size_t first_axis = axis == 0;
    size_t second_axis = axis == 2 ? 1 : 2;
    size_t cell_count = mesh->shape[first_axis] * mesh->shape[second_axis];
    *slice = (field_slice_t){.axes = {first_axis, second_axis},
                             .shape = {mesh->shape[first_axis], mesh->shape[second_axis]},
                             .values = ARENA_NEW_ARRAY(arena, double, cell_count)};
    double *scratch = ARENA_NEW_ARRAY(arena, double, cell_count);
    if (!slice->values || !scratch)
        return fail_no_memory(error);
    slice_accumulator_t accumulator = {slice, mesh, axis, index + mesh->shape[axis] - thickness / 2,
                                       thickness};
    if (!slab_reader_scan(field, accumulate_slab, &accumulator, error))
        return false;
    memcpy(scratch, slice->values, cell_count * sizeof *scratch);
    size_t clipped_count = (size_t)lround(CLIPPED_FRACTION * (double)cell_count);
    slice->color_range[0] = gsl_stats_select(scratch, 1, cell_count, clipped_count);
    slice->color_range[1] =
        gsl_stats_select(scratch, 1, cell_count, cell_count - 1 - clipped_count);
    return true;
}

static void fill_palette(uint8_t colors[COLOR_COUNT][3])
{
    const size_t interval_count = ARRAY_SIZE(PALETTE) - 1;
    for (size_t i = 0; i < COLOR_COUNT; i++) {
        table_interval_t interval = interpolation_find_interval(
            (double)(i * interval_count) / COLOR_COUNT, ARRAY_SIZE(PALETTE));
        for (size_t channel = 0; channel < 3; channel++)
            colors[i][channel] = (uint8_t)lround(
                interpolate_linear(PALETTE[interval.index][channel],
                                   PALETTE[interval.index + 1][channel], interval.fraction));
    }
}

bool export_write_slice_png(const field_slice_t *slice, size_t scale, const char *path,
                            error_info_t *error)
{
    size_t width = slice->shape[0] * scale;
    size_t height = slice->shape[1] * scale;
    uint8_t *pixels = malloc(width * height);
    if (!pixels)
        return fail_no_memory(error);
    for (size_t y = 0; y < slice->shape[1]; y++) {
        uint8_t *row = pixels + (height - (y + 1) * scale) * width;
        for (size_t x = 0; x < slice->shape[0]; x++) {
            double value = slice->values[x * slice->shape[1] + y];
            double level =
                (value - slice->color_range[0]) / (slice->color_range[1] - slice->color_range[0]);
            memset(row + x * scale, (int)fmin(fmax(level * COLOR_COUNT, 0), COLOR_COUNT - 1),
                   scale);
        }
        for (size_t copy = 1; copy < scale; copy++)
            memcpy(row + copy * width, row, width);
    }
    uint8_t colors[COLOR_COUNT][3];
    fill_palette(colors);
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)width,
                       .height = (png_uint_32)height,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .flags = PNG_IMAGE_FLAG_FAST,
                       .colormap_entries = COLOR_COUNT};
    bool is_written = png_image_write_to_file(&image, path, false, pixels, 0, colors);
    free(pixels);
    return is_written ||
           fail_with_code(error, ERROR_INTERNAL, "cannot write the PNG file: %s", image.message);
}
