/* Reads a table for training or evaluation, in memory that does not depend on the length of its
 * text. */
#pragma once

#include "table/batch_reader.h"

/* Reads the remaining rows of `reader`, and stores each distinct string of a column once. Strings
 * beyond the number that a categorical variable can have are replaced by one placeholder. */
[[nodiscard]] table_t *spn_read_compact_table(batch_reader_t *reader,
                                              const execution_context_t *execution,
                                              error_info_t *error);
