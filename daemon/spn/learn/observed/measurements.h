/* The training rows of an observed table, as likelihoods of the latents. */
#pragma once

#include "compute/execution.h"
#include "spn/inference/encoding.h"
#include "spn/learn/variables/type_inference.h"

typedef enum : uint8_t {
    SPN_MEASURED_NONE,
    SPN_MEASURED_POINT,    /* the latent plus Gaussian noise equals `low` */
    SPN_MEASURED_INTERVAL, /* the latent plus Gaussian noise lies in [low, high] */
    /* The noise is added to the value, whose transform is nonlinear. `low`, `high` and `sd` are in
     * the column's unit. */
    SPN_MEASURED_VALUE,
} spn_measurement_kind_t;

typedef struct {
    spn_measurement_kind_t kind;
    double low, high, sd;
    double latent_low, latent_high; /* for SPN_MEASURED_VALUE: the support of the likelihood */
} spn_measurement_t;

typedef struct {
    const spn_encoded_table_t *encoded; /* for its states and weights */
    size_t latent_count;
    uint32_t variables[SPN_MAX_LEAF_LATENTS]; /* by latent */
    spn_measurement_t *cells;                 /* [row][latent] */
    /* [row][latent]: the event that the row passes the selection, given its errors. nullptr if
     * there is no selection. */
    spn_measurement_t *selections;
} spn_measurements_t;

/* Fills `measurements`, in `arena`, from `encoded` and the columns of `table` that
 * settings[variable] names. */
[[nodiscard]] bool spn_read_measurements(spn_measurements_t *measurements,
                                         const spn_encoded_table_t *encoded, const table_t *table,
                                         const spn_column_settings_t *settings, arena_t *arena,
                                         const execution_context_t *execution, error_info_t *error);
