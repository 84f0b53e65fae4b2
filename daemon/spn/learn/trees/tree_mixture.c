#include "spn/learn/trees/tree_mixture.h"

#include "common/macros.h"
#include "spn/learn/trees/junction_tree.h"
#include "spn/learn/variable_clustering.h"

#include <string.h>

/* A flat mixture represents fewer categorical variables well enough. */
static constexpr size_t MIN_TREE_VARIABLES = 8;
static constexpr size_t MAX_TREES = 16;
static constexpr size_t MAX_NODES = 12000; /* keeps queries fast */
static constexpr size_t MAX_STRUCTURE_ROWS = 16000;
static constexpr size_t MAX_FINAL_ROWS = 100000;
static constexpr size_t MIN_SPLIT_ROWS = 100;
static constexpr size_t ROUND_ITERATIONS = 3;
static constexpr size_t LEAF_ITERATIONS = 3;
/* In nats per row. Trees make queries slower, so they must gain this much. */
static constexpr double MIN_GAIN = 0.01;

typedef struct {
    spn_member_t member; /* a copy with its own best circuit and score */
    size_t variable_count;
    uint32_t *variables; /* of the trees */
    spn_circuit_t flat_component;
    spn_circuit_t other_leaves; /* over the remaining variables; empty if there are none */
    spn_circuit_t mixture;
    uint32_t *rows; /* sorted by component */
    size_t component_count;
    size_t offsets[MAX_TREES + 1]; /* into `rows` */
    ARRAY(uint32_t) resampled_rows;
    uint32_t *factors;
} tree_learner_t;

/* Repeats each row in proportion to its weight, by systematic resampling. */
static bool resample_rows(tree_learner_t *learner, const uint32_t *rows, size_t row_count)
{
    const double *weights = learner->member.data->encoded.weights;
    double total = 0.5;
    learner->resampled_rows.count = 0;
    for (size_t i = 0; i < row_count; i++) {
        total += weights ? weights[rows[i]] : 1;
        while ((double)learner->resampled_rows.count + 1 <= total)
            if (!ARRAY_PUSH(&learner->resampled_rows, rows[i]))
                return fail_no_memory(&learner->member.error);
    }
    return true;
}

static bool add_component(tree_learner_t *learner, const uint32_t *rows, size_t row_count,
                          uint32_t *component)
{
    spn_member_t *member = &learner->member;
    spn_circuit_t *leaves = &learner->other_leaves;
    size_t count = 0;
    if (leaves->node_count) {
        if (!spn_member_fit_circuit(member, leaves, rows, row_count, LEAF_ITERATIONS))
            return false;
        for (size_t node = 0; node < leaves->node_count; node++)
            if (spn_node_is_leaf(&leaves->nodes[node]))
                learner->factors[count++] =
                    spn_circuit_copy_subtree(&learner->mixture, leaves, node);
    }
    if (!execution_check_cancellation(member->execution, &member->error) ||
        !resample_rows(learner, rows, row_count) ||
        !spn_add_junction_tree(&learner->mixture, member->data, learner->variables,
                               learner->variable_count, learner->resampled_rows.items,
                               learner->resampled_rows.count, learner->factors, &count,
                               &member->error))
        return false;
    /* Even one factor gets a product, so that the ensemble does not flatten the tree's first sum.
     */
    *component = spn_circuit_add_node(&learner->mixture,
                                      (spn_node_t){.kind = SPN_NODE_PRODUCT, .edge_count = count},
                                      learner->factors, nullptr);
    return true;
}

/* The M step: rebuilds the mixture from the partition of the rows. */
static bool fit_components(tree_learner_t *learner)
{
    uint32_t children[MAX_TREES] = {};
    double weights[MAX_TREES] = {};
    size_t count = 0;
    double total = 0;
    spn_circuit_release(&learner->mixture);
    for (size_t i = 0; i < learner->component_count; i++) {
        size_t row_count = learner->offsets[i + 1] - learner->offsets[i];
        if (row_count == 0)
            continue;
        if (!add_component(learner, learner->rows + learner->offsets[i], row_count,
                           &children[count]))
            return false;
        total += weights[count++] = (double)learner->resampled_rows.count + 0.5;
    }
    for (size_t i = 0; i < count; i++)
        weights[i] /= total;
    spn_circuit_add_sum(&learner->mixture, children, weights, count);
    return spn_circuit_finalize(&learner->mixture, &learner->member.error);
}

/* The E step: draws a component of `mixture` for each of the first `row_count` shuffled rows. */
static bool assign_rows(tree_learner_t *learner, const spn_circuit_t *mixture, size_t row_count)
{
    learner->component_count = mixture->nodes[spn_circuit_get_root(mixture)].edge_count;
    memcpy(learner->rows, learner->member.row_indices, row_count * sizeof *learner->rows);
    return spn_member_partition_rows(&learner->member, mixture, learner->rows, row_count, true,
                                     learner->offsets);
}

/* Divides the rows of each component between the halves of a flat split. */
static bool split_components(tree_learner_t *learner)
{
    spn_member_t *member = &learner->member;
    spn_circuit_t pair = {};
    bool succeeded = true;
    for (size_t i = learner->component_count; succeeded && i-- > 0;) {
        size_t first = learner->offsets[i];
        size_t row_count = learner->offsets[i + 1] - first;
        size_t halves[3] = {};
        double gain = 0;
        if (row_count >= MIN_SPLIT_ROWS)
            succeeded =
                spn_member_split_component(member, &learner->flat_component, learner->rows + first,
                                           row_count, &pair, &gain) &&
                spn_member_partition_rows(member, &pair, learner->rows + first, row_count, false,
                                          halves);
        learner->offsets[2 * i + 2] = first + row_count;
        learner->offsets[2 * i + 1] = first + halves[1];
    }
    learner->component_count *= 2;
    spn_circuit_release(&pair);
    return succeeded;
}

static bool grow_trees(tree_learner_t *learner)
{
    spn_member_t *member = &learner->member;
    size_t row_count = MIN(member->training_row_count, MAX_STRUCTURE_ROWS);
    size_t max_count = MIN(MAX_TREES, member->data->max_components);
    bool has_improved = false;
    memcpy(learner->rows, member->row_indices, row_count * sizeof *learner->rows);
    learner->component_count = 1;
    learner->offsets[1] = row_count;
    if (!fit_components(learner) ||
        !spn_member_score_candidate(member, &learner->mixture, 0, &has_improved))
        return false;
    while (has_improved && 2 * learner->component_count <= max_count &&
           3 * learner->mixture.node_count < 2 * MAX_NODES) {
        double previous_score = member->score;
        if (!split_components(learner))
            return false;
        for (size_t iteration = 0; iteration < ROUND_ITERATIONS; iteration++)
            if (!fit_components(learner) ||
                !spn_member_score_candidate(member, &learner->mixture, 0, &has_improved) ||
                !assign_rows(learner, &learner->mixture, row_count))
                return false;
        has_improved = member->score > previous_score + MIN_GAIN;
    }
    return true;
}

bool spn_blend_circuits(spn_circuit_t *blend, const spn_circuit_t *flat, const spn_circuit_t *trees,
                        double weight, error_info_t *error)
{
    spn_circuit_t result = spn_circuit_init(flat->variables, flat->variable_count);
    uint32_t children[2];
    children[0] = spn_circuit_copy_subtree(&result, flat, spn_circuit_get_root(flat));
    children[1] = spn_circuit_copy_subtree(&result, trees, spn_circuit_get_root(trees));
    spn_circuit_add_sum(&result, children, (double[]){1 - weight, weight}, 2);
    spn_circuit_release(blend);
    *blend = result;
    return spn_circuit_finalize(blend, error);
}

/* Compares the flat mixture of `member`, the trees, and their even blend. */
static bool choose_tree_weight(tree_learner_t *learner, spn_member_t *member, double *weight)
{
    spn_member_t *trees = &learner->member;
    double score = 0;
    if (!spn_blend_circuits(&learner->mixture, &member->circuit, &trees->circuit, 0.5,
                            &trees->error) ||
        !spn_member_compute_score(trees, &learner->mixture, &score))
        return false;
    if (fmax(score, trees->score) > member->score + MIN_GAIN) {
        *weight = score > trees->score ? 0.5 : 1;
        member->score = fmax(score, trees->score);
    }
    return true;
}

static bool run_learner(tree_learner_t *learner, spn_member_t *member, const bool *is_in_tree,
                        double *weight)
{
    spn_member_t *trees = &learner->member;
    const spn_circuit_t *background = &member->background_component;
    uint32_t unused = 0;
    if (learner->variable_count < background->variable_count &&
        !(spn_add_clustered_component(&learner->other_leaves, &member->data->encoded,
                                      member->row_indices, member->training_row_count, is_in_tree,
                                      &unused, &trees->error) &&
          spn_circuit_finalize(&learner->other_leaves, &trees->error)))
        return false;
    if (!spn_member_copy_subtree(trees, &learner->flat_component, background,
                                 spn_circuit_get_root(background)) ||
        !grow_trees(learner) || !choose_tree_weight(learner, member, weight))
        return false;
    return *weight == 0 || (assign_rows(learner, &trees->circuit,
                                        MIN(member->data->encoded.row_count, MAX_FINAL_ROWS)) &&
                            fit_components(learner));
}

bool spn_learn_tree_mixture(spn_member_t *member, spn_circuit_t *trees, double *weight)
{
    const spn_model_t *model = member->data->model;
    spn_circuit_t empty = spn_circuit_init(model->variables, model->variable_count);
    uint32_t variables[SPN_MAX_VARIABLES];
    bool is_in_tree[SPN_MAX_VARIABLES];
    tree_learner_t learner = {
        .member = *member, .variables = variables, .other_leaves = empty, .mixture = empty};
    for (size_t i = 0; i < model->variable_count; i++) {
        const spn_variable_t *variable = &model->variables[i];
        is_in_tree[i] = variable->scale == SPN_SCALE_NONE && variable->level_count > 1 &&
                        variable->level_count <= SPN_MAX_TREE_STATES;
        if (is_in_tree[i])
            variables[learner.variable_count++] = i;
    }
    *trees = empty;
    *weight = 0;
    if (learner.variable_count < MIN_TREE_VARIABLES || member->validation.row_count == 0)
        return true;
    learner.member.circuit = empty;
    learner.rows = ARENA_NEW_ARRAY(&member->arena, uint32_t,
                                   MIN(member->data->encoded.row_count, MAX_FINAL_ROWS));
    learner.factors = ARENA_NEW_ARRAY(&member->arena, uint32_t, model->variable_count);
    bool succeeded = member->arena.failed ? fail_no_memory(&learner.member.error)
                                          : run_learner(&learner, member, is_in_tree, weight);
    member->error = learner.member.error;
    *trees = learner.mixture;
    spn_circuit_release(&learner.member.circuit);
    spn_circuit_release(&learner.flat_component);
    spn_circuit_release(&learner.other_leaves);
    ARRAY_RELEASE(&learner.resampled_rows);
    return succeeded;
}
