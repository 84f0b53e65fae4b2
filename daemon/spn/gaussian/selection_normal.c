#include "spn/gaussian/selection_normal.h"

#include "spn/gaussian/truncated_normal.h"

#include <gsl/gsl_integration.h>

/* Quadrature omits the range where the log density is below its maximum minus this cutoff. */
static constexpr double LOG_DENSITY_CUTOFF = 24.0;

/* Fills a Gauss-Legendre rule for the part of the distribution of W that lies in [from, to]. */
VECTORISED static void compute_nodes_between(const spn_selection_normal_t *distribution,
                                             double from, double to, double *nodes, double *weights)
{
    double mode = fmin(fmax(0, distribution->low), distribution->high);
    double cutoff = sqrt(mode * mode + 2 * LOG_DENSITY_CUTOFF);
    from = fmax(fmax(from, distribution->low), -cutoff);
    to = fmax(fmin(fmin(to, distribution->high), cutoff), from);
    double midpoint = 0.5 * (from + to);
    double half_width = 0.5 * (to - from);

    /* GSL returns a static table for this order, so the call cannot fail and needs no free. */
    const gsl_integration_glfixed_table *rule =
        gsl_integration_glfixed_table_alloc(SPN_SELECTION_NODE_COUNT);
    for (size_t i = 0; i < SPN_SELECTION_NODE_COUNT / 2; i++) {
        nodes[2 * i] = midpoint - half_width * rule->x[i];
        nodes[2 * i + 1] = midpoint + half_width * rule->x[i];
        weights[2 * i] = weights[2 * i + 1] = half_width * rule->w[i];
    }
    double offset = SPN_LOG_SQRT_2PI + distribution->log_mass;
#pragma omp simd
    for (size_t i = 0; i < SPN_SELECTION_NODE_COUNT; i++)
        weights[i] *= exp(MAX(-0.5 * nodes[i] * nodes[i] - offset, -600));
}

void spn_compute_selection_nodes(const spn_selection_normal_t *distribution,
                                 double nodes[SPN_SELECTION_NODE_COUNT],
                                 double weights[SPN_SELECTION_NODE_COUNT])
{
    compute_nodes_between(distribution, -INFINITY, INFINITY, nodes, weights);
}

/* P(Y < y | W) is 1 on one side of a band in W and 0 on the other, so only the band needs
 * quadrature, at any correlation. */
VECTORISED double spn_compute_selection_cdf(const spn_selection_normal_t *distribution, double y)
{
    double offset = y - distribution->mean;
    double slope = distribution->slope;
    double precision = 1 / distribution->residual_sd;
    if (slope == 0)
        return spn_normal_cdf(offset * precision);
    double half_band = sqrt(2 * LOG_DENSITY_CUTOFF) * distribution->residual_sd / fabs(slope);
    double from = offset / slope - half_band;
    double to = offset / slope + half_band;
    spn_truncated_moments_t saturated =
        slope > 0 ? spn_truncate_normal(distribution->low, fmin(from, distribution->high))
                  : spn_truncate_normal(fmax(to, distribution->low), distribution->high);
    double total = exp(saturated.log_mass - distribution->log_mass);
    if (to <= distribution->low || from >= distribution->high)
        return total;

    double nodes[SPN_SELECTION_NODE_COUNT];
    double weights[SPN_SELECTION_NODE_COUNT];
    compute_nodes_between(distribution, from, to, nodes, weights);
#pragma omp simd reduction(+ : total)
    for (size_t i = 0; i < SPN_SELECTION_NODE_COUNT; i++)
        total += weights[i] * spn_normal_cdf((offset - slope * nodes[i]) * precision);
    return fmin(total, 1);
}

double spn_compute_selection_pdf(const spn_selection_normal_t *distribution, double y)
{
    double sd = hypot(distribution->slope, distribution->residual_sd);
    double z_score = (y - distribution->mean) / sd;
    double conditional_mean = z_score * distribution->slope / sd;
    double conditional_sd = distribution->residual_sd / sd;
    spn_truncated_moments_t moments =
        spn_truncate_normal((distribution->low - conditional_mean) / conditional_sd,
                            (distribution->high - conditional_mean) / conditional_sd);
    return exp(moments.log_mass - distribution->log_mass - 0.5 * z_score * z_score -
               SPN_LOG_SQRT_2PI) /
           sd;
}
