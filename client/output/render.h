/* Human-readable output of JSON values. Reals have six significant digits. */
#pragma once

#include "common/buffer.h"

#include <jansson.h>

/* An anonymous array of strings that ends with nullptr. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, nullptr})

/* Return the member `name` of `object`, or "" or 0 if it is absent or has another type. */
const char *get_string_member(const json_t *object, const char *name);
json_int_t get_integer_member(const json_t *object, const char *name);

/* Appends `value` on one line. The field `name` selects the format of sizes, durations and dates.
 */
void render_value(buffer_t *text, const char *name, const json_t *value);

/* Prints the array of objects `rows` as a table. `columns` lists dotted member paths, or is nullptr
 * for all members. Empty columns are omitted. A table wider than the terminal wraps into blocks
 * that each repeat the first column. */
void print_table(const json_t *rows, const char *const *columns, int indent);

/* Converts {"a": {"x": 1}, "b": {"x": 2}} to rows whose member `heading` is "a" and "b". Returns
 * nullptr if a member of `object` is not an object. */
json_t *convert_members_to_rows(const json_t *object, const char *heading);

/* Prints the scalar members of `record`, one per line, then its nested objects and tables. Omits
 * `hidden_names`, which may be nullptr, and the warnings, which go to standard error. */
void print_record(const json_t *record, const char *const *hidden_names, int indent);

/* Like print_record, but prints only the members `names`, in that order. */
void print_members(const json_t *record, const char *const *names);

/* Prints `value` as one line of JSON. */
void print_json(const json_t *value);
