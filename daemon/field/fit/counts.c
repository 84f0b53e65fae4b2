#include "field/fit/counts.h"

#include "common/macros.h"
#include "field/mesh/field_ops.h"

constexpr double BLOCK_WIDTH = 25; /* Mpc/h */
constexpr double MIN_EXPECTED_COUNT = 3;

/* The widths, in Mpc/h, of the cubes that are searched for holes in every position. */
static const double CUBE_WIDTHS[] = {25, 37, 50, 75};
/* Empty cubes within this fraction of their width of each other are one void. */
constexpr double VOID_EXTENT = 0.5;
/* Real voids are this factor more frequent than negative binomial ones, with this relative sd. */
constexpr double EMPTY_COUNT_FACTOR = 1.3;
constexpr double EMPTY_COUNT_TOLERANCE = 0.2;

/* The tolerated rms of the counts about a power law of the real-space density, beyond shot noise,
 * and the relative sd of the resulting χ². */
constexpr double COUNT_TOLERANCE = 0.3;
constexpr double CHI_SQUARE_TOLERANCE = 0.2;

typedef struct {
    mesh_t mesh;
    mesh_field_t counts, expected;
} block_counts_t;

static block_counts_t count_blocks(fit_sample_field_t *field)
{
    block_counts_t blocks = {field->mesh, mesh_borrow_field(&field->workspace),
                             mesh_borrow_field(&field->workspace)};
    for (size_t axis = 0; axis < 3; axis++)
        blocks.mesh.shape[axis] =
            MIN((size_t)fmax(round(field->mesh.box_size[axis] / BLOCK_WIDTH), 1),
                field->mesh.shape[axis]);
    fit_sum_cells(&field->mesh, field->counts.data, &blocks.mesh, blocks.counts.data);
    fit_sum_cells(&field->mesh, field->expected.data, &blocks.mesh, blocks.expected.data);
    return blocks;
}

static void release_blocks(fit_sample_field_t *field, const block_counts_t *blocks)
{
    mesh_return_field(&field->workspace, blocks->expected);
    mesh_return_field(&field->workspace, blocks->counts);
}

/* Replaces each value by the sum of the `width` cells that start there along `axis`. */
static void sum_along_axis(const mesh_t *mesh, size_t axis, size_t width, float *values)
{
    size_t length = mesh->shape[axis];
    size_t stride = axis == 0 ? mesh_get_plane_cell_count(mesh) : axis == 1 ? mesh->shape[2] : 1;
    float line[2 * MESH_MAX_CELLS] = {};
    for (size_t block = 0; block < mesh_get_cell_count(mesh); block += length * stride)
        for (float *first = values + block; first < values + block + stride; first++) {
            for (size_t i = 0; i < length; i++)
                line[i] = line[i + length] = first[i * stride];
            double sum = 0;
            for (size_t i = 0; i < width; i++)
                sum += line[i];
            for (size_t i = 0; i < length; i++) {
                first[i * stride] = (float)sum;
                sum += (double)line[i + width] - line[i];
            }
        }
}

/* Returns the observed and the predicted number of voids that hold a cube of about `*width`, and
 * sets that to the actual width. */
static fit_result_t count_voids(fit_sample_field_t *field, const fit_clustering_t *clustering,
                                double *width)
{
    constexpr size_t CELL_STRIDE = 3; /* neighbouring cubes overlap, so not all are needed */
    const mesh_t *mesh = &field->mesh;
    block_counts_t cubes = {*mesh, mesh_borrow_field(&field->workspace),
                            mesh_borrow_field(&field->workspace)};
    mesh_copy_field(field->context, field->counts, cubes.counts);
    mesh_copy_field(field->context, field->expected, cubes.expected);
    mesh_field_t squares = mesh_borrow_field(&field->workspace);
    mesh_multiply_fields(field->context, field->expected, field->expected, squares);
    double volume = 1;
    for (size_t axis = 0; axis < 3; axis++) {
        size_t cell_count =
            MIN((size_t)fmax(round(*width / mesh_get_spacing(mesh, axis)), 1), mesh->shape[axis]);
        sum_along_axis(mesh, axis, cell_count, cubes.counts.data);
        sum_along_axis(mesh, axis, cell_count, cubes.expected.data);
        sum_along_axis(mesh, axis, cell_count, squares.data);
        volume *= (double)cell_count * mesh_get_spacing(mesh, axis);
    }
    *width = cbrt(volume);
    double sigma =
        linear_power_compute_sigma(field->input->spectrum, cbrt(3 * volume / (4 * M_PI)));
    float cells_per_cube = (float)(volume / mesh_get_cell_volume(mesh));
    float cube_variance = (float)(clustering->amplitude * sigma * sigma +
                                  fmax(clustering->noise - clustering->shot_noise, 0) / volume);
    double voids_per_cell =
        fmin(CELL_STRIDE * mesh_get_cell_volume(mesh) / (volume * pow(VOID_EXTENT, 3)), 1);
    fit_result_t result = {.name = "voids"};
    for (size_t cell = 0; cell < mesh_get_cell_count(mesh); cell += CELL_STRIDE) {
        float expected = cubes.expected.data[cell] / (float)field->mean_square_weight;
        if (expected < MIN_EXPECTED_COUNT)
            continue;
        /* At an edge only a part of the cube is observed, and a smaller volume varies more. */
        float inverse_fraction = cells_per_cube * squares.data[cell] /
                                 (cubes.expected.data[cell] * cubes.expected.data[cell]);
        float variance = cube_variance * powf(fmaxf(inverse_fraction, 1), 2.0F / 3);
        result.value += voids_per_cell * (cubes.counts.data[cell] < 1e-4);
        result.expected += voids_per_cell * powf(1 + expected * variance, -1 / variance);
    }
    mesh_return_field(&field->workspace, squares);
    release_blocks(field, &cubes);
    double tolerated = EMPTY_COUNT_FACTOR * result.expected + 1;
    result.z = 2 * (sqrt(result.value + 1) - sqrt(tolerated)) /
               hypot(1, EMPTY_COUNT_TOLERANCE * sqrt(tolerated));
    return result;
}

void fit_test_voids(fit_sample_field_t *field, const fit_clustering_t *clustering)
{
    fit_result_t worst = {.z = -INFINITY};
    double worst_width = 0;
    for (size_t i = 0; i < ARRAY_SIZE(CUBE_WIDTHS); i++) {
        double width = CUBE_WIDTHS[i];
        fit_result_t result = count_voids(field, clustering, &width);
        if (result.z > worst.z) {
            worst = result;
            worst_width = width;
        }
    }
    if (fit_add_result(field->report, worst) > FIT_MAX_Z)
        warning_list_add(&field->report->warnings, "empty_regions",
                         "%s: about %.0f cubes of %.0f Mpc/h have no tracer, where the clustering "
                         "predicts %.2g, and the chain takes them for voids; give a \"mask\" or "
                         "\"randoms\" that exclude the unobserved regions, and check for "
                         "repeated rows",
                         field->label, worst.value, worst_width, worst.expected);
}

/* Returns the mean squared residual of the counts about expected × density^`exponent`, in units of
 * its tolerated variance. Sets `*block_count` to the number of blocks that it covers. */
static double compute_count_residual(const block_counts_t *blocks, const float *densities,
                                     double exponent, double mean_square_weight,
                                     double *block_count)
{
    double total_count = 0, total_rate = 0, sum = 0;
    *block_count = 0;
    for (int pass = 0; pass < 2; pass++)
        for (size_t block = 0; block < mesh_get_cell_count(&blocks->mesh); block++) {
            if (blocks->expected.data[block] < MIN_EXPECTED_COUNT)
                continue;
            double rate = blocks->expected.data[block] * powf(densities[block], (float)exponent);
            if (pass == 0) {
                total_count += blocks->counts.data[block];
                total_rate += rate;
                ++*block_count;
                continue;
            }
            rate *= total_count / total_rate;
            /* Anscombe's transform gives a Poisson count a variance of 1. */
            double residual = 2 * (sqrt(blocks->counts.data[block] + 0.375) - sqrt(rate + 0.375));
            sum += residual * residual /
                   (mean_square_weight + COUNT_TOLERANCE * COUNT_TOLERANCE * rate);
        }
    return sum / *block_count;
}

void fit_test_predicted_counts(fit_sample_field_t *field, mesh_field_t contrast)
{
    block_counts_t blocks = count_blocks(field);
    mesh_field_t densities = mesh_borrow_field(&field->workspace);
    for (size_t cell = 0; cell < mesh_get_cell_count(&field->mesh); cell++)
        contrast.data[cell] = (1 + contrast.data[cell]) * field->expected.data[cell];
    fit_sum_cells(&field->mesh, contrast.data, &blocks.mesh, densities.data);
    for (size_t block = 0; block < mesh_get_cell_count(&blocks.mesh); block++)
        densities.data[block] =
            fmaxf(densities.data[block] / fmaxf(blocks.expected.data[block], 1e-6F), 1e-3F);
    /* The exponent is free, so the test does not depend on a model's form of the bias. */
    double residual = INFINITY, block_count = 0;
    for (int step = -2; step < 6; step++)
        residual = fmin(residual, compute_count_residual(&blocks, densities.data, pow(1.3, step),
                                                         field->mean_square_weight, &block_count));
    mesh_return_field(&field->workspace, densities);
    release_blocks(field, &blocks);
    if (block_count == 0)
        return;
    double z = fit_compute_power_z(residual, block_count, CHI_SQUARE_TOLERANCE);
    if (fit_add_result(field->report, (fit_result_t){"predicted_counts", residual, 1, z}) >
        FIT_MAX_Z)
        warning_list_add(&field->report->warnings, "counts_mismatch",
                         "%s: the counts in blocks of %.0f Mpc/h scatter about those that a "
                         "posterior draw predicts with %.1f times the expected variance; check for "
                         "repeated rows, the mask and \"line_of_sight\"",
                         field->label, cbrt(mesh_get_cell_volume(&blocks.mesh)), residual);
}
