#include "client/cli/values.h"

#include "client/cli/pairs.h"
#include "common/macros.h"
#include "common/system/files.h"
#include "common/text/json.h"
#include "common/text/number.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

json_t *value_parse_number(const char *text, size_t length)
{
    int64_t integer = 0;
    double real = 0;
    if (number_parse_integer(text, length, &integer))
        return json_create_exact_integer(integer);
    return number_parse_real(text, length, &real) && isfinite(real) ? json_real(real) : nullptr;
}

static bool equals_text(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && memcmp(text, word, length) == 0;
}

/* Returns a number or a boolean if `text` is one and is not in double quotes, or else a string. */
static json_t *value_infer(const char *text, size_t length)
{
    if (length >= 2 && text[0] == '"' && text[length - 1] == '"')
        return json_stringn(text + 1, length - 2);
    if (equals_text(text, length, "true") || equals_text(text, length, "false"))
        return json_boolean(*text == 't');
    json_t *number = value_parse_number(text, length);
    return number ? number : json_stringn(text, length);
}

static json_t *parse_list(const char *text, value_parse_fn parse_item)
{
    json_t *list = json_array();
    while (*text) {
        const char *closing_quote = *text == '"' ? strchr(text + 1, '"') : nullptr;
        const char *end = strchrnul(closing_quote ? closing_quote : text, ',');
        json_append_element(&list, parse_item(text, (size_t)(end - text)));
        text = end + (*end == ',');
    }
    return list;
}

static json_t *parse_scalar_or_list(const char *text)
{
    return strchr(text, ',') ? parse_list(text, value_infer) : value_infer(text, strlen(text));
}

static json_t *read_file_text(const char *path, error_info_t *error)
{
    buffer_t contents = {};
    json_t *text = nullptr;
    if (file_read_all(strcmp(path, "-") == 0 ? "/dev/stdin" : path, &contents, error)) {
        while (contents.size > 0 && isspace((unsigned char)contents.data[contents.size - 1]))
            contents.size--;
        text = json_stringn(buffer_get_text(&contents), contents.size);
    }
    buffer_release(&contents);
    return text;
}

static json_t *parse_json(const char *text, error_info_t *error)
{
    json_t *contents = *text == '@' ? read_file_text(text + 1, error) : json_string(text);
    if (!contents)
        return nullptr;
    json_error_t json_error;
    json_t *value = json_loads(json_string_value(contents), JSON_DECODE_ANY, &json_error);
    if (!value)
        error_set(error, ERROR_INVALID_INPUT, "invalid JSON at line %d: %s", json_error.line,
                  json_error.text);
    json_decref(contents);
    return value;
}

static json_t *parse_byte_count(const char *text)
{
    size_t byte_count = 0;
    if (strcmp(text, "null") == 0)
        return json_null();
    return number_parse_bytes(text, &byte_count) ? json_integer((json_int_t)byte_count) : nullptr;
}

json_t *value_parse(option_type_t type, const char *text, error_info_t *error)
{
    error_set(error, ERROR_INVALID_INPUT, "\"%.100s\" is not %s", text,
              type == NUMBER    ? "a number"
              : type == NUMBERS ? "a list of numbers"
              : type == BYTES   ? "a size such as 500M or 8G"
              : type == FLAG    ? "true or false"
                                : "UTF-8 text");
    switch (type) {
    case NUMBER:
        return value_parse_number(text, strlen(text));
    case BYTES:
        return parse_byte_count(text);
    case FLAG:
        return strcmp(text, "true") == 0    ? json_true()
               : strcmp(text, "false") == 0 ? json_false()
                                            : nullptr;
    case TEXTS:
        return parse_list(text, json_stringn);
    case NUMBERS:
        return parse_list(text, value_parse_number);
    case CONDITIONS:
    case REPEATED:
        return json_pack("[s]", text);
    case VALUES:
        return parse_scalar_or_list(text);
    case JSON:
        return parse_json(text, error);
    case FILE_TEXT:
        return read_file_text(text, error);
    default:
        return json_string(text);
    }
}

/* Returns the object member `name` of `object`, creating it if necessary. */
static json_t *get_or_create_object(json_t *object, const char *name, size_t length)
{
    if (!json_is_object(json_object_getn(object, name, length)))
        json_object_setn_new(object, name, length, json_object());
    return json_object_getn(object, name, length);
}

/* Returns the parent object of the dotted `*path`, and advances `*path` to its last component. */
static json_t *resolve_parent(json_t *object, const char **path)
{
    for (const char *dot = nullptr; (dot = strchr(*path, '.')); *path = dot + 1)
        object = get_or_create_object(object, *path, (size_t)(dot - *path));
    return object;
}

bool value_set_path(json_t *object, const char *path, json_t *value, error_info_t *error)
{
    json_t *parent = resolve_parent(object, &path);
    return json_object_set_new(parent, path, value) == 0 || fail_no_memory(error);
}

json_t *value_get_path(const json_t *object, const char *path)
{
    json_t *member = json_object_get(object, path);
    const char *dot = strchr(path, '.');
    return member || !dot
               ? member
               : value_get_path(json_object_getn(object, path, (size_t)(dot - path)), dot + 1);
}

bool value_store(json_t *object, const char *path, option_type_t type, const char *text,
                 error_info_t *error)
{
    /* Parsers of the option types that add members to an object. */
    static bool (*const MEMBER_PARSERS[])(json_t *, const char *, error_info_t *) = {
        [PAIRS] = pairs_add_assignment,
        [UNITS] = pairs_add_units,
        [MAPPING] = pairs_add_mapping,
    };
    json_t *parent = resolve_parent(object, &path);
    if (type < ARRAY_SIZE(MEMBER_PARSERS) && MEMBER_PARSERS[type])
        return MEMBER_PARSERS[type](get_or_create_object(parent, path, strlen(path)), text, error);
    json_t *value = value_parse(type, text, error);
    json_t *existing = json_object_get(parent, path);
    if (!value)
        return false;
    if (!existing || (type != TEXTS && type != REPEATED && type != NUMBERS && type != CONDITIONS))
        return value_set_path(parent, path, value, error);
    bool ok = json_array_extend(existing, value) == 0 || fail_no_memory(error);
    json_decref(value);
    return ok;
}
