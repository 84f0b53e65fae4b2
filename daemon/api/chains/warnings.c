#include "api/chains/warnings.h"

#include "common/text/json.h"
#include "common/warning.h"

json_t *chain_describe_stop_warnings(const chain_stopping_rule_t *rule,
                                     const chain_summary_t *summary, size_t draw_count)
{
    warning_list_t warnings = {};
    if (draw_count >= rule->target_draw_count && !chain_has_reached_target(rule, summary))
        warning_list_add(&warnings, "target_ess_not_reached",
                         "the chain stopped after %zu draws per replica with an ESS of %.3g and an "
                         "R-hat of %.3g, without reaching \"target_ess\" (%g): %s",
                         draw_count, summary->overall.min_ess, summary->overall.max_rhat,
                         rule->target_ess,
                         summary->overall.min_ess == 0 ? "a monitored quantity is constant"
                                                       : "increase \"max_samples\"");
    json_t *array = warning_list_to_json(&warnings);
    warning_list_release(&warnings);
    return array;
}

static void add_exclusion_warnings(warning_list_t *warnings, const json_t *samples)
{
    size_t index;
    json_t *sample;
    json_array_foreach (samples, index, sample) {
        json_int_t used_count = json_integer_value(json_object_get(sample, "used"));
        json_int_t row_count = json_integer_value(json_object_get(sample, "rows"));
        if (2 * used_count < row_count)
            warning_list_add(warnings, "tracers_excluded",
                             "only %lld of %lld rows were used; tracers[%zu].left_out has the "
                             "counts by reason",
                             used_count, row_count, index);
    }
}

bool chain_has_unconverged_preparation(const json_t *description)
{
    return json_is_false(json_object_get(json_object_get(description, "preparation"), "converged"));
}

static void add_convergence_warning(warning_list_t *warnings, const json_t *status)
{
    json_int_t draw_count = json_integer_value(json_object_get(status, "draws"));
    if (chain_has_unconverged_preparation(status))
        warning_list_add(warnings, "preparation_not_converged",
                         "the iteration that prepares the posterior stopped above its tolerance, "
                         "and more draws cannot correct that; check the other warnings, the bias "
                         "and the mask, or use a finer mesh");
    else if (draw_count > 0 && json_is_false(json_object_get(status, "converged")))
        warning_list_add(warnings, "not_converged",
                         "the chain has not converged after %lld draws per replica; extend it "
                         "with \"target_ess\" to run until it has",
                         draw_count);
}

void chain_set_status_warnings(json_t **description, const job_record_t *record)
{
    const json_t *status = record->status;
    warning_list_t warnings = {};
    add_exclusion_warnings(&warnings, json_object_get(status, "tracers"));
    warning_list_extend_from_json(&warnings,
                                  json_object_get(json_object_get(status, "fit"), "warnings"));
    if (!job_phase_is_active(record->phase)) {
        add_convergence_warning(&warnings, status);
        warning_list_extend_from_json(&warnings, json_object_get(status, "warnings"));
    }
    json_set_member(description, "warnings", warning_list_to_json(&warnings));
    warning_list_release(&warnings);
}
