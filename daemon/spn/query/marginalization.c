#include "spn/query/marginalization.h"

static constexpr uint32_t REMOVED = UINT32_MAX;

typedef struct {
    const spn_circuit_t *source;
    spn_circuit_t *destination;
    uint32_t *variables, *nodes; /* by source index: the destination index, or REMOVED */
    /* The remaining edges of the current node, and their positions in the source node. */
    uint32_t *new_edges, *positions;
} circuit_reduction_t;

/* The marginal of a Gaussian has the corresponding elements of its mean and covariance. */
static uint32_t reduce_gaussian(const circuit_reduction_t *reduction, const spn_node_t *leaf,
                                size_t edge_count)
{
    const spn_circuit_t *source = reduction->source;
    const uint32_t *positions = reduction->positions;
    uint32_t leaf_index =
        spn_circuit_add_gaussian(reduction->destination, reduction->new_edges, edge_count);
    if (spn_circuit_has_failed(reduction->destination))
        return 0;
    size_t latent_count = reduction->destination->nodes[leaf_index].latent_count;
    const double *source_parameters = spn_get_parameters(source, leaf);
    double *next_parameter =
        spn_get_parameters(reduction->destination, &reduction->destination->nodes[leaf_index]);
    for (size_t i = 0; i < latent_count; i++)
        *next_parameter++ = source_parameters[positions[i]];
    for (size_t i = 0; i < latent_count; i++)
        for (size_t j = 0; j < latent_count; j++)
            *next_parameter++ =
                source_parameters[(size_t)(1 + positions[i]) * leaf->latent_count + positions[j]];
    for (size_t i = 0; i < edge_count; i++) {
        size_t state_count =
            spn_count_states(&reduction->destination->variables[reduction->new_edges[i]]);
        for (size_t state = 0; state_count > 1 && state < state_count; state++)
            *next_parameter++ =
                spn_get_state_probability(source, leaf->first_edge + positions[i], state);
    }
    return leaf_index;
}

/* Returns the index of the reduced node, or REMOVED. The children of a sum have the same scope, so
 * either all or none of them remain. */
static uint32_t reduce_node(const circuit_reduction_t *reduction, const spn_node_t *node)
{
    const uint32_t *new_indices = spn_node_is_leaf(node) ? reduction->variables : reduction->nodes;
    size_t edge_count = 0;
    for (size_t position = 0; position < node->edge_count; position++) {
        reduction->positions[edge_count] = position;
        reduction->new_edges[edge_count] =
            new_indices[spn_get_edges(reduction->source, node)[position]];
        edge_count += reduction->new_edges[edge_count] != REMOVED;
    }
    if (edge_count == 0)
        return REMOVED;
    if (node->kind == SPN_NODE_GAUSSIAN)
        return reduce_gaussian(reduction, node, edge_count);
    if (node->kind == SPN_NODE_PRODUCT)
        return spn_circuit_add_product(reduction->destination, reduction->new_edges, edge_count);
    return spn_circuit_add_node(reduction->destination, *node, reduction->new_edges,
                                spn_get_parameters(reduction->source, node));
}

static void reduce_collinear_set(const spn_collinear_set_t *source, const uint32_t *new_indices,
                                 spn_collinear_set_t *destination)
{
    size_t source_indices[SPN_MAX_COLLINEAR];
    for (size_t i = 0; i < source->count; i++) {
        if (new_indices[source->variables[i]] == REMOVED)
            continue;
        source_indices[destination->count] = i;
        destination->variables[destination->count] = new_indices[source->variables[i]];
        for (size_t j = 0; j <= destination->count; j++)
            destination->correlations[destination->count][j] =
                source->correlations[i][source_indices[j]];
        destination->count++;
    }
}

static bool build_reduced_posterior(spn_marginalization_t *marginalization, uint32_t *new_indices,
                                    size_t variable_count, error_info_t *error)
{
    const spn_posterior_t *original = marginalization->posterior;
    const spn_circuit_t *source = &original->model->circuit;
    spn_model_t *model = marginalization->reduced_model = spn_model_create(variable_count, error);
    if (!model)
        return false;
    size_t max_edge_count = 0;
    for (size_t node = 0; node < source->node_count; node++)
        max_edge_count = MAX(max_edge_count, source->nodes[node].edge_count);
    spn_condition_t *evidence =
        ARENA_NEW_ARRAY(&marginalization->arena, spn_condition_t, variable_count);
    circuit_reduction_t reduction = {
        source,
        &model->circuit,
        new_indices,
        ARENA_NEW_ARRAY(&marginalization->arena, uint32_t, source->node_count),
        ARENA_NEW_ARRAY(&marginalization->arena, uint32_t, max_edge_count),
        ARENA_NEW_ARRAY(&marginalization->arena, uint32_t, max_edge_count)};
    if (marginalization->arena.failed)
        return fail_no_memory(error);
    for (size_t i = 0; i < source->variable_count; i++) {
        if (new_indices[i] == REMOVED)
            continue;
        model->variables[new_indices[i]] = source->variables[i];
        evidence[new_indices[i]] = original->evidence[i];
    }
    reduce_collinear_set(&original->model->collinear_set, new_indices, &model->collinear_set);
    for (size_t node = 0; node < source->node_count; node++)
        reduction.nodes[node] = reduce_node(&reduction, &source->nodes[node]);
    marginalization->posterior = &marginalization->reduced_posterior;
    return spn_circuit_finalize(&model->circuit, error) &&
           spn_condition_on_evidence(&marginalization->reduced_posterior, model, evidence, error);
}

bool spn_marginalization_create(spn_marginalization_t *marginalization,
                                const spn_posterior_t *posterior, const size_t *targets,
                                size_t target_count, error_info_t *error)
{
    size_t variable_count = posterior->model->variable_count;
    *marginalization = (spn_marginalization_t){.posterior = posterior};
    marginalization->targets = ARENA_NEW_ARRAY(&marginalization->arena, size_t, target_count);
    uint32_t *new_indices = ARENA_NEW_ARRAY(&marginalization->arena, uint32_t, variable_count);
    if (marginalization->arena.failed)
        return fail_no_memory(error);
    for (size_t i = 0; i < target_count; i++)
        new_indices[targets[i]] = true;
    uint32_t kept_count = 0;
    for (size_t i = 0; i < variable_count; i++)
        new_indices[i] = new_indices[i] || posterior->evidence[i].kind != SPN_CONDITION_NONE
                             ? kept_count++
                             : REMOVED;
    for (size_t i = 0; i < target_count; i++)
        marginalization->targets[i] = new_indices[targets[i]];
    return kept_count == variable_count ||
           build_reduced_posterior(marginalization, new_indices, kept_count, error);
}

void spn_marginalization_release(spn_marginalization_t *marginalization)
{
    spn_posterior_release(&marginalization->reduced_posterior);
    spn_model_destroy(marginalization->reduced_model);
    arena_release(&marginalization->arena);
}
