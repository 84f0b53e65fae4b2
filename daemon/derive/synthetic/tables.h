/* Readers for the tables of a synthetic universe. Each table has the "synthetic" metadata, and its
 * reader borrows `universe` and `execution`. */
#pragma once

#include "derive/synthetic/universe.h"

typedef enum {
    UNIVERSE_TABLE_FIELD,  /* the true fields: a row for each cell, in C order */
    UNIVERSE_TABLE_TREES,  /* a row for each galaxy at each snapshot */
    UNIVERSE_TABLE_HALOES, /* a row for each halo of the last snapshot */
    UNIVERSE_TABLE_COUNT,
} universe_table_t;

[[nodiscard]] batch_reader_t *universe_open_table(const universe_t *universe,
                                                  universe_table_t table,
                                                  const execution_context_t *execution,
                                                  error_info_t *error);
