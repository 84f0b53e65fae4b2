/* Encoding of table values as the states and latents that a circuit evaluates. */
#pragma once

#include "spn/circuit/model.h"

typedef enum {
    SPN_USAGE_NONE,
    SPN_USAGE_GIVEN,    /* a condition, adjusted by spn_clamp_evidence */
    SPN_USAGE_SCORED,   /* used unchanged */
    SPN_USAGE_TRAINING, /* unchanged too, but large counts are points, which are cheaper */
} spn_usage_t;

/* Diagnostics of evidence. The `flag` column of a prediction exposes the first two values. */
enum : uint8_t {
    SPN_FLAG_OUT_OF_RANGE = 1,   /* outside the model's valid range */
    SPN_FLAG_IMPOSSIBLE = 2,     /* has probability zero */
    SPN_FLAG_IGNORED = 4,        /* determined by collinear evidence */
    SPN_FLAG_CONTRADICTORY = 8,  /* excludes the value that collinear evidence determines */
    SPN_FLAG_JOINT_OUTLIER = 16, /* out of range only in combination with other evidence */
};

/* Returns `value` clamped to the variable's bounds, or rounded to the nearest ordered level. Sets
 * SPN_FLAG_OUT_OF_RANGE in `*flags` if `value` is out of range. */
double spn_clamp_evidence(const spn_variable_t *variable, double value, uint8_t *flags);

/* The values that need no clamping or level lookup: the fast path of encoding. The range is empty
 * for an integer variable and for one with levels. */
typedef struct {
    double low, high;
} spn_regular_range_t;

spn_regular_range_t spn_get_regular_range(const spn_variable_t *variable);

static inline bool spn_is_in_regular_range(spn_regular_range_t range, double value)
{
    return value >= range.low && value <= range.high;
}

/* One variable's cells, by row. An array is nullptr if all its elements would be unobserved. */
typedef struct {
    double *low;     /* the latent, or the lower bound of its interval; NaN if unobserved */
    double *high;    /* the upper bound of the interval; NaN for a point */
    int16_t *states; /* -1 if unobserved */
} spn_encoded_column_t;

typedef struct {
    size_t row_count;
    size_t variable_count;
    const spn_variable_t *variables;
    spn_encoded_column_t *columns;
    double *log_jacobians; /* by row: the sum of ln |dz/dx| over points that are not conditions */
    uint8_t *flags;        /* by row */
    double *weights;       /* by row; nullptr for 1 */
    arena_t arena;
} spn_encoded_table_t;

/* Release `table->arena` afterwards, even on failure. */
[[nodiscard]] bool spn_encoded_table_create(spn_encoded_table_t *table, const spn_model_t *model,
                                            const spn_usage_t *usages, size_t row_capacity,
                                            error_info_t *error);

/* Encodes values[variable][first_row + i] for i below `row_count`. NaN is a missing value. */
void spn_encode_rows(spn_encoded_table_t *table, const spn_model_t *model,
                     const spn_usage_t *usages, const double *const *values, size_t first_row,
                     size_t row_count);
