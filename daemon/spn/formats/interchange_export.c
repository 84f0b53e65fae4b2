#include "spn/formats/interchange_export.h"

#include <stdlib.h>

static bool is_portable(const spn_variable_t *variable)
{
    return variable->scale == SPN_SCALE_NONE ||
           (variable->scale != SPN_SCALE_ASINH && !variable->is_integer && !variable->level_count &&
            !spn_has_asymptotes(variable));
}

/* Exports the levels as values if all are integers in [0, SPN_MAX_LEVELS), and otherwise as their
 * indices. */
static uint32_t export_categorical(const spn_circuit_t *circuit, size_t edge,
                                   spn_circuit_t *interchange)
{
    const spn_variable_t *variable = &circuit->variables[circuit->edges[edge]];
    bool keeps_values = true;
    for (size_t i = 0; i < variable->level_count; i++)
        keeps_values &= variable->levels[i] == floor(variable->levels[i]) &&
                        variable->levels[i] >= 0 && variable->levels[i] < SPN_MAX_LEVELS;
    double pairs[2 * SPN_MAX_LEVELS];
    for (size_t i = 0; i < variable->level_count; i++) {
        pairs[2 * i] = keeps_values ? variable->levels[i] : (double)i;
        pairs[2 * i + 1] = spn_get_state_probability(circuit, edge, i);
    }
    return spn_interchange_add_leaf(interchange, SPN_INTERCHANGE_CATEGORICAL, circuit->edges[edge],
                                    pairs, 2 * variable->level_count);
}

static bool export_gaussian_leaf(const spn_circuit_t *circuit, const spn_node_t *leaf,
                                 uint32_t *factors, spn_circuit_t *interchange, uint32_t *node,
                                 error_info_t *error)
{
    const uint32_t *variables = spn_get_edges(circuit, leaf);
    const spn_variable_t *variable = &circuit->variables[variables[0]];
    if (leaf->latent_count > 1 || !is_portable(variable))
        return fail_invalid_input(
            error,
            "column \"%s\" needs a multivariate leaf, point mass, bound or count, which this "
            "format does not support; train with \"preset\": \"portable\"",
            variable->name);
    if (leaf->latent_count == 1) {
        const double *latent_moments = spn_get_parameters(circuit, leaf);
        double parameters[] = {variable->mean + variable->sd * latent_moments[0],
                               variable->sd * sqrt(latent_moments[1])};
        factors[0] = spn_interchange_add_leaf(
            interchange,
            variable->scale == SPN_SCALE_LOG ? SPN_FAMILY_LOG_NORMAL : SPN_INTERCHANGE_GAUSSIAN,
            variables[0], parameters, 2);
    }
    for (size_t position = leaf->latent_count; position < leaf->edge_count; position++)
        factors[position] = export_categorical(circuit, leaf->first_edge + position, interchange);
    *node = spn_circuit_add_product(interchange, factors, leaf->edge_count);
    return true;
}

bool spn_export_interchange(const spn_model_t *model, spn_circuit_t *interchange,
                            error_info_t *error)
{
    const spn_circuit_t *circuit = &model->circuit;
    uint32_t *node_map = calloc(circuit->node_count + circuit->edge_count, sizeof *node_map);
    if (!node_map)
        return fail_no_memory(error);
    uint32_t *edges = node_map + circuit->node_count;
    bool ok = true;
    for (size_t i = 0; i < circuit->node_count && ok; i++) {
        const spn_node_t *node = &circuit->nodes[i];
        if (node->kind == SPN_NODE_GAUSSIAN) {
            ok = export_gaussian_leaf(circuit, node, edges, interchange, &node_map[i], error);
            continue;
        }
        for (size_t j = 0; j < node->edge_count; j++)
            edges[j] = spn_node_is_leaf(node) ? spn_get_edges(circuit, node)[j]
                                              : node_map[spn_get_edges(circuit, node)[j]];
        node_map[i] =
            spn_circuit_add_node(interchange, *node, edges, spn_get_parameters(circuit, node));
    }
    free(node_map);
    return ok && (!spn_circuit_has_failed(interchange) || fail_no_memory(error));
}
