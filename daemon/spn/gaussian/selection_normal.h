/* The selection normal distribution: the marginal of one coordinate of a bivariate Gaussian whose
 * other coordinate is truncated. */
#pragma once

/* The distribution of Y = mean + slope W + residual_sd E, for independent standard normals W and E
 * with W truncated to [low, high]. */
typedef struct {
    double mean, slope, residual_sd;
    double low, high;
    double log_mass; /* ln P(low <= W <= high) before truncation */
} spn_selection_normal_t;

constexpr int SPN_SELECTION_NODE_COUNT = 32;

double spn_compute_selection_cdf(const spn_selection_normal_t *distribution, double y);
double spn_compute_selection_pdf(const spn_selection_normal_t *distribution, double y);

/* Fills a quadrature rule for W, with `weights` that sum to 1. */
void spn_compute_selection_nodes(const spn_selection_normal_t *distribution,
                                 double nodes[SPN_SELECTION_NODE_COUNT],
                                 double weights[SPN_SELECTION_NODE_COUNT]);
