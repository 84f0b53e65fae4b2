/* The rules by which tables of evidence and jobs match columns to a model's variables. */
#pragma once

#include "api/models/variables.h"
#include "spn/query/prediction/column_binding.h"

/* Finds the conversion from `unit`, that of the column `column_name`, to the unit of `variable`. If
 * the variable has no unit and `unit` is a plain one, assumes that they are equal and warns. The
 * error's field is "h", "a" or empty. */
[[nodiscard]] bool api_find_column_conversion(const char *column_name, const char *unit,
                                              const spn_variable_t *variable,
                                              unit_context_t context, unit_conversion_t *conversion,
                                              const execution_context_t *execution,
                                              error_info_t *error);

/* Returns the index of a column of `schema` that is not in `model`, but whose name is that of
 * `variable` except for case and punctuation; or -1. Such a column is never used unasked, since
 * "z" and "Z" are different quantities. */
int api_find_similar_column(const table_t *schema, const spn_model_t *model,
                            const spn_variable_t *variable);

/* Removes the evidence that tells nothing about `targets`, such as positions, unless it is a
 * declared input or nothing else would remain. */
void api_unbind_uninformative_columns(const spn_model_t *model, variable_list_t targets,
                                      spn_column_binding_t *bindings);
