#include "field/clustering/correlation.h"

#include "field/clustering/regions.h"

#include <gsl/gsl_sf_legendre.h>
#include <math.h>

typedef struct {
    const clustering_input_t *input;
    const execution_context_t *execution;
    arena_t *arena;
    correlation_t *correlation;
} correlation_builder_t;

/* Counts the pairs of two sets, and divides their sums by the total weight of all their pairs. */
static bool count_normalised_pairs(const correlation_builder_t *builder, const point_set_t *first,
                                   const point_set_t *second, pair_counts_t *pairs,
                                   error_info_t *error)
{
    const correlation_t *correlation = builder->correlation;
    const pair_query_t query = {.first = first,
                                .second = second,
                                .is_ordered = builder->input->first == builder->input->second,
                                .box_size = builder->input->box_size,
                                .bins = &correlation->bins,
                                .region_count = correlation->region_count};
    if (!pair_count_points(&query, builder->execution, builder->arena, pairs, error))
        return false;
    const double total = (point_set_sum_weights(first, 1) * point_set_sum_weights(second, 1) -
                          (first == second ? point_set_sum_weights(first, 2) : 0)) /
                         (query.is_ordered ? 2 : 1);
    for (size_t i = 0; i < query.region_count * pair_bins_get_count(query.bins); i++)
        pairs->sums[i] /= total;
    return true;
}

static bool add_catalogue_randoms(const correlation_builder_t *builder, error_info_t *error)
{
    const clustering_sample_t *first = builder->input->first;
    const clustering_sample_t *second = builder->input->second;
    correlation_t *correlation = builder->correlation;
    pair_counts_t dr, rd, rr;
    if (!count_normalised_pairs(builder, &first->data, &second->randoms, &dr, error) ||
        !count_normalised_pairs(builder, &first->randoms, &second->data, &rd, error) ||
        !execution_report_progress(builder->execution, "counting pairs of randoms", 0.3, error) ||
        !count_normalised_pairs(builder, &first->randoms, &second->randoms, &rr, error))
        return false;
    correlation->denominators = rr.sums;
    for (size_t i = 0; i < correlation->region_count * pair_bins_get_count(&correlation->bins); i++)
        correlation->numerators[i] += rr.sums[i] - dr.sums[i] - rd.sums[i];
    return true;
}

static bool add_uniform_randoms(const correlation_builder_t *builder, size_t side_count,
                                error_info_t *error)
{
    const clustering_input_t *input = builder->input;
    correlation_t *correlation = builder->correlation;
    const size_t region_count = correlation->region_count;
    const size_t bin_count = pair_bins_get_count(&correlation->bins);
    double *rd_shares = ARENA_NEW_ARRAY(builder->arena, double, region_count *bin_count);
    correlation->denominators = ARENA_NEW_ARRAY(builder->arena, double, region_count *bin_count);
    if (builder->arena->failed)
        return fail_no_memory(error);
    if (region_count > 1 &&
        !regions_compute_uniform_shares(&input->second->data, input->box_size, side_count,
                                        &correlation->bins, input->first == input->second,
                                        builder->execution, rd_shares, error))
        return false;
    const point_set_t *data = &input->first->data;
    const double total_weight = point_set_sum_weights(data, 1);
    double region_weights[MAX_REGION_COUNT] = {};
    for (size_t i = 0; i < data->count; i++)
        region_weights[data->regions[i]] += point_set_get_weight(data, i);
    for (size_t bin = 0; bin < bin_count; bin++) {
        const double rr =
            pair_bins_compute_volume(&correlation->bins, bin) / pow(input->box_size, 3);
        for (size_t region = 0; region < region_count; region++) {
            const size_t i = region * bin_count + bin;
            const double dr_share = region_weights[region] / total_weight;
            correlation->denominators[i] = rr / (double)region_count;
            correlation->numerators[i] += correlation->denominators[i] -
                                          rr * (dr_share + (region_count > 1 ? rd_shares[i] : 1));
        }
    }
    return true;
}

bool correlation_measure(const clustering_input_t *input, const pair_bins_t *bins,
                         size_t side_count, const execution_context_t *execution, arena_t *arena,
                         correlation_t *correlation, error_info_t *error)
{
    *correlation =
        (correlation_t){.bins = *bins, .region_count = side_count * side_count * side_count};
    const correlation_builder_t builder = {input, execution, arena, correlation};
    pair_counts_t dd;
    if (!regions_assign_points(input, side_count, arena, error) ||
        !execution_report_progress(execution, "counting pairs", 0.1, error) ||
        !count_normalised_pairs(&builder, &input->first->data, &input->second->data, &dd, error))
        return false;
    correlation->pair_counts = dd.counts;
    correlation->numerators = dd.sums;
    return input->box_size > 0 ? add_uniform_randoms(&builder, side_count, error)
                               : add_catalogue_randoms(&builder, error);
}

correlation_estimate_t correlation_combine_bins(const correlation_t *correlation, size_t first_bin,
                                                const double *coefficients, size_t count)
{
    const size_t region_count = correlation->region_count;
    const size_t stride = pair_bins_get_count(&correlation->bins);
    correlation_estimate_t estimate = {};
    double deviations[MAX_REGION_COUNT] = {}; /* of the estimates that omit one region */
    for (size_t i = 0; i < count; i++) {
        const double *numerators = correlation->numerators + first_bin + i;
        const double *denominators = correlation->denominators + first_bin + i;
        double numerator = 0;
        double denominator = 0;
        for (size_t region = 0; region < region_count; region++) {
            numerator += numerators[region * stride];
            denominator += denominators[region * stride];
        }
        const double value = denominator > 0 ? numerator / denominator : NAN;
        estimate.value += coefficients[i] * value;
        estimate.pair_count += correlation->pair_counts[first_bin + i];
        for (size_t region = 0; region < region_count; region++)
            deviations[region] +=
                coefficients[i] * ((numerator - numerators[region * stride]) /
                                       (denominator - denominators[region * stride]) -
                                   value);
    }
    double sum = 0;
    double square_sum = 0;
    for (size_t region = 0; region < region_count; region++) {
        sum += deviations[region];
        square_sum += deviations[region] * deviations[region];
    }
    const double n = (double)region_count;
    const double variance = (n - 1) / n * (square_sum - sum * sum / n);
    estimate.error = region_count > 1 && isfinite(variance) ? sqrt(fmax(variance, 0)) : NAN;
    return estimate;
}

/* Returns (2 order + 1) times the integral of the Legendre polynomial from 0 to `mu`. */
static double integrate_legendre(int order, double mu)
{
    return gsl_sf_legendre_Pl(order + 1, mu) - (order > 0 ? gsl_sf_legendre_Pl(order - 1, mu) : 0);
}

void correlation_get_multipole_coefficients(int order, size_t count, double *coefficients)
{
    for (size_t i = 0; i < count; i++)
        coefficients[i] = integrate_legendre(order, (double)(i + 1) / (double)count) -
                          integrate_legendre(order, (double)i / (double)count);
}
