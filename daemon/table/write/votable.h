/* Writes a table as a VOTable. */
#pragma once

#include "table/batch_reader.h"

[[nodiscard]] bool table_write_votable(batch_reader_t *reader, const char *path,
                                       const execution_context_t *execution, error_info_t *error);
