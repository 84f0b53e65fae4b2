/* The SQL queries that select the study's samples. Each function appends one query to `sql`. */
#pragma once

#include "common/buffer.h"
#include "derive/paper/backend.h"
#include "derive/paper/config.h"

/* The column that is 1 for a test row and 0 for a training row. */
#define PAPER_HELD_OUT_COLUMN "held_out"

/* For the EAGLE database: the central galaxies of the last and early snapshots, and the main
 * progenitors of the former at the history snapshots. */
void paper_format_eagle_query(const paper_config_t *config, paper_simulation_t simulation,
                              buffer_t *sql);

/* The selected rows of `trees` at the last snapshot, with a random fifth marked as held out. */
void paper_format_last_query(const paper_config_t *config, paper_simulation_t simulation,
                             const char *trees, buffer_t *sql);

/* The selected rows of `trees` at the early snapshots, except the progenitors of the galaxies in
 * the catalogue `test_progenitors`: the main ones, whose ids are in its history columns, and all
 * that the links of `layout` reach. */
void paper_format_early_query(const paper_config_t *config, paper_simulation_t simulation,
                              const char *trees, const paper_tree_layout_t *layout,
                              const char *test_progenitors, buffer_t *sql);
