#include "spn/query/metrics/evidence_checks.h"

static constexpr double UNIT_MISMATCH_RATIO = 10;

bool spn_has_evidence_flag(const spn_posterior_t *posterior, uint8_t flag)
{
    for (size_t i = 0; i < posterior->model->variable_count; i++)
        if (posterior->flags[i] & flag)
            return true;
    return false;
}

const char *spn_get_range_warning(const spn_posterior_t *posterior)
{
    if (!spn_has_evidence_flag(posterior, SPN_FLAG_OUT_OF_RANGE))
        return nullptr;
    return spn_has_evidence_flag(posterior, SPN_FLAG_JOINT_OUTLIER)
               ? "the evidence lies outside the training data, which hold no such combination of "
                 "values"
               : "the evidence lies outside the range of the training data";
}

static void append_list_item(buffer_t *list, const char *item)
{
    buffer_printf(list, "%s%s", list->size ? ", " : "", item);
}

static void warn_about_flag(const spn_posterior_t *posterior, uint8_t flag, const char *code,
                            const char *message, const execution_context_t *execution)
{
    buffer_t names = {};
    for (size_t i = 0; i < posterior->model->variable_count; i++)
        if (posterior->flags[i] & flag)
            append_list_item(&names, posterior->model->variables[i].name);
    if (names.size || names.failed)
        execution_warn(execution, code, "%s: %s", message, buffer_get_text(&names));
    buffer_release(&names);
}

double spn_find_substituted_level(const spn_posterior_t *posterior, size_t variable)
{
    const spn_condition_t *condition = &posterior->evidence[variable];
    return spn_condition_is_value(condition)
               ? spn_get_substituted_level(&posterior->model->variables[variable],
                                           condition->values[0])
               : NAN;
}

/* A value within 1% of a level is that level, rounded. */
static void warn_about_substitution(const spn_variable_t *variable, double value,
                                    const execution_context_t *execution)
{
    double level = spn_get_substituted_level(variable, value);
    if (fabs(value - level) > 0.01 * fabs(level))
        execution_warn(execution, "nearest_level_used",
                       "the training data have no %s = %g, so the result is that for the nearest "
                       "value, %s = %g",
                       variable->name, value, variable->name, level);
}

void spn_warn_about_evidence(const spn_posterior_t *posterior, const execution_context_t *execution)
{
    const char *range_warning = spn_get_range_warning(posterior);
    if (range_warning)
        warn_about_flag(posterior, SPN_FLAG_OUT_OF_RANGE, "evidence_outside_training_data",
                        range_warning, execution);
    for (size_t i = 0; i < posterior->model->variable_count; i++)
        if (spn_condition_is_value(&posterior->evidence[i]))
            warn_about_substitution(&posterior->model->variables[i],
                                    posterior->evidence[i].values[0], execution);
    warn_about_flag(posterior, SPN_FLAG_IGNORED, "evidence_ignored",
                    "evidence that other given columns determine exactly is ignored", execution);
}

void spn_warn_about_rows(const spn_prediction_report_t *report, const char *flag_name,
                         const execution_context_t *execution)
{
    if (report->substituted_variable)
        warn_about_substitution(report->substituted_variable, report->substituted_value, execution);
    if (report->out_of_range_count + report->impossible_count == 0)
        return;
    buffer_t message = {};
    if (report->out_of_range_count > 0)
        buffer_printf(&message, "%zu of %zu rows lie outside the range of the training data",
                      report->out_of_range_count, report->row_count);
    if (report->no_evidence_count > 0)
        buffer_printf(&message, " (%zu of them have only empty cells as evidence)",
                      report->no_evidence_count);
    if (report->impossible_count > 0)
        buffer_printf(&message, "%s%zu of %zu rows have probability zero", message.size ? "; " : "",
                      report->impossible_count, report->row_count);
    if (flag_name)
        buffer_printf(&message, "; see column \"%s\"", flag_name);
    execution_warn(execution, "rows_outside_training_data", "%s", buffer_get_text(&message));
    buffer_release(&message);
}

void spn_warn_about_unused_inputs(const spn_model_t *model, const spn_column_binding_t *bindings,
                                  const execution_context_t *execution)
{
    buffer_t names = {};
    for (size_t i = 0; i < model->variable_count; i++)
        if (model->variables[i].is_input && bindings[i].usage == SPN_USAGE_NONE)
            append_list_item(&names, model->variables[i].name);
    if (names.size || names.failed)
        execution_warn(execution, "unused_inputs",
                       "model inputs with no column or value are marginalised: %s",
                       buffer_get_text(&names));
    buffer_release(&names);
}

bool spn_validate_input_units(const spn_model_t *model, const spn_prediction_report_t *report,
                              error_info_t *error)
{
    for (size_t i = 0; i < model->variable_count; i++) {
        const spn_variable_t *variable = &model->variables[i];
        const spn_input_statistics_t *statistics = &report->input_statistics[i];
        bool is_disjoint = statistics->min > UNIT_MISMATCH_RATIO * variable->valid_max ||
                           statistics->max < spn_get_continuous_min(variable) / UNIT_MISMATCH_RATIO;
        if (variable->scale == SPN_SCALE_LOG && statistics->row_count > 0 &&
            statistics->out_of_range_count == statistics->row_count && is_disjoint)
            return fail_invalid_field(error, "inputs",
                                      "input \"%s\" has the range [%g, %g], far outside the "
                                      "training range [%g, %g]; check its units",
                                      variable->name, statistics->min, statistics->max,
                                      variable->valid_min, variable->valid_max);
    }
    return true;
}
