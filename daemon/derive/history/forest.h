/* Merger trees in memory, with the main progenitor of each row. */
#pragma once

#include "derive/column_index.h"
#include "derive/history/tree_links.h"
#include "table/batch_reader.h"

typedef struct {
    tree_links_t links;
    /* The trees, followed by one row of missing cells that represents any absent galaxy. */
    table_t *table;
    size_t sentinel_row;     /* the index of that row */
    size_t *progenitor_rows; /* indexed by row; `sentinel_row` at the end of a branch */
    column_index_t id_index;
    const column_t *time_column;
    size_t broken_link_count; /* links to absent rows, within the time range of the trees */
} forest_t;

/* Returns the approximate memory of a forest with `column_count` numeric columns. */
size_t forest_estimate_bytes(size_t row_count, size_t column_count);

/* Reads the trees from `reader`, which has the columns of the resolved `links`, and validates them.
 * Call forest_release even if this fails. */
[[nodiscard]] bool forest_read(forest_t *forest, batch_reader_t *reader, const tree_links_t *links,
                               const execution_context_t *execution, error_info_t *error);
void forest_release(forest_t *forest);

/* Returns the row of the galaxy whose id is `ids[row]`, or `sentinel_row`. */
size_t forest_find_row(const forest_t *forest, const column_t *ids, size_t row);

/* Converts a snapshot number or redshift to a value that increases with lookback time. */
static inline double forest_get_lookback(const forest_t *forest, double time)
{
    return forest->links.time_role == TREE_ROLE_REDSHIFT ? time : -time;
}
