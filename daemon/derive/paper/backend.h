/* The operations on stored catalogues and models that the study needs from its caller. */
#pragma once

#include "derive/paper/config.h"

typedef struct {
    const char *output;
    const char *sql;
    bool reads_only_uploads; /* every catalogue that it reads existed before the study */
} paper_query_step_t;

typedef struct {
    const char *output;
    const char *trees;
    const char *galaxies;
    bool uses_only_test_rows;
    paper_columns_t columns;
    paper_snapshots_t snapshots;
} paper_history_step_t;

typedef struct {
    const char *model;
    const char *catalogue;
    bool excludes_test_rows;
    bool is_one_bit;
    paper_columns_t columns;
    paper_columns_t inputs; /* empty for a model with no designated inputs */
} paper_training_step_t;

/* An evaluation on the test rows of `catalogue`. */
typedef struct {
    const char *model;
    const char *catalogue;
    bool is_one_bit;
    paper_columns_t inputs, targets;
} paper_evaluation_step_t;

/* An undefined score is NaN. */
typedef struct {
    size_t row_count;
    double mse, r2, accuracy, pearson_r;
    double variance; /* of the true values; set only for a fold */
} paper_scores_t;

typedef struct {
    paper_scores_t linear, log10;
    bool has_log10;
} paper_target_scores_t;

/* The scores of one fold of a cross-validation. `training` selects the other folds, whatever its
 * `model` and `excludes_test_rows`. */
typedef struct {
    paper_training_step_t training;
    size_t fold, fold_count;
    size_t evaluation_count;
    const paper_evaluation_step_t *evaluations; /* only their inputs and targets apply */
} paper_fold_step_t;

/* The strings are static or belong to the configuration. */
typedef struct {
    bool is_synthetic;
    /* Each is nullptr if the trees lack it. */
    const char *last_progenitor_column; /* depth-first ids: a subtree is all ids up to this one */
    const char *descendant_column;
} paper_tree_layout_t;

typedef struct {
    void *context;
    /* Stores a synthetic universe as `name`, and its merger trees as `name`_trees. */
    bool (*simulate)(void *context, const char *name, paper_snapshots_t snapshots,
                     error_info_t *error);
    bool (*query_eagle)(void *context, const paper_query_step_t *step, error_info_t *error);
    bool (*run_query)(void *context, const paper_query_step_t *step, size_t *row_count,
                      error_info_t *error);
    bool (*add_history)(void *context, const paper_history_step_t *step, error_info_t *error);
    bool (*train)(void *context, const paper_training_step_t *step, size_t *row_count,
                  error_info_t *error);
    /* Fills one element of `scores` per target. */
    bool (*evaluate)(void *context, const paper_evaluation_step_t *step,
                     paper_target_scores_t *scores, error_info_t *error);
    /* Stores nothing. Fills one element of `scores` per target of each evaluation. */
    bool (*test_fold)(void *context, const paper_fold_step_t *step, paper_target_scores_t *scores,
                      error_info_t *error);
    bool (*inspect_trees)(void *context, const char *catalogue, paper_tree_layout_t *layout,
                          error_info_t *error);
} paper_backend_t;
