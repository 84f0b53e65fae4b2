#include "spn/learn/em.h"

#include "spn/inference/evaluator.h"
#include "spn/inference/missing_values.h"

#include <stdlib.h>
#include <string.h>

static constexpr double MIN_FLOW = 1e-9;
/* Clamps a row's log-likelihood, so that one outlier cannot decide a model comparison. */
static constexpr double MIN_ROW_LOG_LIKELIHOOD = -1e4;
static constexpr size_t MAX_PARTITIONS = 16;
static constexpr size_t BLOCKS_PER_PARTITION = 128;
/* Accumulators keep this many elements until they are reduced, to avoid horizontal additions. */
static constexpr size_t VECTOR_WIDTH = 8;
static constexpr size_t MAX_VECTORIZED_STATES = 8;

typedef double vector_sum_t[VECTOR_WIDTH];

/* The sufficient statistics of one partition of the rows. `sums` has the layout of the circuit's
 * parameters. A Gaussian leaf's moments are about its current mean. */
typedef struct {
    spn_evaluator_t evaluator;
    vector_sum_t *vector_sums;   /* [parameter]; whitened for a Gaussian leaf */
    vector_sum_t *vector_masses; /* [node] */
    double *sums;                /* [parameter] */
    double *masses;              /* [node] */
    double log_likelihood;
} em_partition_t;

typedef struct {
    spn_circuit_t *circuit;
    const spn_pattern_blocks_t *blocks;
    bool accumulates_statistics;
    size_t partition_count;
    em_partition_t partitions[MAX_PARTITIONS];
    arena_t arena;
} em_state_t;

static double reduce_and_clear(vector_sum_t accumulator)
{
    double total = 0;
    for (size_t i = 0; i < VECTOR_WIDTH; i++)
        total += accumulator[i];
    memset(accumulator, 0, sizeof(vector_sum_t));
    return total;
}

ALWAYS_INLINE void add_products(double *restrict accumulator, const double *restrict a,
                                const double *restrict b)
{
#pragma omp simd
    for (size_t i = 0; i < VECTOR_WIDTH; i++)
        accumulator[i] += a[i] * b[i] + a[i + VECTOR_WIDTH] * b[i + VECTOR_WIDTH] +
                          a[i + 2UL * VECTOR_WIDTH] * b[i + 2UL * VECTOR_WIDTH] +
                          a[i + 3UL * VECTOR_WIDTH] * b[i + 3UL * VECTOR_WIDTH];
}

ALWAYS_INLINE void add_lanes(double *restrict accumulator, const double *restrict a)
{
#pragma omp simd
    for (size_t i = 0; i < VECTOR_WIDTH; i++)
        accumulator[i] +=
            a[i] + a[i + VECTOR_WIDTH] + a[i + 2UL * VECTOR_WIDTH] + a[i + 3UL * VECTOR_WIDTH];
}

static_assert(SPN_LANES == 4 * VECTOR_WIDTH,
              "add_products and add_lanes assume four vectors per block");

ALWAYS_INLINE void accumulate_latent_moments(em_partition_t *partition, size_t node,
                                             const double *restrict flows)
{
    const spn_pass_t *pass = partition->evaluator.pass;
    const spn_node_t *leaf = &pass->circuit->nodes[node];
    const spn_leaf_factor_t *factor = &pass->factors->leaves[node];
    const double *whitened = pass->edge_values + (size_t)leaf->first_edge * SPN_LANES;
    vector_sum_t *first_moments = partition->vector_sums + leaf->first_parameter;
    for (size_t i = 0; i < (size_t)factor->point_count + factor->interval_count; i++) {
        vector_sum_t *second_moments = first_moments + (i + 1) * leaf->latent_count;
        double weighted[SPN_LANES];
#pragma omp simd
        for (size_t lane = 0; lane < SPN_LANES; lane++)
            weighted[lane] = flows[lane] * whitened[i * SPN_LANES + lane];
        add_lanes(first_moments[i], weighted);
        for (size_t j = 0; j <= i; j++)
            add_products(second_moments[j], weighted, whitened + j * SPN_LANES);
        if (i >= factor->point_count)
            add_products(second_moments[i], flows,
                         pass->variances + (leaf->first_edge + i) * SPN_LANES);
    }
}

/* In a mixed-pattern block the whitened coordinates hold only the conditional means. Recomputes the
 * conditional covariances of the missing values, which for all leaves would not fit in cache. */
SPN_NOINLINE static void accumulate_missing_covariances(em_partition_t *partition, size_t node,
                                                        const double *flows)
{
    const spn_pass_t *pass = partition->evaluator.pass;
    const spn_node_t *leaf = &pass->circuit->nodes[node];
    spn_missing_conditional_t conditional;
    spn_missing_condition_on_points(&conditional, pass, node);
    spn_missing_apply_intervals(&conditional, pass, node);
    spn_missing_add_covariances(&conditional, flows, leaf->latent_count,
                                partition->sums + leaf->first_parameter + leaf->latent_count);
}

/* Skips lanes whose state is missing, since they do not constrain the leaf's probabilities. */
ALWAYS_INLINE void accumulate_state_counts(em_partition_t *partition, const spn_node_t *leaf,
                                           const double *restrict flows)
{
    const spn_circuit_t *circuit = partition->evaluator.pass->circuit;
    for (size_t edge = leaf->first_edge; edge < leaf->first_edge + leaf->edge_count; edge++) {
        size_t state_count = spn_count_states(&circuit->variables[circuit->edges[edge]]);
        const double *states =
            partition->evaluator.block.states + (size_t)circuit->edges[edge] * SPN_LANES;
        vector_sum_t *counts = partition->vector_sums + circuit->first_state[edge];
        for (size_t state = 0;
             state_count > 1 && state_count <= MAX_VECTORIZED_STATES && state < state_count;
             state++) {
            double state_flows[SPN_LANES];
#pragma omp simd
            for (size_t lane = 0; lane < SPN_LANES; lane++)
                state_flows[lane] = states[lane] == (double)(int)state ? flows[lane] : 0;
            add_lanes(counts[state], state_flows);
        }
        for (size_t lane = 0; state_count > MAX_VECTORIZED_STATES && lane < SPN_LANES; lane++)
            if (states[lane] >= 0)
                counts[(int)states[lane]][0] += flows[lane];
    }
}

VECTORISED static void accumulate_statistics(em_partition_t *partition)
{
    const spn_pass_t *pass = partition->evaluator.pass;
    const spn_circuit_t *circuit = pass->circuit;
    for (size_t node_index = 0; node_index < circuit->node_count; node_index++) {
        const spn_node_t *node = &circuit->nodes[node_index];
        double flows[SPN_LANES];
        double total = 0;
#pragma omp simd reduction(+ : total)
        for (size_t lane = 0; lane < SPN_LANES; lane++) {
            flows[lane] = pass->flows[node_index * SPN_LANES + lane];
            total += flows[lane];
        }
        if (!(total > MIN_FLOW))
            continue;
        if (node->kind == SPN_NODE_GAUSSIAN) {
            add_lanes(partition->vector_masses[node_index], flows);
            accumulate_latent_moments(partition, node_index, flows);
            if (node->latent_count && spn_has_mixed_pattern(pass))
                accumulate_missing_covariances(partition, node_index, flows);
            if (spn_leaf_has_states(node))
                accumulate_state_counts(partition, node, flows);
        } else if (node->kind == SPN_NODE_SUM) {
#pragma omp simd
            for (size_t lane = 0; lane < SPN_LANES; lane++)
                flows[lane] /= MAX(pass->sum_totals[node_index * SPN_LANES + lane], 1);
            for (size_t i = 0; i < node->edge_count; i++)
                add_products(partition->vector_sums[node->first_parameter + i], flows,
                             pass->edge_values + (node->first_edge + i) * SPN_LANES);
        }
    }
}

/* Converts a leaf's whitened moments and adds them to `partition->sums`. With z - mean = L e, the
 * results are L E[e] and L E[e e'] L'. */
static void unwhiten_moments(em_partition_t *partition, size_t node_index)
{
    const spn_node_t *leaf = &partition->evaluator.pass->circuit->nodes[node_index];
    const spn_leaf_factor_t *factor = &partition->evaluator.factors->leaves[node_index];
    double mass = reduce_and_clear(partition->vector_masses[node_index]);
    if (mass == 0)
        return;
    size_t dimension = leaf->latent_count;
    size_t observed_count = (size_t)factor->point_count + factor->interval_count;
    vector_sum_t *vector_sums = partition->vector_sums + leaf->first_parameter;
    double first_moments[SPN_MAX_LEAF_LATENTS];
    double second_moments[SPN_MAX_LEAF_LATENTS][SPN_MAX_LEAF_LATENTS];
    for (size_t i = 0; i < observed_count; i++) {
        first_moments[i] = reduce_and_clear(vector_sums[i]);
        for (size_t j = 0; j <= i; j++)
            second_moments[i][j] = second_moments[j][i] =
                reduce_and_clear(vector_sums[(i + 1) * dimension + j]);
    }
    partition->masses[node_index] += mass;
    double *sums = partition->sums + leaf->first_parameter;
    for (size_t i = 0; i < dimension; i++) {
        const double *row = factor->lower + i * dimension;
        double partial_product[SPN_MAX_LEAF_LATENTS]; /* row i of L E[e e'] */
        for (size_t k = 0; k <= i; k++)
            partial_product[k] = k < observed_count ? 0 : row[k] * mass;
        for (size_t j = 0; j < MIN(i + 1, observed_count); j++) {
            sums[factor->positions[i]] += row[j] * first_moments[j];
            for (size_t k = 0; k < MIN(i + 1, observed_count); k++)
                partial_product[k] += row[j] * second_moments[j][k];
        }
        for (size_t j = 0; j <= i; j++) {
            double sum = 0;
            for (size_t k = 0; k <= j; k++)
                sum += partial_product[k] * factor->lower[j * dimension + k];
            size_t a = factor->positions[i];
            size_t b = factor->positions[j];
            sums[(MAX(a, b) + 1) * dimension + MIN(a, b)] += sum;
        }
    }
}

/* Unwhitens the moments of each leaf whose factor differs for `pattern`, or of every leaf if
 * `pattern` is nullptr. */
static void flush_whitened_moments(em_partition_t *partition, const uint8_t *pattern)
{
    const spn_factors_t *factors = partition->evaluator.factors;
    if (pattern && spn_factors_match(factors, pattern))
        return;
    for (size_t node = 0; node < factors->circuit->node_count; node++)
        if (factors->circuit->nodes[node].latent_count &&
            !(pattern && spn_factors_match_leaf(factors, node, pattern)))
            unwhiten_moments(partition, node);
}

static void run_e_step(void *context, size_t index, size_t)
{
    em_state_t *em = context;
    em_partition_t *partition = &em->partitions[index];
    spn_evaluator_t *evaluator = &partition->evaluator;
    size_t block_count = em->blocks->block_count;
    spn_factors_invalidate(evaluator->factors);
    partition->log_likelihood = 0;
    for (size_t block = index * block_count / em->partition_count;
         block < (index + 1) * block_count / em->partition_count; block++) {
        spn_evaluator_load_block(evaluator, em->blocks, block);
        if (em->accumulates_statistics)
            flush_whitened_moments(partition, evaluator->block.pattern);
        const double *log_likelihoods = spn_evaluate_block(evaluator);
        for (size_t lane = 0; lane < evaluator->row_count; lane++)
            partition->log_likelihood +=
                evaluator->weights[lane] * MAX(log_likelihoods[lane], MIN_ROW_LOG_LIKELIHOOD);
        if (em->accumulates_statistics) {
            spn_compute_flows(evaluator->pass, evaluator->weights);
            accumulate_statistics(partition);
        }
    }
    if (!em->accumulates_statistics)
        return;
    flush_whitened_moments(partition, nullptr);
    for (size_t node_index = 0; node_index < em->circuit->node_count; node_index++) {
        const spn_node_t *node = &em->circuit->nodes[node_index];
        for (size_t i = (size_t)node->latent_count * (node->latent_count + 1);
             i < node->parameter_count; i++)
            partition->sums[node->first_parameter + i] =
                reduce_and_clear(partition->vector_sums[node->first_parameter + i]);
    }
}

static void update_probabilities(double *probabilities, const double *counts, size_t size,
                                 double strength, const double *frequencies)
{
    double total = strength;
    for (size_t i = 0; i < size; i++)
        total += counts[i];
    for (size_t i = 0; total > 0 && i < size; i++)
        probabilities[i] = (counts[i] + (frequencies ? strength * frequencies[i] : 0)) / total;
}

static void update_gaussian(spn_circuit_t *circuit, const spn_node_t *leaf, const double *sums,
                            double mass, const spn_prior_t *prior)
{
    const uint32_t *variables = spn_get_edges(circuit, leaf);
    size_t dimension = leaf->latent_count;
    double *mean = spn_get_parameters(circuit, leaf);
    double *covariance = mean + dimension;
    for (size_t i = 0; i < dimension; i++) {
        mean[i] += sums[i] / mass;
        for (size_t j = 0; j <= i; j++) {
            double scatter = sums[(i + 1) * dimension + j] - sums[i] * sums[j] / mass;
            double prior_covariance =
                prior->covariance
                    ? prior->covariance[variables[i] * circuit->variable_count + variables[j]]
                    : i == j;
            covariance[i * dimension + j] = covariance[j * dimension + i] =
                (scatter + prior->strength * prior_covariance) / (mass + prior->strength) +
                (i == j ? prior->variance_floor : 0);
        }
        covariance[i * dimension + i] += prior->ridges ? prior->ridges[variables[i]] : 0;
    }
}

static void run_m_step(spn_circuit_t *circuit, const em_partition_t *total,
                       const spn_prior_t *prior)
{
    for (size_t node_index = 0; node_index < circuit->node_count; node_index++) {
        const spn_node_t *node = &circuit->nodes[node_index];
        const double *sums = total->sums + node->first_parameter;
        if (node->kind == SPN_NODE_SUM)
            update_probabilities(spn_get_parameters(circuit, node), sums, node->edge_count, 0,
                                 nullptr);
        if (node->kind != SPN_NODE_GAUSSIAN)
            continue;
        if (total->masses[node_index] > 0)
            update_gaussian(circuit, node, sums, total->masses[node_index], prior);
        for (size_t edge = node->first_edge; edge < node->first_edge + node->edge_count; edge++) {
            size_t variable = circuit->edges[edge];
            size_t state_count = spn_count_states(&circuit->variables[variable]);
            size_t first_parameter = circuit->first_state[edge];
            if (state_count > 1)
                update_probabilities(
                    circuit->parameters + first_parameter, total->sums + first_parameter,
                    state_count, prior->state_strength,
                    prior->state_frequencies ? prior->state_frequencies[variable] : nullptr);
        }
    }
    spn_circuit_update_logs(circuit);
}

static double run_iteration(em_state_t *em, const spn_prior_t *prior,
                            const execution_context_t *execution)
{
    size_t sum_count = em->circuit->parameter_count + em->circuit->node_count;
    for (size_t i = 0; em->accumulates_statistics && i < em->partition_count; i++)
        memset(em->partitions[i].sums, 0, sum_count * sizeof(double));
    parallel_for(execution, em->partition_count, run_e_step, em);
    em_partition_t *total = &em->partitions[0];
    for (const em_partition_t *partition = total + 1;
         partition < em->partitions + em->partition_count; partition++) {
        total->log_likelihood += partition->log_likelihood;
        for (size_t i = 0; em->accumulates_statistics && i < sum_count; i++)
            total->sums[i] += partition->sums[i];
    }
    if (em->accumulates_statistics)
        run_m_step(em->circuit, total, prior);
    return total->log_likelihood;
}

static bool create_partition(em_state_t *em, em_partition_t *partition, error_info_t *error)
{
    size_t parameter_count = em->circuit->parameter_count;
    if (em->accumulates_statistics) {
        partition->vector_sums =
            ARENA_NEW_ARRAY(&em->arena, vector_sum_t, parameter_count + em->circuit->node_count);
        partition->sums =
            ARENA_NEW_ARRAY(&em->arena, double, parameter_count + em->circuit->node_count);
        if (em->arena.failed)
            return fail_no_memory(error);
        partition->vector_masses = partition->vector_sums + parameter_count;
        partition->masses = partition->sums + parameter_count;
    }
    return spn_evaluator_create(&partition->evaluator, em->circuit, error);
}

bool spn_run_em(spn_circuit_t *circuit, const spn_pattern_blocks_t *blocks,
                const spn_prior_t *prior, size_t iteration_count,
                const execution_context_t *execution, double *log_likelihood, error_info_t *error)
{
    em_state_t em = {
        .circuit = circuit, .blocks = blocks, .accumulates_statistics = iteration_count > 0};
    em.partition_count = MIN(blocks->block_count / BLOCKS_PER_PARTITION + 1, MAX_PARTITIONS);
    bool succeeded = true;
    for (size_t i = 0; i < em.partition_count && succeeded; i++)
        succeeded = create_partition(&em, &em.partitions[i], error);
    for (size_t iteration = 0; succeeded && iteration < MAX(iteration_count, 1); iteration++) {
        *log_likelihood = run_iteration(&em, prior, execution);
        succeeded = execution_check_cancellation(execution, error);
    }
    for (size_t i = 0; i < em.partition_count; i++)
        spn_evaluator_release(&em.partitions[i].evaluator);
    arena_release(&em.arena);
    return succeeded;
}
