/* Non-Gaussian univariate leaves of imported models. They model a variable's value directly, not
 * its latent. To add a family, add a row to SPN_FAMILIES. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Model files store these values. Each comment lists the family's parameters. */
enum : uint32_t {
    SPN_FAMILY_LOG_NORMAL = 0, /* mean and sd of ln x */
    SPN_FAMILY_GAMMA = 1,      /* shape and rate */
    SPN_FAMILY_POISSON = 2,    /* mean */
    SPN_FAMILY_HISTOGRAM = 3,  /* n + 1 bin edges, then n densities */
    SPN_FAMILY_COUNT
};

typedef struct {
    const char *name;
    bool is_integer;
    bool (*is_valid)(const double *parameters, size_t parameter_count);
    double (*compute_log_density)(const double *parameters, size_t parameter_count, double x);
    /* Returns E[X^order 1(X <= x)] for `order` 0 to 2. Order 0 is the CDF. */
    double (*compute_partial_moment)(const double *parameters, size_t parameter_count, int order,
                                     double x);
} spn_family_t;

extern const spn_family_t SPN_FAMILIES[SPN_FAMILY_COUNT];

/* A univariate leaf truncated to [low, high]. */
typedef struct {
    const spn_family_t *family;
    const double *parameters;
    size_t parameter_count;
    double low, high;
} spn_univariate_t;

/* Returns E[X^order 1(low < X <= min(x, high))], not normalized by the mass of the interval. */
double spn_univariate_get_moment(const spn_univariate_t *leaf, int order, double x);
double spn_univariate_get_log_mass(const spn_univariate_t *leaf);
double spn_univariate_get_quantile(const spn_univariate_t *leaf, double probability);
