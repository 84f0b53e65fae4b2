#include "client/cli/pairs.h"

#include "client/cli/values.h"
#include "common/text/json.h"

#include <string.h>

/* Takes ownership of `value`. If it and the existing member `name` are both objects, they are
 * merged, so several options can contribute to one member. */
static bool merge_member(json_t *object, const char *name, size_t length, json_t *value,
                         error_info_t *error)
{
    bool ok = json_object_update(json_object_getn(object, name, length), value) == 0 ||
              json_object_setn(object, name, length, value) == 0;
    json_decref(value);
    return ok || fail_invalid_input(error, "the name \"%.*s\" or its value is not valid UTF-8",
                                    (int)(length < 100 ? length : 100), name);
}

bool pairs_add_assignment(json_t *pairs, const char *text, error_info_t *error)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return fail_invalid_input(error, "expected NAME=VALUE, got \"%.100s\"", text);
    const char *value_text = equals + 1;
    bool is_json = *value_text == '{' || *value_text == '[' || strcmp(value_text, "null") == 0;
    json_t *value = value_parse(is_json ? JSON : VALUES, value_text, error);
    return value && merge_member(pairs, text, (size_t)(equals - text), value, error);
}

/* Parses a list such as A=a,B,C=c, in which B is short for B=B. */
static bool add_items(json_t *object, const char *text, value_parse_fn parse_item,
                      error_info_t *error)
{
    while (*text) {
        size_t name_length = strcspn(text, "=,");
        const char *item = text[name_length] == '=' ? text + name_length + 1 : text;
        const char *end = strchrnul(item, ',');
        if (!merge_member(object, text, name_length, parse_item(item, (size_t)(end - item)), error))
            return false;
        text = end + (*end == ',');
    }
    return true;
}

static json_t *parse_unit(const char *text, size_t length)
{
    return json_pack("{ss%}", "unit", text, length);
}

bool pairs_add_units(json_t *columns, const char *text, error_info_t *error)
{
    for (const char *item = text; *item; item += *item == ',') {
        if (item[strcspn(item, "=,")] != '=')
            return fail_invalid_input(error, "expected COLUMN=UNIT, got \"%.100s\"", text);
        item = strchrnul(item, ',');
    }
    return add_items(columns, text, parse_unit, error);
}

/* Returns the factor of a "*2" or "/2" suffix and removes the suffix from `*length`. Returns
 * nullptr if `text` has no such suffix. */
static json_t *strip_scale(const char *text, size_t *length)
{
    size_t start = *length;
    while (start > 0 && text[start - 1] != '*' && text[start - 1] != '/')
        start--;
    json_t *scale = start > 0 ? value_parse_number(text + start, *length - start) : nullptr;
    if (scale && text[start - 1] == '/') {
        double divisor = json_number_value(scale);
        json_decref(scale);
        scale = json_real(1 / divisor); /* nullptr if `divisor` is 0 */
    }
    if (scale)
        *length = start - 1;
    return scale;
}

/* Parses [10^]COLUMN followed by *FACTOR, /FACTOR or " in UNIT". A factor and a unit are exclusive,
 * because the factor would override the unit conversion. */
static json_t *parse_column_binding(const char *text, size_t length)
{
    static const char POWER_PREFIX[] = "10^", UNIT_SEPARATOR[] = " in ";
    json_t *binding = json_object();
    const char *separator = memmem(text, length, UNIT_SEPARATOR, strlen(UNIT_SEPARATOR));
    if (separator) {
        const char *unit = separator + strlen(UNIT_SEPARATOR);
        json_set_member(&binding, "unit", json_stringn(unit, (size_t)(text + length - unit)));
        length = (size_t)(separator - text);
    }
    json_t *scale = separator ? nullptr : strip_scale(text, &length);
    if (scale)
        json_set_member(&binding, "scale", scale);
    size_t prefix_length =
        strncmp(text, POWER_PREFIX, strlen(POWER_PREFIX)) == 0 ? strlen(POWER_PREFIX) : 0;
    if (prefix_length)
        json_set_member(&binding, "log10", json_true());
    json_t *column = json_stringn(text + prefix_length, length - prefix_length);
    if (binding && json_object_size(binding) == 0) {
        json_decref(binding);
        return column;
    }
    json_set_member(&binding, "column", column);
    return binding;
}

bool pairs_add_mapping(json_t *mapping, const char *text, error_info_t *error)
{
    return strstr(text, "={") ? pairs_add_assignment(mapping, text, error)
                              : add_items(mapping, text, parse_column_binding, error);
}
