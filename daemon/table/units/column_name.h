/* What a column's name adds to its unit: "logM" in Msun holds values in log(Msun). */
#pragma once

#include "table/units/conversion.h"

typedef struct {
    char text[256];
} unit_text_t;

typedef struct {
    const char *column_name, *unit;
} named_unit_t;

/* Returns the unit of the values of column `name`, whose file states `unit`. The result is `unit`
 * or points into `storage`. */
const char *unit_qualify_by_name(const char *name, const char *unit, unit_text_t *storage);

/* Like unit_find_conversion, with each unit qualified by the name of its column. */
[[nodiscard]] bool unit_find_column_conversion(named_unit_t source, named_unit_t target,
                                               unit_context_t context,
                                               unit_conversion_t *conversion, error_info_t *error);
