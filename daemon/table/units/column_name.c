#include "table/units/column_name.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

const char *unit_qualify_by_name(const char *name, const char *unit, unit_text_t *storage)
{
    bool is_natural = fnmatch("[Ll]n[!a-z]*", name, 0) == 0;
    bool is_decimal = fnmatch("@([Ll][Oo][Gg]|[Ll]g[!a-z])*", name, FNM_EXTMATCH) == 0;
    if (!(is_natural || is_decimal) || !*unit || !unit_is_valid(unit) || unit_is_logarithmic(unit))
        return unit;
    snprintf(storage->text, sizeof storage->text, "%s(%s)", is_natural ? "ln" : "log", unit);
    return storage->text;
}

bool unit_find_column_conversion(named_unit_t source, named_unit_t target, unit_context_t context,
                                 unit_conversion_t *conversion, error_info_t *error)
{
    unit_text_t suffix, source_storage, target_storage;
    /* A name such as "Vmax (km/s)" states the unit of a target that has no other. */
    snprintf(suffix.text, sizeof suffix.text, "(%s)", source.unit);
    if (!*target.unit && strstr(target.column_name, suffix.text))
        target.unit = source.unit;
    return unit_find_conversion(
        unit_qualify_by_name(source.column_name, source.unit, &source_storage),
        unit_qualify_by_name(target.column_name, target.unit, &target_storage), context, conversion,
        error);
}
