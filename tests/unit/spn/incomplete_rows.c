#include "tests/unit/spn/incomplete_rows.h"

#include "tests/unit/testing.h"

static constexpr size_t INTEGER_VARIABLE = 3;
static constexpr size_t LEAF_COUNT = 3;

spn_model_t *create_collinear_model(random_stream_t *random, double noise_variance)
{
    static const char *const NAMES[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"};
    error_info_t error;
    spn_model_t *model = spn_model_create(FIXTURE_VARIABLE_COUNT, &error);
    assert_succeeds(model, error);
    uint32_t scope[FIXTURE_VARIABLE_COUNT];
    for (size_t i = 0; i < FIXTURE_VARIABLE_COUNT; i++)
        model->variables[scope[i] = i].name = NAMES[i];
    model->variables[INTEGER_VARIABLE].is_integer = true;
    uint32_t leaves[LEAF_COUNT];
    for (size_t leaf = 0; leaf < LEAF_COUNT; leaf++) {
        leaves[leaf] = spn_circuit_add_gaussian(&model->circuit, scope, FIXTURE_VARIABLE_COUNT);
        double *parameters =
            spn_get_parameters(&model->circuit, &model->circuit.nodes[leaves[leaf]]);
        double loadings[FIXTURE_VARIABLE_COUNT];
        for (size_t i = 0; i < FIXTURE_VARIABLE_COUNT; i++) {
            parameters[i] = i == 1 ? parameters[0] : random_draw_normal(random);
            loadings[i] = i == 1 ? loadings[0] : random_draw_normal(random);
            for (size_t j = 0; j <= i; j++)
                parameters[(i + 1) * FIXTURE_VARIABLE_COUNT + j] =
                    parameters[(j + 1) * FIXTURE_VARIABLE_COUNT + i] =
                        loadings[i] * loadings[j] + (i == j || i == 1);
        }
        parameters[2 * FIXTURE_VARIABLE_COUNT + 1] += noise_variance;
    }
    spn_circuit_add_sum(&model->circuit, leaves, (const double[]){0.5, 0.3, 0.2}, LEAF_COUNT);
    assert_succeeds(spn_model_finalize(model, &error), error);
    return model;
}

void draw_incomplete_rows(incomplete_rows_t *rows, random_stream_t *random)
{
    for (size_t row = 0; row < FIXTURE_ROW_COUNT; row++) {
        double shared_value = random_draw_normal(random);
        for (size_t i = 0; i < FIXTURE_VARIABLE_COUNT; i++) {
            double value = i < 2 ? shared_value : random_draw_normal(random);
            rows->cells[i][row] = random_draw_uniform(random) < 0.4 ? NAN
                                  : i == INTEGER_VARIABLE           ? round(value)
                                                                    : value;
            rows->columns[i] = rows->cells[i];
            rows->usages[i] = SPN_USAGE_SCORED;
        }
    }
}
