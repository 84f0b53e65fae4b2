/* Writes a table as a JSON array of row objects. */
#pragma once

#include "table/batch_reader.h"

#include <jansson.h>

[[nodiscard]] bool table_write_json(batch_reader_t *reader, const char *path,
                                    const execution_context_t *execution, error_info_t *error);

/* Writes the non-empty object `page` with the rows of `reader` as an additional member, "results".
 */
[[nodiscard]] bool table_write_json_page(batch_reader_t *reader, const json_t *page,
                                         const char *path, const execution_context_t *execution,
                                         error_info_t *error);
