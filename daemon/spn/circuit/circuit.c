#include "spn/circuit/circuit.h"

#include "common/macros.h"

#include <stdlib.h>
#include <string.h>

spn_circuit_t spn_circuit_init(const spn_variable_t *variables, size_t variable_count)
{
    return (spn_circuit_t){.variables = variables, .variable_count = variable_count};
}

void spn_circuit_release(spn_circuit_t *circuit)
{
    ARRAY_RELEASE(&circuit->node_storage);
    ARRAY_RELEASE(&circuit->edge_storage);
    ARRAY_RELEASE(&circuit->parameter_storage);
    arena_release(&circuit->arena);
    *circuit = spn_circuit_init(circuit->variables, circuit->variable_count);
}

bool spn_circuit_has_failed(const spn_circuit_t *circuit)
{
    return circuit->node_storage.failed || circuit->edge_storage.failed ||
           circuit->parameter_storage.failed || circuit->arena.failed;
}

static void copy_or_zero(void *destination, const void *source, size_t byte_count)
{
    if (source)
        memcpy(destination, source, byte_count);
    else
        memset(destination, 0, byte_count);
}

uint32_t spn_circuit_add_node(spn_circuit_t *circuit, spn_node_t node, const void *edges,
                              const void *parameters)
{
    node.first_edge = circuit->edge_count;
    node.first_parameter = circuit->parameter_count;
    /* One extra element keeps the pointers non-null for a node with no edges or parameters. */
    bool has_capacity =
        ARRAY_RESERVE(&circuit->edge_storage, (size_t)node.edge_count + 1) &&
        ARRAY_RESERVE(&circuit->parameter_storage, (size_t)node.parameter_count + 1);
    has_capacity &= ARRAY_PUSH(&circuit->node_storage, node);
    circuit->nodes = circuit->node_storage.items;
    circuit->edges = circuit->edge_storage.items;
    circuit->parameters = circuit->parameter_storage.items;
    if (!has_capacity || spn_circuit_has_failed(circuit))
        return 0;
    copy_or_zero(circuit->edges + node.first_edge, edges, node.edge_count * sizeof(uint32_t));
    copy_or_zero(circuit->parameters + node.first_parameter, parameters,
                 node.parameter_count * sizeof(double));
    circuit->edge_count = circuit->edge_storage.count += node.edge_count;
    circuit->parameter_count = circuit->parameter_storage.count += node.parameter_count;
    return circuit->node_count++;
}

uint32_t spn_circuit_add_sum(spn_circuit_t *circuit, const uint32_t *children,
                             const double *weights, size_t child_count)
{
    spn_node_t node = {
        .kind = SPN_NODE_SUM, .edge_count = child_count, .parameter_count = child_count};
    return spn_circuit_add_node(circuit, node, children, weights);
}

uint32_t spn_circuit_add_product(spn_circuit_t *circuit, const uint32_t *children,
                                 size_t child_count)
{
    if (child_count == 1)
        return children[0];
    return spn_circuit_add_node(circuit,
                                (spn_node_t){.kind = SPN_NODE_PRODUCT, .edge_count = child_count},
                                children, nullptr);
}

static size_t count_stored_states(const spn_variable_t *variable)
{
    return spn_count_states(variable) > 1 ? spn_count_states(variable) : 0;
}

size_t spn_count_gaussian_parameters(const spn_circuit_t *circuit, const uint32_t *variables,
                                     size_t variable_count)
{
    size_t latent_count = 0;
    size_t state_count = 0;
    for (size_t i = 0; i < variable_count; i++) {
        latent_count += circuit->variables[variables[i]].scale != SPN_SCALE_NONE;
        state_count += count_stored_states(&circuit->variables[variables[i]]);
    }
    return latent_count + latent_count * latent_count + state_count;
}

uint32_t spn_circuit_add_gaussian(spn_circuit_t *circuit, const uint32_t *variables,
                                  size_t variable_count)
{
    spn_node_t node = {.kind = SPN_NODE_GAUSSIAN,
                       .edge_count = variable_count,
                       .parameter_count =
                           spn_count_gaussian_parameters(circuit, variables, variable_count)};
    for (size_t i = 0; i < variable_count; i++)
        node.latent_count += circuit->variables[variables[i]].scale != SPN_SCALE_NONE;
    uint32_t leaf_index = spn_circuit_add_node(circuit, node, nullptr, nullptr);
    if (spn_circuit_has_failed(circuit))
        return 0;

    const spn_node_t *leaf = &circuit->nodes[leaf_index];
    uint32_t *edges = circuit->edges + leaf->first_edge;
    size_t latent_count = leaf->latent_count;
    for (size_t i = 0, next_continuous = 0, next_discrete = latent_count; i < variable_count; i++) {
        bool has_latent = circuit->variables[variables[i]].scale != SPN_SCALE_NONE;
        edges[has_latent ? next_continuous++ : next_discrete++] = variables[i];
    }
    double *covariance = spn_get_parameters(circuit, leaf) + latent_count;
    for (size_t i = 0; i < latent_count; i++)
        covariance[i * latent_count + i] = 1;
    double *probability = covariance + latent_count * latent_count;
    for (size_t i = 0; i < variable_count; i++) {
        size_t state_count = count_stored_states(&circuit->variables[edges[i]]);
        for (size_t state = 0; state < state_count; state++)
            *probability++ = 1 / (double)state_count;
    }
    return leaf_index;
}

/* `copies` has, by source node, the index of its copy plus 1, or 0. */
static uint32_t copy_node(spn_circuit_t *circuit, const spn_circuit_t *source, uint32_t node,
                          uint32_t *copies)
{
    const spn_node_t *source_node = &source->nodes[node];
    const uint32_t *edges = spn_get_edges(source, source_node);
    size_t child_count = spn_node_is_leaf(source_node) ? 0 : source_node->edge_count;
    if (copies[node])
        return copies[node] - 1;
    for (size_t i = 0; i < child_count; i++)
        copy_node(circuit, source, edges[i], copies);
    uint32_t copy =
        spn_circuit_add_node(circuit, *source_node, edges, spn_get_parameters(source, source_node));
    for (size_t i = 0; i < child_count && !spn_circuit_has_failed(circuit); i++)
        circuit->edges[circuit->nodes[copy].first_edge + i] = copies[edges[i]] - 1;
    copies[node] = copy + 1;
    return copy;
}

uint32_t spn_circuit_copy_subtree(spn_circuit_t *circuit, const spn_circuit_t *source,
                                  uint32_t node)
{
    uint32_t *copies = calloc(node + 1UL, sizeof *copies);
    uint32_t copy = copies ? copy_node(circuit, source, node, copies) : 0;
    circuit->arena.failed |= !copies;
    free(copies);
    return copy;
}

void spn_circuit_update_logs(spn_circuit_t *circuit)
{
    for (size_t i = 0; i < circuit->node_count; i++) {
        const spn_node_t *node = &circuit->nodes[i];
        size_t first_probability =
            node->first_parameter + node->latent_count + node->latent_count * node->latent_count;
        size_t end = node->first_parameter + node->parameter_count;
        for (size_t index = first_probability; node->kind != SPN_NODE_UNIVARIATE && index < end;
             index++)
            circuit->log_parameters[index] = log(circuit->parameters[index]);
    }
}

static void build_occurrence_index(spn_circuit_t *circuit)
{
    uint32_t *first_occurrence = circuit->first_occurrence;
    for (size_t i = 0; i < circuit->node_count; i++) {
        const spn_node_t *node = &circuit->nodes[i];
        size_t state =
            node->first_parameter + node->latent_count + node->latent_count * node->latent_count;
        for (size_t position = 0; spn_node_is_leaf(node) && position < node->edge_count;
             position++) {
            uint32_t variable = spn_get_edges(circuit, node)[position];
            circuit->first_state[node->first_edge + position] = state;
            state += count_stored_states(&circuit->variables[variable]);
            first_occurrence[variable]++;
        }
    }
    for (size_t variable = 0; variable < circuit->variable_count; variable++)
        first_occurrence[variable + 1] += first_occurrence[variable];
    for (size_t i = circuit->node_count; i-- > 0;) {
        const spn_node_t *node = &circuit->nodes[i];
        for (size_t position = 0; spn_node_is_leaf(node) && position < node->edge_count; position++)
            circuit->occurrences[--first_occurrence[spn_get_edges(circuit, node)[position]]] =
                (spn_occurrence_t){i, position};
    }
}

bool spn_circuit_finalize(spn_circuit_t *circuit, error_info_t *error)
{
    arena_t *arena = &circuit->arena;
    circuit->log_parameters = ARENA_NEW_ARRAY(arena, double, circuit->parameter_count);
    circuit->first_state = ARENA_NEW_ARRAY(arena, uint32_t, circuit->edge_count);
    circuit->first_occurrence = ARENA_NEW_ARRAY(arena, uint32_t, circuit->variable_count + 1);
    circuit->occurrences = ARENA_NEW_ARRAY(arena, spn_occurrence_t, circuit->edge_count);
    if (spn_circuit_has_failed(circuit))
        return fail_no_memory(error);
    build_occurrence_index(circuit);
    for (size_t i = 0; i < circuit->node_count; i++)
        circuit->has_univariate_leaves |= circuit->nodes[i].kind == SPN_NODE_UNIVARIATE;
    spn_circuit_update_logs(circuit);
    return true;
}

size_t spn_circuit_count_bytes(const spn_circuit_t *circuit)
{
    return circuit->arena.byte_count + circuit->node_storage.capacity * sizeof *circuit->nodes +
           circuit->edge_storage.capacity * sizeof *circuit->edges +
           circuit->parameter_storage.capacity * sizeof *circuit->parameters;
}

bool spn_circuit_compute_size(const spn_circuit_t *circuit, spn_circuit_size_t *size,
                              error_info_t *error)
{
    size_t *depths = calloc(circuit->node_count, sizeof *depths);
    if (!depths)
        return fail_no_memory(error);
    *size = (spn_circuit_size_t){};
    for (size_t i = 0; i < circuit->node_count; i++) {
        const spn_node_t *node = &circuit->nodes[i];
        size->sum_count += node->kind == SPN_NODE_SUM;
        size->product_count += node->kind == SPN_NODE_PRODUCT;
        size->leaf_count += spn_node_is_leaf(node);
        for (size_t child = 0; !spn_node_is_leaf(node) && child < node->edge_count; child++) {
            depths[i] = MAX(depths[i], depths[spn_get_edges(circuit, node)[child]] + 1);
            size->edge_count++;
        }
    }
    size->depth = depths[spn_circuit_get_root(circuit)];
    free(depths);
    return true;
}
