/* Conversion of values, columns and batch readers from one unit to another. */
#pragma once

#include "table/batch_reader.h"
#include "table/units/unit.h"

#define TABLE_METADATA_H "h"
#define TABLE_METADATA_REDSHIFT "redshift"

/* The cosmology of a conversion. `{}` is valid, and leaves h and a unknown. */
typedef struct {
    double h;         /* 0 or NaN if unknown */
    double a;         /* the scale factor; 0 or NaN if unknown */
    bool is_comoving; /* a length such as Mpc, with no stated frame, is comoving, not physical */
} unit_context_t;

/* `{}` is not valid; the identity is UNIT_IDENTITY. */
typedef struct {
    long double scale; /* multiplies the linear value */
    unit_function_t source_function, target_function;
    bool uses_h, uses_a;
} unit_conversion_t;

constexpr unit_conversion_t UNIT_IDENTITY = {.scale = 1};

/* Returns `context`, with an unknown h or a taken from the metadata of `schema` if it has them. */
unit_context_t unit_complete_context(unit_context_t context, const table_t *schema);

/* Finds the conversion from the unit `source` to the unit `target`. It is the identity if `source`
 * is "" or the texts are equal, valid or not. A stated `source` has no conversion to a `target` of
 * "". The error's field is "h" or "a" if only that value is missing, and empty otherwise. */
[[nodiscard]] bool unit_find_conversion(const char *source, const char *target,
                                        unit_context_t context, unit_conversion_t *conversion,
                                        error_info_t *error);

bool unit_is_identity(const unit_conversion_t *conversion);

/* NaN stays NaN. The logarithm of 0 is -inf, and that of a negative value is NaN. */
double unit_convert_value(const unit_conversion_t *conversion, double value);

/* Converts `row_count` cells of the numeric `column` into `values`, which may be its own cells. */
void unit_convert_column(const unit_conversion_t *conversion, const column_t *column,
                         size_t row_count, double *values);

/* Returns a reader of `source` in which column i has the unit `units[i]`, unless that is nullptr. A
 * converted integer column becomes real. `context` is completed from the metadata of `source`.
 * Errors name the column. Takes ownership of `source`, even on failure. */
[[nodiscard]] batch_reader_t *unit_convert_reader(batch_reader_t *source, const char *const *units,
                                                  unit_context_t context, error_info_t *error);
