#include "spn/learn/ensemble.h"

#include "common/array.h"

#include <stdatomic.h>
#include <stdlib.h>

static constexpr size_t MIN_AUTO_MEMBERS = 3;
static constexpr size_t MAX_AUTO_MEMBERS = 16;
/* Members are added while the ensemble has at most this many leaves. */
static constexpr size_t LEAF_BUDGET = 80;
/* The learners use about this many rows, except in their final EM iterations. */
static constexpr size_t MAX_COST_ROWS = 4000;
/* The limit on rows times covariance elements, summed over members: the cost of LEAF_BUDGET leaves
 * of 8 variables. Large leaves fitted to many rows gain little from averaging. */
static constexpr double COST_BUDGET = LEAF_BUDGET * 64.0 * MAX_COST_ROWS;
static constexpr size_t VALIDATION_DIVISOR = 5;
static constexpr size_t MAX_VALIDATION_ROWS = 5000;

typedef struct {
    const spn_ensemble_t *ensemble;
    spn_member_t *members;
    size_t first_index, progress_total;
    atomic_size_t progress_count;
} member_batch_t;

void spn_shuffle_row_indices(uint32_t *row_indices, size_t row_count, random_stream_t *random)
{
    for (size_t i = 0; i < row_count; i++) {
        size_t other = random_draw_index(random, i + 1);
        row_indices[i] = other < i ? row_indices[other] : 0;
        row_indices[other] = i;
    }
}

static bool split_validation_rows(spn_member_t *member)
{
    const spn_training_data_t *data = member->data;
    size_t row_count = data->encoded.row_count;
    member->row_indices = ARENA_NEW_ARRAY(&member->arena, uint32_t, row_count);
    if (!member->row_indices)
        return fail_no_memory(&member->error);
    spn_shuffle_row_indices(member->row_indices, row_count, &member->random);
    size_t validation_count = MIN(row_count / VALIDATION_DIVISOR, MAX_VALIDATION_ROWS);
    member->training_row_count = row_count - validation_count;
    const uint32_t *validation_rows = member->row_indices + member->training_row_count;
    return spn_pattern_blocks_create(&member->validation, &data->encoded, validation_rows,
                                     validation_count, &member->error) &&
           (!data->encoded_inputs.columns ||
            spn_pattern_blocks_create(&member->validation_inputs, &data->encoded_inputs,
                                      validation_rows, validation_count, &member->error));
}

static void train_member(void *context, size_t index, size_t)
{
    member_batch_t *batch = context;
    spn_member_t *member = &batch->members[batch->first_index + index];
    if (split_validation_rows(member) && batch->ensemble->learn_member(member)) {
        double fraction =
            0.1 + 0.9 * (double)++batch->progress_count / (double)batch->progress_total;
        /* A cancellation is reported through member->error. */
        (void)execution_report_progress(member->execution, "learning", fraction, &member->error);
    }
    spn_pattern_blocks_release(&member->validation);
    spn_pattern_blocks_release(&member->validation_inputs);
    arena_release(&member->arena);
}

static bool train_members(member_batch_t *batch, size_t end, const execution_context_t *execution,
                          error_info_t *error)
{
    parallel_for(execution, end - batch->first_index, train_member, batch);
    for (; batch->first_index < end; batch->first_index++) {
        if (batch->members[batch->first_index].error.code) {
            *error = batch->members[batch->first_index].error;
            return false;
        }
    }
    return true;
}

static size_t choose_member_count(const spn_member_t *members)
{
    size_t node_count = 0;
    double cost = 1;
    size_t row_count = MIN(members->data->encoded.row_count, MAX_COST_ROWS);
    for (size_t i = 0; i < MIN_AUTO_MEMBERS; i++) {
        const spn_circuit_t *circuit = &members[i].circuit;
        node_count += circuit->node_count - 1;
        for (size_t node = 0; node < circuit->node_count; node++)
            cost += (double)row_count * pow(circuit->nodes[node].latent_count, 2);
    }
    size_t count = MIN(LEAF_BUDGET * MIN_AUTO_MEMBERS / MAX(node_count, 1),
                       (size_t)(COST_BUDGET * MIN_AUTO_MEMBERS / cost));
    return MIN(MAX(count, MIN_AUTO_MEMBERS), MAX_AUTO_MEMBERS);
}

typedef struct {
    spn_circuit_t *circuit;
    ARRAY(uint32_t) children;
    ARRAY(double) weights;
} ensemble_average_t;

/* Copies the subtree at `node_index` as a child of the new root. Flattens sum nodes into that
 * root. */
static void add_weighted_subtree(ensemble_average_t *average, const spn_circuit_t *source,
                                 uint32_t node_index, double weight)
{
    const spn_node_t *node = &source->nodes[node_index];
    for (size_t i = 0; node->kind == SPN_NODE_SUM && weight > 0 && i < node->edge_count; i++)
        add_weighted_subtree(average, source, spn_get_edges(source, node)[i],
                             weight * spn_get_parameters(source, node)[i]);
    if (node->kind == SPN_NODE_SUM || weight == 0)
        return;
    uint32_t copy = spn_circuit_copy_subtree(average->circuit, source, node_index);
    ARRAY_PUSH(&average->children, copy);
    ARRAY_PUSH(&average->weights, weight);
}

static bool average_members(spn_ensemble_t *ensemble, const spn_member_t *members,
                            size_t member_count, spn_circuit_t *circuit, error_info_t *error)
{
    ensemble_average_t average = {.circuit = circuit};
    const spn_circuit_t *background = &members[0].background_component;
    double background_weight =
        background->node_count ? 1 / ((double)members[0].data->encoded.row_count + 1) : 0;
    ensemble->score = 0;
    for (const spn_member_t *member = members; member < members + member_count; member++) {
        add_weighted_subtree(&average, &member->circuit, spn_circuit_get_root(&member->circuit),
                             (1 - background_weight) / (double)member_count);
        ensemble->score += member->score / (double)member_count;
        ensemble->member_ends[member - members] = average.children.count;
    }
    if (background->node_count)
        add_weighted_subtree(&average, background, spn_circuit_get_root(background),
                             background_weight);
    size_t count = average.children.count;
    spn_node_t root = {.kind = SPN_NODE_SUM, .edge_count = count, .parameter_count = count};
    bool succeeded = !average.children.failed && !average.weights.failed;
    if (succeeded)
        spn_circuit_add_node(circuit, root, average.children.items, average.weights.items);
    ARRAY_RELEASE(&average.children);
    ARRAY_RELEASE(&average.weights);
    return succeeded || fail_no_memory(error);
}

bool spn_train_ensemble(spn_ensemble_t *ensemble, const spn_training_data_t *data,
                        spn_circuit_t *circuit, const execution_context_t *execution,
                        error_info_t *error)
{
    size_t member_count = ensemble->member_count;
    size_t capacity = member_count ? member_count : MAX_AUTO_MEMBERS;
    spn_member_t *members = calloc(capacity, sizeof *members);
    if (!members)
        return fail_no_memory(error);
    for (size_t i = 0; i < capacity; i++)
        members[i] = (spn_member_t){.data = data,
                                    .execution = execution,
                                    .random = random_create_stream(ensemble->seed, i + 1)};
    member_batch_t batch = {.ensemble = ensemble, .members = members};
    batch.progress_total = member_count ? member_count : MIN_AUTO_MEMBERS + 1;
    bool succeeded =
        train_members(&batch, member_count ? member_count : MIN_AUTO_MEMBERS, execution, error);
    if (succeeded && member_count == 0) {
        member_count = choose_member_count(members);
        /* Restart the count at 4/5, so that the reported progress is monotonic. */
        batch.progress_total = 5 * (member_count - MIN_AUTO_MEMBERS);
        batch.progress_count = 4 * (member_count - MIN_AUTO_MEMBERS);
        succeeded = train_members(&batch, member_count, execution, error);
    }
    ensemble->member_count = member_count;
    succeeded = succeeded && average_members(ensemble, members, member_count, circuit, error);
    for (size_t i = 0; i < capacity; i++) {
        spn_circuit_release(&members[i].circuit);
        spn_circuit_release(&members[i].background_component);
    }
    free(members);
    return succeeded;
}
