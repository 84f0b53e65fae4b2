/* The meaning of a unit: a scale and powers of the base dimensions, of the Hubble parameter h and
 * of the scale factor a. docs/units.md lists the spellings. All functions are thread safe. */
#pragma once

#include "table/units/expression.h"

constexpr size_t UNIT_DIMENSION_COUNT = 18; /* those of wcslib, and dex */

/* A linear value v in this unit is the quantity v * scale * h^h_power * a^a_power in base units, so
 * cMpc/h has an `h_power` of -1 and an `a_power` of 1. */
typedef struct {
    unit_function_t function;
    long double scale;
    double powers[UNIT_DIMENSION_COUNT];
    double h_power;
    double a_power;
    double unstated_length_power; /* of lengths that are not marked comoving or physical */
    bool has_multiplier;          /* a numeric factor, as in 1e10 Msun */
} unit_t;

[[nodiscard]] bool unit_parse(const char *text, unit_t *unit, error_info_t *error);

/* Returns whether `text` is a unit that unit_parse accepts. */
bool unit_is_valid(const char *text);

/* Returns whether `text` is a unit with a logarithm, a numeric factor or a power of h or a. Values
 * in such a unit cannot be assumed to match values whose unit is unknown. */
bool unit_is_scaled(const char *text);

/* Returns whether `text` is a logarithmic unit, such as log(Msun), dex or mag. */
bool unit_is_logarithmic(const char *text);

/* Splits a quantity such as "1e12 Msun/h" or "10^12 Msun". `*unit` points into `text`, and is ""
 * for a bare number. Returns false unless `text` is a number followed by nothing or by a valid
 * unit. */
[[nodiscard]] bool unit_parse_quantity(const char *text, double *value, const char **unit);

/* Parses `text`, with each symbol as astropy names it. Returns false if it is not a valid unit. */
[[nodiscard]] bool unit_standardize_symbols(const char *text, unit_expression_t *expression);
