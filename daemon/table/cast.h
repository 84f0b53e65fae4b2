/* Casts new rows to the schema of a stored table, so that they can be appended. Columns are matched
 * by name, in any order, and a stated unit is converted to the stored one. Each column keeps its
 * type, except that an integer column becomes real if the new rows have fractions, or text if they
 * have integers of 2^63 or more. A cast that would change a value fails. */
#pragma once

#include "table/batch_reader.h"
#include "table/summary.h"

/* Returns the schema that `stored` has after `new_rows` are appended. Sets `*has_read_rows` if it
 * consumed batches of `new_rows` to look for fractions; the caller must then reopen it. */
[[nodiscard]] table_t *table_unify_schemas(const table_t *stored, const column_summary_t *summaries,
                                           batch_reader_t *new_rows, bool *has_read_rows,
                                           const execution_context_t *execution,
                                           error_info_t *error);

/* Returns a reader of `new_rows` cast to `schema`. Takes ownership of both even on failure. */
[[nodiscard]] batch_reader_t *table_open_cast_reader(batch_reader_t *new_rows, table_t *schema,
                                                     error_info_t *error);
