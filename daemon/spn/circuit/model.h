/* A circuit and the variables that map it to a catalogue's columns. A finalized model is
 * immutable, and any number of threads may query it. */
#pragma once

#include "spn/circuit/circuit.h"
#include "spn/circuit/collinear_set.h"
#include "spn/circuit/factor_cache.h"

constexpr size_t SPN_MAX_ORDERS = 4096;
constexpr size_t SPN_MAX_FINGERPRINTS = 64;
constexpr size_t SPN_MAX_MEMBERS = 64;
constexpr size_t SPN_MAX_REPLICAS = 64;

/* An inequality between two variables that every training row satisfies. */
typedef struct {
    uint32_t smaller, larger;
    double max_ratio; /* of smaller to larger in a draw; below 1 only for logarithmic variables */
} spn_order_t;

/* What a model records about its training set. All counts are 0 for a model that lacks it. */
typedef struct {
    double row_count; /* effective: without repeats, and reduced by unequal weights */
    /* Member i of the ensemble is the root's children from member_ends[i - 1] to member_ends[i]. */
    size_t member_count;
    uint32_t member_ends[SPN_MAX_MEMBERS];
    /* The smallest hashes of the rows: a bottom-k sketch that detects overlap with a table. */
    size_t fingerprint_count;
    uint64_t fingerprints[SPN_MAX_FINGERPRINTS];
    /* The circuit's parameters as fitted to bootstrap samples: [replica][parameter]. */
    size_t replica_count;
    const double *replicas;
} spn_training_summary_t;

typedef struct {
    size_t variable_count;
    spn_variable_t *variables;
    spn_circuit_t circuit;
    spn_collinear_set_t collinear_set;
    size_t order_count;
    const spn_order_t *orders; /* a variable's orders as `smaller` precede those as `larger` */
    spn_training_summary_t training;
    bool has_background;    /* the root's last child is a broad component that covers outliers */
    const char *provenance; /* opaque text that is serialized with the model */
    spn_factor_cache_t *factor_cache;
    arena_t arena;
} spn_model_t;

/* Returns a model with unnamed real variables and an empty circuit. */
[[nodiscard]] spn_model_t *spn_model_create(size_t variable_count, error_info_t *error);
void spn_model_destroy(spn_model_t *model);

/* Validates the variables and the circuit, and builds the indices that queries use. */
[[nodiscard]] bool spn_model_finalize(spn_model_t *model, error_info_t *error);

size_t spn_model_count_bytes(const spn_model_t *model);

/* Returns whether `variable` depended on any of the `target_count` `targets` in training. */
bool spn_model_is_informative(const spn_model_t *model, size_t variable, const size_t *targets,
                              size_t target_count);

/* Both return the index of the variable `name`, or -1. spn_model_require_variable then sets
 * `error`, with the closest name as a suggestion. */
int spn_model_find_variable(const spn_model_t *model, const char *name);
[[nodiscard]] int spn_model_require_variable(const spn_model_t *model, const char *name,
                                             error_info_t *error);
