/* Schema construction that all readers share: limits, column names and warnings. */
#pragma once

#include "table/read/options.h"
#include "table/unicode.h"

constexpr int MAX_NAME_BYTES = 1024;

/* Adds a column. Fails if that would exceed `options->max_columns`. */
[[nodiscard]] bool schema_add_column(table_t *schema, const column_t *prototype,
                                     const table_read_options_t *options, error_info_t *error);
bool schema_fail_too_many_columns(const table_read_options_t *options, error_info_t *error);

/* Adds the columns NAME_0, NAME_1, ..., or only NAME if `count` is 1. */
[[nodiscard]] bool schema_add_vector_columns(table_t *schema, const column_t *prototype,
                                             size_t count, const table_read_options_t *options,
                                             error_info_t *error);

/* Stores the first lines of `text`, except blank ones, as the metadata "comments". */
[[nodiscard]] bool schema_store_comments(table_t *schema, const char *text, size_t length,
                                         error_info_t *error);

/* Returns the CELL_ flags that column `name` of `known_columns`, which may be nullptr, declares. */
unsigned schema_get_known_flags(const table_t *known_columns, const char *name);

/* If no column has a name, as in every AHF chunk but the first, copies the names and units of
 * `options->known_columns` by position. They must number from `min_count` to the column count. An
 * allocation failure sets `schema->strings.failed`. */
void schema_adopt_known_columns(table_t *schema, size_t min_count,
                                const table_read_options_t *options);

/* Adds the warning "column_skipped" for column `name` of the file. */
void schema_warn_skipped_column(table_t *schema, const char *name, const char *reason);

/* Names the unnamed columns (col7) and renames duplicates (z_2), with a warning for each. Replaces
 * invalid UTF-8 in the schema's strings, and records `format` in the metadata. */
[[nodiscard]] bool schema_finalize(table_t *schema, const char *format, error_info_t *error);
