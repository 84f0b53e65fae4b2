#include "spn/query/posterior.h"

#include "spn/inference/encoding.h"
#include "spn/inference/outlier_score.h"
#include "spn/query/evidence.h"

#include <stdlib.h>

static constexpr double NEGLIGIBLE_FLOW = 1e-12;
/* A leaf with less flow rebuilds its truncated MVN for each draw. */
static constexpr double MIN_CACHED_FLOW = 1e-4;

/* Divided among the leaves in proportion to their flows. */
static constexpr size_t LATTICE_POINT_BUDGET = 8192;
static constexpr size_t MAX_PASS_BYTES = 1 << 30;

/* Replaces the log-likelihood of each leaf with several intervals by its minimax tilting bound,
 * which unlike moment matching stays accurate far into the tails. */
static void apply_tilting_bounds(spn_pass_t *pass)
{
    for (size_t node = 0; node < pass->circuit->node_count; node++) {
        if (pass->factors->leaves[node].interval_count < 2)
            continue;
        spn_truncated_mvn_t mvn;
        spn_build_leaf_mvn(pass, node, 0, -1, &mvn);
        pass->log_likelihoods[node] = spn_evaluate_leaf_points(pass, node) + mvn.log_weight_bound;
        spn_set_means_to_saddle(pass, node, &mvn);
    }
    spn_evaluate_inner_nodes(pass);
    spn_compute_flows(pass, nullptr);
}

/* Integrates each leaf with several intervals and non-negligible flow by quadrature. Returns the
 * relative error of the root's likelihood. */
static double integrate_intervals(spn_pass_t *pass, arena_t *arena)
{
    const spn_circuit_t *circuit = pass->circuit;
    double *relative_errors = pass->scratch[2];
    apply_tilting_bounds(pass);
    pass->cached_mvns = ARENA_NEW_ARRAY(arena, const spn_truncated_mvn_t *, circuit->node_count);
    for (size_t node = 0; node < circuit->node_count; node++) {
        double flow = pass->flows[node];
        relative_errors[node] = 0;
        if (pass->factors->leaves[node].interval_count < 2 || !(flow > NEGLIGIBLE_FLOW))
            continue;
        spn_truncated_mvn_t mvn;
        random_stream_t random = random_create_stream(0, node);
        size_t point_count = 1 + (size_t)(flow * LATTICE_POINT_BUDGET);
        spn_build_leaf_mvn(pass, node, 0, -1, &mvn);
        pass->log_likelihoods[node] =
            spn_evaluate_leaf_points(pass, node) +
            spn_mvn_estimate_log_mass(&mvn, point_count, &random, &relative_errors[node]);
        if (pass->cached_mvns && flow > MIN_CACHED_FLOW)
            pass->cached_mvns[node] = spn_mvn_copy(&mvn, arena);
    }
    spn_evaluate_inner_nodes(pass);
    spn_compute_flows(pass, nullptr);
    double variance = 0;
    for (size_t node = 0; node < circuit->node_count; node++)
        variance += pow(pass->flows[node] * relative_errors[node], 2);
    return sqrt(variance);
}

/* Returns whether the evidence violates a collinear relation, and flags the variable. The
 * relation's small residual variance would otherwise give such evidence a finite but meaningless
 * likelihood. */
static bool flag_contradiction(spn_posterior_t *posterior, spn_pass_t *pass)
{
    if (!posterior->model->collinear_set.count || !pass->factors->max_interval_count)
        return false;
    spn_compute_flows(pass, nullptr);
    int variable = spn_find_contradiction(pass, posterior->model);
    if (variable >= 0)
        posterior->flags[variable] |= SPN_FLAG_CONTRADICTORY;
    return variable >= 0;
}

/* Runs the upward pass of region `region_index`, and stores its log mass in its `weight`. */
static bool evaluate_region(spn_posterior_t *posterior, const spn_evidence_cases_t *cases,
                            size_t region_index, error_info_t *error)
{
    const spn_model_t *model = posterior->model;
    spn_region_t *region = &posterior->regions[region_index];
    double log_jacobian = spn_build_region_block(posterior, cases, region_index, &region->block);
    if (posterior->arena.failed)
        return fail_no_memory(error);
    const spn_factors_t *factors = spn_factor_cache_get(
        model->factor_cache, &model->circuit, region->block.pattern, &region->owned_factors, error);
    region->pass = spn_pass_create(&model->circuit, 1, error);
    if (!factors || !region->pass)
        return false;
    spn_compute_log_likelihoods(region->pass, factors, &region->block);
    if (factors->max_interval_count > 1)
        region->relative_error = integrate_intervals(region->pass, &posterior->arena);
    region->weight = fmax(*spn_get_root_log_likelihoods(region->pass) + log_jacobian, -INFINITY);
    if (flag_contradiction(posterior, region->pass))
        region->weight = -INFINITY;
    return true;
}

static void normalize_regions(spn_posterior_t *posterior)
{
    double max_log_mass = -INFINITY;
    double total = 0;
    for (size_t i = 0; i < posterior->region_count; i++)
        max_log_mass = fmax(max_log_mass, posterior->regions[i].weight);
    if (isinf(max_log_mass))
        return;
    for (size_t i = 0; i < posterior->region_count; i++)
        total += posterior->regions[i].weight = exp(posterior->regions[i].weight - max_log_mass);
    for (size_t i = 0; i < posterior->region_count; i++) {
        spn_region_t *region = &posterior->regions[i];
        region->weight /= total;
        posterior->relative_error += region->weight * region->relative_error;
        spn_compute_flows(region->pass, &region->weight);
    }
    posterior->log_mass = max_log_mass + log(total);
}

/* Flags every given variable if the evidence is a joint outlier and no single variable is out of
 * range. */
static void flag_joint_outlier(spn_posterior_t *posterior)
{
    const spn_model_t *model = posterior->model;
    uint8_t flags = 0;
    for (size_t i = 0; i < model->variable_count; i++)
        flags |= posterior->flags[i];
    if (flags & SPN_FLAG_OUT_OF_RANGE || isinf(posterior->log_mass))
        return;
    double outlier_score = 0;
    for (size_t i = 0; i < posterior->region_count; i++)
        spn_add_outlier_scores(posterior->regions[i].pass, model, &outlier_score);
    for (size_t i = 0; outlier_score > 1 && i < model->variable_count; i++)
        if (posterior->evidence[i].kind != SPN_CONDITION_NONE &&
            !(posterior->flags[i] & SPN_FLAG_IGNORED))
            posterior->flags[i] |= SPN_FLAG_OUT_OF_RANGE | SPN_FLAG_JOINT_OUTLIER;
}

bool spn_posterior_create(spn_posterior_t *posterior, const spn_model_t *model,
                          const spn_condition_t *evidence, error_info_t *error)
{
    *posterior = (spn_posterior_t){.model = model, .evidence = evidence, .log_mass = -INFINITY};
    const spn_evidence_cases_t *cases = spn_partition_evidence(posterior);
    if (!cases)
        return fail_no_memory(error);
    size_t region_count = 1;
    for (size_t i = 0; i < model->variable_count; i++)
        region_count = MIN(region_count * cases[i].count, (size_t)SPN_MAX_REGIONS + 1);
    if (region_count > SPN_MAX_REGIONS ||
        (region_count > 1 && region_count * 4 * spn_model_count_bytes(model) > MAX_PASS_BYTES))
        return fail_with_code(
            error, ERROR_TOO_LARGE,
            "sets and ranges that contain point masses produce too many combinations: the limit is "
            "%d, or fewer if their evaluation needs over %zu bytes",
            SPN_MAX_REGIONS, MAX_PASS_BYTES);
    posterior->regions = ARENA_NEW_ARRAY(&posterior->arena, spn_region_t, region_count);
    if (!posterior->regions)
        return fail_no_memory(error);
    posterior->region_count = region_count;

    for (size_t i = 0; i < region_count; i++)
        if (!evaluate_region(posterior, cases, i, error))
            return false;
    normalize_regions(posterior);
    flag_joint_outlier(posterior);
    return true;
}

void spn_posterior_release(spn_posterior_t *posterior)
{
    for (size_t i = 0; i < posterior->region_count; i++) {
        free(posterior->regions[i].pass);
        spn_factors_destroy(posterior->regions[i].owned_factors);
    }
    arena_release(&posterior->arena);
    posterior->region_count = 0;
}

bool spn_condition_on_evidence(spn_posterior_t *posterior, const spn_model_t *model,
                               const spn_condition_t *evidence, error_info_t *error)
{
    if (!spn_posterior_create(posterior, model, evidence, error)) {
        if (error->code == ERROR_TOO_LARGE)
            error_set_field(error, "given");
        return false;
    }
    if (isfinite(posterior->log_mass))
        return true;
    for (size_t i = 0; i < model->variable_count; i++) {
        if (!(posterior->flags[i] & (SPN_FLAG_IMPOSSIBLE | SPN_FLAG_CONTRADICTORY)))
            continue;
        const char *name = model->variables[i].name;
        error_set(error, ERROR_INVALID_INPUT,
                  "evidence on column \"%s\" has probability zero in this model", name);
        if (!(posterior->flags[i] & SPN_FLAG_IMPOSSIBLE))
            error_append_message(error,
                                 ": other given columns fix its value outside the given range");
        error_set_field(error, name);
        error_prefix_field(error, "given");
        return false;
    }
    return fail_invalid_field(error, "given",
                              "the joint evidence has probability zero in this model");
}

bool spn_compute_marginal(const spn_posterior_t *posterior, size_t variable,
                          spn_marginal_t *marginal, error_info_t *error)
{
    spn_marginal_reset(marginal, &posterior->model->variables[variable]);
    for (size_t i = 0; i < posterior->region_count; i++) {
        spn_pass_t *pass = posterior->regions[i].pass;
        const double *means = nullptr;
        const double *sds = nullptr;
        spn_condition_latents(pass, variable, &means, &sds);
        spn_marginal_add_lane(marginal, pass, variable, 0, means, sds, true);
    }
    if (marginal->relative_error > 0)
        marginal->relative_error /= sqrt(spn_compute_latent_moments(marginal).variance);
    return !marginal->failed || fail_no_memory(error);
}

static size_t count_observed_points(const spn_posterior_t *posterior)
{
    size_t point_count = 0;
    for (size_t i = 0; posterior->region_count && i < posterior->model->variable_count; i++)
        point_count += posterior->regions[0].block.pattern[i] == SPN_OBSERVED_POINT;
    return point_count;
}

bool spn_compute_probability(const spn_posterior_t *posterior, const spn_condition_t *event,
                             spn_probability_t *result, error_info_t *error)
{
    const spn_model_t *model = posterior->model;
    arena_t arena = {};
    spn_condition_t *joint_evidence =
        ARENA_NEW_ARRAY(&arena, spn_condition_t, model->variable_count);
    for (size_t i = 0; joint_evidence && i < model->variable_count; i++)
        joint_evidence[i] = spn_intersect_conditions(&model->variables[i], &posterior->evidence[i],
                                                     &event[i], &arena);
    spn_posterior_t joint = {};
    bool succeeded = arena.failed ? fail_no_memory(error)
                                  : spn_posterior_create(&joint, model, joint_evidence, error);
    if (!succeeded && error->code == ERROR_TOO_LARGE)
        error_set_field(error, "event");
    double log_ratio = joint.log_mass - posterior->log_mass;
    bool is_density = succeeded && count_observed_points(&joint) > count_observed_points(posterior);
    result->log_density = is_density ? log_ratio : fmin(log_ratio, 0);
    result->log_probability = is_density ? -INFINITY : result->log_density;
    result->standard_error =
        exp(result->log_probability) * hypot(joint.relative_error, posterior->relative_error);
    spn_posterior_release(&joint);
    arena_release(&arena);
    return succeeded;
}
