#include "spn/learn/ensemble_member.h"

#include "spn/gaussian/cholesky.h"
#include "spn/inference/ancestral_sampling.h"
#include "spn/inference/evaluator.h"

#include <stdlib.h>
#include <string.h>

/* In nats. The usual 0.5 nats per parameter would split most univariate slices without improving
 * the validation score. */
static constexpr double UNIVARIATE_SPLIT_PENALTY = 4.0;
static constexpr size_t SPLIT_ITERATIONS = 8;
static constexpr size_t SPLIT_ATTEMPTS = 3;
/* A split is fitted to this many rows plus 4 per free parameter. */
static constexpr size_t BASE_SPLIT_ROWS = 256;

bool spn_member_fit_circuit(spn_member_t *member, spn_circuit_t *circuit, const uint32_t *rows,
                            size_t row_count, size_t iteration_count)
{
    spn_pattern_blocks_t blocks;
    double log_likelihood = 0;
    bool succeeded = spn_pattern_blocks_create(&blocks, &member->data->encoded, rows, row_count,
                                               &member->error) &&
                     (iteration_count < 2 || spn_pattern_blocks_preload(&blocks, &member->error)) &&
                     spn_run_em(circuit, &blocks, &member->prior, iteration_count,
                                member->execution, &log_likelihood, &member->error);
    spn_pattern_blocks_release(&blocks);
    return succeeded;
}

bool spn_member_copy_subtree(spn_member_t *member, spn_circuit_t *destination,
                             const spn_circuit_t *source, uint32_t node)
{
    spn_circuit_release(destination);
    *destination = spn_circuit_init(source->variables, source->variable_count);
    spn_circuit_copy_subtree(destination, source, node);
    return spn_circuit_finalize(destination, &member->error);
}

static double sum_row_weights(const spn_pattern_blocks_t *blocks)
{
    double total = 0;
    for (size_t i = 0; i < blocks->row_count; i++)
        total += blocks->table->weights ? blocks->table->weights[blocks->rows[i]] : 1;
    return total;
}

bool spn_member_compute_score(spn_member_t *member, spn_circuit_t *candidate, double *score)
{
    double joint_log_likelihood = 0;
    double input_log_likelihood = 0;
    if (!spn_run_em(candidate, &member->validation, nullptr, 0, member->execution,
                    &joint_log_likelihood, &member->error) ||
        (member->validation_inputs.table &&
         !spn_run_em(candidate, &member->validation_inputs, nullptr, 0, member->execution,
                     &input_log_likelihood, &member->error)))
        return false;
    *score = (joint_log_likelihood - input_log_likelihood) / sum_row_weights(&member->validation);
    return true;
}

bool spn_member_score_candidate(spn_member_t *member, spn_circuit_t *candidate, double margin,
                                bool *is_best)
{
    double score = 0;
    if (!spn_member_compute_score(member, candidate, &score))
        return false;
    *is_best = member->circuit.node_count == 0 || score > member->score + margin;
    if (!*is_best)
        return true;
    member->score = score;
    return spn_member_copy_subtree(member, &member->circuit, candidate,
                                   spn_circuit_get_root(candidate));
}

/* Shifts the mean of `leaf` by `step` times a draw from its covariance, and multiplies the
 * covariance by `scale`. */
static void perturb_gaussian(const spn_circuit_t *circuit, const spn_node_t *leaf, double step,
                             double scale, random_stream_t *random)
{
    size_t dimension = leaf->latent_count;
    double *mean = spn_get_parameters(circuit, leaf);
    double cholesky_factor[SPN_MAX_LEAF_LATENTS * SPN_MAX_LEAF_LATENTS];
    spn_compute_cholesky(mean + dimension, dimension, nullptr, dimension, cholesky_factor);
    for (size_t j = 0; j < dimension; j++) {
        double whitened = step * random_draw_normal(random);
        for (size_t i = j; i < dimension; i++)
            mean[i] += cholesky_factor[i * dimension + j] * whitened;
    }
    for (size_t i = 0; i < dimension * dimension; i++)
        mean[dimension + i] *= scale;
}

static void perturb_state_probabilities(const spn_circuit_t *circuit, const spn_node_t *leaf,
                                        double step, random_stream_t *random)
{
    double *probabilities =
        spn_get_parameters(circuit, leaf) + leaf->latent_count * (leaf->latent_count + 1UL);
    for (size_t position = 0; position < leaf->edge_count; position++) {
        size_t state_count =
            spn_count_states(&circuit->variables[spn_get_edges(circuit, leaf)[position]]);
        if (state_count == 1)
            continue;
        double total = 0;
        for (size_t state = 0; state < state_count; state++)
            total += probabilities[state] *= exp(2 * step * random_draw_normal(random));
        for (size_t state = 0; state < state_count; state++)
            *probabilities++ /= total;
    }
}

/* Sets `pair` to a mixture of two copies of `component`, shifted in opposite directions. With
 * `is_scale_mixture`, one copy is narrow and the other is wide, to model outliers. */
static bool initialize_split(spn_member_t *member, const spn_circuit_t *component,
                             bool is_scale_mixture, spn_circuit_t *pair)
{
    const double weights[] = {is_scale_mixture ? 0.9 : 0.5, is_scale_mixture ? 0.1 : 0.5};
    const double scales[] = {is_scale_mixture ? 0.5 : 1, is_scale_mixture ? 4 : 1};
    double step = (is_scale_mixture ? 0.1 : 1) / sqrt(2 + (double)component->edge_count / 4);
    uint64_t seed = random_draw_bits(&member->random);
    uint32_t children[2];
    spn_circuit_release(pair);
    for (size_t child_index = 0; child_index < 2; child_index++)
        children[child_index] =
            spn_circuit_copy_subtree(pair, component, spn_circuit_get_root(component));
    spn_circuit_add_sum(pair, children, weights, 2);
    if (!spn_circuit_finalize(pair, &member->error))
        return false;
    for (size_t child_index = 0; child_index < 2; child_index++) {
        random_stream_t random = random_create_stream(seed, 0);
        for (size_t i = 0; i < component->node_count; i++) {
            const spn_node_t *node = &pair->nodes[child_index * component->node_count + i];
            if (node->kind != SPN_NODE_GAUSSIAN)
                continue;
            perturb_gaussian(pair, node, child_index ? step : -step, scales[child_index], &random);
            perturb_state_probabilities(pair, node, child_index ? step : -step, &random);
        }
    }
    spn_circuit_update_logs(pair);
    return true;
}

static double count_free_parameters(const spn_circuit_t *circuit)
{
    double count = (double)circuit->parameter_count;
    for (const spn_node_t *node = circuit->nodes; node < circuit->nodes + circuit->node_count;
         node++) {
        count -= 0.5 * node->latent_count * (node->latent_count - 1.0);
        for (size_t position = 0; spn_node_is_leaf(node) && position < node->edge_count; position++)
            count -=
                spn_count_states(&circuit->variables[spn_get_edges(circuit, node)[position]]) > 1;
    }
    return count;
}

bool spn_member_split_component(spn_member_t *member, spn_circuit_t *component,
                                const uint32_t *rows, size_t row_count, spn_circuit_t *pair,
                                double *gain)
{
    double parameter_count = count_free_parameters(component);
    size_t sample_size = MIN(row_count, BASE_SPLIT_ROWS + (size_t)(4 * parameter_count));
    spn_circuit_t trial = spn_circuit_init(component->variables, component->variable_count);
    spn_pattern_blocks_t blocks;
    double unsplit_log_likelihood = 0;
    double best_log_likelihood = -INFINITY;
    bool succeeded = spn_pattern_blocks_create(&blocks, &member->data->encoded, rows, sample_size,
                                               &member->error) &&
                     spn_pattern_blocks_preload(&blocks, &member->error) &&
                     spn_run_em(component, &blocks, &member->prior, 2, member->execution,
                                &unsplit_log_likelihood, &member->error);
    for (size_t attempt = 0; succeeded && attempt < SPLIT_ATTEMPTS; attempt++) {
        double split_log_likelihood = 0;
        succeeded = initialize_split(member, component, attempt == 1, &trial) &&
                    spn_run_em(&trial, &blocks, &member->prior, SPLIT_ITERATIONS, member->execution,
                               &split_log_likelihood, &member->error);
        if (succeeded && (attempt == 0 || split_log_likelihood > best_log_likelihood)) {
            best_log_likelihood = split_log_likelihood;
            succeeded = spn_member_copy_subtree(member, pair, &trial, spn_circuit_get_root(&trial));
        }
    }
    double penalty = component->edge_count <= 2 ? UNIVARIATE_SPLIT_PENALTY : 0.5 * parameter_count;
    *gain = (best_log_likelihood - unsplit_log_likelihood - penalty) * (double)row_count /
            (double)sample_size;
    spn_pattern_blocks_release(&blocks);
    spn_circuit_release(&trial);
    return succeeded;
}

bool spn_member_partition_rows(spn_member_t *member, const spn_circuit_t *circuit, uint32_t *rows,
                               size_t row_count, bool is_stochastic, size_t *offsets)
{
    size_t root = spn_circuit_get_root(circuit);
    size_t child_count = circuit->nodes[root].edge_count;
    spn_pattern_blocks_t blocks = {};
    spn_evaluator_t evaluator = {};
    uint16_t *labels = calloc(member->data->encoded.row_count, sizeof *labels);
    bool succeeded = (labels || fail_no_memory(&member->error)) &&
                     spn_pattern_blocks_create(&blocks, &member->data->encoded, rows, row_count,
                                               &member->error) &&
                     spn_evaluator_create(&evaluator, circuit, &member->error);
    memset(offsets, 0, (child_count + 1) * sizeof *offsets);
    for (size_t block = 0; succeeded && block < blocks.block_count; block++) {
        spn_evaluator_load_block(&evaluator, &blocks, block);
        spn_evaluate_block(&evaluator);
        for (size_t lane = 0; lane < evaluator.row_count; lane++) {
            size_t child = spn_draw_child(evaluator.pass, root, lane,
                                          is_stochastic ? &member->random : nullptr);
            labels[evaluator.rows[lane]] = child;
            offsets[child]++;
        }
    }
    if (succeeded) { /* a stable counting sort, so any prefix of a child's rows is a random sample
                      */
        for (size_t child = 0; child < child_count; child++)
            offsets[child + 1] += offsets[child];
        memcpy(blocks.rows, rows, row_count * sizeof *rows);
        for (size_t i = row_count; i-- > 0;)
            rows[--offsets[labels[blocks.rows[i]]]] = blocks.rows[i];
    }
    free(labels);
    spn_pattern_blocks_release(&blocks);
    spn_evaluator_release(&evaluator);
    return succeeded;
}
