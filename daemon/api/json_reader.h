/* Reads and validates the fields of a JSON object. The reader keeps its first error, so a handler
 * reads every field and checks once:
 *
 *     json_reader_t reader = json_reader_init(json, "box");
 *     json_reader_require(&reader, "size");
 *     double size = json_read_real(&reader, "size", 0, 1, 1e5);
 *     int64_t mesh = json_read_integer(&reader, "mesh", 64, 8, 1024);
 *     if (!json_reader_finish(&reader, error)) ...
 *
 * A field that is absent, null or invalid yields `default_value`. Ranges are inclusive. Strings and
 * JSON values are borrowed from the object. */
#pragma once

#include "common/arena.h"
#include "table/filter.h"

#include <jansson.h>

typedef struct {
    const json_t *object;
    const char *path; /* the dotted path of `object` in the request, or nullptr */
    bool is_query;
    const char *known_names[64]; /* the fields that have been read */
    size_t known_count;
    error_info_t error;
} json_reader_t;

/* A nullptr `object` is treated as an empty object. */
json_reader_t json_reader_init(const json_t *object, const char *path);

/* Fails if the object has a field that was not read, suggesting the nearest known name, or if an
 * error was recorded. */
[[nodiscard]] bool json_reader_finish(json_reader_t *reader, error_info_t *error);

/* Records an error for the field `name`, unless there is one already. Its message is the quoted
 * path of the field followed by the formatted text. */
PRINTF_LIKE(3) void json_reader_reject(json_reader_t *reader, const char *name, const char *format,
                                       ...);

void json_reader_require(json_reader_t *reader, const char *name);

/* These return nullptr if the field is absent. json_read_value accepts any type, so it can also
 * mark as known a field that other code reads. */
const json_t *json_read_value(json_reader_t *reader, const char *name);
const json_t *json_read_object(json_reader_t *reader, const char *name);
const json_t *json_read_array(json_reader_t *reader, const char *name);

const char *json_read_string(json_reader_t *reader, const char *name, const char *default_value);
const char *json_read_required_string(json_reader_t *reader, const char *name);
bool json_read_bool(json_reader_t *reader, const char *name, bool default_value);
double json_read_real(json_reader_t *reader, const char *name, double default_value, double min,
                      double max);
/* Also accepts an integral real, such as 1e6, and a string of digits, which is how the API encodes
 * integers above 2^53. */
int64_t json_read_integer(json_reader_t *reader, const char *name, int64_t default_value,
                          int64_t min, int64_t max);
/* Reads "seed", in [0, 2^63 - 1]. */
uint64_t json_read_seed(json_reader_t *reader, uint64_t default_value);

/* Reads a string and returns the index of the row with that name. `rows` is as in lookup_name. */
int json_read_choice(json_reader_t *reader, const char *name, int default_value, const void *rows,
                     size_t count, size_t row_size);
#define JSON_READ_CHOICE(reader, name, default_value, rows)                                        \
    json_read_choice(reader, name, default_value, rows, sizeof(rows) / sizeof((rows)[0]),          \
                     sizeof((rows)[0]))

/* These read a list of at most `max_count` items into `arena`. A scalar is a list of one item. An
 * absent field yields nullptr and a count of 0. */
const char **json_read_strings(json_reader_t *reader, const char *name, size_t max_count,
                               arena_t *arena, size_t *count);
double *json_read_reals(json_reader_t *reader, const char *name, size_t max_count, arena_t *arena,
                        size_t *count);

/* Adds the conditions in the field `name` to `filter`. They are an object with the keys of
 * table/filter.h, {"M200__gt": 1e12, "dist": 0}, an object in the syntax of evidence, {"M200":
 * {"min": 1e12}, "type": {"in": [1, 2]}}, or text for conditions/parser.h. */
void json_read_filter(json_reader_t *reader, const char *name, table_filter_t *filter);
