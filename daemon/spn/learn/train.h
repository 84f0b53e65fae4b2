/* Trains a model on a table. The result depends only on the table and the options, including the
 * seed. */
#pragma once

#include "compute/execution.h"
#include "spn/learn/variables/type_inference.h"

constexpr size_t SPN_MAX_COMPONENTS = 1024;

/* A zeroed member selects its default. All pointers are borrowed. */
typedef struct {
    size_t column_count; /* 0 selects every usable column except identifiers */
    const char *const *columns;
    size_t input_count;
    const char *const *inputs;
    size_t column_settings_count;
    const spn_column_settings_t *column_settings;
    const char *weight_column;
    const char *learner; /* "mixture" or "learnspn" */
    size_t member_count;
    size_t max_components; /* per member */
    bool is_one_bit;       /* binarises each numeric column at its mean */
    bool is_portable;      /* uses only leaves that the interchange formats support */
    uint64_t seed;
} spn_training_options_t;

typedef struct {
    const char *column;
    const char *reason;
} spn_excluded_column_t;

/* The caller releases `arena`. */
typedef struct {
    const char *learner;
    size_t row_count;
    size_t repeated_count; /* rows that were merged with equal ones */
    size_t member_count;
    double held_out_score; /* mean validation log-likelihood per row, in latent space; NaN if no row
                              was held out */
    size_t excluded_count;
    spn_excluded_column_t *excluded_columns;
    arena_t arena;
} spn_training_report_t;

/* Checks the learner and the column names in `options` against `schema`. */
[[nodiscard]] bool spn_validate_training_options(const spn_training_options_t *options,
                                                 const table_t *schema, error_info_t *error);

/* Returns whether training with `options` reads `column`. */
bool spn_training_uses_column(const spn_training_options_t *options, const char *column);

/* Returns a new model, and raises the warning "column_excluded" for each excluded column. The
 * caller must remove rows of weight 0, which would otherwise affect ranges and bounds. */
[[nodiscard]] spn_model_t *spn_train_model(const table_t *table,
                                           const spn_training_options_t *options,
                                           spn_training_report_t *report,
                                           const execution_context_t *execution,
                                           error_info_t *error);
