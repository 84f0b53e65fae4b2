/* Trains and tests the models of the study's cross-validation, in memory. */
#pragma once

#include "derive/paper/backend.h"
#include "table/batch_reader.h"

/* Runs `step` on `table`, whose rows `seed` assigns to the folds. */
[[nodiscard]] bool paper_test_fold(const table_t *table, const paper_fold_step_t *step,
                                   uint64_t seed, paper_target_scores_t *scores,
                                   const execution_context_t *execution, error_info_t *error);
