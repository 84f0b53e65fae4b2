/* Adds the columns of their main progenitors to galaxies: COLUMN_27 for snapshot 27, or COLUMN_z0.5
 * for redshift 0.5. The cells are missing where a branch has no galaxy at that time. */
#pragma once

#include "derive/history/forest.h"

typedef struct {
    const char *const *columns; /* names of forest columns */
    size_t column_count;
    const double *times; /* snapshots or redshifts, according to the forest's `time_role` */
    size_t time_count;
    bool may_share_branches; /* several galaxies may lie on one branch */
} history_options_t;

/* Returns the forest's snapshot or redshift that matches `requested_time`, or NaN if there is none.
 * If `requested_time` is NaN, returns the latest. */
double history_match_time(const forest_t *forest, double requested_time);

/* Adds the progenitor columns of history_open_reader to the schema `table`. */
[[nodiscard]] bool history_add_columns(table_t *table, const table_t *trees, tree_role_t time_role,
                                       const history_options_t *options, error_info_t *error);

/* Takes ownership of `galaxies`, even on failure; it must have the forest's id column. Borrows the
 * other arguments, and may relink `forest` to skip times that are not requested. */
[[nodiscard]] batch_reader_t *history_open_reader(batch_reader_t *galaxies, forest_t *forest,
                                                  const history_options_t *options,
                                                  const execution_context_t *execution,
                                                  error_info_t *error);
