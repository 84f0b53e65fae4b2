#include "sampler/diagnostics.h"

#include "common/arena.h"
#include "common/macros.h"
#include "compute/simd.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_fft_halfcomplex.h>
#include <gsl/gsl_fft_real.h>
#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics_double.h>
#include <string.h>

/* Up to this many lags, direct sums are faster than an FFT. */
constexpr size_t MAX_DIRECT_LAG_COUNT = 256;
/* Geyer's estimator tries this many lags before it computes all of them. */
constexpr size_t INITIAL_LAG_COUNT = 32;

/* Faster than gsl_stats_mean, which uses long double and divides at every element. */
VECTORISED static double compute_mean(const double *values, size_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

VECTORISED static double compute_dot(const double *first, const double *second, size_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += first[i] * second[i];
    return sum;
}

/* Replaces `series`, which is zero-padded to at least twice its length, by its sums of lagged
 * products. */
static void autocorrelate_by_fft(double *series, size_t length)
{
    gsl_fft_real_radix2_transform(series, 1, length);
    /* The real part of frequency i is at i, and its imaginary part at length − i. */
    for (size_t i = 0; 2 * i <= length; i++) {
        series[i] *= series[i];
        if (i > 0 && 2 * i < length) {
            series[i] += series[length - i] * series[length - i];
            series[length - i] = 0;
        }
    }
    gsl_fft_halfcomplex_radix2_inverse(series, 1, length);
}

/* Returns the autocovariance at lags [0, lag_count), averaged over the chains, or nullptr if out of
 * memory. */
static double *compute_autocovariance(const mcmc_draws_t *draws, size_t lag_count, arena_t *arena)
{
    size_t count = draws->draw_count;
    size_t length = lag_count > MAX_DIRECT_LAG_COUNT ? 2 : count;
    while (lag_count > MAX_DIRECT_LAG_COUNT && length < 2 * count)
        length *= 2;
    double *series = ARENA_NEW_ARRAY(arena, double, length);
    double *covariance = ARENA_NEW_ARRAY(arena, double, lag_count);
    for (size_t chain = 0; !arena->failed && chain < draws->chain_count; chain++) {
        const double *values = draws->values + chain * count;
        double mean = compute_mean(values, count);
        memset(series + count, 0, (length - count) * sizeof *series);
        for (size_t i = 0; i < count; i++)
            series[i] = values[i] - mean;
        if (lag_count > MAX_DIRECT_LAG_COUNT)
            autocorrelate_by_fft(series, length);
        for (size_t lag = 0; lag < lag_count; lag++)
            covariance[lag] += (lag_count > MAX_DIRECT_LAG_COUNT
                                    ? series[lag]
                                    : compute_dot(series, series + lag, count - lag)) /
                               (double)(draws->chain_count * count);
    }
    return arena->failed ? nullptr : covariance;
}

bool mcmc_compute_autocorrelation(const mcmc_draws_t *draws, size_t lag_count, double *correlations,
                                  error_info_t *error)
{
    arena_t arena = {};
    const double *covariance = compute_autocovariance(draws, lag_count, &arena);
    for (size_t lag = 0; covariance && lag < lag_count; lag++)
        correlations[lag] = covariance[lag] / covariance[0];
    arena_release(&arena);
    return covariance || fail_no_memory(error);
}

/* `within` is the mean within-chain variance W. `total` adds the between-chain variance to estimate
 * the posterior variance. */
typedef struct {
    double within;
    double total;
} chain_variances_t;

static chain_variances_t compute_variances(const mcmc_draws_t *draws)
{
    double chain_count = (double)draws->chain_count;
    double grand_mean = compute_mean(draws->values, draws->chain_count * draws->draw_count);
    double within = 0;
    double between = 0;
    for (size_t chain = 0; chain < draws->chain_count; chain++) {
        const double *values = draws->values + chain * draws->draw_count;
        double mean = compute_mean(values, draws->draw_count);
        within += gsl_stats_variance_m(values, 1, draws->draw_count, mean) / chain_count;
        between += (mean - grand_mean) * (mean - grand_mean) / (chain_count - 1);
    }
    return (chain_variances_t){within, within * (1 - 1 / (double)draws->draw_count) + between};
}

static double compute_rhat(const mcmc_draws_t *draws)
{
    chain_variances_t variances = compute_variances(draws);
    return sqrt(variances.total / variances.within);
}

/* Geyer's initial monotone sequence estimator of the integrated autocorrelation time. Returns NaN
 * if the sequence is longer than `lag_count`, or if out of memory. */
static double estimate_correlation_length(const mcmc_draws_t *draws, size_t lag_count,
                                          arena_t *arena)
{
    const double *covariance =
        compute_autocovariance(draws, MIN(lag_count, draws->draw_count), arena);
    if (!covariance)
        return NAN;
    chain_variances_t variances = compute_variances(draws);
    double offset = 1 - variances.within / variances.total;
    double even_correlation = 1;
    double pair_sum = 1 + offset + covariance[1] / variances.total;
    double monotone_bound = INFINITY;
    double sum = 0;
    for (size_t lag = 2; lag + 2 < draws->draw_count && pair_sum > 0; lag += 2) {
        if (lag + 1 >= lag_count)
            return NAN;
        monotone_bound = fmin(monotone_bound, pair_sum);
        sum += monotone_bound;
        even_correlation = offset + covariance[lag] / variances.total;
        pair_sum = even_correlation + offset + covariance[lag + 1] / variances.total;
    }
    double length = 2 * sum - 1 + (even_correlation > 0 || pair_sum >= 0 ? even_correlation : 0);
    return fmax(length, 1 / log10((double)(draws->chain_count * draws->draw_count)));
}

static double compute_correlation_length(const mcmc_draws_t *draws, arena_t *arena)
{
    double length = estimate_correlation_length(draws, INITIAL_LAG_COUNT, arena);
    return isnan(length) ? estimate_correlation_length(draws, draws->draw_count, arena) : length;
}

/* Returns the ESS of the indicator of the values up to their quantile `probability`. `order` sorts
 * the values, and `indicators` is scratch space of the same length. */
static double compute_quantile_ess(const mcmc_draws_t *draws, const size_t *order,
                                   double probability, double *indicators, arena_t *arena)
{
    size_t count = draws->chain_count * draws->draw_count;
    double quantile = draws->values[order[(size_t)(probability * (double)(count - 1))]];
    if (quantile == draws->values[order[count - 1]]) /* the indicator is constant */
        return (double)count;
    for (size_t i = 0; i < count; i++)
        indicators[i] = draws->values[i] <= quantile;
    mcmc_draws_t indicator_draws = {indicators, draws->chain_count, draws->draw_count};
    return (double)count / compute_correlation_length(&indicator_draws, arena);
}

/* Rank-normalises `values` into `scores`; tied values get their mean rank. Leaves the sorting
 * permutation in `order`. */
static void compute_normal_scores(const double *values, size_t count, size_t *order, double *scores)
{
    gsl_sort_index(order, values, 1, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && values[order[end]] == values[order[first]])
            end++;
        double rank = (double)(first + end + 1) / 2;
        double score = gsl_cdf_ugaussian_Pinv((rank - 0.375) / ((double)count + 0.25));
        for (size_t i = first; i < end; i++)
            scores[order[i]] = score;
    }
}

static bool are_all_chains_varying(const mcmc_draws_t *draws)
{
    for (size_t chain = 0; chain < draws->chain_count; chain++) {
        double min_value;
        double max_value;
        gsl_stats_minmax(&min_value, &max_value, draws->values + chain * draws->draw_count, 1,
                         draws->draw_count);
        if (!(min_value < max_value) || !isfinite(max_value - min_value))
            return false;
    }
    return true;
}

/* `values` is split_chains->values, and is overwritten. */
static void diagnose_split_chains(const mcmc_draws_t *split_chains, double *values, arena_t *arena,
                                  mcmc_diagnostics_t *diagnostics)
{
    size_t count = split_chains->chain_count * split_chains->draw_count;
    size_t *order = ARENA_NEW_ARRAY(arena, size_t, count);
    double *scores = ARENA_NEW_ARRAY(arena, double, count);
    if (arena->failed)
        return;
    mcmc_draws_t normalised = {scores, split_chains->chain_count, split_chains->draw_count};
    compute_normal_scores(values, count, order, scores);
    diagnostics->correlation_length = compute_correlation_length(&normalised, arena);
    diagnostics->ess = (double)count / diagnostics->correlation_length;
    double bulk_rhat = compute_rhat(&normalised);
    double lower_tail_ess = compute_quantile_ess(split_chains, order, 0.05, scores, arena);
    diagnostics->tail_ess =
        fmin(lower_tail_ess, compute_quantile_ess(split_chains, order, 0.95, scores, arena));

    double median = (values[order[count / 2 - 1]] + values[order[count / 2]]) / 2;
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - median);
    compute_normal_scores(values, count, order, scores);
    diagnostics->rhat = fmax(bulk_rhat, compute_rhat(&normalised));
}

bool mcmc_compute_diagnostics(const mcmc_draws_t *draws, mcmc_diagnostics_t *diagnostics,
                              error_info_t *error)
{
    *diagnostics = (mcmc_diagnostics_t){NAN, NAN, NAN, NAN};
    if (draws->draw_count < MCMC_MIN_DIAGNOSTIC_DRAWS)
        return true;
    arena_t arena = {};
    size_t half_length = draws->draw_count / 2;
    double *values = ARENA_NEW_ARRAY(&arena, double, 2 * draws->chain_count * half_length);
    if (!values)
        return fail_no_memory(error);
    for (size_t half_index = 0; half_index < 2 * draws->chain_count; half_index++) {
        size_t first =
            half_index / 2 * draws->draw_count + half_index % 2 * (draws->draw_count - half_length);
        memcpy(values + half_index * half_length, draws->values + first,
               half_length * sizeof *values);
    }
    mcmc_draws_t split_chains = {values, 2 * draws->chain_count, half_length};
    if (are_all_chains_varying(&split_chains))
        diagnose_split_chains(&split_chains, values, &arena, diagnostics);
    else
        *diagnostics =
            (mcmc_diagnostics_t){.rhat = INFINITY, .ess = 0, .correlation_length = INFINITY};
    bool has_failed = arena.failed;
    arena_release(&arena);
    return !has_failed || fail_no_memory(error);
}
