/* The columns that define the merger trees of a catalogue. */
#pragma once

#include "table/table.h"

typedef enum {
    TREE_ROLE_ID,
    TREE_ROLE_TOP_LEAF,   /* depth-first ids: the main branch is all ids up to this one */
    TREE_ROLE_PROGENITOR, /* the main progenitor's id */
    TREE_ROLE_DESCENDANT,
    TREE_ROLE_MASS, /* with descendant links, the most massive progenitor is the main one */
    TREE_ROLE_SNAPSHOT,
    TREE_ROLE_REDSHIFT,
    TREE_ROLE_COUNT,
} tree_role_t;

extern const char *const TREE_ROLE_NAMES[TREE_ROLE_COUNT];

/* `columns` has the column name of each role, or nullptr. */
typedef struct {
    const char *columns[TREE_ROLE_COUNT];
    tree_role_t link_role; /* TREE_ROLE_TOP_LEAF, TREE_ROLE_PROGENITOR or TREE_ROLE_DESCENDANT */
    tree_role_t time_role; /* TREE_ROLE_SNAPSHOT or TREE_ROLE_REDSHIFT */
} tree_links_t;

/* Given `time_role` and any user-specified columns in `links`, detects the others by the
 * conventions of common tree builders, and sets unused ones to nullptr. Names are borrowed from
 * `schema`. */
[[nodiscard]] bool tree_links_resolve_columns(tree_links_t *links, const table_t *schema,
                                              error_info_t *error);
