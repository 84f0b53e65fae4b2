/* Converts command-line text to JSON values. */
#pragma once

#include "client/cli/command.h"

typedef json_t *(*value_parse_fn)(const char *text, size_t length);

/* Returns nullptr unless `text` is a finite number. */
json_t *value_parse_number(const char *text, size_t length);

/* Parses `text` as `type`, which must not be PAIRS, UNITS or MAPPING. */
[[nodiscard]] json_t *value_parse(option_type_t type, const char *text, error_info_t *error);

/* Sets the dotted `path` of `object`, such as "box.mesh". Takes ownership of `value`. */
[[nodiscard]] bool value_set_path(json_t *object, const char *path, json_t *value,
                                  error_info_t *error);

/* Returns the member at the dotted `path` of `object`, or nullptr. */
json_t *value_get_path(const json_t *object, const char *path);

/* Parses one occurrence of an option and stores it at `path`. Lists and objects accumulate. */
[[nodiscard]] bool value_store(json_t *object, const char *path, option_type_t type,
                               const char *text, error_info_t *error);
