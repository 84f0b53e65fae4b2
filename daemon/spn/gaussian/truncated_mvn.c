#include "spn/gaussian/truncated_mvn.h"

#include "spn/circuit/circuit.h"
#include "spn/gaussian/cholesky.h"
#include "spn/gaussian/minimax_tilting.h"
#include "spn/gaussian/truncated_normal.h"

static constexpr size_t SHIFT_COUNT = 8; /* independent lattice shifts, for the error estimate */
static constexpr size_t BATCH_SIZE = 32;
static constexpr size_t MAX_PROPOSALS = 2000;

static double compute_marginal_log_mass(const spn_mvn_parameters_t *parameters, size_t dimension)
{
    double sd = sqrt(parameters->covariance[dimension][dimension]);
    double mean = parameters->mean[dimension];
    return spn_truncate_normal((parameters->low[dimension] - mean) / sd,
                               (parameters->high[dimension] - mean) / sd)
        .log_mass;
}

/* Estimates the target's variance that is due to `dimension` varying within its interval. Narrow
 * intervals contribute little, so the lattice integrates them well. */
static double compute_target_influence(const spn_mvn_parameters_t *parameters, size_t dimension)
{
    double variance = parameters->covariance[dimension][dimension];
    double width = parameters->high[dimension] - parameters->low[dimension];
    double slope = parameters->covariance[parameters->dimension_count][dimension] / variance;
    return slope * slope * fmin(variance, width * width / 12);
}

static void sort_dimensions(const spn_mvn_parameters_t *parameters, uint8_t *order)
{
    double keys[SPN_MVN_MAX_DIMENSIONS];
    size_t dominant_dimension = 0;
    for (size_t dimension = 0; dimension < parameters->dimension_count; dimension++) {
        keys[dimension] =
            parameters->dimension_count > 1 ? compute_marginal_log_mass(parameters, dimension) : 0;
        if (parameters->has_target && compute_target_influence(parameters, dimension) >
                                          compute_target_influence(parameters, dominant_dimension))
            dominant_dimension = dimension;
    }
    if (parameters->has_target)
        keys[dominant_dimension] = INFINITY;
    for (size_t dimension = 0; dimension < parameters->dimension_count; dimension++) {
        size_t index = dimension;
        for (; index > 0 && keys[order[index - 1]] > keys[dimension]; index--)
            order[index] = order[index - 1];
        order[index] = dimension;
    }
    order[parameters->dimension_count] = parameters->dimension_count;
}

void spn_mvn_init(spn_truncated_mvn_t *mvn, const spn_mvn_parameters_t *parameters)
{
    uint8_t order[SPN_MVN_MAX_DIMENSIONS];
    size_t size = parameters->dimension_count + parameters->has_target;
    mvn->dimension_count = parameters->dimension_count;
    mvn->has_target = parameters->has_target;
    mvn->log_weight_bound = 0;
    sort_dimensions(parameters, order);
    spn_compute_cholesky(&parameters->covariance[0][0], SPN_MVN_MAX_DIMENSIONS, order, size,
                         mvn->coefficients);
    for (size_t step = 0; step < size; step++) {
        double *row = mvn->coefficients + step * size;
        size_t dimension = order[step];
        double mean = parameters->mean[dimension];
        double scale = row[step];
        mvn->steps[step] = (spn_mvn_step_t){.dimension = dimension,
                                            .mean = mean,
                                            .scale = scale,
                                            .low = (parameters->low[dimension] - mean) / scale,
                                            .high = (parameters->high[dimension] - mean) / scale};
        for (size_t i = 0; i <= step; i++)
            row[i] /= scale;
    }
    if (mvn->dimension_count > 1)
        spn_mvn_solve_tilting(mvn);
}

const spn_truncated_mvn_t *spn_mvn_copy(const spn_truncated_mvn_t *mvn, arena_t *arena)
{
    const double *end = spn_mvn_get_coefficients(mvn, mvn->dimension_count + mvn->has_target);
    return arena_copy(arena, mvn, (const char *)end - (const char *)mvn, 1);
}

typedef struct {
    double uniforms[SPN_MVN_MAX_DIMENSIONS][BATCH_SIZE];
    double whitened[SPN_MVN_MAX_DIMENSIONS][BATCH_SIZE];
    double log_weights[BATCH_SIZE];
    double low[BATCH_SIZE], high[BATCH_SIZE]; /* bounds of the current step, minus its tilt */
} proposal_batch_t;

/* Sets `sums` to the contribution of the first `known_count` whitened coordinates to t at
 * `step`. */
ALWAYS_INLINE void compute_offsets(const spn_truncated_mvn_t *mvn, size_t step, size_t known_count,
                                   const proposal_batch_t *batch, size_t count,
                                   double *restrict sums)
{
    for (size_t i = 0; i < count; i++)
        sums[i] = 0;
    for (size_t j = 0; j < known_count; j++)
        for (size_t i = 0; i < count; i++)
            sums[i] += spn_mvn_get_coefficients(mvn, step)[j] * batch->whitened[j][i];
}

ALWAYS_INLINE void compute_step_bounds(const spn_truncated_mvn_t *mvn, size_t step,
                                       proposal_batch_t *batch, size_t count)
{
    const spn_mvn_step_t *step_parameters = &mvn->steps[step];
    double sums[BATCH_SIZE];
    compute_offsets(mvn, step, step, batch, count, sums);
    for (size_t i = 0; i < count; i++) {
        batch->low[i] = step_parameters->low - sums[i] - step_parameters->tilt;
        batch->high[i] = step_parameters->high - sums[i] - step_parameters->tilt;
    }
}

/* Samples all dimensions but the last from `batch->uniforms`, and computes the bounds of the last,
 * which has no tilt. */
ALWAYS_INLINE void sample_proposals(const spn_truncated_mvn_t *mvn, proposal_batch_t *batch,
                                    size_t count)
{
    for (size_t i = 0; i < count; i++)
        batch->log_weights[i] = 0;
    for (size_t step = 0; step < mvn->dimension_count - 1; step++) {
        double tilt = mvn->steps[step].tilt;
        double quantiles[BATCH_SIZE];
        double log_masses[BATCH_SIZE];
        compute_step_bounds(mvn, step, batch, count);
        spn_invert_truncated_cdfs(count, batch->low, batch->high, batch->uniforms[step], quantiles,
                                  log_masses);
        for (size_t i = 0; i < count; i++) {
            batch->whitened[step][i] = quantiles[i] + tilt;
            batch->log_weights[i] += log_masses[i] - tilt * (tilt / 2 + quantiles[i]);
        }
    }
    compute_step_bounds(mvn, mvn->dimension_count - 1, batch, count);
}

spn_lattice_shift_t spn_mvn_draw_lattice_shift(const spn_truncated_mvn_t *mvn,
                                               random_stream_t *random)
{
    spn_lattice_shift_t shift = {};
    for (size_t step = 0; step < mvn->dimension_count - 1; step++)
        shift.offsets[step] = random_draw_uniform(random);
    return shift;
}

/* Fills `batch->uniforms` from Richtmyer's sequence. The tent transform makes the integrand
 * periodic. */
ALWAYS_INLINE void fill_lattice_uniforms(const spn_truncated_mvn_t *mvn,
                                         const spn_lattice_shift_t *shifts, size_t shift_count,
                                         size_t first_point, proposal_batch_t *batch, size_t count)
{
    static const uint8_t PRIMES[SPN_MAX_LEAF_LATENTS] = {
        2,   3,   5,   7,   11,  13,  17,  19,  23,  29,  31,  37,  41,  43,
        47,  53,  59,  61,  67,  71,  73,  79,  83,  89,  97,  101, 103, 107,
        109, 113, 127, 131, 137, 139, 149, 151, 157, 163, 167, 173};
    for (size_t step = 0; step < mvn->dimension_count - 1; step++) {
        double stride = sqrt(PRIMES[step]);
        for (size_t i = 0; i < count; i++) {
            size_t point = (first_point + i) / shift_count;
            double position =
                shifts[(first_point + i) % shift_count].offsets[step] + (double)point * stride;
            double folded = fabs(2 * (position - floor(position)) - 1);
            batch->uniforms[step][i] = 1e-12 + (1 - 2e-12) * folded;
        }
    }
}

VECTORISED void spn_mvn_evaluate_lattice(const spn_truncated_mvn_t *mvn,
                                         const spn_lattice_shift_t *shifts, size_t shift_count,
                                         size_t first_point, size_t point_count,
                                         spn_selection_normal_t *distributions, double *log_weights)
{
    size_t last_step = mvn->dimension_count - 1;
    size_t target_step = last_step + mvn->has_target;
    const spn_mvn_step_t *target = &mvn->steps[target_step];
    proposal_batch_t batch;
    for (size_t offset = 0; offset < point_count; offset += BATCH_SIZE) {
        double log_masses[BATCH_SIZE];
        double unused[2][BATCH_SIZE];
        double sums[BATCH_SIZE];
        size_t batch_size = MIN(point_count - offset, BATCH_SIZE);
        fill_lattice_uniforms(mvn, shifts, shift_count, first_point + offset, &batch, batch_size);
        sample_proposals(mvn, &batch, batch_size);
        spn_truncate_normals(batch_size, batch.low, batch.high, log_masses, unused[0], unused[1]);
        compute_offsets(mvn, target_step, last_step, &batch, batch_size, sums);
        for (size_t i = 0; i < batch_size; i++) {
            distributions[offset + i] = (spn_selection_normal_t){
                .mean = target->mean + target->scale * sums[i],
                .slope = target->scale * spn_mvn_get_coefficients(mvn, target_step)[last_step],
                .residual_sd = mvn->has_target ? target->scale : 0,
                .low = batch.low[i],
                .high = batch.high[i],
                .log_mass = log_masses[i]};
            log_weights[offset + i] = batch.log_weights[i] + log_masses[i];
        }
    }
}

/* Returns the log mass of a two-dimensional `mvn`, or NaN if the conditional mass of the second
 * dimension is too small for the absolute precision of the quadrature. */
static double integrate_bivariate(const spn_truncated_mvn_t *mvn)
{
    const spn_mvn_step_t *first_step = &mvn->steps[0];
    const spn_mvn_step_t *second_step = &mvn->steps[1];
    spn_selection_normal_t distribution = {
        .slope = spn_mvn_get_coefficients(mvn, 1)[0],
        .residual_sd = 1,
        .low = first_step->low,
        .high = first_step->high,
        .log_mass = spn_truncate_normal(first_step->low, first_step->high).log_mass};
    double conditional_mass =
        (isinf(second_step->high) ? 1
                                  : spn_compute_selection_cdf(&distribution, second_step->high)) -
        (isinf(second_step->low) ? 0 : spn_compute_selection_cdf(&distribution, second_step->low));
    return conditional_mass > 1e-4 ? distribution.log_mass + log(conditional_mass) : NAN;
}

VECTORISED double spn_mvn_estimate_log_mass(const spn_truncated_mvn_t *mvn, size_t point_count,
                                            random_stream_t *random, double *relative_error)
{
    *relative_error = 0;
    double log_mass = mvn->dimension_count == 2 ? integrate_bivariate(mvn) : NAN;
    if (!isnan(log_mass))
        return log_mass;

    spn_lattice_shift_t shifts[SHIFT_COUNT];
    for (size_t shift = 0; shift < SHIFT_COUNT; shift++)
        shifts[shift] = spn_mvn_draw_lattice_shift(mvn, random);
    point_count = DIV_ROUND_UP(point_count, BATCH_SIZE) * BATCH_SIZE;
    double sums[SHIFT_COUNT] = {}; /* of the weights divided by their bound */
    double total = 0;
    for (size_t first_point = 0; first_point < point_count; first_point += BATCH_SIZE) {
        spn_selection_normal_t distributions[BATCH_SIZE];
        double weights[BATCH_SIZE];
        spn_mvn_evaluate_lattice(mvn, shifts, SHIFT_COUNT, first_point, BATCH_SIZE, distributions,
                                 weights);
#pragma omp simd reduction(+ : total)
        for (size_t i = 0; i < BATCH_SIZE; i++)
            total += weights[i] = exp(MIN(MAX(weights[i] - mvn->log_weight_bound, -600), 600));
        for (size_t i = 0; i < BATCH_SIZE; i++)
            sums[i % SHIFT_COUNT] += weights[i];
    }
    for (size_t shift = 0; shift < SHIFT_COUNT; shift++)
        *relative_error += pow(SHIFT_COUNT * sums[shift] / total - 1, 2);
    *relative_error = sqrt(*relative_error / (SHIFT_COUNT * (SHIFT_COUNT - 1)));
    return mvn->log_weight_bound + log(total / (double)point_count);
}

static void unwhiten_point(const spn_truncated_mvn_t *mvn, const double *whitened, double *values)
{
    for (size_t step = 0; step < mvn->dimension_count; step++) {
        double sum = 0;
        for (size_t i = 0; i <= step; i++)
            sum += spn_mvn_get_coefficients(mvn, step)[i] * whitened[i];
        values[mvn->steps[step].dimension] = mvn->steps[step].mean + mvn->steps[step].scale * sum;
    }
}

/* Accepts a proposal with probability weight / bound. After MAX_PROPOSALS rejections, returns the
 * proposal that came closest to acceptance. */
void spn_mvn_draw_sample(const spn_truncated_mvn_t *mvn, random_stream_t *random, double *values)
{
    size_t last_step = mvn->dimension_count - 1;
    double best_whitened[SPN_MVN_MAX_DIMENSIONS] = {};
    double best_score = -INFINITY;
    proposal_batch_t batch;
    for (size_t attempt = 0; best_score < mvn->log_weight_bound && attempt < MAX_PROPOSALS;
         attempt++) {
        double quantile = 0;
        double log_mass = 0;
        for (size_t step = 0; step <= last_step; step++)
            batch.uniforms[step][0] = random_draw_uniform(random);
        sample_proposals(mvn, &batch, 1);
        spn_invert_truncated_cdfs(1, batch.low, batch.high, batch.uniforms[last_step], &quantile,
                                  &log_mass);
        batch.whitened[last_step][0] = quantile;
        double score = batch.log_weights[0] + log_mass - log(random_draw_uniform(random));
        for (size_t step = 0; score > best_score && step <= last_step; step++)
            best_whitened[step] = batch.whitened[step][0];
        best_score = fmax(best_score, score);
    }
    unwhiten_point(mvn, best_whitened, values);
}

void spn_mvn_get_saddle_point(const spn_truncated_mvn_t *mvn, double *values)
{
    double whitened[SPN_MVN_MAX_DIMENSIONS];
    for (size_t step = 0; step < mvn->dimension_count; step++)
        whitened[step] = mvn->steps[step].saddle;
    unwhiten_point(mvn, whitened, values);
}
