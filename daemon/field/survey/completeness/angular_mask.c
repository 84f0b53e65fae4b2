#include "field/survey/completeness/angular_mask.h"

#include "common/macros.h"

#include <chealpix.h>
#include <stdlib.h>
#include <string.h>

constexpr long MAX_ESTIMATED_NSIDE = 1024; /* for a mask estimated from points */
constexpr int CLOSING_STEPS = 3;
constexpr double RANDOMS_PER_PIXEL = 30;
constexpr size_t NEIGHBOUR_COUNT = 8;

static size_t get_pixel_index(const angular_mask_t *mask, const double direction[3])
{
    double rotated[3];
    sky_rotate_from_equatorial(mask->system, direction, rotated);
    if (vector3_compute_dot(rotated, rotated) == 0)
        return 0;
    long pixel;
    (mask->is_nested ? vec2pix_nest : vec2pix_ring)(mask->nside, rotated, &pixel);
    return (size_t)pixel;
}

float angular_mask_evaluate(const angular_mask_t *mask, const double direction[3])
{
    size_t pixel = get_pixel_index(mask, direction);
    return pixel < mask->value_count ? mask->values[pixel] : 0;
}

double angular_mask_compute_sky_fraction(const angular_mask_t *mask)
{
    double sum = 0, sum_of_squares = 0;
    for (size_t pixel = 0; pixel < mask->value_count; pixel++) {
        sum += mask->values[pixel];
        sum_of_squares += mask->values[pixel] * mask->values[pixel];
    }
    return sum * sum / sum_of_squares / (double)angular_mask_count_pixels(mask->nside);
}

bool angular_mask_normalize(angular_mask_t *mask, error_info_t *error)
{
    float max_value = 0;
    for (size_t pixel = 0; pixel < mask->value_count; pixel++)
        max_value = fmaxf(max_value, mask->values[pixel]);
    if (max_value == 0)
        return fail_invalid_input(error,
                                  "every pixel has zero or missing completeness (%zu pixels)",
                                  angular_mask_count_pixels(mask->nside));
    for (size_t pixel = 0; pixel < mask->value_count; pixel++)
        mask->values[pixel] /= max_value;
    return true;
}

void angular_mask_get_direction(const angular_mask_t *mask, size_t pixel, double direction[3])
{
    double colatitude, longitude;
    (mask->is_nested ? pix2ang_nest : pix2ang_ring)(mask->nside, (long)pixel, &colatitude,
                                                    &longitude);
    sky_compute_direction(mask->system, longitude * 180 / M_PI, 90 - colatitude * 180 / M_PI,
                          direction);
}

bool angular_mask_copy(angular_mask_t *mask, const angular_mask_t *source, long max_nside,
                       arena_t *arena, error_info_t *error)
{
    constexpr size_t SUBPIXEL_COUNT = 4;
    bool is_finer = source->nside > max_nside;
    *mask = (angular_mask_t){.nside = MIN(source->nside, max_nside),
                             .is_nested = source->is_nested || is_finer,
                             .system = source->system};
    mask->value_count = angular_mask_count_pixels(mask->nside);
    mask->values = ARENA_NEW_ARRAY(arena, float, mask->value_count);
    if (!mask->values)
        return fail_no_memory(error);
    if (!is_finer)
        memcpy(mask->values, source->values, source->value_count * sizeof *mask->values);
    angular_mask_t subpixels = {
        .nside = 2 * max_nside, .is_nested = true, .system = source->system};
    for (size_t i = 0; is_finer && i < SUBPIXEL_COUNT * mask->value_count; i++) {
        double direction[3];
        angular_mask_get_direction(&subpixels, i, direction);
        mask->values[i / SUBPIXEL_COUNT] +=
            angular_mask_evaluate(source, direction) / SUBPIXEL_COUNT;
    }
    return true;
}

static bool bin_points(angular_mask_t *mask, long nside, const tracer_set_t *points, arena_t *arena,
                       error_info_t *error)
{
    *mask =
        (angular_mask_t){.nside = nside,
                         .value_count = angular_mask_count_pixels(nside),
                         .values = ARENA_NEW_ARRAY(arena, float, angular_mask_count_pixels(nside))};
    if (!mask->values)
        return fail_no_memory(error);
    for (size_t i = 0; i < points->count; i++)
        mask->values[get_pixel_index(mask, points->positions[i])] += points->weights[i];
    return true;
}

/* Bins `points` at the nside that gives about `points_per_pixel` in each covered pixel. The covered
 * area is measured at the highest nside that has at least 8 points per occupied pixel, where few
 * pixels are empty by chance. */
static bool bin_points_adaptively(angular_mask_t *mask, const tracer_set_t *points,
                                  double points_per_pixel, arena_t *arena, error_info_t *error)
{
    double sky_fraction = 1;
    for (long nside = 1; nside <= MAX_ESTIMATED_NSIDE; nside *= 2) {
        arena_t trial_arena = {};
        if (!bin_points(mask, nside, points, &trial_arena, error))
            return false;
        size_t occupied_count = 0;
        for (size_t pixel = 0; pixel < angular_mask_count_pixels(nside); pixel++)
            occupied_count += mask->values[pixel] > 0;
        arena_release(&trial_arena);
        if (points->count < 8 * occupied_count)
            break;
        sky_fraction = (double)occupied_count / (double)angular_mask_count_pixels(nside);
    }
    long nside = lround(sqrt((double)points->count / points_per_pixel / sky_fraction / 12));
    return bin_points(mask, MIN(MAX(nside, 1), MAX_ESTIMATED_NSIDE), points, arena, error);
}

bool angular_mask_init_from_randoms(angular_mask_t *mask, const tracer_set_t *randoms,
                                    arena_t *arena, error_info_t *error)
{
    return bin_points_adaptively(mask, randoms, RANDOMS_PER_PIXEL, arena, error) &&
           angular_mask_normalize(mask, error);
}

/* Sets `neighbours` to the pixels on a circle of one pixel width around `pixel`. */
static void find_neighbours(const angular_mask_t *mask, size_t pixel,
                            size_t neighbours[NEIGHBOUR_COUNT])
{
    static const double OFFSETS[NEIGHBOUR_COUNT][2] = {
        {1, 0},  {M_SQRT1_2, M_SQRT1_2},   {0, 1},  {-M_SQRT1_2, M_SQRT1_2},
        {-1, 0}, {-M_SQRT1_2, -M_SQRT1_2}, {0, -1}, {M_SQRT1_2, -M_SQRT1_2}};
    double centre[3];
    pix2vec_ring(mask->nside, (long)pixel, centre);
    double pixel_width = sqrt(M_PI / 3) / (double)mask->nside;
    double sin_theta = hypot(centre[0], centre[1]);
    double east[3] = {-centre[1] / sin_theta, centre[0] / sin_theta, 0};
    double north[3] = {-centre[2] * east[1], centre[2] * east[0], sin_theta};
    for (size_t i = 0; i < NEIGHBOUR_COUNT; i++) {
        double direction[3];
        for (int axis = 0; axis < 3; axis++)
            direction[axis] = centre[axis] + pixel_width * (OFFSETS[i][0] * east[axis] +
                                                            OFFSETS[i][1] * north[axis]);
        neighbours[i] = get_pixel_index(mask, direction);
    }
}

/* Dilates or erodes the observed area by one pixel. `previous` is scratch space of the map's
 * size. */
static void dilate_or_erode_mask(angular_mask_t *mask, bool is_dilation, float *previous)
{
    memcpy(previous, mask->values, angular_mask_count_pixels(mask->nside) * sizeof *previous);
    for (size_t pixel = 0; pixel < mask->value_count; pixel++) {
        if (previous[pixel] == 0)
            continue;
        size_t neighbours[NEIGHBOUR_COUNT];
        find_neighbours(mask, pixel, neighbours);
        for (size_t i = 0; i < NEIGHBOUR_COUNT; i++) {
            if (is_dilation)
                mask->values[neighbours[i]] = 1;
            else if (previous[neighbours[i]] == 0)
                mask->values[pixel] = 0;
        }
    }
}

/* A morphological closing fills the gaps between tracers and preserves the outline. */
bool angular_mask_init_from_footprint(angular_mask_t *mask, const tracer_set_t *tracers,
                                      arena_t *arena, error_info_t *error)
{
    if (!bin_points_adaptively(mask, tracers, 1, arena, error))
        return false;
    float *scratch = malloc(angular_mask_count_pixels(mask->nside) * sizeof *scratch);
    if (!scratch)
        return fail_no_memory(error);
    for (size_t pixel = 0; pixel < mask->value_count; pixel++)
        mask->values[pixel] = mask->values[pixel] > 0;
    for (int step = 0; step < 2 * CLOSING_STEPS; step++)
        dilate_or_erode_mask(mask, step < CLOSING_STEPS, scratch);
    free(scratch);
    for (size_t i = 0; i < tracers->count; i++)
        mask->values[get_pixel_index(mask, tracers->positions[i])] = 1;
    return true;
}
