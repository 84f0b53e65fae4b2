/* Model averaging. Members differ in their random splits and validation rows, so their average is
 * smoother and better calibrated than a single member. A background component with the weight of
 * one row covers evidence that is far from every other component. */
#pragma once

#include "spn/learn/ensemble_member.h"

typedef struct {
    /* Sets `member->circuit` and `member->score`. */
    bool (*learn_member)(spn_member_t *member);
    uint64_t seed;
    size_t member_count;   /* if 0, it is chosen from the size of the first members */
    double score;          /* output: the mean of the members' scores */
    uint32_t *member_ends; /* output, by member: the end of its range of the root's children */
} spn_ensemble_t;

/* Trains the members on `data` and adds their average to `circuit` as its root. */
[[nodiscard]] bool spn_train_ensemble(spn_ensemble_t *ensemble, const spn_training_data_t *data,
                                      spn_circuit_t *circuit, const execution_context_t *execution,
                                      error_info_t *error);

/* Fills `row_indices` with a random permutation of [0, row_count). */
void spn_shuffle_row_indices(uint32_t *row_indices, size_t row_count, random_stream_t *random);
