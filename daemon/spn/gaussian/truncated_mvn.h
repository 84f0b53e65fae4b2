/* A multivariate normal distribution (MVN) truncated to a hyperrectangle.
 *
 * One dimension has a closed form, and two need one quadrature. More are integrated by Genz's
 * separation of variables: each coordinate is drawn from its interval conditional on the earlier
 * ones, on a randomly shifted lattice, and the point is weighted by the product of the intervals'
 * probabilities. Minimax tilting (minimax_tilting.h) keeps the relative error small far into the
 * tails, and bounds the weights, which allows exact rejection sampling. */
#pragma once

#include "common/arena.h"
#include "compute/random.h"
#include "spn/gaussian/selection_normal.h"

/* Includes the target coordinate. */
constexpr int SPN_MVN_MAX_DIMENSIONS = 41;

typedef struct {
    size_t dimension_count; /* truncated coordinates */
    bool has_target;        /* one unbounded coordinate follows the truncated ones */
    double mean[SPN_MVN_MAX_DIMENSIONS];
    double low[SPN_MVN_MAX_DIMENSIONS];
    double high[SPN_MVN_MAX_DIMENSIONS];
    double covariance[SPN_MVN_MAX_DIMENSIONS][SPN_MVN_MAX_DIMENSIONS];
} spn_mvn_parameters_t;

/* One step of the separation of variables. Coordinate `dimension` equals mean + scale t, where
 * low <= t <= high, and t is the dot product of the step's coefficients with the whitened
 * coordinates x. The coefficient of the step's own x is 1. */
typedef struct {
    size_t dimension;
    double mean, scale, low, high;
    double tilt;   /* mean of the unit-variance proposal for x */
    double saddle; /* the x that maximizes the weight; close to its truncated mean */
} spn_mvn_step_t;

typedef struct {
    size_t dimension_count;
    bool has_target;
    double log_weight_bound; /* upper bound on the log weights, and so on the log mass */
    spn_mvn_step_t steps[SPN_MVN_MAX_DIMENSIONS];
    /* The last member, so that spn_mvn_copy can omit the unused elements. */
    double coefficients[SPN_MVN_MAX_DIMENSIONS * SPN_MVN_MAX_DIMENSIONS];
} spn_truncated_mvn_t;

static inline const double *spn_mvn_get_coefficients(const spn_truncated_mvn_t *mvn, size_t step)
{
    return mvn->coefficients + step * (mvn->dimension_count + mvn->has_target);
}

/* Sorts the dimensions by increasing mass, factorizes the covariance and solves for the tilts. The
 * dimension with the largest influence on the target is last, where it is integrated exactly. */
void spn_mvn_init(spn_truncated_mvn_t *mvn, const spn_mvn_parameters_t *parameters);

const spn_truncated_mvn_t *spn_mvn_copy(const spn_truncated_mvn_t *mvn, arena_t *arena);

/* Requires at least two dimensions. Sets `*relative_error` to the standard error divided by the
 * mass. */
double spn_mvn_estimate_log_mass(const spn_truncated_mvn_t *mvn, size_t point_count,
                                 random_stream_t *random, double *relative_error);

typedef struct {
    double offsets[SPN_MVN_MAX_DIMENSIONS];
} spn_lattice_shift_t;

spn_lattice_shift_t spn_mvn_draw_lattice_shift(const spn_truncated_mvn_t *mvn,
                                               random_stream_t *random);

/* Evaluates `point_count` points from `first_point` of a lattice over all dimensions but the last.
 * Point i uses shifts[i % shift_count]. Fills `distributions` with the target's conditional
 * distribution at each point. The mean of the weights estimates the mass. */
void spn_mvn_evaluate_lattice(const spn_truncated_mvn_t *mvn, const spn_lattice_shift_t *shifts,
                              size_t shift_count, size_t first_point, size_t point_count,
                              spn_selection_normal_t *distributions, double *log_weights);

/* Both index `values` by dimension. */
void spn_mvn_draw_sample(const spn_truncated_mvn_t *mvn, random_stream_t *random, double *values);
void spn_mvn_get_saddle_point(const spn_truncated_mvn_t *mvn, double *values);
