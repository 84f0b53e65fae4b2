#include "field/survey/periodic_box.h"

#include "common/macros.h"

#include <gsl/gsl_statistics_double.h>

constexpr size_t BLOCKS_PER_AXIS = 8;
constexpr size_t BLOCK_COUNT = BLOCKS_PER_AXIS * BLOCKS_PER_AXIS * BLOCKS_PER_AXIS;
constexpr size_t MIN_VALIDATED_COUNT = 1000;
constexpr size_t SLAB_COUNT = 200;

static mesh_t make_blocks(const double box_size[3])
{
    return (mesh_t){{BLOCKS_PER_AXIS, BLOCKS_PER_AXIS, BLOCKS_PER_AXIS},
                    {box_size[0], box_size[1], box_size[2]}};
}

static bool is_chi_square_acceptable(double chi_square)
{
    return chi_square < BLOCK_COUNT + 6 * sqrt(2.0 * BLOCK_COUNT);
}

/* Tests whether the tracers are periodic images along `axis`. Images have the same structure, so
 * after wrapping, the fraction that comes from odd-numbered images is constant across blocks up to
 * binomial noise. That does not hold for different parts of a larger box. */
static bool are_periodic_images(const tracer_set_t *tracers, const mesh_t *mesh, int axis,
                                double low)
{
    const mesh_t blocks = make_blocks(mesh->box_size);
    double counts[BLOCK_COUNT] = {}, odd_counts[BLOCK_COUNT] = {}, odd_fraction = 0, chi_square = 0;
    for (size_t i = 0; i < tracers->count; i++) {
        double parity = fmod(floor((tracers->positions[i][axis] - low) / mesh->box_size[axis]), 2);
        size_t block = mesh_find_cell(&blocks, tracers->positions[i]);
        counts[block]++;
        odd_counts[block] += parity;
        odd_fraction += parity / (double)tracers->count;
    }
    for (size_t block = 0; block < ARRAY_SIZE(counts); block++)
        if (counts[block] > 0)
            chi_square += pow(odd_counts[block] - odd_fraction * counts[block], 2) /
                          (counts[block] * odd_fraction * (1 - odd_fraction));
    return is_chi_square_acceptable(chi_square);
}

/* Returns true if the tracers uniformly fill more than the box along `axis` and are not periodic
 * images. A few outliers beyond the faces do not give a uniform distribution. */
static bool exceeds_box_extent(const tracer_set_t *tracers, const mesh_t *mesh, int axis,
                               double low, double span)
{
    double span_in_boxes = span / mesh->box_size[axis];
    double uniform_span = sqrt(12) * gsl_stats_sd(&tracers->positions[0][axis], 3, tracers->count);
    return span_in_boxes > 1.2 && fabs(uniform_span / span - 1) < 0.05 &&
           (fabs(span_in_boxes - round(span_in_boxes)) > 0.15 ||
            !are_periodic_images(tracers, mesh, axis, low));
}

/* Returns whether the tracers leave an empty slab at the faces of the box along `axis`, which is
 * much wider than any gap within their `span`, such as that of a lattice. */
static bool has_empty_margin(const tracer_set_t *tracers, double size, int axis, double low,
                             double span)
{
    bool is_occupied[SLAB_COUNT] = {};
    if (span > 0.975 * size)
        return false;
    for (size_t i = 0; i < tracers->count; i++)
        is_occupied[(size_t)((tracers->positions[i][axis] - low) / size * SLAB_COUNT)] = true;
    size_t max_gap = 0;
    for (size_t slab = 0, gap = 0; (double)slab < span / size * SLAB_COUNT; slab++) {
        gap = is_occupied[slab] ? 0 : gap + 1;
        max_gap = MAX(max_gap, gap);
    }
    return span <= 0.8 * size || (1 - span / size) * SLAB_COUNT > 2 * (double)(max_gap + 2);
}

/* Returns whether wrapping along `axis` folds the excess of `span` over `size` into a slab of
 * about twice the density. Tracers that velocities displaced across a face leave it uniform. */
static bool has_dense_overlap(const tracer_set_t *tracers, double size, int axis, double low,
                              double span)
{
    double overlap = span / size - 1;
    double overlap_count = 0;
    for (size_t i = 0; i < tracers->count; i++)
        overlap_count += fmod(tracers->positions[i][axis] - low, size) < overlap * size;
    return overlap > 0.015 && overlap < 0.5 &&
           overlap_count / overlap > 1.5 * ((double)tracers->count - overlap_count) / (1 - overlap);
}

bool survey_validate_position_span(const tracer_set_t *tracers, const mesh_t *mesh,
                                   error_info_t *error)
{
    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    tracers_expand_bounding_box(tracers, low, high);
    bool is_large_sample = tracers->count >= MIN_VALIDATED_COUNT;
    size_t overlap_count = 0; /* a wall of clusters can imitate an overlap along one axis */
    for (int axis = 0; axis < 3; axis++) {
        double span = high[axis] - low[axis], size = mesh->box_size[axis];
        overlap_count += is_large_sample && span > size &&
                         has_dense_overlap(tracers, size, axis, low[axis], span);
        if (span >= 20 * size || overlap_count >= 2 ||
            (is_large_sample && (has_empty_margin(tracers, size, axis, low[axis], span) ||
                                 exceeds_box_extent(tracers, mesh, axis, low[axis], span))))
            return fail_invalid_field(
                error, "box.size",
                "the positions range from %g to %g along %c, which is inconsistent with a periodic "
                "box of size %g; both must be in Mpc/h",
                low[axis], high[axis], "xyz"[axis], size);
    }
    return true;
}

bool survey_randoms_fill_box(const tracer_set_t *randoms, const double box_size[3])
{
    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    tracers_expand_bounding_box(randoms, low, high);
    for (int axis = 0; axis < 3; axis++)
        if (!(fabs((high[axis] - low[axis]) / box_size[axis] - 1) < 0.02))
            return false;
    const mesh_t blocks = make_blocks(box_size);
    double sums[BLOCK_COUNT] = {}, mean = 0, variance = 0, chi_square = 0;
    for (size_t i = 0; i < randoms->count; i++) {
        double weight = randoms->weights[i];
        sums[mesh_find_cell(&blocks, randoms->positions[i])] += weight;
        mean += weight / BLOCK_COUNT;
        variance += weight * weight / BLOCK_COUNT;
    }
    for (size_t block = 0; block < BLOCK_COUNT; block++)
        chi_square += pow(sums[block] - mean, 2) / variance;
    return is_chi_square_acceptable(chi_square);
}

bool survey_wrap_periodic_tracers(tracer_set_t *tracers, const mesh_t *mesh, error_info_t *error)
{
    if (!survey_validate_position_span(tracers, mesh, error))
        return false;
    for (size_t i = 0; i < tracers->count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            double *x = &tracers->positions[i][axis], size = mesh->box_size[axis];
            *x -= size * floor(*x / size);
            *x = *x < size ? *x : 0;
        }
    }
    return true;
}
