/* The text form of evidence and row filters, which clients pass through unparsed.
 *
 *     text       = condition { "," condition }
 *     condition  = COLUMN operator VALUE                M200>=1e12
 *                | COLUMN ("=" | "!=") list             type=1,2
 *                | COLUMN "=" [LOW] ".." [HIGH]         M200=1e11..1e12
 *                | NUMBER order COLUMN [operator VALUE]   1e11<M200<=1e12
 *     operator   = order | "=" | "==" | "!="
 *     order      = "<" | "<=" | ">" | ">="
 *
 * A number may have a unit, as in M200>1e12 Msun/h, and is then a string in evidence.
 * A comma starts a new condition only if the text up to the next comma contains an operator. Double
 * quotes make a COLUMN or VALUE literal. Spaces around tokens are ignored. */
#pragma once

#include "api/json_reader.h"

typedef enum {
    CONDITIONS_EVIDENCE, /* {"M200": {"min": 1e12}, "type": {"in": [1, 2]}} */
    CONDITIONS_FILTER,   /* {"M200__ge": "1e12", "type__in": "1,2"} */
} conditions_format_t;

/* Returns a new reference to `value` converted to one object in `format`. `value` is an object, a
 * text, or an array of objects and texts. In an array a later object, or run of texts, overrides
 * the members of earlier ones; within a run of texts a repeated condition is an error. */
[[nodiscard]] json_t *conditions_parse(const json_t *value, conditions_format_t format,
                                       error_info_t *error);

/* Applies conditions_parse to the field `name`. Returns a new reference, or nullptr if the field is
 * absent or is invalid, which `reader` records. */
json_t *conditions_read_field(json_reader_t *reader, const char *name, conditions_format_t format);

/* Parses `text` and adds its conditions to `filter`. */
[[nodiscard]] bool conditions_add_to_filter(table_filter_t *filter, const char *text,
                                            error_info_t *error);
