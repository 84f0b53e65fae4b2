/* The study of Parag and Belle (2022): does merger history help to predict a halo's galaxy?
 *
 * Each simulation gives three training sets, which are tested on the same fifth of the last
 * snapshot's galaxies. Neither those galaxies nor their progenitors are in any training set. Each
 * set is learnt in the paper's one-bit protocol and on the continuous values. The gain from history
 * is cross-validated over all of the last snapshot's trees. */
#pragma once

#include "common/arena.h"
#include "compute/execution.h"
#include "derive/paper/backend.h"
#include "derive/paper/history_gain.h"

typedef enum {
    PAPER_SET_HISTORY, /* the paper's data sets 1 and 3 */
    PAPER_SET_EARLY,   /* data sets 2 and 4 */
    PAPER_SET_CONTROL, /* the rows of PAPER_SET_HISTORY without history; not in the paper */
    PAPER_SET_COUNT,
} paper_training_set_t;

typedef enum {
    PAPER_ONE_BIT,
    PAPER_CONTINUOUS,
    PAPER_PROTOCOL_COUNT,
} paper_protocol_t;

extern const char *const PAPER_PROTOCOL_NAMES[PAPER_PROTOCOL_COUNT];

typedef struct {
    const char *scale; /* "bit", "log10" or "linear" */
    paper_scores_t scores;
} paper_feature_t;

/* One model and its test scores. */
typedef struct {
    const char *model;
    size_t training_row_count;
    double training_seconds;
    paper_feature_t *features; /* [target] */
} paper_trial_t;

typedef struct {
    paper_columns_t targets; /* empty if the simulation was skipped */
    paper_trial_t trials[PAPER_SET_COUNT][PAPER_PROTOCOL_COUNT];
    paper_gain_t *gains[PAPER_PROTOCOL_COUNT]; /* [target] */
} paper_simulation_report_t;

typedef struct {
    bool is_synthetic;
    paper_simulation_report_t simulations[PAPER_SIMULATION_COUNT];
} paper_report_t;

/* Obtains the trees, builds the data sets, and trains and tests every model. Fills `report`,
 * allocating in `arena`. */
[[nodiscard]] bool paper_run_study(const paper_config_t *config, const paper_backend_t *backend,
                                   paper_report_t *report, arena_t *arena,
                                   const execution_context_t *execution, error_info_t *error);

/* Returns the paper's number of a data set, from 1 to 4. A control has the number of the set whose
 * rows it shares. */
int paper_get_data_set_number(paper_simulation_t simulation, paper_training_set_t set);
