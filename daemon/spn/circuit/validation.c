#include "spn/circuit/validation.h"

#include "spn/circuit/univariate_leaf.h"
#include "spn/gaussian/cholesky.h"

#include <stdlib.h>

static constexpr size_t MAX_DEPTH = 1000; /* sampling and export are recursive */

typedef struct {
    const spn_circuit_t *circuit;
    size_t words_per_scope;
    uint64_t *scopes; /* by node: a bit set of the variables in its subtree */
} circuit_validator_t;

static uint64_t *get_scope(const circuit_validator_t *validator, size_t node)
{
    return validator->scopes + node * validator->words_per_scope;
}

static bool is_in_scope(const uint64_t *scope, size_t variable)
{
    return scope[variable / 64] >> (variable % 64) & 1;
}

static bool validate_probabilities(const double *probabilities, size_t count, error_info_t *error)
{
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        if (!(probabilities[i] >= 0))
            return fail_invalid_input(error, "weight or probability %zu is %g; expected >= 0", i,
                                      probabilities[i]);
        total += probabilities[i];
    }
    return fabs(total - 1) < 1e-9 ||
           fail_invalid_input(error, "weights or probabilities sum to %.9g; expected 1", total);
}

static bool validate_gaussian_layout(const spn_circuit_t *circuit, const spn_node_t *leaf,
                                     error_info_t *error)
{
    const uint32_t *variables = spn_get_edges(circuit, leaf);
    uint32_t max_latent_count = MIN(leaf->edge_count, SPN_MAX_LEAF_LATENTS);
    if (leaf->latent_count > max_latent_count)
        return fail_invalid_input(error, "Gaussian leaf has %u latents; expected at most %u",
                                  leaf->latent_count, max_latent_count);
    size_t expected_count = spn_count_gaussian_parameters(circuit, variables, leaf->edge_count);
    if (leaf->parameter_count != expected_count)
        return fail_invalid_input(error,
                                  "Gaussian leaf has %u parameters, but its columns require %zu",
                                  leaf->parameter_count, expected_count);
    for (size_t position = 0; position < leaf->edge_count; position++) {
        const spn_variable_t *variable = &circuit->variables[variables[position]];
        if ((position < leaf->latent_count) != (variable->scale != SPN_SCALE_NONE))
            return fail_invalid_input(error,
                                      "Gaussian leaf must list its %u continuous columns first, "
                                      "but has column \"%s\" at position %zu",
                                      leaf->latent_count, variable->name, position);
    }
    return true;
}

static bool validate_gaussian(const spn_circuit_t *circuit, const spn_node_t *leaf,
                              error_info_t *error)
{
    if (!validate_gaussian_layout(circuit, leaf, error))
        return false;
    const uint32_t *variables = spn_get_edges(circuit, leaf);
    size_t latent_count = leaf->latent_count;
    const double *covariance = spn_get_parameters(circuit, leaf) + latent_count;
    double lower[SPN_MAX_LEAF_LATENTS * SPN_MAX_LEAF_LATENTS];
    if (!spn_compute_cholesky(covariance, latent_count, nullptr, latent_count, lower))
        return fail_invalid_input(
            error, "the %zu x %zu covariance of the Gaussian leaf is not positive definite",
            latent_count, latent_count);

    const double *probabilities = covariance + latent_count * latent_count;
    for (size_t position = 0; position < leaf->edge_count; position++) {
        size_t state_count = spn_count_states(&circuit->variables[variables[position]]);
        if (state_count > 1 && !validate_probabilities(probabilities, state_count, error))
            return false;
        probabilities += state_count > 1 ? state_count : 0;
    }
    return true;
}

static bool validate_univariate(const spn_circuit_t *circuit, const spn_node_t *leaf,
                                error_info_t *error)
{
    const spn_variable_t *variable = &circuit->variables[spn_get_edges(circuit, leaf)[0]];
    if (leaf->family >= SPN_FAMILY_COUNT)
        return fail_invalid_input(error, "univariate leaf has unknown family %u", leaf->family);
    const spn_family_t *family = &SPN_FAMILIES[leaf->family];
    if (leaf->edge_count != 1 || leaf->latent_count != 0)
        return fail_invalid_input(error, "%s leaf has %u columns and %u latents; expected 1 and 0",
                                  family->name, leaf->edge_count, leaf->latent_count);
    if (variable->scale != SPN_SCALE_LINEAR || variable->level_count || variable->mean != 0 ||
        variable->sd != 1 || spn_has_asymptotes(variable) ||
        variable->is_integer != family->is_integer)
        return fail_invalid_input(error,
                                  "%s leaf is incompatible with the other leaves of column \"%s\"",
                                  family->name, variable->name);
    return family->is_valid(spn_get_parameters(circuit, leaf), leaf->parameter_count) ||
           fail_invalid_input(error, "parameters of the %s leaf of column \"%s\" are out of range",
                              family->name, variable->name);
}

/* Also fills the scope of the leaf. */
static bool validate_leaf(const circuit_validator_t *validator, size_t node_index,
                          error_info_t *error)
{
    const spn_circuit_t *circuit = validator->circuit;
    const spn_node_t *leaf = &circuit->nodes[node_index];
    uint64_t *scope = get_scope(validator, node_index);
    for (size_t position = 0; position < leaf->edge_count; position++) {
        uint32_t variable = spn_get_edges(circuit, leaf)[position];
        if (variable >= circuit->variable_count)
            return fail_invalid_input(
                error, "leaf refers to column index %u, but the model has %zu columns", variable,
                circuit->variable_count);
        if (is_in_scope(scope, variable))
            return fail_invalid_input(error, "leaf lists column \"%s\" twice",
                                      circuit->variables[variable].name);
        scope[variable / 64] |= UINT64_C(1) << (variable % 64);
    }
    return leaf->kind == SPN_NODE_GAUSSIAN ? validate_gaussian(circuit, leaf, error)
                                           : validate_univariate(circuit, leaf, error);
}

/* Also fills the scope of the node from those of its children. */
static bool validate_inner_node(const circuit_validator_t *validator, size_t node_index,
                                error_info_t *error)
{
    const spn_circuit_t *circuit = validator->circuit;
    const spn_node_t *node = &circuit->nodes[node_index];
    bool is_sum = node->kind == SPN_NODE_SUM;
    uint64_t *scope = get_scope(validator, node_index);
    uint32_t expected_count = is_sum ? node->edge_count : 0;
    if (node->latent_count != 0 || node->parameter_count != expected_count)
        return fail_invalid_input(error,
                                  "inner node has %u weights and %u latents; expected %u and 0",
                                  node->parameter_count, node->latent_count, expected_count);
    const char *violation = is_sum ? "sum is not complete" : "product is not decomposable";
    const char *quantifier = is_sum ? "only some" : "two";
    for (size_t i = 0; i < node->edge_count; i++) {
        uint32_t child = spn_get_edges(circuit, node)[i];
        if (child >= node_index)
            return fail_invalid_input(
                error, "child %u does not precede its parent %zu in topological order", child,
                (size_t)node_index);
        for (size_t word = 0; word < validator->words_per_scope; word++) {
            uint64_t child_scope = get_scope(validator, child)[word];
            uint64_t conflicts = is_sum ? scope[word] ^ child_scope : scope[word] & child_scope;
            if (i > 0 && conflicts)
                return fail_invalid_input(
                    error, "%s: column \"%s\" is in the scope of %s of its children", violation,
                    circuit->variables[word * 64 + __builtin_ctzll(conflicts)].name, quantifier);
            scope[word] |= child_scope;
        }
    }
    return !is_sum ||
           validate_probabilities(spn_get_parameters(circuit, node), node->edge_count, error);
}

static bool validate_node(const circuit_validator_t *validator, size_t node_index,
                          error_info_t *error)
{
    const spn_node_t *node = &validator->circuit->nodes[node_index];
    if (node->kind > SPN_NODE_UNIVARIATE)
        return fail_invalid_input(error, "unknown node kind %u", node->kind);
    if (node->edge_count == 0)
        return fail_invalid_input(error, "expected at least one child or column, found 0");
    const double *parameters = spn_get_parameters(validator->circuit, node);
    for (size_t i = 0; i < node->parameter_count; i++)
        if (!isfinite(parameters[i]))
            return fail_invalid_input(error, "parameter %zu is %g; expected a finite number", i,
                                      parameters[i]);
    return spn_node_is_leaf(node) ? validate_leaf(validator, node_index, error)
                                  : validate_inner_node(validator, node_index, error);
}

static bool validate_nodes(const circuit_validator_t *validator, error_info_t *error)
{
    const spn_circuit_t *circuit = validator->circuit;
    for (size_t node_index = 0; node_index < circuit->node_count; node_index++) {
        if (!validate_node(validator, node_index, error)) {
            error_add_context(error, "node %zu", node_index);
            return false;
        }
    }
    const uint64_t *root_scope = get_scope(validator, spn_circuit_get_root(circuit));
    for (size_t variable = 0; variable < circuit->variable_count; variable++)
        if (!is_in_scope(root_scope, variable))
            return fail_invalid_input(error, "column \"%s\" is not in the scope of the root node",
                                      circuit->variables[variable].name);
    return true;
}

bool spn_circuit_validate(const spn_circuit_t *circuit, error_info_t *error)
{
    if (spn_circuit_has_failed(circuit))
        return fail_no_memory(error);
    if (circuit->node_count == 0 || circuit->variable_count == 0)
        return fail_invalid_input(error, "circuit is empty: it has %zu nodes and %zu columns",
                                  circuit->node_count, circuit->variable_count);
    if (circuit->edge_count > SPN_MAX_EDGES)
        return fail_with_code(error, ERROR_TOO_LARGE, "circuit has %zu edges; the limit is %d",
                              circuit->edge_count, SPN_MAX_EDGES);

    circuit_validator_t validator = {.circuit = circuit,
                                     .words_per_scope = DIV_ROUND_UP(circuit->variable_count, 64)};
    validator.scopes =
        calloc(circuit->node_count, validator.words_per_scope * sizeof *validator.scopes);
    bool is_valid = validator.scopes ? validate_nodes(&validator, error) : fail_no_memory(error);
    free(validator.scopes);
    spn_circuit_size_t size;
    if (!is_valid || !spn_circuit_compute_size(circuit, &size, error))
        return false;
    return size.depth <= MAX_DEPTH ||
           fail_with_code(error, ERROR_TOO_LARGE, "circuit has depth %zu; the limit is %zu",
                          size.depth, MAX_DEPTH);
}
