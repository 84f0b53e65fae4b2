/* Infers the kind of a variable from its column's values. */
#pragma once

#include "spn/circuit/model.h"

typedef enum {
    SPN_KIND_AUTO,
    SPN_KIND_REAL,
    SPN_KIND_LOG,
    SPN_KIND_COUNT,
    SPN_KIND_CATEGORY,
} spn_column_kind_t;

/* The user's overrides for one column. Initialise it with spn_init_column_settings. */
typedef struct {
    const char *name;
    const char *unit; /* nullptr keeps the column's unit */
    spn_column_kind_t kind;
    double lower, upper;         /* hard bounds: NaN to infer, infinite for none */
    double valid_min, valid_max; /* NaN for the range of the training values */
    bool is_portable;            /* allows only a Gaussian in the value or its logarithm */
    bool has_point_masses;
    size_t point_mass_count;
    const double *point_masses;

    /* Of observed data. Each names a column, or is nullptr. */
    const char *error_column, *upper_limit_column, *lower_limit_column;
    bool has_dex_errors;
    double selection_min, selection_max; /* the cut that all rows have passed; may be infinite */
    bool is_in_observed_table;           /* some column of the table is a measurement */
} spn_column_settings_t;

spn_column_settings_t spn_init_column_settings(const char *name);

/* Returns whether the column has errors, limits or a selection. */
bool spn_is_measurement(const spn_column_settings_t *settings);

/* Fills `variable`, allocating in `arena`, or sets `*exclusion_reason` if `column` cannot be
 * modelled. Identifier columns are excluded unless `is_requested`. */
[[nodiscard]] bool spn_infer_variable(const column_t *column, size_t row_count,
                                      const spn_column_settings_t *settings, bool is_requested,
                                      spn_variable_t *variable, const char **exclusion_reason,
                                      arena_t *arena, error_info_t *error);

/* Makes `variable` binary: 1 where the numeric `column` exceeds its mean. */
void spn_binarize_variable(const column_t *column, size_t row_count, spn_variable_t *variable);
