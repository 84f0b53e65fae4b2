#include "spn/query/map/map_search.h"
#include "tests/unit/testing.h"

/* A lognormal has its mode at exp(mean - variance). Here that is 5 sd from the mean of a component
 * of weight 0.001, where the density is 20 times that at the other component's mode. */
static void test_map_search_finds_mode_far_from_all_draws(void **)
{
    error_info_t error;
    spn_model_t *model = spn_model_create(1, &error);
    assert_succeeds(model, error);
    model->variables[0].name = "x";
    model->variables[0].scale = SPN_SCALE_LOG;
    model->variables[0].lower = 0;
    spn_circuit_t *circuit = &model->circuit;
    uint32_t leaves[2];
    for (size_t i = 0; i < 2; i++) {
        leaves[i] = spn_circuit_add_gaussian(circuit, &(uint32_t){}, 1);
        spn_get_parameters(circuit, &circuit->nodes[leaves[i]])[1] = i ? 25 : 0.25;
    }
    spn_circuit_add_sum(circuit, leaves, (double[]){0.999, 0.001}, 2);
    assert_succeeds(spn_model_finalize(model, &error), error);
    const spn_condition_t no_evidence = {};
    spn_posterior_t posterior;
    double value = 0;
    spn_map_estimate_t estimate = {.values = &value};
    assert_succeeds(spn_condition_on_evidence(&posterior, model, &no_evidence, &error), error);
    assert_succeeds(spn_find_map_estimate(&posterior, &(size_t){}, 1, &estimate, nullptr, &error),
                    error);
    assert_near(log(value), -25, 1e-3);
    assert_near(estimate.log_density, log(0.001 / 5) - SPN_LOG_SQRT_2PI + 12.5, 1e-8);
    spn_posterior_release(&posterior);
    spn_model_destroy(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_map_search_finds_mode_far_from_all_draws),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
