#include "compute/random.h"
#include "spn/query/marginal/quantile.h"
#include "tests/unit/testing.h"

#include <gsl/gsl_cdf.h>

/* The standard deviations span many decades, so some terms are narrower than one step of the root
 * finder. */
static void test_latent_quantile_inverts_cdf(void **)
{
    random_stream_t random = random_create_stream(3, 0);
    spn_variable_t variable = spn_make_real_variable("x");
    for (size_t trial = 0; trial < 2000; trial++) {
        double terms[3][2 * SPN_TERM_LANES];
        spn_marginal_t marginal = {.variable = &variable,
                                   .gaussian_count = ARRAY_SIZE(*terms),
                                   .weights = terms[0],
                                   .means = terms[1],
                                   .sds = terms[2]};
        double log_sd_spread = (double)(trial % 4);
        for (size_t i = 0; i < marginal.gaussian_count; i++) {
            marginal.continuous_mass += marginal.weights[i] = exp(3 * random_draw_normal(&random));
            marginal.means[i] = (0.3 + log_sd_spread) * random_draw_normal(&random);
            marginal.sds[i] = exp(log_sd_spread * random_draw_normal(&random));
        }
        double mass = pow(random_draw_uniform(&random), 3) * marginal.continuous_mass;
        double latent = spn_compute_latent_quantile(&marginal, mass);
        double cumulative_mass = 0;
        for (size_t i = 0; i < marginal.gaussian_count; i++)
            cumulative_mass += marginal.weights[i] *
                               gsl_cdf_gaussian_P(latent - marginal.means[i], marginal.sds[i]);
        assert_near(cumulative_mass / mass, 1, 1e-7);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_latent_quantile_inverts_cdf),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
