#include "api/chains/status.h"

#include "api/chains/warnings.h"
#include "common/macros.h"
#include "common/text/json.h"

#include <stdlib.h>

static json_t *encode_count(size_t count)
{
    return json_integer((json_int_t)count);
}

static void copy_members(json_t **destination, const json_t *source, const char *const *keys,
                         size_t key_count)
{
    for (size_t i = 0; i < key_count; i++)
        json_set_member(destination, keys[i], json_deep_copy(json_object_get(source, keys[i])));
}

json_t *chain_describe_pending_status(const chain_request_t *request, const json_t *catalogue)
{
    return json_pack("{ss sO? so so si si si sb sn si sn sn sn}", "model", request->model->name,
                     "catalogue", catalogue, "replicas", encode_count(request->replica_count),
                     "samples", encode_count(request->thinning.draw_count), "kept", 0, "iteration",
                     0, "draws", 0, "converged", false, "acceptance", "gradients", 0, "rhat", "ess",
                     "checkpoint");
}

json_t *chain_summarise_status(const json_t *status, size_t kept_count)
{
    static const char *const SUMMARY_KEYS[] = {"model",     "catalogue", "replicas",  "samples",
                                               "iteration", "draws",     "converged", "acceptance",
                                               "gradients", "rhat",      "ess"};
    json_t *summary = json_pack("{so s{so so}}", "kept", encode_count(kept_count), "checkpoint",
                                "iteration", json_deep_copy(json_object_get(status, "iteration")),
                                "draws", json_deep_copy(json_object_get(status, "draws")));
    copy_members(&summary, status, SUMMARY_KEYS, ARRAY_SIZE(SUMMARY_KEYS));
    return summary;
}

static void add_transition_stats(json_t **object, const table_t *const *traces, size_t trace_count)
{
    chain_transition_stats_t stats = chain_trace_average_transitions(traces, trace_count);
    json_set_member(object, "acceptance", json_create_number(stats.acceptance));
    json_set_member(object, "energy_error", json_create_number(stats.rms_energy_error));
    json_set_member(object, "divergences", encode_count(stats.divergence_count));
    json_set_member(object, "step", json_create_number(stats.step_size));
    json_set_member(object, "steps", json_create_number(stats.step_count));
}

static json_t *describe_replica(const table_t *trace)
{
    json_t *replica =
        json_pack("{so so so so so}", "iteration", encode_count(trace->row_count), "burn_in",
                  encode_count(chain_trace_sum_column(trace, CHAIN_TRACE_BURN_IN, 0)), "warmup",
                  encode_count(chain_trace_count_warmup(trace)), "draws",
                  encode_count(chain_trace_count_draws(trace)), "gradients",
                  encode_count(chain_trace_sum_column(trace, CHAIN_TRACE_GRADIENT_COUNT, 0)));
    add_transition_stats(&replica, &trace, 1);
    return replica;
}

static void add_progress(json_t **status, const stored_chain_t *chain, const chain_trace_set_t *set)
{
    json_t *replicas = json_array();
    size_t min_iteration_count = SIZE_MAX;
    size_t gradient_count = 0;
    double seconds = 0;
    for (size_t i = 0; i < chain->replica_count; i++) {
        const chain_history_t *history = &chain->histories[i];
        json_append_element(&replicas, describe_replica(history->trace));
        min_iteration_count = MIN(min_iteration_count, history->trace->row_count);
        gradient_count += chain_trace_sum_column(history->trace, CHAIN_TRACE_GRADIENT_COUNT, 0);
        seconds = fmax(seconds, history->seconds);
    }
    json_set_member(status, "iteration", encode_count(min_iteration_count));
    json_set_member(status, "gradients", encode_count(gradient_count));
    json_set_member(status, "seconds", json_create_number(round(seconds * 1e3) / 1e3));
    add_transition_stats(status, set->traces, set->trace_count);
    json_set_member(status, "by_replica", replicas);
}

static void add_convergence(json_t **object, const chain_convergence_t *convergence)
{
    json_set_member(object, "rhat", json_create_number(convergence->max_rhat));
    json_set_member(object, "rhat_median", json_create_number(convergence->median_rhat));
    json_set_member(object, "ess", json_create_number(convergence->min_ess));
    json_set_member(object, "ess_median", json_create_number(convergence->median_ess));
    json_set_member(object, "tail_ess", json_create_number(convergence->min_tail_ess));
    json_set_member(object, "correlation_length",
                    json_create_number(convergence->max_correlation_length));
    json_set_member(object, "correlation_length_median",
                    json_create_number(convergence->median_correlation_length));
}

/* `k_bins` is the layout's array "bands". */
static void add_power_and_parameters(json_t **status, const json_t *k_bins,
                                     const chain_trace_set_t *set, const chain_summary_t *summary)
{
    const table_t *trace = set->traces[0];
    json_t *power = json_array();
    json_t *parameters = json_object();
    for (size_t column = CHAIN_TRACE_LOG_POSTERIOR; column < trace->column_count; column++) {
        chain_quantity_kind_t kind = chain_trace_get_quantity_kind(trace, column);
        if (kind != CHAIN_QUANTITY_POWER && kind != CHAIN_QUANTITY_PARAMETER)
            continue;
        const chain_quantity_summary_t *quantity = &summary->columns[column];
        json_t *entry = kind == CHAIN_QUANTITY_POWER
                            ? json_deep_copy(json_array_get(k_bins, json_array_size(power)))
                            : json_object();
        json_set_member(&entry, "latest",
                        json_create_number(chain_trace_set_average_latest(set, column)));
        json_set_member(&entry, "mean", json_create_number(quantity->mean));
        json_set_member(&entry, "sd", json_create_number(quantity->sd));
        json_set_member(&entry, "rhat", json_create_number(quantity->diagnostics.rhat));
        json_set_member(&entry, "ess", json_create_number(quantity->diagnostics.ess));
        if (kind == CHAIN_QUANTITY_POWER)
            json_append_element(&power, entry);
        else
            json_set_member(&parameters, trace->columns[column].name, entry);
    }
    json_set_member(status, "parameters", parameters);
    json_set_member(status, "power", power);
}

static void add_diagnostics(json_t **status, const json_t *layout, const chain_summary_t *summary)
{
    json_t *kinds = json_object();
    for (chain_quantity_kind_t kind = 0; kind < CHAIN_QUANTITY_PARAMETER; kind++) {
        json_t *entry = json_object();
        add_convergence(&entry, &summary->kinds[kind]);
        json_set_member(&kinds, CHAIN_QUANTITY_KIND_NAMES[kind], entry);
    }
    json_set_member(
        status, "converged",
        json_boolean(summary->has_converged && !chain_has_unconverged_preparation(layout)));
    add_convergence(status, &summary->overall);
    json_set_member(status, "by_kind", kinds);
}

static void add_layout(json_t **status, const json_t *layout)
{
    static const char *const LAYOUT_KEYS[] = {"model",   "catalogue", "replicas", "seed",
                                              "sampler", "fitted",    "outputs"};
    copy_members(status, layout, LAYOUT_KEYS, ARRAY_SIZE(LAYOUT_KEYS));
    const json_t *preparation = json_object_get(layout, "preparation");
    if (preparation)
        json_set_member(status, "preparation", json_deep_copy(preparation));
    const char *key;
    json_t *value;
    json_object_foreach (json_object_get(layout, "setup"), key, value)
        json_set_member(status, key, json_deep_copy(value));
}

json_t *chain_describe_status(const stored_chain_t *chain, const chain_stopping_rule_t *rule,
                              const execution_context_t *execution, error_info_t *error)
{
    chain_trace_set_t set = stored_chain_collect_draws(chain);
    chain_summary_t *summary = chain_summarise_traces(&set, execution, error);
    if (!summary)
        return nullptr;
    json_t *status = json_pack("{so so}", "samples", encode_count(rule->target_draw_count), "draws",
                               encode_count(set.draw_count));
    add_diagnostics(&status, chain->layout, summary);
    add_progress(&status, chain, &set);
    add_power_and_parameters(&status, json_object_get(chain->layout, "bands"), &set, summary);
    add_layout(&status, chain->layout);
    if (chain->fit)
        json_set_member(&status, "fit", json_deep_copy(chain->fit));
    json_set_member(&status, "warnings",
                    chain_describe_stop_warnings(rule, summary, set.draw_count));
    free(summary);
    if (!status)
        error_set_no_memory(error);
    return status;
}
