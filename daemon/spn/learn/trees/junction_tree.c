#include "spn/learn/trees/junction_tree.h"

#include "common/macros.h"
#include "compute/simd.h"

#include <string.h>

static constexpr size_t MAX_PARENTS = 3;
static constexpr size_t MAX_CONFIGURATIONS = SPN_MAX_TREE_STATES; /* joint states of the parents */
/* A variable adds two levels to the circuit, whose depth is limited. */
static constexpr size_t MAX_TREE_DEPTH = 450;
/* With more variables, further parents are tried only where the first one is promising. */
static constexpr size_t MAX_EXHAUSTIVE_VARIABLES = 256;
static constexpr double PSEUDO_COUNT = 1.0;

typedef struct {
    size_t count;
    uint32_t vertices[MAX_PARENTS]; /* the first is the parent in the tree */
} parent_set_t;

typedef struct {
    uint32_t variable;
    size_t state_count;
    uint64_t *row_masks; /* [state][word] */
    parent_set_t parents;
    double gain; /* of `parents`, by the BIC */
    size_t depth;
    bool is_attached;
    bool is_promising;
    uint32_t nodes[MAX_CONFIGURATIONS]; /* its distribution and descendants, by configuration */
} tree_vertex_t;

typedef struct {
    const spn_training_data_t *data;
    spn_circuit_t *circuit;
    size_t vertex_count, row_count, word_count;
    tree_vertex_t *vertices;
    uint32_t *order;               /* of attachment */
    uint64_t *configuration_masks; /* [configuration][word] */
    double *entropy_terms;         /* n ln n, by n */
    uint32_t *children;            /* scratch, for the vertices below one vertex */
    uint32_t *factors;             /* scratch, for the children of one product */
    arena_t arena;
} tree_builder_t;

static size_t count_configurations(const tree_builder_t *builder, const parent_set_t *parents)
{
    size_t count = 1;
    for (size_t i = 0; i < parents->count; i++)
        count *= builder->vertices[parents->vertices[i]].state_count;
    return count;
}

/* Fills the mask of the rows in each configuration. The first parent is the least significant
 * digit. */
static void build_configuration_masks(const tree_builder_t *builder, const parent_set_t *parents)
{
    size_t word_count = builder->word_count;
    for (size_t configuration = 0; configuration < count_configurations(builder, parents);
         configuration++) {
        uint64_t *mask = builder->configuration_masks + configuration * word_count;
        memset(mask, 0xff, word_count * sizeof *mask);
        for (size_t i = 0, digits = configuration; i < parents->count; i++) {
            const tree_vertex_t *parent = &builder->vertices[parents->vertices[i]];
            const uint64_t *state_mask =
                parent->row_masks + digits % parent->state_count * word_count;
            for (size_t word = 0; word < word_count; word++)
                mask[word] &= state_mask[word];
            digits /= parent->state_count;
        }
    }
}

/* Fills counts[configuration][state] of `vertex`. A row with a missing cell is in no count. */
VECTORISED static void count_states(const tree_builder_t *builder, const tree_vertex_t *vertex,
                                    size_t configuration_count, uint32_t *counts)
{
    size_t word_count = builder->word_count;
    for (size_t configuration = 0; configuration < configuration_count; configuration++) {
        const uint64_t *mask = builder->configuration_masks + configuration * word_count;
        for (size_t state = 0; state < vertex->state_count; state++) {
            const uint64_t *state_mask = vertex->row_masks + state * word_count;
            uint32_t count = 0;
            for (size_t word = 0; word < word_count; word++)
                count += __builtin_popcountll(mask[word] & state_mask[word]);
            *counts++ = count;
        }
    }
}

/* Returns the gain in log-likelihood from conditioning `vertex` on the configurations, minus the
 * BIC penalty of those that occur. */
static double compute_gain(const tree_builder_t *builder, const tree_vertex_t *vertex,
                           size_t configuration_count, double penalty)
{
    uint32_t counts[MAX_CONFIGURATIONS * SPN_MAX_TREE_STATES];
    uint32_t state_totals[SPN_MAX_TREE_STATES] = {};
    count_states(builder, vertex, configuration_count, counts);
    const uint32_t *count = counts;
    double parameter_cost = penalty * (double)(vertex->state_count - 1);
    double gain = parameter_cost;
    size_t total = 0;
    for (size_t configuration = 0; configuration < configuration_count; configuration++) {
        size_t configuration_total = 0;
        for (size_t state = 0; state < vertex->state_count; state++, count++) {
            gain += builder->entropy_terms[*count];
            configuration_total += *count;
            state_totals[state] += *count;
        }
        gain -= builder->entropy_terms[configuration_total] +
                (configuration_total ? parameter_cost : 0);
        total += configuration_total;
    }
    for (size_t state = 0; state < vertex->state_count; state++)
        gain -= builder->entropy_terms[state_totals[state]];
    return total ? gain + builder->entropy_terms[total] : 0;
}

/* Makes `parents` those of each unattached vertex for which it is the best set so far. */
static void offer_parents(tree_builder_t *builder, const parent_set_t *parents)
{
    size_t configuration_count = count_configurations(builder, parents);
    double penalty = 0.5 * log((double)builder->row_count + 1);
    if (configuration_count > MAX_CONFIGURATIONS)
        return;
    build_configuration_masks(builder, parents);
    for (tree_vertex_t *vertex = builder->vertices;
         vertex < builder->vertices + builder->vertex_count; vertex++) {
        if (vertex->is_attached || (parents->count > 1 && !vertex->is_promising))
            continue;
        double gain = compute_gain(builder, vertex, configuration_count, penalty);
        if (parents->count == 1)
            vertex->is_promising =
                builder->vertex_count <= MAX_EXHAUSTIVE_VARIABLES || gain > 0.25 * vertex->gain;
        if (gain > vertex->gain) {
            vertex->gain = gain;
            vertex->parents = *parents;
        }
    }
}

/* Prim's algorithm, in which each new vertex offers itself with every subset of its parents. */
static void learn_structure(tree_builder_t *builder)
{
    for (size_t rank = 0; rank < builder->vertex_count; rank++) {
        size_t best = SIZE_MAX;
        for (size_t i = 0; i < builder->vertex_count; i++)
            if (!builder->vertices[i].is_attached &&
                (best == SIZE_MAX || builder->vertices[i].gain > builder->vertices[best].gain))
                best = i;
        tree_vertex_t *vertex = &builder->vertices[builder->order[rank] = best];
        vertex->is_attached = true;
        vertex->depth =
            vertex->parents.count ? builder->vertices[vertex->parents.vertices[0]].depth + 1 : 0;
        for (size_t subset = 0;
             vertex->depth < MAX_TREE_DEPTH && subset < 1UL << vertex->parents.count; subset++) {
            parent_set_t parents = {1, {best}};
            if ((size_t)__builtin_popcountll(subset) >= MAX_PARENTS)
                continue;
            for (size_t i = 0; i < vertex->parents.count; i++)
                if (subset >> i & 1)
                    parents.vertices[parents.count++] = vertex->parents.vertices[i];
            offer_parents(builder, &parents);
        }
    }
}

/* Returns the configuration of the parents of `child` that `states`, by vertex, implies. */
static size_t find_configuration(const tree_builder_t *builder, const tree_vertex_t *child,
                                 const uint8_t *states)
{
    size_t configuration = 0;
    for (size_t i = child->parents.count; i-- > 0;)
        configuration = configuration * builder->vertices[child->parents.vertices[i]].state_count +
                        states[child->parents.vertices[i]];
    return configuration;
}

static uint32_t add_categorical_leaf(const tree_builder_t *builder, const tree_vertex_t *vertex,
                                     const double *probabilities)
{
    spn_node_t leaf = {
        .kind = SPN_NODE_GAUSSIAN, .edge_count = 1, .parameter_count = vertex->state_count};
    return spn_circuit_add_node(builder->circuit, leaf, &vertex->variable, probabilities);
}

/* Returns the product of `count` `builder->factors`, reusing an equal one of the nodes from
 * `first_node` on. */
static uint32_t add_shared_product(const tree_builder_t *builder, size_t count, size_t first_node)
{
    const spn_circuit_t *circuit = builder->circuit;
    for (size_t node = first_node; node < circuit->node_count && !spn_circuit_has_failed(circuit);
         node++)
        if (circuit->nodes[node].kind == SPN_NODE_PRODUCT &&
            memcmp(spn_get_edges(circuit, &circuit->nodes[node]), builder->factors,
                   count * sizeof(uint32_t)) == 0)
            return node;
    return spn_circuit_add_product(builder->circuit, builder->factors, count);
}

static void estimate_probabilities(const tree_builder_t *builder, const tree_vertex_t *vertex,
                                   const uint32_t *counts, double *probabilities)
{
    const double *frequencies = builder->data->state_frequencies[vertex->variable];
    double total = PSEUDO_COUNT;
    for (size_t state = 0; state < vertex->state_count; state++)
        total += counts[state];
    for (size_t state = 0; state < vertex->state_count; state++)
        probabilities[state] = (counts[state] + PSEUDO_COUNT * frequencies[state]) / total;
}

/* Fills the `nodes` of vertex `index`, whose children must have theirs. */
static void compile_vertex(const tree_builder_t *builder, size_t index)
{
    tree_vertex_t *vertex = &builder->vertices[index];
    size_t child_count = 0;
    for (size_t i = 0; i < builder->vertex_count; i++)
        if (builder->vertices[i].parents.count && builder->vertices[i].parents.vertices[0] == index)
            builder->children[child_count++] = i;
    uint32_t counts[MAX_CONFIGURATIONS * SPN_MAX_TREE_STATES];
    size_t configuration_count = count_configurations(builder, &vertex->parents);
    build_configuration_masks(builder, &vertex->parents);
    count_states(builder, vertex, configuration_count, counts);
    size_t first_node = builder->circuit->node_count; /* the indicator of state 0 */
    for (size_t state = 0; child_count && state < vertex->state_count; state++) {
        double indicator[SPN_MAX_TREE_STATES] = {};
        indicator[state] = 1;
        add_categorical_leaf(builder, vertex, indicator);
    }
    uint8_t states[SPN_MAX_VARIABLES];
    for (size_t configuration = 0; configuration < configuration_count; configuration++) {
        double probabilities[SPN_MAX_TREE_STATES];
        uint32_t branches[SPN_MAX_TREE_STATES];
        estimate_probabilities(builder, vertex, counts + configuration * vertex->state_count,
                               probabilities);
        for (size_t i = 0, digits = configuration; i < vertex->parents.count; i++) {
            states[vertex->parents.vertices[i]] =
                digits % builder->vertices[vertex->parents.vertices[i]].state_count;
            digits /= builder->vertices[vertex->parents.vertices[i]].state_count;
        }
        for (size_t state = 0; child_count && state < vertex->state_count; state++) {
            states[index] = state;
            builder->factors[0] = first_node + state;
            for (size_t i = 0; i < child_count; i++) {
                const tree_vertex_t *child = &builder->vertices[builder->children[i]];
                builder->factors[i + 1] = child->nodes[find_configuration(builder, child, states)];
            }
            branches[state] = add_shared_product(builder, child_count + 1, first_node);
        }
        vertex->nodes[configuration] = child_count
                                           ? spn_circuit_add_sum(builder->circuit, branches,
                                                                 probabilities, vertex->state_count)
                                           : add_categorical_leaf(builder, vertex, probabilities);
    }
}

static void initialize_vertices(tree_builder_t *builder, const uint32_t *variables,
                                const uint32_t *rows)
{
    for (size_t i = 0; i < builder->vertex_count && !builder->arena.failed; i++) {
        tree_vertex_t *vertex = &builder->vertices[i];
        const int16_t *states = builder->data->encoded.columns[variables[i]].states;
        vertex->variable = variables[i];
        vertex->state_count = builder->circuit->variables[variables[i]].level_count;
        vertex->row_masks =
            ARENA_NEW_ARRAY(&builder->arena, uint64_t, vertex->state_count * builder->word_count);
        for (size_t row = 0; vertex->row_masks && row < builder->row_count; row++)
            if (states[rows[row]] >= 0)
                vertex->row_masks[states[rows[row]] * builder->word_count + row / 64] |=
                    UINT64_C(1) << row % 64;
    }
    for (size_t count = 1; count <= builder->row_count && !builder->arena.failed; count++)
        builder->entropy_terms[count] = (double)count * log((double)count);
}

bool spn_add_junction_tree(spn_circuit_t *circuit, const spn_training_data_t *data,
                           const uint32_t *variables, size_t variable_count, const uint32_t *rows,
                           size_t row_count, uint32_t *factors, size_t *factor_count,
                           error_info_t *error)
{
    tree_builder_t builder = {.data = data,
                              .circuit = circuit,
                              .vertex_count = variable_count,
                              .row_count = row_count,
                              .word_count = DIV_ROUND_UP(row_count, 64)};
    arena_t *arena = &builder.arena;
    builder.vertices = ARENA_NEW_ARRAY(arena, tree_vertex_t, variable_count);
    builder.order = ARENA_NEW_ARRAY(arena, uint32_t, variable_count);
    builder.children = ARENA_NEW_ARRAY(arena, uint32_t, variable_count);
    builder.factors = ARENA_NEW_ARRAY(arena, uint32_t, variable_count);
    builder.configuration_masks =
        ARENA_NEW_ARRAY(arena, uint64_t, MAX_CONFIGURATIONS *builder.word_count);
    builder.entropy_terms = ARENA_NEW_ARRAY(arena, double, row_count + 1);
    initialize_vertices(&builder, variables, rows);
    bool succeeded = !arena->failed || fail_no_memory(error);
    if (succeeded)
        learn_structure(&builder);
    for (size_t rank = variable_count; succeeded && rank-- > 0;) {
        const tree_vertex_t *vertex = &builder.vertices[builder.order[rank]];
        compile_vertex(&builder, builder.order[rank]);
        if (vertex->parents.count == 0)
            factors[(*factor_count)++] = vertex->nodes[0];
    }
    arena_release(arena);
    return succeeded;
}
