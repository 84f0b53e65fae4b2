#include "derive/history/forest.h"

#include <inttypes.h>
#include <stdlib.h>

size_t forest_estimate_bytes(size_t row_count, size_t column_count)
{
    return row_count * (column_count * sizeof(double) + 2 * sizeof(column_index_entry_t));
}

static column_t *get_role_column(const forest_t *forest, tree_role_t role)
{
    const char *name = forest->links.columns[role];
    return name ? &forest->table->columns[table_find_column(forest->table, name)] : nullptr;
}

static int64_t get_row_id(const forest_t *forest, size_t row)
{
    return get_role_column(forest, TREE_ROLE_ID)->integers[row];
}

/* Returns the cell as an integer, or INTEGER_MISSING if it is not an exact one. pandas writes an id
 * column that has missing values as reals. */
static int64_t get_integer_value(const column_t *column, size_t row)
{
    if (column->type == COLUMN_INTEGER)
        return column->integers[row];
    double value = column->reals[row];
    return value == floor(value) && fabs(value) < 0x1p53 ? (int64_t)value : INTEGER_MISSING;
}

static bool convert_to_integers(column_t *column, size_t row_count, error_info_t *error)
{
    for (size_t row = 0; column->type == COLUMN_REAL && row < row_count; row++) {
        int64_t integer = get_integer_value(column, row);
        if (integer == INTEGER_MISSING && !isnan(column->reals[row]))
            return fail_invalid_field(
                error, "trees",
                "column \"%s\" is %.17g in row %zu, but an id must be an exact integer",
                column->name, column->reals[row], row + 1);
        column->integers[row] = integer;
    }
    column->type = COLUMN_INTEGER;
    return true;
}

size_t forest_find_row(const forest_t *forest, const column_t *ids, size_t row)
{
    int64_t id = get_integer_value(ids, row);
    size_t position = column_index_find_lower_bound(&forest->id_index, id);
    bool is_found =
        position < forest->id_index.count && forest->id_index.entries[position].key == id;
    return is_found ? forest->id_index.entries[position].row : forest->sentinel_row;
}

static bool build_id_index(forest_t *forest, error_info_t *error)
{
    column_t *ids = get_role_column(forest, TREE_ROLE_ID);
    if (!convert_to_integers(ids, forest->sentinel_row, error) ||
        !column_index_build(&forest->id_index, ids, forest->sentinel_row, error))
        return false;
    const column_index_entry_t *entries = forest->id_index.entries;
    for (size_t i = 1; i < forest->id_index.count; i++)
        if (entries[i].key == entries[i - 1].key)
            return fail_invalid_field(
                error, "trees", "%s %" PRId64 " occurs in rows %zu and %zu; ids must be unique",
                ids->name, entries[i].key, entries[i - 1].row + 1, entries[i].row + 1);
    return true;
}

/* Links each row to the next id up to its top leaf, which skips progenitors that are not in the
 * table. */
static void link_by_top_leaf(forest_t *forest, const column_t *top_leaves)
{
    const column_index_entry_t *entries = forest->id_index.entries;
    for (size_t i = 1; i < forest->id_index.count; i++)
        if (entries[i].key <= top_leaves->integers[entries[i - 1].row])
            forest->progenitor_rows[entries[i - 1].row] = entries[i].row;
}

static void link_by_progenitor(forest_t *forest, const column_t *progenitors)
{
    for (size_t row = 0; row < forest->sentinel_row; row++) {
        size_t progenitor = forest_find_row(forest, progenitors, row);
        if (progenitor != row)
            forest->progenitor_rows[row] = progenitor;
    }
}

/* Rows are visited in order of id, so the lowest id wins a tie in mass. Without masses the lowest
 * id always wins, which is correct for depth-first ids, where the main progenitor's id is its
 * descendant's plus 1. */
static bool link_by_descendant(forest_t *forest, const column_t *descendants, error_info_t *error)
{
    const column_t *masses = get_role_column(forest, TREE_ROLE_MASS),
                   *ids = get_role_column(forest, TREE_ROLE_ID);
    for (size_t i = 0; i < forest->id_index.count; i++) {
        size_t row = forest->id_index.entries[i].row,
               descendant = forest_find_row(forest, descendants, row);
        if (descendant == row || descendant == forest->sentinel_row)
            continue;
        size_t current_progenitor = forest->progenitor_rows[descendant];
        if (current_progenitor == forest->sentinel_row ||
            (masses && !isnan(column_get_number(masses, row)) &&
             !(column_get_number(masses, row) <= column_get_number(masses, current_progenitor))))
            forest->progenitor_rows[descendant] = row;
        else if (!masses && ids->integers[current_progenitor] - 1 != ids->integers[descendant])
            return fail_invalid_field(
                error, "links.mass",
                "%s %" PRId64 " has several progenitors, and the ids are not depth-first; set the "
                "\"mass\" column in \"links\" to select the main progenitor",
                ids->name, ids->integers[descendant]);
    }
    return true;
}

/* Checks that each progenitor is earlier than its descendant, which also excludes cycles. */
static bool validate_time_order(const forest_t *forest, error_info_t *error)
{
    for (size_t row = 0; row < forest->sentinel_row; row++) {
        size_t progenitor = forest->progenitor_rows[row];
        double time = column_get_number(forest->time_column, row);
        double progenitor_time = column_get_number(forest->time_column, progenitor);
        if (progenitor != forest->sentinel_row &&
            !(forest_get_lookback(forest, progenitor_time) > forest_get_lookback(forest, time)))
            return fail_invalid_field(error, "links",
                                      "the links do not form a tree: id %" PRId64
                                      " at %s %g has progenitor %" PRId64
                                      " at %g, which is not earlier",
                                      get_row_id(forest, row), forest->time_column->name, time,
                                      get_row_id(forest, progenitor), progenitor_time);
    }
    return true;
}

static bool link_rows(forest_t *forest, error_info_t *error)
{
    column_t *links = get_role_column(forest, forest->links.link_role);
    if (!convert_to_integers(links, forest->sentinel_row, error))
        return false;
    if (!(forest->progenitor_rows =
              calloc(forest->sentinel_row + 1, sizeof *forest->progenitor_rows)))
        return fail_no_memory(error);
    for (size_t row = 0; row <= forest->sentinel_row; row++)
        forest->progenitor_rows[row] = forest->sentinel_row;
    if (forest->links.link_role == TREE_ROLE_DESCENDANT)
        return link_by_descendant(forest, links, error);
    if (forest->links.link_role == TREE_ROLE_TOP_LEAF)
        link_by_top_leaf(forest, links);
    else
        link_by_progenitor(forest, links);
    return true;
}

/* An extract lacks some of the rows that its links name. If it lacks all of them, the links refer
 * to another id column. A negative link, or one to the row itself, ends a branch. */
static bool validate_links_resolve(const forest_t *forest, error_info_t *error)
{
    const column_t *ids = get_role_column(forest, TREE_ROLE_ID);
    const column_t *links = get_role_column(forest, forest->links.link_role);
    size_t link_count = 0;
    for (size_t row = 0; row < forest->sentinel_row; row++) {
        if (forest->progenitor_rows[row] != forest->sentinel_row)
            return true;
        link_count += links->integers[row] >= 0 && links->integers[row] != ids->integers[row];
    }
    return link_count == 0 ||
           fail_invalid_field(
               error, "links",
               "none of the %zu links in column \"%s\" leads to a row by its \"%s\"; in "
               "\"links\", set \"id\" to the column that they refer to, or add the progenitors' "
               "rows",
               link_count, links->name, ids->name);
}

/* Links that leave the time range of the trees do not count, since every extract has them. A top
 * leaf skips absent rows, so it cannot break a branch. */
static size_t count_broken_links(const forest_t *forest)
{
    if (forest->links.link_role == TREE_ROLE_TOP_LEAF)
        return 0;
    const column_t *links = get_role_column(forest, forest->links.link_role);
    double direction = forest->links.link_role == TREE_ROLE_DESCENDANT ? -1 : 1;
    double last_time = -INFINITY;
    size_t count = 0, last_time_count = 0;
    for (size_t row = 0; row < forest->sentinel_row; row++) {
        double time =
            direction * forest_get_lookback(forest, column_get_number(forest->time_column, row));
        bool is_broken = links->integers[row] >= 0 &&
                         forest_find_row(forest, links, row) == forest->sentinel_row;
        if (time > last_time) {
            last_time = time;
            last_time_count = 0;
        }
        count += is_broken;
        last_time_count += is_broken && time == last_time;
    }
    return count - last_time_count;
}

static bool append_sentinel_row(forest_t *forest, error_info_t *error)
{
    table_t *table = forest->table;
    if (!table_resize_rows(table, forest->sentinel_row + 1, error))
        return false;
    for (size_t i = 0; i < table->column_count; i++)
        column_set_missing(&table->columns[i], forest->sentinel_row);
    return true;
}

bool forest_read(forest_t *forest, batch_reader_t *reader, const tree_links_t *links,
                 const execution_context_t *execution, error_info_t *error)
{
    *forest = (forest_t){.links = *links, .table = batch_reader_read_all(reader, execution, error)};
    if (!forest->table)
        return false;
    forest->sentinel_row = forest->table->row_count;
    forest->time_column = get_role_column(forest, links->time_role);
    if (!build_id_index(forest, error) || !link_rows(forest, error))
        return false;
    forest->broken_link_count = count_broken_links(forest);
    return validate_links_resolve(forest, error) && append_sentinel_row(forest, error) &&
           validate_time_order(forest, error);
}

void forest_release(forest_t *forest)
{
    table_destroy(forest->table);
    column_index_release(&forest->id_index);
    free(forest->progenitor_rows);
}
