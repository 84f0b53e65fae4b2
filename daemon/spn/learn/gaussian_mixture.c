#include "spn/learn/gaussian_mixture.h"

#include "spn/learn/tail_components.h"
#include "spn/learn/trees/tree_mixture.h"
#include "spn/learn/variable_clustering.h"

#include <stdlib.h>
#include <string.h>

static constexpr double VARIANCE_FLOOR = 1e-11;
static constexpr double BASE_PRIOR_STRENGTH = 1.5;
static constexpr double PRIOR_STRENGTH_PER_VARIABLE = 0.3;
static constexpr double MIN_VALIDATION_GAIN = 1e-3; /* nats per row */
static constexpr size_t INITIAL_ITERATIONS = 16;
static constexpr size_t ROUND_ITERATIONS = 6;
static constexpr size_t FINAL_ITERATIONS = 3;
/* A round uses a subsample of the rows. The final iterations use all of them. */
static constexpr size_t BASE_ROUND_ROWS = 4000;
static constexpr size_t ROUND_ROWS_PER_COMPONENT = 400;
static constexpr size_t MIN_SPLIT_ROWS = 12;
static constexpr size_t EARLY_STOPPING_ROUNDS = 2;
/* With fewer rows per variable of the largest leaf, the covariances get a ridge. */
static constexpr size_t MIN_ROWS_PER_VARIABLE = 20;

typedef struct {
    spn_circuit_t pair;
    double gain;
    size_t row_count;
} component_split_t;

typedef struct {
    spn_member_t *member;
    spn_circuit_t mixture;
    double *pooled_covariance; /* [variable][variable] */
    double *ridges;            /* [variable] */
    uint32_t *rows;            /* row indices, sorted by component */
    size_t *row_offsets;       /* [component], into `rows` */
    component_split_t *splits; /* [component] */
    uint32_t *children;
    double *weights;
} mixture_learner_t;

static const spn_node_t *get_root_node(const spn_circuit_t *circuit)
{
    return &circuit->nodes[spn_circuit_get_root(circuit)];
}

static void add_covariances(const spn_circuit_t *circuit, uint32_t node_index, double weight,
                            double *pooled_covariance)
{
    const spn_node_t *node = &circuit->nodes[node_index];
    const uint32_t *edges = spn_get_edges(circuit, node);
    const double *parameters = spn_get_parameters(circuit, node);
    for (size_t i = 0; !spn_node_is_leaf(node) && i < node->edge_count; i++)
        add_covariances(circuit, edges[i],
                        node->kind == SPN_NODE_SUM ? weight * parameters[i] : weight,
                        pooled_covariance);
    for (size_t i = 0; i < node->latent_count; i++)
        for (size_t j = 0; j < node->latent_count; j++)
            pooled_covariance[edges[i] * circuit->variable_count + edges[j]] +=
                weight * parameters[(i + 1) * node->latent_count + j];
}

static void pool_covariances(mixture_learner_t *learner, const spn_circuit_t *circuit)
{
    memset(learner->pooled_covariance, 0,
           circuit->variable_count * circuit->variable_count * sizeof(double));
    add_covariances(circuit, spn_circuit_get_root(circuit), 1, learner->pooled_covariance);
    learner->member->prior.covariance = learner->pooled_covariance;
}

static size_t get_round_row_count(const mixture_learner_t *learner, size_t component_count)
{
    return MIN(learner->member->training_row_count,
               BASE_ROUND_ROWS + ROUND_ROWS_PER_COMPONENT * component_count);
}

/* Applies `ridge` to the inputs, or to all variables if there are no inputs. Collinear variables
 * get none, so that their relation stays exact. */
static void set_ridge(mixture_learner_t *learner, double ridge)
{
    const spn_training_data_t *data = learner->member->data;
    const spn_model_t *model = data->model;
    for (size_t i = 0; i < model->variable_count; i++)
        learner->ridges[i] =
            !data->encoded_inputs.columns || model->variables[i].is_input ? ridge : 0;
    for (size_t i = 0; i < model->collinear_set.count; i++)
        learner->ridges[model->collinear_set.variables[i]] = 0;
    learner->member->prior.ridges = learner->ridges;
}

/* Selects the ridge by validation score. With few rows per variable, even one Gaussian overfits. */
static bool choose_ridge(mixture_learner_t *learner, size_t row_count)
{
    static const double RIDGES[] = {0, 1e-3, 1e-2, 3e-2, 1e-1, 3e-1};
    spn_member_t *member = learner->member;
    double best_ridge = 0;
    for (size_t i = 0; i < ARRAY_SIZE(RIDGES); i++) {
        bool is_best = false;
        set_ridge(learner, RIDGES[i]);
        if (!spn_member_fit_circuit(member, &learner->mixture, member->row_indices, row_count,
                                    FINAL_ITERATIONS) ||
            !spn_member_score_candidate(member, &learner->mixture, 0, &is_best))
            return false;
        best_ridge = is_best ? RIDGES[i] : best_ridge;
    }
    set_ridge(learner, best_ridge);
    return spn_member_copy_subtree(member, &learner->mixture, &member->circuit,
                                   spn_circuit_get_root(&member->circuit));
}

static bool initialize_mixture(mixture_learner_t *learner)
{
    spn_member_t *member = learner->member;
    spn_circuit_t *mixture = &learner->mixture;
    uint32_t component = 0;
    size_t row_count = get_round_row_count(learner, 1);
    if (!spn_add_clustered_component(mixture, &member->data->encoded, member->row_indices,
                                     row_count, nullptr, &component, &member->error))
        return false;
    spn_circuit_add_sum(mixture, &component, &(double){1}, 1);
    if (!spn_circuit_finalize(mixture, &member->error))
        return false;

    size_t max_dimension = 0;
    for (size_t i = 0; i < mixture->node_count; i++)
        max_dimension = MAX(max_dimension, mixture->nodes[i].latent_count);
    /* With few rows the scatter matrix is singular, so shrink it towards the identity. */
    member->prior = (spn_prior_t){.strength = row_count < 2 * max_dimension + 10 ? 1 : 0,
                                  .variance_floor = VARIANCE_FLOOR,
                                  .state_strength = 0.5,
                                  .state_frequencies = member->data->state_frequencies};
    if (!spn_member_fit_circuit(member, mixture, member->row_indices, row_count,
                                INITIAL_ITERATIONS) ||
        (row_count < MIN_ROWS_PER_VARIABLE * max_dimension && !choose_ridge(learner, row_count)))
        return false;
    member->prior.strength =
        BASE_PRIOR_STRENGTH + PRIOR_STRENGTH_PER_VARIABLE * (double)max_dimension;
    return spn_member_copy_subtree(member, &member->background_component, mixture, component);
}

static bool propose_splits(mixture_learner_t *learner)
{
    spn_member_t *member = learner->member;
    const spn_circuit_t *mixture = &learner->mixture;
    size_t component_count = get_root_node(mixture)->edge_count;
    size_t row_count = get_round_row_count(learner, component_count);
    memcpy(learner->rows, member->row_indices, row_count * sizeof *learner->rows);
    bool succeeded = spn_member_partition_rows(member, mixture, learner->rows, row_count, true,
                                               learner->row_offsets);
    spn_circuit_t component = {};
    for (size_t i = 0; i < component_count && succeeded; i++) {
        component_split_t *split = &learner->splits[i];
        split->row_count = learner->row_offsets[i + 1] - learner->row_offsets[i];
        split->gain = 0;
        if (split->row_count >= MIN_SPLIT_ROWS)
            succeeded =
                spn_member_copy_subtree(member, &component, mixture,
                                        spn_get_edges(mixture, get_root_node(mixture))[i]) &&
                spn_member_split_component(member, &component,
                                           learner->rows + learner->row_offsets[i],
                                           split->row_count, &split->pair, &split->gain);
    }
    spn_circuit_release(&component);
    return succeeded;
}

static bool is_split_selected(const mixture_learner_t *learner, size_t component,
                              size_t max_split_count)
{
    size_t rank = 0;
    double gain = learner->splits[component].gain;
    for (size_t i = 0; i < get_root_node(&learner->mixture)->edge_count; i++)
        rank +=
            learner->splits[i].gain > gain || (learner->splits[i].gain == gain && i < component);
    return gain > 0 && rank < max_split_count;
}

/* Rebuilds the mixture with the highest-gain splits, and drops components whose expected row count
 * is at most 0.5. Increments `*split_count` for each split. */
static bool apply_splits(mixture_learner_t *learner, size_t *split_count)
{
    spn_circuit_t *previous = &learner->mixture;
    size_t previous_count = get_root_node(previous)->edge_count;
    size_t max_split_count =
        MIN(1 + 3 * previous_count / 5, learner->member->data->max_components - previous_count);
    spn_circuit_t next = spn_circuit_init(previous->variables, previous->variable_count);
    size_t component_count = 0;
    double total_weight = 0;
    for (size_t i = 0; i < previous_count; i++) {
        double weight = spn_get_parameters(previous, get_root_node(previous))[i];
        const spn_circuit_t *pair = &learner->splits[i].pair;
        if (is_split_selected(learner, i, max_split_count)) {
            ++*split_count;
            for (size_t child_index = 0; child_index < 2; child_index++) {
                learner->children[component_count] = spn_circuit_copy_subtree(
                    &next, pair, spn_get_edges(pair, get_root_node(pair))[child_index]);
                total_weight += learner->weights[component_count++] =
                    weight * spn_get_parameters(pair, get_root_node(pair))[child_index];
            }
        } else if (weight * (double)learner->member->training_row_count > 0.5) {
            learner->children[component_count] = spn_circuit_copy_subtree(
                &next, previous, spn_get_edges(previous, get_root_node(previous))[i]);
            total_weight += learner->weights[component_count++] = weight;
        }
    }
    for (size_t i = 0; i < component_count; i++)
        learner->weights[i] /= total_weight;
    spn_circuit_add_sum(&next, learner->children, learner->weights, component_count);
    spn_circuit_release(previous);
    *previous = next;
    return spn_circuit_finalize(previous, &learner->member->error);
}

static bool grow_mixture(mixture_learner_t *learner)
{
    spn_member_t *member = learner->member;
    spn_circuit_t *mixture = &learner->mixture;
    bool is_best = false;
    if (!initialize_mixture(learner) || !spn_member_score_candidate(member, mixture, 0, &is_best))
        return false;
    for (size_t rounds_without_gain = 0;
         rounds_without_gain < EARLY_STOPPING_ROUNDS &&
         get_root_node(mixture)->edge_count < member->data->max_components;) {
        size_t split_count = 0;
        pool_covariances(learner, mixture);
        if (!propose_splits(learner) || !apply_splits(learner, &split_count) ||
            !spn_member_fit_circuit(
                member, mixture, member->row_indices,
                get_round_row_count(learner, get_root_node(mixture)->edge_count),
                ROUND_ITERATIONS) ||
            !spn_member_score_candidate(member, mixture,
                                        split_count ? MIN_VALIDATION_GAIN : INFINITY, &is_best))
            return false;
        rounds_without_gain = is_best ? 0 : rounds_without_gain + 1;
    }
    return true;
}

/* Fits the best mixture to all rows, and blends it with junction trees if they help. */
static bool finish_mixture(mixture_learner_t *learner)
{
    spn_member_t *member = learner->member;
    spn_circuit_t *best = &member->circuit;
    spn_circuit_t trees;
    double tree_weight = 0;
    pool_covariances(learner, best);
    bool succeeded =
        spn_learn_tree_mixture(member, &trees, &tree_weight) &&
        (tree_weight == 1 || spn_refit_with_tail_components(member, FINAL_ITERATIONS)) &&
        (tree_weight == 0 || spn_blend_circuits(best, best, &trees, tree_weight, &member->error));
    spn_circuit_release(&trees);
    return succeeded;
}

bool spn_learn_gaussian_mixture(spn_member_t *member)
{
    const spn_model_t *model = member->data->model;
    size_t max_components = member->data->max_components;
    arena_t *arena = &member->arena;
    mixture_learner_t learner = {
        .member = member,
        .mixture = spn_circuit_init(model->variables, model->variable_count),
        .pooled_covariance =
            ARENA_NEW_ARRAY(arena, double, model->variable_count * model->variable_count),
        .ridges = ARENA_NEW_ARRAY(arena, double, model->variable_count),
        .row_offsets = ARENA_NEW_ARRAY(arena, size_t, max_components + 1),
        .splits = ARENA_NEW_ARRAY(arena, component_split_t, max_components),
        .children = ARENA_NEW_ARRAY(arena, uint32_t, max_components),
        .weights = ARENA_NEW_ARRAY(arena, double, max_components),
    };
    learner.rows = ARENA_NEW_ARRAY(arena, uint32_t, get_round_row_count(&learner, max_components));
    bool succeeded = arena->failed ? fail_no_memory(&member->error)
                                   : grow_mixture(&learner) && finish_mixture(&learner);
    for (size_t i = 0; learner.splits && i < max_components; i++)
        spn_circuit_release(&learner.splits[i].pair);
    spn_circuit_release(&learner.mixture);
    return succeeded;
}
