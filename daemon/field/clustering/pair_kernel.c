#include "field/clustering/pair_kernel.h"

#include "common/macros.h"
#include "compute/simd.h"

#include <float.h>
#include <string.h>

/* The table has 2^11 keys for each of the 24 octaves below the largest squared separation. */
constexpr int KEY_SHIFT = 12;
constexpr int32_t KEY_COUNT = 24 << (FLT_MANT_DIG - 1 - KEY_SHIFT);
constexpr int32_t KEY_OUTSIDE = KEY_COUNT; /* also for all larger separations */
constexpr int32_t KEY_AMBIGUOUS = KEY_COUNT + 1;
constexpr uint16_t BIN_AMBIGUOUS = UINT16_MAX;

constexpr size_t BLOCK_LENGTH = POINT_GRID_PADDING;
constexpr size_t BUFFER_LENGTH = 1024;

ALWAYS_INLINE int32_t get_leading_bits(float value)
{
    union {
        float real;
        int32_t bits;
    } representation = {value};
    return representation.bits >> KEY_SHIFT;
}

/* Returns the smallest separation whose square has `leading_bits`. */
static double get_key_separation(int32_t leading_bits)
{
    union {
        int32_t bits;
        float real;
    } representation = {leading_bits << KEY_SHIFT};
    return sqrt((double)representation.real);
}

static void fill_bin_table(pair_kernel_t *kernel)
{
    const pair_bins_t *bins = kernel->query.bins;
    size_t edge_count = 0; /* of the edges that are certainly below the key's separations */
    double low = 0;
    for (int32_t key = 0; key < KEY_COUNT; key++) {
        const double high = get_key_separation(kernel->first_key + key + 1);
        while (edge_count <= bins->radial_count &&
               bins->edges[edge_count] < low - kernel->tolerance)
            edge_count++;
        const bool is_ambiguous =
            edge_count <= bins->radial_count && bins->edges[edge_count] <= high + kernel->tolerance;
        const size_t radial = edge_count == 0 ? bins->radial_count : edge_count - 1;
        kernel->bin_table[key] =
            is_ambiguous ? BIN_AMBIGUOUS : (uint16_t)(radial * bins->los_count);
        low = high;
    }
    kernel->bin_table[KEY_OUTSIDE] = (uint16_t)pair_bins_get_count(bins);
    kernel->bin_table[KEY_AMBIGUOUS] = BIN_AMBIGUOUS;
}

bool pair_kernel_init(pair_kernel_t *kernel, const pair_query_t *query, double max_coordinate,
                      arena_t *arena, error_info_t *error)
{
    const pair_bins_t *bins = query->bins;
    const double max_edge = bins->edges[bins->radial_count];
    const double pi_max = bins->binning == PAIR_BINS_RP_PI ? bins->pi_max : 0;
    *kernel = (pair_kernel_t){.query = *query,
                              .radius = bins->is_radial ? hypot(max_edge, pi_max) : max_edge,
                              .half_length = bins->is_radial ? 0 : pi_max,
                              .bin_table = ARENA_NEW_ARRAY(arena, uint16_t, KEY_AMBIGUOUS + 1)};
    if (!point_grid_build(&kernel->grid, query->second, query->box_size, kernel->radius, arena,
                          error))
        return false;
    const double scale = fmax(max_coordinate, kernel->grid.max_coordinate) + max_edge + pi_max;
    kernel->tolerance = (bins->is_radial ? 16 : 4) * FLT_EPSILON * scale;
    const double limit = max_edge + kernel->tolerance;
    kernel->first_key = get_leading_bits((float)(limit * limit)) + 2 - KEY_COUNT;
    fill_bin_table(kernel);
    return true;
}

/* The candidate pairs of one point. */
typedef struct {
    const pair_kernel_t *kernel;
    pair_histogram_t histogram;
    size_t point_index;
    size_t count;
    int32_t keys[BUFFER_LENGTH + BLOCK_LENGTH];
    int32_t los_indices[BUFFER_LENGTH + BLOCK_LENGTH];
    /* The index in the grid, and above it the periodic image: a base-3 digit for each axis. */
    uint32_t neighbours[BUFFER_LENGTH + BLOCK_LENGTH];
} candidate_buffer_t;

static bool is_in_order(const double separation[3], bool is_later_index)
{
    for (int axis = 0; axis < 3; axis++)
        if (separation[axis] != 0)
            return separation[axis] > 0;
    return is_later_index;
}

static __attribute__((noinline)) size_t classify_exactly(const candidate_buffer_t *buffer,
                                                         uint32_t neighbour)
{
    const pair_query_t *query = &buffer->kernel->query;
    const size_t index = buffer->kernel->grid.source_indices[neighbour % MAX_POINT_COUNT];
    const double *position = query->first->positions[buffer->point_index];
    double separation[3];
    int image = (int)(neighbour >> POINT_INDEX_BITS);
    for (int axis = 2; axis >= 0; axis--, image /= 3)
        separation[axis] = query->second->positions[index][axis] - position[axis] +
                           (image % 3 - 1) * query->box_size;
    const bool is_counted =
        query->is_ordered
            ? is_in_order(separation, query->first == query->second && index > buffer->point_index)
            : separation[0] != 0 || separation[1] != 0 || separation[2] != 0;
    return is_counted ? pair_bins_find(query->bins, position, separation)
                      : pair_bins_get_count(query->bins);
}

ALWAYS_INLINE void accumulate_candidates(const candidate_buffer_t *buffer, bool has_los_bins,
                                         bool is_weighted)
{
    const uint16_t *restrict bin_table = buffer->kernel->bin_table;
    const float *restrict weights = buffer->kernel->grid.weights;
    uint64_t *restrict counts = buffer->histogram.counts;
    double *restrict sums = buffer->histogram.sums;
    const double weight = point_set_get_weight(buffer->kernel->query.first, buffer->point_index);
    const size_t count = buffer->count;
    for (size_t start = 0; start < count; start += PAIR_LANE_COUNT) {
#pragma GCC unroll 4
        for (size_t lane = 0; lane < PAIR_LANE_COUNT; lane++) {
            const size_t i = start + lane;
            size_t bin = bin_table[(uint32_t)buffer->keys[i]];
            if (__builtin_expect(bin == BIN_AMBIGUOUS, false))
                bin = classify_exactly(buffer, buffer->neighbours[i]);
            else if (has_los_bins)
                bin += (uint32_t)buffer->los_indices[i];
            counts[bin * PAIR_LANE_COUNT + lane]++;
            if (is_weighted)
                sums[bin * PAIR_LANE_COUNT + lane] +=
                    weight * weights[buffer->neighbours[i] % MAX_POINT_COUNT];
        }
    }
}

static __attribute__((noinline)) void flush_candidates(candidate_buffer_t *buffer)
{
    for (size_t i = buffer->count; i < buffer->count + PAIR_LANE_COUNT; i++) {
        buffer->keys[i] = KEY_OUTSIDE;
        buffer->los_indices[i] = 0;
        buffer->neighbours[i] = 0;
    }
    if (buffer->histogram.sums)
        accumulate_candidates(buffer, true, true);
    else if (buffer->kernel->query.bins->los_count > 1)
        accumulate_candidates(buffer, true, false);
    else
        accumulate_candidates(buffer, false, false);
    buffer->count = 0;
}

/* The constants of the SIMD loop. */
typedef struct {
    float position[3]; /* of the first point, shifted to the image of the run */
    float tolerance;
    float min_dx; /* for ordered pairs, the x separation below which a pair is not counted */
    float los_count;
    float pi_scale; /* line-of-sight bins per unit length */
    int32_t first_key;
} pair_constants_t;

typedef struct {
    int32_t key;
    int32_t los_index;
} pair_class_t;

/* Classifies the pair with the point at (x2, y2, z2). */
ALWAYS_INLINE pair_class_t classify_pair(const pair_constants_t *constants, pair_binning_t binning,
                                         bool is_radial, float x2, float y2, float z2)
{
    const float *position = constants->position;
    const float dx = x2 - position[0];
    const float dy = y2 - position[1];
    const float dz = z2 - position[2];
    int32_t los_index = 0;
    float rp_squared = dx * dx + dy * dy;
    const float s_squared = rp_squared + dz * dz;
    float pi = fabsf(dz);
    bool is_ambiguous = dx < constants->min_dx + 2 * constants->tolerance;
    bool is_outside = dx < constants->min_dx;
    if (is_radial) {
        const float x = x2 + position[0];
        const float y = y2 + position[1];
        const float z = z2 + position[2];
        const float inverse_norm = 1 / (x * x + y * y + z * z + FLT_MIN);
        const float cross_x = dy * z - dz * y;
        const float cross_y = dz * x - dx * z;
        const float cross_z = dx * y - dy * x;
        pi = fabsf(dx * x + dy * y + dz * z) * sqrtf(inverse_norm);
        rp_squared = (cross_x * cross_x + cross_y * cross_y + cross_z * cross_z) * inverse_norm;
        if (s_squared * inverse_norm > 1) { /* the midpoint's direction is ill-conditioned */
            rp_squared = pi = 0;
            is_ambiguous = true;
        }
    }
    if (binning != PAIR_BINS_S) {
        const float scale = binning == PAIR_BINS_S_MU
                                ? constants->los_count / sqrtf(s_squared + FLT_MIN)
                                : constants->pi_scale;
        const float margin = 2 * constants->tolerance * scale;
        const float low = MIN(pi * scale - margin, constants->los_count);
        const float high = MIN(pi * scale + margin, constants->los_count);
        const int32_t index = (int32_t)MAX(low, 0);
        is_ambiguous |= index != (int32_t)high;
        is_outside |= low == constants->los_count;
        los_index = low == constants->los_count ? 0 : index;
    }
    int32_t key = get_leading_bits(binning == PAIR_BINS_RP_PI ? rp_squared : s_squared) -
                  constants->first_key;
    key = MAX(key, 0);
    is_outside |= key >= KEY_OUTSIDE;
    return (pair_class_t){is_outside ? KEY_OUTSIDE : is_ambiguous ? KEY_AMBIGUOUS : key, los_index};
}

/* Appends the grid's points [begin, end) to the candidates. */
ALWAYS_INLINE void append_run(candidate_buffer_t *buffer, const pair_constants_t *constants,
                              pair_binning_t binning, bool is_radial, size_t begin, size_t end,
                              uint32_t image)
{
    float *const *coordinates = buffer->kernel->grid.coordinates;
    const float *restrict x = coordinates[0];
    const float *restrict y = coordinates[1];
    const float *restrict z = coordinates[2];
    size_t count = buffer->count;
    for (size_t start = begin; start < end; start += BLOCK_LENGTH) {
        if (count > BUFFER_LENGTH - BLOCK_LENGTH) {
            buffer->count = count;
            flush_candidates(buffer);
            count = 0;
        }
        const uint32_t first_neighbour = (image << POINT_INDEX_BITS) + (uint32_t)start;
#pragma GCC ivdep
#pragma GCC unroll 1
        for (size_t i = 0; i < BLOCK_LENGTH; i++) {
            const pair_class_t class = classify_pair(constants, binning, is_radial, x[start + i],
                                                     y[start + i], z[start + i]);
            buffer->keys[count + i] = class.key;
            if (binning != PAIR_BINS_S)
                buffer->los_indices[count + i] = class.los_index;
            buffer->neighbours[count + i] = first_neighbour + (uint32_t)i;
        }
        count += MIN(BLOCK_LENGTH, end - start);
    }
    buffer->count = count;
}

/* The cells from `first` to `last` of one axis. In a periodic box they may lie in an image. */
typedef struct {
    int64_t first;
    int64_t last;
} cell_range_t;

ALWAYS_INLINE cell_range_t find_cell_range(const pair_kernel_t *kernel, int axis, double low,
                                           double high)
{
    const point_grid_t *grid = &kernel->grid;
    const int64_t count = grid->shape[axis];
    const int64_t first = (int64_t)floor((low - grid->origin[axis]) * grid->inverse_spacing[axis]);
    const int64_t last = (int64_t)floor((high - grid->origin[axis]) * grid->inverse_spacing[axis]);
    return kernel->query.box_size > 0 ? (cell_range_t){first, last}
                                      : (cell_range_t){MAX(first, 0), MIN(last, count - 1)};
}

/* Returns the distance along `axis` from `coordinate` to the cell. */
ALWAYS_INLINE double get_cell_distance(const point_grid_t *grid, int axis, int64_t cell,
                                       double coordinate)
{
    const double offset = grid->origin[axis] + (double)cell * grid->spacing[axis] - coordinate;
    return MAX(0, MAX(offset, -offset - grid->spacing[axis]));
}

ALWAYS_INLINE int64_t get_image(const point_grid_t *grid, int axis, int64_t cell)
{
    return (cell >= grid->shape[axis]) - (cell < 0);
}

/* Appends the points of a column that are within `half_length` of `position` along z. */
ALWAYS_INLINE void append_column(candidate_buffer_t *buffer, pair_constants_t *constants,
                                 pair_binning_t binning, bool is_radial, const double position[3],
                                 const int64_t column[2], double half_length)
{
    const pair_kernel_t *kernel = buffer->kernel;
    const point_grid_t *grid = &kernel->grid;
    int64_t column_index = 0;
    int64_t column_image = 0;
    for (int axis = 0; axis < 2; axis++) {
        const int64_t image = get_image(grid, axis, column[axis]);
        column_index = (column_index - image) * grid->shape[axis] + column[axis];
        column_image = 3 * column_image + image + 1;
        constants->position[axis] =
            (float)(position[axis] - (double)image * kernel->query.box_size);
    }
    const int64_t length = grid->shape[2];
    const uint32_t *starts = grid->cell_starts + column_index * length;
    cell_range_t range =
        find_cell_range(kernel, 2, position[2] - half_length, position[2] + half_length);
    while (range.first <= range.last) {
        const int64_t image = get_image(grid, 2, range.first);
        const int64_t end = MIN(range.last + 1 - image * length, length);
        constants->position[2] = (float)(position[2] - (double)image * kernel->query.box_size);
        append_run(buffer, constants, binning, is_radial, starts[range.first - image * length],
                   starts[end], (uint32_t)(3 * column_image + image + 1));
        range.first = end + image * length;
    }
}

ALWAYS_INLINE void count_pairs(candidate_buffer_t *buffer, const uint32_t *indices, size_t count,
                               pair_binning_t binning, bool is_radial)
{
    const pair_kernel_t *kernel = buffer->kernel;
    const pair_bins_t *bins = kernel->query.bins;
    const bool is_ordered = kernel->query.is_ordered;
    const double margin = kernel->tolerance;
    const double radius = kernel->radius + margin;
    pair_constants_t constants = {.tolerance = (float)margin,
                                  .min_dx = is_ordered ? (float)-margin : -FLT_MAX,
                                  .los_count = (float)bins->los_count,
                                  .pi_scale = binning == PAIR_BINS_RP_PI
                                                  ? (float)((double)bins->los_count / bins->pi_max)
                                                  : 0,
                                  .first_key = kernel->first_key};
    for (size_t i = 0; i < count; i++) {
        buffer->point_index = indices[i];
        double position[3];
        memcpy(position, kernel->query.first->positions[indices[i]], sizeof position);
        const cell_range_t x_range = find_cell_range(
            kernel, 0, position[0] - (is_ordered ? margin : radius), position[0] + radius);
        for (int64_t x = x_range.first; x <= x_range.last; x++) {
            const double dx = get_cell_distance(&kernel->grid, 0, x, position[0]);
            const double y_reach = sqrt(MAX(radius * radius - dx * dx, 0));
            const cell_range_t y_range =
                find_cell_range(kernel, 1, position[1] - y_reach, position[1] + y_reach);
            for (int64_t y = y_range.first; y <= y_range.last; y++) {
                const double dy = get_cell_distance(&kernel->grid, 1, y, position[1]);
                const double half_length = kernel->half_length > 0
                                               ? kernel->half_length + margin
                                               : sqrt(MAX(y_reach * y_reach - dy * dy, 0));
                append_column(buffer, &constants, binning, is_radial, position, (int64_t[]){x, y},
                              half_length);
            }
        }
        flush_candidates(buffer);
    }
}

VECTORISED void pair_kernel_count(const pair_kernel_t *kernel, const uint32_t *indices,
                                  size_t count, pair_histogram_t histogram)
{
    candidate_buffer_t buffer = {.kernel = kernel, .histogram = histogram};
    const pair_bins_t *bins = kernel->query.bins;
    if (bins->binning == PAIR_BINS_S)
        count_pairs(&buffer, indices, count, PAIR_BINS_S, false);
    else if (bins->binning == PAIR_BINS_S_MU && !bins->is_radial)
        count_pairs(&buffer, indices, count, PAIR_BINS_S_MU, false);
    else if (bins->binning == PAIR_BINS_S_MU)
        count_pairs(&buffer, indices, count, PAIR_BINS_S_MU, true);
    else if (!bins->is_radial)
        count_pairs(&buffer, indices, count, PAIR_BINS_RP_PI, false);
    else
        count_pairs(&buffer, indices, count, PAIR_BINS_RP_PI, true);
}
