/* Constructors and serialisation for jansson values, following the API's conventions. */
#pragma once

#include "common/buffer.h"

#include <jansson.h>
#include <stdint.h>

/* Returns a JSON number, or JSON null if `value` is not finite, where json_real would fail. */
json_t *json_create_number(double value);
json_t *json_create_number_array(const double *values, size_t count);

/* Returns a JSON integer, or a decimal string if |value| > 2^53, which JavaScript would round. */
json_t *json_create_exact_integer(int64_t value);

/* Returns a JSON string, or JSON null if `text` is nullptr. If `text` is not valid UTF-8, its
 * non-ASCII bytes become "?". */
json_t *json_create_string(const char *text);

/* Returns the ISO 8601 string for the Unix time `seconds`, or JSON null for 0. */
json_t *json_create_date(double seconds);

/* Both steal the reference to `value`. If `value` or the container is nullptr, or an allocation
 * fails, the container is freed and set to nullptr, so one final check detects any failure. */
void json_append_element(json_t **array, json_t *value);
void json_set_member(json_t **object, const char *key, json_t *value);

/* Appends compact JSON. Unlike json_dumps, it writes the shortest round-trip form of each number:
 * 0.1, not 0.10000000000000001. */
void buffer_append_json(buffer_t *buffer, const json_t *value);
void buffer_append_json_string(buffer_t *buffer, const char *text, size_t length);
