/* One member of an ensemble, and the operations that the learners share. Each member has its own
 * random stream and its own validation rows. */
#pragma once

#include "compute/random.h"
#include "spn/learn/em.h"

/* The encoded training set, shared by all members. */
typedef struct {
    const spn_model_t *model;
    spn_encoded_table_t encoded;
    /* The same rows with only the inputs observed. `columns` is nullptr if there are no inputs. */
    spn_encoded_table_t encoded_inputs;
    const double *const *state_frequencies; /* [variable][state] */
    size_t max_components;                  /* per member */
} spn_training_data_t;

typedef struct {
    const spn_training_data_t *data;
    const execution_context_t *execution;
    random_stream_t random;
    uint32_t *row_indices; /* shuffled: the training rows, then the validation rows */
    size_t training_row_count;
    spn_pattern_blocks_t validation, validation_inputs;
    spn_prior_t prior;

    spn_circuit_t circuit; /* the candidate with the best score so far */
    double score;          /* its validation log-likelihood per row, conditional on any inputs */
    /* A single component fitted to all rows. Empty if the learner does not make one. */
    spn_circuit_t background_component;
    error_info_t error;
    arena_t arena;
} spn_member_t;

/* The following functions report errors in `member->error`. */

/* Runs EM on `circuit`. If `rows` is nullptr, uses the first `row_count` rows. */
[[nodiscard]] bool spn_member_fit_circuit(spn_member_t *member, spn_circuit_t *circuit,
                                          const uint32_t *rows, size_t row_count,
                                          size_t iteration_count);

/* Sets `*score` to the log-likelihood of `candidate` per validation row, conditional on any inputs.
 */
[[nodiscard]] bool spn_member_compute_score(spn_member_t *member, spn_circuit_t *candidate,
                                            double *score);

/* Scores `candidate` on the validation rows. If it exceeds `member->score` by `margin`, copies it
 * to `member->circuit` and sets `*is_best`. */
[[nodiscard]] bool spn_member_score_candidate(spn_member_t *member, spn_circuit_t *candidate,
                                              double margin, bool *is_best);

/* Replaces `destination` by a finalised copy of the subtree of `source` at `node`. */
[[nodiscard]] bool spn_member_copy_subtree(spn_member_t *member, spn_circuit_t *destination,
                                           const spn_circuit_t *source, uint32_t node);

/* Fits `pair`, a mixture of two perturbed copies of `component`, to `rows`. Sets `*gain` to the
 * increase in their log-likelihood minus a complexity penalty. */
[[nodiscard]] bool spn_member_split_component(spn_member_t *member, spn_circuit_t *component,
                                              const uint32_t *rows, size_t row_count,
                                              spn_circuit_t *pair, double *gain);

/* Assigns each row to a child of the root sum: by a posterior draw if `is_stochastic`, and
 * otherwise to the most probable child. Sorts `rows` so that child i has the index range
 * [offsets[i], offsets[i + 1]). */
[[nodiscard]] bool spn_member_partition_rows(spn_member_t *member, const spn_circuit_t *circuit,
                                             uint32_t *rows, size_t row_count, bool is_stochastic,
                                             size_t *offsets);
