#include "tests/unit/spn/random_model.h"

#include "tests/unit/testing.h"

static void fill_simplex(double *values, size_t count, random_stream_t *random)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i] = 0.2 + random_draw_uniform(random);
    for (size_t i = 0; i < count; i++)
        values[i] /= total;
}

static uint32_t add_random_leaf(spn_circuit_t *circuit, const uint32_t *scope, size_t count,
                                random_stream_t *random)
{
    uint32_t node_index = spn_circuit_add_gaussian(circuit, scope, count);
    size_t latent_count = circuit->nodes[node_index].latent_count;
    double *parameters = spn_get_parameters(circuit, &circuit->nodes[node_index]);
    double loadings[LATENT_COUNT];
    for (size_t i = 0; i < latent_count; i++) {
        parameters[i] = 2 * random_draw_uniform(random) - 1;
        loadings[i] = 1.4 * random_draw_uniform(random) - 0.7;
        for (size_t j = 0; j <= i; j++)
            parameters[(i + 1) * latent_count + j] = parameters[(j + 1) * latent_count + i] =
                loadings[i] * loadings[j] + 0.4 * (i == j);
    }
    parameters += latent_count * (latent_count + 1);
    for (size_t i = 0; i < count; i++) {
        size_t state_count = spn_count_states(&circuit->variables[scope[i]]);
        if (state_count > 1)
            fill_simplex(parameters, state_count, random);
        parameters += state_count > 1 ? state_count : 0;
    }
    return node_index;
}

static uint32_t add_random_sum(spn_circuit_t *circuit, const uint32_t *children, size_t count,
                               random_stream_t *random)
{
    double weights[3];
    fill_simplex(weights, count, random);
    return spn_circuit_add_sum(circuit, children, weights, count);
}

spn_model_t *create_random_model(random_stream_t *random)
{
    static const uint32_t FULL_SCOPE[] = {VARIABLE_X, VARIABLE_Y, VARIABLE_K, VARIABLE_A};
    error_info_t error;
    spn_model_t *model = spn_model_create(VARIABLE_COUNT, &error);
    assert_succeeds(model, error);
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        model->variables[i].name = (const char *[]){"X", "Y", "K", "A"}[i];
    spn_variable_t *variables = model->variables;
    variables[VARIABLE_X].levels = &POINT_MASS;
    variables[VARIABLE_X].level_count = 1;
    variables[VARIABLE_Y].scale = variables[VARIABLE_K].scale = SPN_SCALE_LOG;
    variables[VARIABLE_Y].lower = variables[VARIABLE_K].lower = 0;
    variables[VARIABLE_Y].sd = variables[VARIABLE_K].sd = 0.5;
    variables[VARIABLE_K].mean = variables[VARIABLE_K].linear_width = 1;
    variables[VARIABLE_K].is_integer = true;
    variables[VARIABLE_A].scale = SPN_SCALE_NONE;
    variables[VARIABLE_A].levels = CATEGORIES;
    variables[VARIABLE_A].level_count = ARRAY_SIZE(CATEGORIES);

    spn_circuit_t *circuit = &model->circuit;
    size_t split = 1 + random_draw_index(random, 3);
    uint32_t shared_leaves[] = {add_random_leaf(circuit, FULL_SCOPE, split, random),
                                add_random_leaf(circuit, FULL_SCOPE, split, random)};
    uint32_t root_children[3] = {add_random_leaf(circuit, FULL_SCOPE, VARIABLE_COUNT, random)};
    for (size_t i = 1; i < 3; i++) {
        uint32_t sum = add_random_sum(circuit, shared_leaves, 2, random);
        uint32_t factors[] = {
            sum, add_random_leaf(circuit, FULL_SCOPE + split, VARIABLE_COUNT - split, random)};
        root_children[i] = spn_circuit_add_product(circuit, factors, 2);
    }
    add_random_sum(circuit, root_children, 3, random);
    assert_succeeds(spn_model_finalize(model, &error), error);
    return model;
}
