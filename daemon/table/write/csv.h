/* Writes a table as CSV. */
#pragma once

#include "table/batch_reader.h"

[[nodiscard]] bool table_write_csv(batch_reader_t *reader, const char *path,
                                   const execution_context_t *execution, error_info_t *error);

/* Writes `header`, which it releases, then the names and the rows. If `escapes_formulas`, text that
 * a spreadsheet would evaluate gets a leading apostrophe. */
[[nodiscard]] bool table_write_csv_rows(batch_reader_t *reader, buffer_t header,
                                        bool escapes_formulas, const char *path,
                                        const execution_context_t *execution, error_info_t *error);
