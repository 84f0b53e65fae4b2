#include "spn/gaussian/truncated_normal.h"
#include "tests/unit/testing.h"

static void test_vectorized_moments_match_scalar(void **)
{
    const double low[] = {-INFINITY, -1, 3, -41, 24.9, 25.1, 1, -INFINITY, 100, -8};
    const double high[] = {INFINITY, 2, INFINITY, -40, 26, 26, 1 + 1e-9, -40, 100.001, -7.9};
    double results[3][ARRAY_SIZE(low)];
    spn_truncate_normals(ARRAY_SIZE(low), low, high, results[0], results[1], results[2]);
    for (size_t i = 0; i < ARRAY_SIZE(low); i++) {
        spn_truncated_moments_t scalar = spn_truncate_normal(low[i], high[i]);
        assert_near(results[0][i], scalar.log_mass, 1e-9);
        assert_near(results[1][i], scalar.mean, 1e-9);
        assert_near(results[2][i], scalar.variance, 1e-8);
        assert_true(scalar.mean >= low[i] && scalar.mean <= high[i]);
    }
    assert_near(results[0][7], -804.608442, 1e-6);
}

static void test_vectorized_quantiles_match_scalar(void **)
{
    const double low[] = {-INFINITY, -1, 3, -41, 24.5, 25.1, 1, -INFINITY, 100, -8, -INFINITY};
    const double high[] = {INFINITY, 2, INFINITY, -40, 26, 26, 1 + 1e-9, -40, 100.001, -7.9, 1};
    const double probabilities[] = {1e-6, 0.02, 0.5, 0.7, 1 - 1e-6};
    for (size_t probability_index = 0; probability_index < ARRAY_SIZE(probabilities);
         probability_index++) {
        double quantiles[ARRAY_SIZE(low)];
        double repeated_probability[ARRAY_SIZE(low)];
        double log_masses[ARRAY_SIZE(low)];
        for (size_t i = 0; i < ARRAY_SIZE(low); i++)
            repeated_probability[i] = probabilities[probability_index];
        spn_invert_truncated_cdfs(ARRAY_SIZE(low), low, high, repeated_probability, quantiles,
                                  log_masses);
        for (size_t i = 0; i < ARRAY_SIZE(low); i++) {
            assert_near(quantiles[i],
                        spn_invert_truncated_cdf(low[i], high[i], probabilities[probability_index]),
                        1e-8);
            assert_near(log_masses[i], spn_truncate_normal(low[i], high[i]).log_mass, 1e-9);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_vectorized_moments_match_scalar),
        cmocka_unit_test(test_vectorized_quantiles_match_scalar),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
