/* Selects rows and columns from a batch reader.
 *
 * A condition is a key and a value, both strings. The key is a column name, which tests for
 * equality, or a column name with one of these suffixes:
 *
 *     __gt __ge __lt __le __eq __ne    compare with the value (also __gte and __lte)
 *     __in __notin                     test membership in a comma-separated list
 *     __null                           "true" selects missing cells, and "false" the others
 *     __contains                       test for a substring
 *
 * A row must satisfy every condition, and a missing cell satisfies only __null. Integers are
 * compared as integers, so 64-bit ids are exact. A number is in the column's unit unless it states
 * another, as in "1e12 Msun/h". */
#pragma once

#include "table/units/conversion.h"

typedef struct {
    const char *key;
    const char *value;
} table_filter_term_t;

/* Initialise with `{}`, which selects everything, and release with table_filter_release. */
typedef struct {
    size_t offset; /* number of matching rows to skip */
    size_t limit;  /* maximum number of rows, if `has_limit` */
    bool has_limit;
    ARRAY(table_filter_term_t) conditions;
    ARRAY(const char *) columns;      /* empty selects all columns */
    ARRAY(table_filter_term_t) units; /* each key is a column, and its value the output's unit */
    unit_context_t unit_context;      /* for `units`, and for the units of conditions */
    const char *field; /* optional: the request field that an invalid condition's error names */
    arena_t strings;
} table_filter_t;

/* These copy their strings. Invalid names and allocation failures are reported when the filter is
 * validated or opened. */
void table_filter_add_condition(table_filter_t *filter, const char *key, const char *value);
void table_filter_request_unit(table_filter_t *filter, const char *column, const char *unit);
void table_filter_select_column(table_filter_t *filter, const char *column);
/* Selects each column in the comma-separated `list`. A column name in `schema` that contains commas
 * is not split. */
void table_filter_select_columns(table_filter_t *filter, const table_t *schema, const char *list);
void table_filter_release(table_filter_t *filter);

/* Checks `filter` against `schema`. If `is_used` is not nullptr, sets is_used[i] for each column
 * that the filter tests or selects, so that the caller can avoid reading the others. */
[[nodiscard]] bool table_filter_validate(const table_filter_t *filter, const table_t *schema,
                                         bool *is_used, error_info_t *error);

/* Takes ownership of `input` even on failure. `filter` may be released on return. */
[[nodiscard]] batch_reader_t *
table_filter_open_reader(batch_reader_t *input, const table_filter_t *filter, error_info_t *error);
