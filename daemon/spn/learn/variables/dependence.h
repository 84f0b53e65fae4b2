/* Tests of dependence between encoded variables. */
#pragma once

#include "compute/execution.h"
#include "spn/inference/encoding.h"

/* Discretises `column` on `rows`. Levels map to bins modulo the bin count, and continuous values
 * are binned at the quartiles of a fitted Gaussian. */
void spn_bin_column(const spn_encoded_column_t *column, const uint32_t *rows, size_t row_count,
                    uint8_t *bins);

/* Returns the G statistic of two binned columns, minus twice its degrees of freedom. */
double spn_compute_g_excess(const uint8_t *first, const uint8_t *second, size_t row_count);

/* Sets the `dependence_group` of each variable of `model` from a prefix of `rows`. Two variables
 * are linked if they are dependent, or have a partial correlation given all the others. */
[[nodiscard]] bool spn_find_dependence_groups(spn_model_t *model,
                                              const spn_encoded_table_t *encoded,
                                              const uint32_t *rows, error_info_t *error);

/* Merges the dependence groups that the trained circuit of `model` relates to the other variables.
 * Tests of pairs miss an interaction, and an effect on the residuals of a tight relation. */
[[nodiscard]] bool spn_merge_dependent_groups(spn_model_t *model,
                                              const spn_encoded_table_t *encoded,
                                              const uint32_t *rows,
                                              const execution_context_t *execution,
                                              error_info_t *error);
