#include "spn/learn/learnspn.h"

#include "spn/learn/variables/dependence.h"

#include <stdlib.h>
#include <string.h>

/* The margin of G over twice its degrees of freedom that rejects independence; about p = 0.001. */
static constexpr double G_TEST_THRESHOLD = 12.0;
static constexpr size_t MAX_G_TEST_ROWS = 2000;
static constexpr size_t MAX_STRUCTURE_ROWS = 100000;

static constexpr size_t MIN_SLICE_ROWS = 24;
/* Each candidate circuit divides `min_split_rows` by this. */
static constexpr size_t SLICE_SIZE_RATIO = 3;
static constexpr size_t MAX_DEPTH = 100;
static constexpr size_t MAX_REFINEMENT_ROUNDS = 8;
static constexpr size_t REFINEMENT_ITERATIONS = 2;

typedef struct {
    uint32_t *rows;
    size_t row_count;
    uint32_t *variables;
    size_t variable_count;
} learnspn_slice_t;

typedef struct {
    spn_member_t *member;
    spn_circuit_t circuit;
    size_t min_split_rows; /* a slice with fewer rows is not split */
    uint8_t *bins;         /* [variable][MAX_G_TEST_ROWS]*/
} learnspn_builder_t;

static bool are_dependent(const learnspn_builder_t *builder, size_t a, size_t b, size_t row_count)
{
    return spn_compute_g_excess(builder->bins + a * MAX_G_TEST_ROWS,
                                builder->bins + b * MAX_G_TEST_ROWS, row_count) > G_TEST_THRESHOLD;
}

/* Moves the connected component of `variables[0]` in the dependency graph to the front of
 * `variables`, and returns its size. */
static size_t partition_connected_variables(const learnspn_builder_t *builder, uint32_t *variables,
                                            size_t count, size_t row_count)
{
    size_t connected_count = 1;
    for (size_t visited_count = 0; visited_count < connected_count; visited_count++) {
        for (size_t i = connected_count; i < count; i++) {
            if (are_dependent(builder, variables[visited_count], variables[i], row_count)) {
                uint32_t neighbor = variables[i];
                variables[i] = variables[connected_count];
                variables[connected_count++] = neighbor;
            }
        }
    }
    return connected_count;
}

/* Sets `fitted` to a product of independent leaves over the variables of `slice`, fitted to its
 * rows. */
SPN_NOINLINE static bool fit_independent_leaves(learnspn_builder_t *builder,
                                                const learnspn_slice_t *slice,
                                                spn_circuit_t *fitted)
{
    uint32_t leaves[SPN_MAX_VARIABLES];
    uint32_t discrete[SPN_MAX_VARIABLES];
    size_t leaf_count = 0;
    size_t discrete_count = 0;
    for (size_t i = 0; i < slice->variable_count; i++) {
        if (fitted->variables[slice->variables[i]].scale == SPN_SCALE_NONE)
            discrete[discrete_count++] = slice->variables[i];
        else
            leaves[leaf_count++] = spn_circuit_add_gaussian(fitted, &slice->variables[i], 1);
    }
    if (discrete_count)
        leaves[leaf_count++] = spn_circuit_add_gaussian(fitted, discrete, discrete_count);
    spn_circuit_add_product(fitted, leaves, leaf_count);
    return spn_circuit_finalize(fitted, &builder->member->error) &&
           spn_member_fit_circuit(builder->member, fitted, slice->rows, slice->row_count,
                                  discrete_count == slice->variable_count ? 1 : 4);
}

static bool build_product(learnspn_builder_t *builder, learnspn_slice_t slice, size_t depth,
                          uint32_t *node);

/* Adds a sum over two row clusters if `may_split` and the split has a positive gain, and otherwise
 * a product of independent leaves. */
static bool build_sum(learnspn_builder_t *builder, learnspn_slice_t slice, bool may_split,
                      size_t depth, uint32_t *node)
{
    spn_member_t *member = builder->member;
    spn_circuit_t unsplit =
        spn_circuit_init(builder->circuit.variables, builder->circuit.variable_count);
    spn_circuit_t pair = unsplit;
    double gain = 0;
    size_t offsets[3] = {};
    bool succeeded = fit_independent_leaves(builder, &slice, &unsplit);
    if (succeeded && may_split)
        succeeded =
            spn_member_split_component(member, &unsplit, slice.rows, slice.row_count, &pair, &gain);
    if (succeeded && gain > 0)
        succeeded =
            spn_member_partition_rows(member, &pair, slice.rows, slice.row_count, false, offsets);
    bool is_split = offsets[1] > 0 && offsets[1] < slice.row_count;
    if (succeeded && !is_split)
        *node =
            spn_circuit_copy_subtree(&builder->circuit, &unsplit, spn_circuit_get_root(&unsplit));
    spn_circuit_release(&unsplit);
    spn_circuit_release(&pair);

    uint32_t children[2] = {};
    double weights[2] = {};
    for (size_t child_index = 0; child_index < 2 && succeeded && is_split; child_index++) {
        learnspn_slice_t child_slice = slice;
        child_slice.rows += offsets[child_index];
        child_slice.row_count = offsets[child_index + 1] - offsets[child_index];
        weights[child_index] = (double)child_slice.row_count / (double)slice.row_count;
        succeeded = build_product(builder, child_slice, depth + 1, &children[child_index]);
    }
    if (succeeded && is_split)
        *node = spn_circuit_add_sum(&builder->circuit, children, weights, 2);
    return succeeded;
}

/* Reorders the variables of `slice` into independent groups, fills `sizes`, and returns the group
 * count. The last group holds the isolated discrete variables, and may be empty. */
static size_t find_independent_groups(learnspn_builder_t *builder, const learnspn_slice_t *slice,
                                      uint32_t *sizes)
{
    size_t row_count = MIN(slice->row_count, MAX_G_TEST_ROWS);
    uint32_t *variables = slice->variables;
    for (size_t i = 0; i < slice->variable_count; i++)
        spn_bin_column(&builder->member->data->encoded.columns[variables[i]], slice->rows,
                       row_count, builder->bins + variables[i] * MAX_G_TEST_ROWS);
    size_t count = 0;
    size_t end = slice->variable_count;
    for (size_t first = 0; first < end;) {
        size_t size =
            partition_connected_variables(builder, variables + first, end - first, row_count);
        uint32_t first_variable = variables[first];
        if (size == 1 && builder->circuit.variables[first_variable].scale == SPN_SCALE_NONE) {
            variables[first] = variables[--end];
            variables[end] = first_variable;
        } else {
            first += sizes[count++] = size;
        }
    }
    sizes[count] = slice->variable_count - end;
    return count + 1;
}

static bool build_product(learnspn_builder_t *builder, learnspn_slice_t slice, size_t depth,
                          uint32_t *node)
{
    if (slice.row_count < builder->min_split_rows || depth > MAX_DEPTH)
        return build_sum(builder, slice, false, depth, node);
    /* Each group reorders its rows, so each gets a copy in the original shuffled order. */
    uint32_t *sizes = malloc((slice.variable_count + 1 + slice.row_count) * sizeof *sizes);
    if (!sizes)
        return fail_no_memory(&builder->member->error);
    size_t group_count = find_independent_groups(builder, &slice, sizes);
    learnspn_slice_t child_slice = {sizes + group_count, slice.row_count, slice.variables, 0};
    bool succeeded = true;
    size_t count = 0;
    for (; count < group_count && sizes[count] > 0 && succeeded; count++) {
        memcpy(child_slice.rows, slice.rows, slice.row_count * sizeof *slice.rows);
        child_slice.variables += child_slice.variable_count;
        child_slice.variable_count = sizes[count];
        succeeded = build_sum(builder, child_slice, count + 1 < group_count, depth, &sizes[count]);
    }
    if (succeeded)
        *node = spn_circuit_add_product(&builder->circuit, sizes, count);
    free(sizes);
    return succeeded;
}

/* Builds one candidate circuit and refines it with EM: for two rounds, and then while its
 * validation score improves. */
static bool build_and_refine_circuit(learnspn_builder_t *builder, learnspn_slice_t root_slice,
                                     bool *has_improved)
{
    spn_member_t *member = builder->member;
    uint32_t root = 0;
    spn_circuit_release(&builder->circuit);
    if (!build_product(builder, root_slice, 0, &root) ||
        !spn_circuit_finalize(&builder->circuit, &member->error))
        return false;
    *has_improved = false;
    bool is_best = true;
    for (size_t i = 0; i < MAX_REFINEMENT_ROUNDS && (is_best || i < 2); i++) {
        if (!spn_member_fit_circuit(member, &builder->circuit, root_slice.rows,
                                    root_slice.row_count, REFINEMENT_ITERATIONS) ||
            !spn_member_score_candidate(member, &builder->circuit, 1e-3, &is_best))
            return false;
        *has_improved |= is_best;
    }
    return true;
}

bool spn_run_learnspn(spn_member_t *member)
{
    const spn_training_data_t *data = member->data;
    size_t variable_count = data->model->variable_count;
    learnspn_builder_t builder = {
        member, spn_circuit_init(data->model->variables, variable_count), 0,
        ARENA_NEW_ARRAY(&member->arena, uint8_t, variable_count *MAX_G_TEST_ROWS)};
    learnspn_slice_t root_slice = {
        member->row_indices, MIN(member->training_row_count, MAX_STRUCTURE_ROWS),
        ARENA_NEW_ARRAY(&member->arena, uint32_t, variable_count), variable_count};
    if (member->arena.failed)
        return fail_no_memory(&member->error);
    for (size_t i = 0; i < variable_count; i++)
        root_slice.variables[i] = i;
    member->prior = (spn_prior_t){.strength = 0.01,
                                  .variance_floor = 1e-6,
                                  .state_strength = 1,
                                  .state_frequencies = data->state_frequencies};
    size_t lower_limit = MAX(MIN_SLICE_ROWS, root_slice.row_count / data->max_components);
    bool succeeded = true;
    bool has_improved = true;
    for (size_t min_split_rows = root_slice.row_count / 4;
         succeeded && has_improved && builder.min_split_rows != lower_limit;
         min_split_rows /= SLICE_SIZE_RATIO) {
        builder.min_split_rows = MAX(min_split_rows, lower_limit);
        succeeded = build_and_refine_circuit(&builder, root_slice, &has_improved);
    }
    spn_circuit_release(&builder.circuit);
    return succeeded && spn_member_fit_circuit(member, &member->circuit, nullptr,
                                               data->encoded.row_count, REFINEMENT_ITERATIONS);
}
