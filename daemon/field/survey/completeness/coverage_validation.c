#include "field/survey/completeness/coverage_validation.h"

#include "common/macros.h"

/* A block of BLOCK_WIDTH Mpc/h with over MIN_EXPECTED_COUNT expected tracers and none observed
 * cannot be a real void. */
constexpr double BLOCK_WIDTH = 40;
constexpr double MIN_EXPECTED_COUNT = 30;
/* The maximum fraction of the expected tracers that may lie in such blocks. */
constexpr double MAX_EMPTY_FRACTION = 0.05;

/* Weights repeat the mask's correction if their logarithm falls at least this steeply with that of
 * the completeness, and if the field would then be wrong by this rms. */
constexpr double MIN_CORRECTION_SLOPE = 0.4;
constexpr double MIN_CORRECTION_RMS = 0.03;

constexpr size_t MAX_BLOCKS_PER_AXIS = 12;

/* Returns the index of the block that contains `cell`. `block_shape` is the block count per
 * axis. */
static size_t get_block_index(const mesh_t *mesh, const size_t block_shape[3], size_t cell)
{
    size_t block = 0;
    for (size_t axis = 3; axis-- > 0; cell /= mesh->shape[axis])
        block = block * MAX_BLOCKS_PER_AXIS +
                cell % mesh->shape[axis] * block_shape[axis] / mesh->shape[axis];
    return block;
}

bool survey_validate_completeness(const survey_t *survey, const tracer_sample_t *sample,
                                  error_info_t *error)
{
    const mesh_t *mesh = &survey->mesh;
    size_t block_shape[3];
    for (size_t axis = 0; axis < 3; axis++)
        block_shape[axis] =
            (size_t)fmin(fmax(mesh->box_size[axis] / BLOCK_WIDTH, 1), MAX_BLOCKS_PER_AXIS);
    double expected[MAX_BLOCKS_PER_AXIS * MAX_BLOCKS_PER_AXIS * MAX_BLOCKS_PER_AXIS] = {},
                                                                total_completeness = 0,
                                                                empty_fraction = 0;
    for (size_t cell = 0; cell < mesh_get_cell_count(mesh); cell++) {
        expected[get_block_index(mesh, block_shape, cell)] += sample->completeness[cell];
        total_completeness += sample->completeness[cell];
    }
    if (total_completeness == 0)
        return fail_invalid_field(error, "box.mesh",
                                  "the completeness is zero in every cell: the survey is too thin "
                                  "for cells of %.3g Mpc/h; increase box.mesh",
                                  mesh_get_spacing(mesh, 0));
    for (size_t i = 0; i < sample->tracers.count; i++)
        expected[get_block_index(mesh, block_shape,
                                 mesh_find_cell(mesh, sample->tracers.positions[i]))] = 0;
    for (size_t block = 0; block < ARRAY_SIZE(expected); block++)
        if (expected[block] / total_completeness * (double)sample->tracers.count >
            MIN_EXPECTED_COUNT)
            empty_fraction += expected[block] / total_completeness;
    return empty_fraction <= MAX_EMPTY_FRACTION ||
           fail_invalid_field(error, "mask",
                              "the mask and selection predict %.0f%% of the tracers in regions "
                              "that have none (limit %.0f%%); check that they belong to this "
                              "catalogue, and check the mask's ordering and coordinates",
                              100 * empty_fraction, 100 * MAX_EMPTY_FRACTION);
}

bool survey_validate_weights(const angular_mask_t *mask, const tracer_set_t *tracers,
                             error_info_t *error)
{
    size_t stride = DIV_ROUND_UP(tracers->count, 50000);
    double count = 0, mean_completeness = 0, mean_weight = 0, variance = 0, covariance = 0;
    for (size_t i = 0; i < tracers->count; i += stride) { /* Welford's update, of the logarithms */
        double completeness = logf(angular_mask_evaluate(mask, tracers->positions[i]));
        double weight = logf(tracers->weights[i]);
        double deviation = completeness - mean_completeness;
        mean_completeness += deviation / ++count;
        mean_weight += (weight - mean_weight) / count;
        variance += deviation * (completeness - mean_completeness);
        covariance += deviation * (weight - mean_weight);
    }
    double slope = variance > 0 ? -covariance / variance : 0;
    double rms = slope * sqrt(variance / count);
    return slope < MIN_CORRECTION_SLOPE || rms < MIN_CORRECTION_RMS ||
           fail_invalid_field(
               error, "weight",
               "the weights vary as the completeness of the mask or the randoms to "
               "the power %.2f, so the same loss would be corrected twice, by %.0f%% "
               "rms; omit \"weight\", or use a binary mask or randoms with the same "
               "weights",
               -slope, 100 * rms);
}
