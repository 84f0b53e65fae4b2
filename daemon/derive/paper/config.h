/* The parameters of the study of Parag and Belle (2022). */
#pragma once

#include "common/error.h"

#include <stddef.h>

typedef enum {
    PAPER_HYDRODYNAMIC,
    PAPER_DARK_MATTER,
    PAPER_SIMULATION_COUNT,
} paper_simulation_t;

typedef enum {
    PAPER_SOURCE_SYNTHETIC,
    PAPER_SOURCE_EAGLE,
    PAPER_SOURCE_UPLOADED,
} paper_source_t;

typedef struct {
    const char *const *names;
    size_t count;
} paper_columns_t;

typedef struct {
    const double *numbers;
    size_t count;
} paper_snapshots_t;

/* All pointers are borrowed. */
typedef struct {
    const char *name; /* the prefix of every stored catalogue and model */
    paper_source_t source;
    const char *eagle_box;
    /* For PAPER_SOURCE_UPLOADED: the merger-tree catalogues. nullptr skips a simulation. */
    const char *trees[PAPER_SIMULATION_COUNT];
    const char *selection; /* an SQL condition on the trees, or nullptr */
    const char *id_column, *snapshot_column;
    const char *descendant_column; /* or nullptr to detect it */
    size_t split_count;            /* the folds of the cross-validation */
    paper_columns_t halo_columns, galaxy_columns;
    double last_snapshot;
    paper_snapshots_t history_snapshots, early_snapshots;
} paper_config_t;

/* Returns the paper's columns and snapshots, with a synthetic source and no name. */
paper_config_t paper_get_default_config(void);

/* Checks that no list is empty, and that every other snapshot precedes `last_snapshot`. */
[[nodiscard]] bool paper_validate_config(const paper_config_t *config, error_info_t *error);
