/* MAP inference in a sum-product network is NP-hard, and the max-product approximation can be wrong
 * even for two categorical leaves, so candidates are always compared by their exact density. */
#include "spn/query/map/map_search.h"

#include "spn/inference/batch.h"
#include "spn/query/map/component_mode.h"
#include "spn/query/map/map_ascent.h"
#include "spn/query/marginalization.h"
#include "spn/query/sampling.h"

#include <string.h>

/* The number of rows per batch, and of initial draws. */
static constexpr size_t CANDIDATE_ROWS = 1024;
static constexpr size_t START_COUNT = 8;
/* This many searches start from draws; the others start from component modes. */
static constexpr size_t DRAWN_START_COUNT = 3;
/* A round is one gradient ascent and one set of discrete moves. With counts that are collinear
 * with real columns, convergence takes hundreds of rounds, so only the best search continues
 * after INITIAL_ROUNDS. */
static constexpr size_t DISCRETE_ROUNDS = 100;
static constexpr size_t INITIAL_ROUNDS = 3;
static constexpr size_t REFINEMENT_ROUNDS = 12;
static constexpr size_t LOCAL_MOVE_COUNT = 4;
static constexpr size_t DRAWN_MOVE_COUNT = 2; /* continuous values to try instead of a point mass */

static constexpr double ENUMERATION_BUDGET = 4e9; /* maximum rows times edges */
static constexpr double MIN_GAIN = 1e-9;
/* A batch needs about 3 kB per node and thread. A larger circuit is searched on one thread, one
 * candidate at a time and from fewer candidates. */
static constexpr size_t MAX_BATCHED_NODES = 40000;
static constexpr size_t UNBATCHED_DRAW_COUNT = 64;

/* Candidate rows, and the batch that scores them. */
typedef struct {
    double **columns; /* [variable][row] */
    spn_batch_t batch;
} candidate_batch_t;

typedef struct {
    double *values; /* by variable */
    double log_density;
    bool has_converged;
    error_info_t error;
} map_solution_t;

typedef struct {
    const spn_posterior_t *posterior;
    const execution_context_t *execution;
    spn_usage_t *usages;
    size_t free_count;
    size_t *free_variables; /* the variables to maximize over */
    bool has_counts, has_reals;
    candidate_batch_t pool;
    map_solution_t solutions[START_COUNT];
    arena_t arena;
} map_search_t;

static candidate_batch_t create_candidates(const map_search_t *search, size_t row_count,
                                           arena_t *arena)
{
    const spn_model_t *model = search->posterior->model;
    double **columns = ARENA_NEW_ARRAY(arena, double *, model->variable_count);
    for (size_t i = 0; columns && i < model->variable_count; i++) {
        columns[i] = ARENA_NEW_ARRAY(arena, double, row_count);
        for (size_t row = 0; columns[i] && search->usages[i] == SPN_USAGE_GIVEN && row < row_count;
             row++)
            columns[i][row] = search->posterior->evidence[i].values[0];
    }
    return (candidate_batch_t){columns,
                               {.model = model,
                                .usages = search->usages,
                                .values = (const double *const *)columns,
                                .log_densities = ARENA_NEW_ARRAY(arena, double, row_count)}};
}

static void set_candidate(const map_search_t *search, candidate_batch_t *candidates, size_t row,
                          const double *values)
{
    for (size_t i = 0; i < search->free_count; i++)
        candidates->columns[search->free_variables[i]][row] = values[search->free_variables[i]];
}

static bool is_batched(const spn_posterior_t *posterior)
{
    return posterior->model->circuit.node_count <= MAX_BATCHED_NODES;
}

static bool score_rows_singly(const map_search_t *search, candidate_batch_t *candidates,
                              size_t row_count, error_info_t *error)
{
    const spn_model_t *model = search->posterior->model;
    spn_condition_t *conditions = calloc(model->variable_count, sizeof *conditions);
    bool ok = conditions || fail_no_memory(error);
    for (size_t row = 0; ok && row < row_count; row++) {
        for (size_t i = 0; i < model->variable_count; i++) {
            conditions[i] = spn_make_value_condition(&candidates->columns[i][row]);
            conditions[i].is_event = search->usages[i] == SPN_USAGE_SCORED;
        }
        spn_posterior_t posterior = {};
        ok = execution_check_cancellation(search->execution, error) &&
             spn_posterior_create(&posterior, model, conditions, error);
        candidates->batch.log_densities[row] = posterior.log_mass;
        spn_posterior_release(&posterior);
    }
    free(conditions);
    return ok;
}

static bool score_candidates(const map_search_t *search, candidate_batch_t *candidates,
                             size_t row_count, error_info_t *error)
{
    if (!is_batched(search->posterior))
        return score_rows_singly(search, candidates, row_count, error);
    candidates->batch.row_count = row_count;
    return spn_run_batch(&candidates->batch, search->execution, error);
}

/* Updates `solution` to the best of `row_count` scored rows from `first_row`, if that has a higher
 * density. */
static void update_solution(const map_search_t *search, const candidate_batch_t *candidates,
                            size_t first_row, size_t row_count, map_solution_t *solution)
{
    for (size_t row = first_row; row < first_row + row_count; row++) {
        if (!(candidates->batch.log_densities[row] > solution->log_density))
            continue;
        solution->log_density = candidates->batch.log_densities[row];
        for (size_t i = 0; i < search->free_count; i++)
            solution->values[search->free_variables[i]] =
                candidates->columns[search->free_variables[i]][row];
    }
}

static bool is_feasible(const map_search_t *search, size_t variable_index, double value)
{
    const spn_variable_t *variable = &search->posterior->model->variables[variable_index];
    return spn_condition_contains(variable, &search->posterior->evidence[variable_index], value) &&
           ((value >= variable->lower && value <= variable->upper) ||
            spn_find_level(variable, value) >= 0);
}

/* Returns the number of joint values of the free variables, or infinity if one has a continuous
 * part. */
static double count_combinations(const map_search_t *search)
{
    double count = 1;
    for (size_t i = 0; i < search->free_count; i++) {
        const spn_variable_t *variable =
            &search->posterior->model->variables[search->free_variables[i]];
        count *= variable->scale == SPN_SCALE_NONE ? (double)variable->level_count : INFINITY;
    }
    return count;
}

/* Writes combination `index` to `row` of the pool. Returns false if it violates the evidence. */
static bool set_combination(map_search_t *search, size_t row, size_t index)
{
    for (size_t i = 0; i < search->free_count; i++) {
        const spn_variable_t *variable =
            &search->posterior->model->variables[search->free_variables[i]];
        double value = variable->levels[index % variable->level_count];
        if (!is_feasible(search, search->free_variables[i], value))
            return false;
        search->pool.columns[search->free_variables[i]][row] = value;
        index /= variable->level_count;
    }
    return true;
}

static bool enumerate_combinations(map_search_t *search, size_t combination_count,
                                   error_info_t *error)
{
    for (size_t index = 0; index < combination_count;) {
        size_t row_count = 0;
        while (index < combination_count && row_count < CANDIDATE_ROWS)
            row_count += set_combination(search, row_count, index++);
        if (!score_candidates(search, &search->pool, row_count, error))
            return false;
        update_solution(search, &search->pool, 0, row_count, &search->solutions[0]);
    }
    return true;
}

/* A variable's discrete moves go to the members of its set if it has one. Otherwise they go to its
 * levels, its hard bounds (where the density can have local maxima), the adjacent counts, and from
 * a point mass to a few draws. get_move_value returns `current` for a move that does not apply. */
static size_t count_moves(const map_search_t *search, size_t variable_index)
{
    const spn_variable_t *variable = &search->posterior->model->variables[variable_index];
    const spn_condition_t *condition = &search->posterior->evidence[variable_index];
    if (condition->kind == SPN_CONDITION_SET)
        return condition->value_count;
    return variable->level_count +
           (variable->scale == SPN_SCALE_NONE ? 0 : LOCAL_MOVE_COUNT + DRAWN_MOVE_COUNT);
}

static double get_move_value(const map_search_t *search, size_t variable_index, size_t index,
                             double current)
{
    const spn_variable_t *variable = &search->posterior->model->variables[variable_index];
    const spn_condition_t *condition = &search->posterior->evidence[variable_index];
    if (condition->kind == SPN_CONDITION_SET)
        return condition->values[index];
    if (index < variable->level_count)
        return variable->levels[index];
    index -= variable->level_count;
    double local_values[LOCAL_MOVE_COUNT] = {
        isfinite(variable->lower_asymptote) ? variable->lower : current,
        isfinite(variable->upper_asymptote) ? variable->upper : current,
        current - variable->is_integer, current + variable->is_integer};
    if (index < LOCAL_MOVE_COUNT)
        return local_values[index];
    const double *draws = search->pool.columns[variable_index];
    for (size_t row = 0; spn_find_level(variable, current) >= 0 && row < CANDIDATE_ROWS; row++)
        if (spn_find_level(variable, draws[row]) < 0 && index-- == LOCAL_MOVE_COUNT)
            return draws[row];
    return current;
}

/* The workspace of one local search. */
typedef struct {
    const map_search_t *search;
    map_solution_t *solution;
    candidate_batch_t candidates;
    size_t pending_count;                   /* rows of `candidates` that are not yet scored */
    size_t moved_variables[CANDIDATE_ROWS]; /* by row: the variable that differs from `origin` */
    double *origin;                         /* by variable: the values before the moves */
    double *trial;                          /* by variable: the value of its best move */
    double *trial_log_densities;            /* by variable: the log density of that move */
} local_search_t;

static bool evaluate_trial(local_search_t *local)
{
    set_candidate(local->search, &local->candidates, 0, local->trial);
    if (!score_candidates(local->search, &local->candidates, 1, &local->solution->error))
        return false;
    update_solution(local->search, &local->candidates, 0, 1, local->solution);
    return true;
}

static bool score_moves(local_search_t *local)
{
    if (!score_candidates(local->search, &local->candidates, local->pending_count,
                          &local->solution->error))
        return false;
    update_solution(local->search, &local->candidates, 0, local->pending_count, local->solution);
    for (size_t row = 0; row < local->pending_count; row++) {
        size_t variable_index = local->moved_variables[row];
        if (!(local->candidates.batch.log_densities[row] >
              local->trial_log_densities[variable_index]))
            continue;
        local->trial_log_densities[variable_index] = local->candidates.batch.log_densities[row];
        local->trial[variable_index] = local->candidates.columns[variable_index][row];
    }
    local->pending_count = 0;
    return true;
}

/* Scores every single-variable move, and then the combination of each variable's best move. */
static bool apply_discrete_moves(local_search_t *local)
{
    const map_search_t *search = local->search;
    double log_density = local->solution->log_density;
    for (size_t i = 0; i < search->posterior->model->variable_count; i++) {
        local->origin[i] = local->trial[i] = local->solution->values[i];
        local->trial_log_densities[i] = log_density;
    }
    for (const size_t *variable_index = search->free_variables;
         variable_index < search->free_variables + search->free_count; variable_index++) {
        for (size_t index = 0; index < count_moves(search, *variable_index); index++) {
            double value =
                get_move_value(search, *variable_index, index, local->origin[*variable_index]);
            if (value == local->origin[*variable_index] ||
                !is_feasible(search, *variable_index, value))
                continue;
            set_candidate(search, &local->candidates, local->pending_count, local->origin);
            local->candidates.columns[*variable_index][local->pending_count] = value;
            local->moved_variables[local->pending_count++] = *variable_index;
            if (local->pending_count == CANDIDATE_ROWS && !score_moves(local))
                return false;
        }
    }
    return score_moves(local) &&
           (local->solution->log_density == log_density || evaluate_trial(local));
}

/* First optimizes with the counts relaxed, and then optimizes the real variables with the rounded
 * counts fixed. If that does not improve the solution, retries from the original counts. */
static bool apply_gradient_ascent(local_search_t *local)
{
    const map_search_t *search = local->search;
    const spn_posterior_t *posterior = search->posterior;
    size_t byte_count = posterior->model->variable_count * sizeof(double);
    error_info_t *error = &local->solution->error;
    for (int relax_counts = search->has_counts; relax_counts >= 0; relax_counts--) {
        double log_density = local->solution->log_density;
        memcpy(local->trial, local->solution->values, byte_count);
        if ((relax_counts && !spn_run_gradient_ascent(posterior, local->trial, true, error)) ||
            (search->has_reals &&
             !spn_run_gradient_ascent(posterior, local->trial, false, error)) ||
            !evaluate_trial(local))
            return false;
        if (local->solution->log_density > log_density + MIN_GAIN)
            break;
    }
    return true;
}

static void run_local_search(const map_search_t *search, map_solution_t *solution,
                             size_t max_rounds)
{
    size_t variable_count = search->posterior->model->variable_count;
    size_t row_count = 1;
    for (size_t i = 0; i < search->free_count; i++)
        row_count += count_moves(search, search->free_variables[i]);
    arena_t arena = {};
    local_search_t local = {.search = search,
                            .solution = solution,
                            .candidates =
                                create_candidates(search, MIN(row_count, CANDIDATE_ROWS), &arena),
                            .origin = ARENA_NEW_ARRAY(&arena, double, variable_count),
                            .trial = ARENA_NEW_ARRAY(&arena, double, variable_count),
                            .trial_log_densities = ARENA_NEW_ARRAY(&arena, double, variable_count)};
    bool ok = !arena.failed || fail_no_memory(&solution->error);
    solution->has_converged |= isinf(solution->log_density);
    for (size_t round = 0; ok && !solution->has_converged && round < max_rounds; round++) {
        ok = apply_gradient_ascent(&local);
        double log_density = solution->log_density;
        ok = ok && apply_discrete_moves(&local);
        solution->has_converged = solution->log_density <= log_density + MIN_GAIN;
    }
    arena_release(&arena);
}

static void run_local_search_task(void *context, size_t index, size_t)
{
    map_search_t *search = context;
    run_local_search(search, &search->solutions[index],
                     search->has_reals ? INITIAL_ROUNDS : DISCRETE_ROUNDS);
}

static map_solution_t *find_best_solution(map_search_t *search)
{
    map_solution_t *best = search->solutions;
    for (map_solution_t *other = best; other < search->solutions + START_COUNT; other++)
        best = other->log_density > best->log_density ? other : best;
    return best;
}

/* Scores `row_count` rows and partitions them among `solutions`, each of which takes its best
 * row. */
static bool assign_starts(map_search_t *search, candidate_batch_t *candidates, size_t row_count,
                          map_solution_t *solutions, size_t solution_count, error_info_t *error)
{
    if (!score_candidates(search, candidates, row_count, error))
        return false;
    for (size_t i = 0; i < solution_count; i++)
        update_solution(search, candidates, i * row_count / solution_count,
                        (i + 1) * row_count / solution_count - i * row_count / solution_count,
                        &solutions[i]);
    return true;
}

/* Initializes the solutions from DRAWN_START_COUNT on. Each candidate is the best draw, moved to
 * the mode of one child of the root. */
static bool start_from_component_modes(map_search_t *search, error_info_t *error)
{
    const spn_posterior_t *posterior = search->posterior;
    const spn_circuit_t *circuit = &posterior->model->circuit;
    const spn_node_t *root = &circuit->nodes[spn_circuit_get_root(circuit)];
    size_t row_count = root->kind == SPN_NODE_SUM ? MIN(root->edge_count, CANDIDATE_ROWS) : 0;
    const spn_region_t *best_region = posterior->regions;
    for (const spn_region_t *other = best_region;
         other < posterior->regions + posterior->region_count; other++)
        best_region = other->weight > best_region->weight ? other : best_region;
    candidate_batch_t candidates = create_candidates(search, row_count, &search->arena);
    double *values = ARENA_NEW_ARRAY(&search->arena, double, circuit->variable_count);
    if (search->arena.failed)
        return fail_no_memory(error);
    const double *draw = find_best_solution(search)->values;
    for (size_t row = 0; row < row_count; row++) {
        memcpy(values, draw, circuit->variable_count * sizeof *values);
        spn_estimate_component_mode(best_region->pass, spn_get_edges(circuit, root)[row], values);
        for (size_t i = 0; i < circuit->variable_count; i++)
            values[i] = is_feasible(search, i, values[i]) ? values[i] : draw[i];
        set_candidate(search, &candidates, row, values);
    }
    return assign_starts(search, &candidates, row_count, search->solutions + DRAWN_START_COUNT,
                         START_COUNT - DRAWN_START_COUNT, error);
}

static bool run_multistart_search(map_search_t *search, error_info_t *error)
{
    size_t drawn_count = search->has_reals ? DRAWN_START_COUNT : START_COUNT;
    size_t scored_count = is_batched(search->posterior) ? CANDIDATE_ROWS : UNBATCHED_DRAW_COUNT;
    if (!spn_sample_posterior(search->posterior, 0, 0, CANDIDATE_ROWS, search->pool.columns,
                              search->execution, error) ||
        !assign_starts(search, &search->pool, scored_count, search->solutions, drawn_count,
                       error) ||
        (drawn_count < START_COUNT && !start_from_component_modes(search, error)))
        return false;
    parallel_for(search->execution, START_COUNT, run_local_search_task, search);
    run_local_search(search, find_best_solution(search), REFINEMENT_ROUNDS);
    for (size_t i = 0; i < START_COUNT; i++) {
        if (search->solutions[i].error.code) {
            *error = search->solutions[i].error;
            return false;
        }
    }
    return true;
}

static bool init_search(map_search_t *search)
{
    const spn_model_t *model = search->posterior->model;
    arena_t *arena = &search->arena;
    search->usages = ARENA_NEW_ARRAY(arena, spn_usage_t, model->variable_count);
    search->free_variables = ARENA_NEW_ARRAY(arena, size_t, model->variable_count);
    double *values = ARENA_NEW_ARRAY(arena, double, model->variable_count);
    if (arena->failed)
        return false;
    for (size_t i = 0; i < model->variable_count; i++) {
        const spn_condition_t *condition = &search->posterior->evidence[i];
        const spn_variable_t *variable = &model->variables[i];
        values[i] = spn_condition_is_value(condition) ? condition->values[0] : NAN;
        if (spn_condition_is_value(condition)) {
            search->usages[i] = SPN_USAGE_GIVEN;
        } else {
            search->usages[i] = SPN_USAGE_SCORED;
            search->free_variables[search->free_count++] = i;
            search->has_counts |= variable->is_integer;
            search->has_reals |= !variable->is_integer && variable->scale != SPN_SCALE_NONE;
        }
    }
    search->pool = create_candidates(search, CANDIDATE_ROWS, arena);
    for (size_t i = 0; i < START_COUNT; i++)
        search->solutions[i] = (map_solution_t){
            .values = arena_copy(arena, values, model->variable_count, sizeof *values),
            .log_density = -INFINITY};
    return !arena->failed;
}

static bool run_search(map_search_t *search, spn_map_estimate_t *estimate, error_info_t *error)
{
    double combination_count = count_combinations(search);
    double edge_count = (double)search->posterior->model->circuit.edge_count;
    estimate->is_exact = combination_count * fmax(edge_count, 1000) <= ENUMERATION_BUDGET;
    return estimate->is_exact ? enumerate_combinations(search, (size_t)combination_count, error)
                              : run_multistart_search(search, error);
}

bool spn_find_map_estimate(const spn_posterior_t *posterior, const size_t *targets,
                           size_t target_count, spn_map_estimate_t *estimate,
                           const execution_context_t *execution, error_info_t *error)
{
    spn_marginalization_t marginalization;
    bool ok = spn_marginalization_create(&marginalization, posterior, targets, target_count, error);
    execution_context_t search_execution = execution ? *execution : (execution_context_t){};
    if (!is_batched(marginalization.posterior))
        search_execution.pool = nullptr;
    map_search_t search = {.posterior = marginalization.posterior, .execution = &search_execution};
    ok = ok && (init_search(&search) || fail_no_memory(error)) &&
         run_search(&search, estimate, error);
    const map_solution_t *best = find_best_solution(&search);
    for (size_t i = 0; ok && i < target_count; i++)
        estimate->values[i] = best->values[marginalization.targets[i]];
    estimate->log_density = best->log_density - marginalization.posterior->log_mass;
    arena_release(&search.arena);
    spn_marginalization_release(&marginalization);
    return ok;
}
