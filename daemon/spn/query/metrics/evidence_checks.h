/* Warnings and errors for evidence that the training data do not support. */
#pragma once

#include "spn/query/posterior.h"
#include "spn/query/prediction/prediction_stream.h"

/* Returns whether any variable of `posterior` has `flag`. */
bool spn_has_evidence_flag(const spn_posterior_t *posterior, uint8_t flag);

/* Returns a static message if the evidence is outside the training data, and otherwise nullptr. */
const char *spn_get_range_warning(const spn_posterior_t *posterior);

/* Returns the level that replaces the given value of `variable` in `posterior`, or NaN. */
double spn_find_substituted_level(const spn_posterior_t *posterior, size_t variable);

/* Raises "evidence_outside_training_data", "evidence_ignored" and "nearest_level_used", with the
 * names of the columns. */
void spn_warn_about_evidence(const spn_posterior_t *posterior,
                             const execution_context_t *execution);

/* Raises "rows_outside_training_data" if `report` has out-of-range or impossible rows, and
 * "nearest_level_used". `flag_name` is the output column that marks them, or nullptr. */
void spn_warn_about_rows(const spn_prediction_report_t *report, const char *flag_name,
                         const execution_context_t *execution);

/* Raises "unused_inputs" if an input variable of `model` has no entry in `bindings`. */
void spn_warn_about_unused_inputs(const spn_model_t *model, const spn_column_binding_t *bindings,
                                  const execution_context_t *execution);

/* Fails if every value of a logarithmic input is more than a factor of 10 outside its training
 * range, which indicates an undeclared difference in units. */
[[nodiscard]] bool spn_validate_input_units(const spn_model_t *model,
                                            const spn_prediction_report_t *report,
                                            error_info_t *error);
