#include "derive/history/history.h"

#include "common/macros.h"
#include "common/text/number.h"
#include "derive/provenance.h"
#include "table/read/schema.h"

#include <stdlib.h>

/* Relative to 1 + z. Snapshot redshifts are usually quoted to two significant figures. */
constexpr double REDSHIFT_TOLERANCE = 0.01;

constexpr size_t ROWS_PER_BLOCK = 1024;

typedef struct {
    double lookback;
    size_t request_index; /* index into `options->times` */
} target_time_t;

typedef struct {
    batch_reader_t base;
    batch_reader_t *galaxies;
    forest_t *forest;
    const history_options_t *options;
    const execution_context_t *execution;
    size_t id_column;
    target_time_t *targets; /* the requested times that the forest has, latest first */
    size_t target_count;
    const table_t *input; /* the current batch of `galaxies` */
    size_t input_offset;
    size_t capacity;
    size_t *progenitors; /* forest rows, indexed by [time][batch row] */
    size_t *input_rows;
    table_t *batch;
    arena_t arena;
} history_reader_t;

static double find_latest_time(const forest_t *forest)
{
    double latest = NAN;
    for (size_t row = 0; row < forest->sentinel_row; row++)
        latest =
            fmin(latest, forest_get_lookback(forest, column_get_number(forest->time_column, row)));
    return forest_get_lookback(forest, latest);
}

static bool add_progenitor_column(table_t *table, column_t column, tree_role_t role, double time,
                                  error_info_t *error)
{
    char time_text[NUMBER_TEXT_SIZE];
    number_format_real(time, time_text);
    arena_t arena = {};
    column.description = arena_printf(&arena, "%s of the main progenitor at %s %s", column.name,
                                      TREE_ROLE_NAMES[role], time_text);
    column.name = arena_printf(&arena, "%s_%s%s", column.name,
                               role == TREE_ROLE_REDSHIFT ? "z" : "", time_text);
    bool ok =
        (!arena.failed || fail_no_memory(error)) &&
        (table_find_column(table, column.name) < 0 ||
         fail_invalid_field(error, "columns", "duplicate output column \"%s\"", column.name)) &&
        table_add_column(table, &column, error);
    arena_release(&arena);
    return ok;
}

bool history_add_columns(table_t *table, const table_t *trees, tree_role_t time_role,
                         const history_options_t *options, error_info_t *error)
{
    for (size_t time_index = 0; time_index < options->time_count; time_index++) {
        for (size_t i = 0; i < options->column_count; i++) {
            int index = table_require_column(trees, options->columns[i], error);
            if (index < 0) {
                error_set_field(error, "columns");
                return false;
            }
            if (!add_progenitor_column(table, trees->columns[index], time_role,
                                       options->times[time_index], error))
                return false;
        }
    }
    return derive_copy_synthetic_label(table, trees, error);
}

double history_match_time(const forest_t *forest, double requested_time)
{
    if (isnan(requested_time))
        return find_latest_time(forest);
    double nearest = NAN;
    double max_difference = forest->links.time_role == TREE_ROLE_REDSHIFT
                                ? REDSHIFT_TOLERANCE * (1 + requested_time)
                                : 0;
    for (size_t row = 0; row < forest->sentinel_row && nearest != requested_time; row++) {
        double time = column_get_number(forest->time_column, row);
        if (fabs(time - requested_time) <= max_difference) {
            nearest = time;
            max_difference = fabs(time - requested_time);
        }
    }
    return nearest;
}

static int compare_target_times(const void *a, const void *b)
{
    double first = ((const target_time_t *)a)->lookback,
           second = ((const target_time_t *)b)->lookback;
    return (first > second) - (first < second);
}

static void resolve_target_times(history_reader_t *self)
{
    const forest_t *forest = self->forest;
    for (size_t i = 0; i < self->options->time_count; i++) {
        double time = history_match_time(forest, self->options->times[i]);
        if (isnan(time))
            warning_list_add(
                &self->batch->warnings, "time_not_in_trees",
                "the trees have no row at %s %g, so the columns for that time are missing",
                TREE_ROLE_NAMES[forest->links.time_role], self->options->times[i]);
        else
            self->targets[self->target_count++] =
                (target_time_t){forest_get_lookback(forest, time), i};
    }
    qsort(self->targets, self->target_count, sizeof *self->targets, compare_target_times);
    for (size_t i = 0; i < self->options->time_count * self->capacity; i++)
        self->progenitors[i] = forest->sentinel_row;
}

static bool is_intermediate_row(const history_reader_t *self, size_t row)
{
    const forest_t *forest = self->forest;
    target_time_t time = {
        .lookback = forest_get_lookback(forest, column_get_number(forest->time_column, row))};
    return row != forest->sentinel_row &&
           !bsearch(&time, self->targets, self->target_count, sizeof time, compare_target_times);
}

/* Path compression: links each row to its next progenitor at a target time, so that shared branches
 * are traversed once. */
static void compress_branch_paths(history_reader_t *self)
{
    size_t *progenitor_rows = self->forest->progenitor_rows;
    for (size_t row = 0; row < self->forest->sentinel_row; row++) {
        size_t target_row = progenitor_rows[row];
        while (is_intermediate_row(self, target_row))
            target_row = progenitor_rows[target_row];
        for (size_t current_row = row, next; current_row != target_row; current_row = next) {
            next = progenitor_rows[current_row];
            progenitor_rows[current_row] = target_row;
        }
    }
}

/* Fills `progenitors` for batch row `row`. The time of the sentinel row is NaN, which ends the
 * loop. */
static void traverse_main_branch(history_reader_t *self, size_t row)
{
    const forest_t *forest = self->forest;
    self->input_rows[row] = self->input_offset + row;
    size_t current_row =
        forest_find_row(forest, &self->input->columns[self->id_column], self->input_rows[row]);
    for (const target_time_t *target = self->targets; target < self->targets + self->target_count;
         target++) {
        double lookback;
        while ((lookback = forest_get_lookback(
                    forest, column_get_number(forest->time_column, current_row))) <
               target->lookback)
            current_row = forest->progenitor_rows[current_row];
        self->progenitors[target->request_index * self->capacity + row] =
            lookback == target->lookback ? current_row : forest->sentinel_row;
    }
}

static void traverse_branch_block(void *context, size_t begin, size_t end, size_t)
{
    for (size_t row = begin; row < end; row++)
        traverse_main_branch(context, row);
}

static bool fill_batch(history_reader_t *self, error_info_t *error)
{
    const history_options_t *options = self->options;
    const table_t *trees = self->forest->table;
    size_t row_count = self->batch->row_count;
    column_t *column = self->batch->columns;
    bool ok = true;
    for (size_t i = 0; ok && i < self->input->column_count; i++)
        ok = column_copy_cells(column++, 0, &self->input->columns[i], self->input_rows, row_count,
                               error);
    for (size_t i = 0; ok && i < options->column_count; i++) {
        const column_t *tree_column =
            &trees->columns[table_find_column(trees, options->columns[i])];
        for (size_t time_index = 0; ok && time_index < options->time_count; time_index++)
            ok = column_copy_cells(&column[time_index * options->column_count + i], 0, tree_column,
                                   self->progenitors + time_index * self->capacity, row_count,
                                   error);
    }
    return ok;
}

static bool read_history_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    history_reader_t *self = (history_reader_t *)reader;
    *batch = nullptr;
    if (!self->input || self->input_offset == self->input->row_count) {
        self->input_offset = 0;
        if (!self->galaxies->read_batch(self->galaxies, &self->input, error))
            return false;
        if (!self->input)
            return true;
    }
    size_t row_count = MIN(self->capacity, self->input->row_count - self->input_offset);
    if (!table_resize_rows(self->batch, 0, error) ||
        !table_resize_rows(self->batch, row_count, error))
        return false;
    parallel_for_ranges(self->execution, row_count, ROWS_PER_BLOCK, traverse_branch_block, self);
    self->input_offset += row_count;
    *batch = self->batch;
    return fill_batch(self, error);
}

static void close_history_reader(batch_reader_t *reader)
{
    history_reader_t *self = (history_reader_t *)reader;
    batch_reader_close(self->galaxies);
    table_destroy(self->batch);
    arena_release(&self->arena);
    free(self);
}

/* The metadata of `galaxies` describes its source file, so only the synthetic label is copied. */
static bool build_schema(history_reader_t *self, error_info_t *error)
{
    const table_t *galaxies = self->galaxies->schema;
    const tree_links_t *links = &self->forest->links;
    int id_column = table_require_column(galaxies, links->columns[TREE_ROLE_ID], error);
    self->id_column = (size_t)id_column;
    bool ok =
        id_column >= 0 &&
        (galaxies->columns[id_column].type != COLUMN_TEXT ||
         fail_invalid_field(error, "galaxies",
                            "id column \"%s\" of the galaxies has type text, but must be numeric",
                            galaxies->columns[id_column].name));
    for (size_t i = 0; ok && i < galaxies->column_count; i++)
        ok = table_add_column(self->batch, &galaxies->columns[i], error);
    return ok && derive_copy_synthetic_label(self->batch, galaxies, error) &&
           history_add_columns(self->batch, self->forest->table, links->time_role, self->options,
                               error);
}

static bool prepare_traversal(history_reader_t *self, error_info_t *error)
{
    size_t time_count = self->options->time_count;
    self->capacity = table_get_batch_row_count(self->batch);
    self->targets = ARENA_NEW_ARRAY(&self->arena, target_time_t, time_count);
    self->progenitors = ARENA_NEW_ARRAY(&self->arena, size_t, time_count * self->capacity);
    self->input_rows = ARENA_NEW_ARRAY(&self->arena, size_t, self->capacity);
    if (self->arena.failed)
        return fail_no_memory(error);
    resolve_target_times(self);
    const forest_t *forest = self->forest;
    if (forest->broken_link_count > 0)
        warning_list_add(&self->batch->warnings, "unresolved_links",
                         "%zu of the links in column \"%s\" name a row that the trees lack, so "
                         "those branches end early",
                         forest->broken_link_count, forest->links.columns[forest->links.link_role]);
    if (self->options->may_share_branches)
        compress_branch_paths(self);
    return schema_finalize(self->batch, "history", error);
}

batch_reader_t *history_open_reader(batch_reader_t *galaxies, forest_t *forest,
                                    const history_options_t *options,
                                    const execution_context_t *execution, error_info_t *error)
{
    history_reader_t *self =
        batch_reader_allocate(sizeof *self, read_history_batch, close_history_reader, error);
    if (!self) {
        batch_reader_close(galaxies);
        return nullptr;
    }
    self->galaxies = galaxies;
    self->forest = forest;
    self->options = options;
    self->execution = execution;
    self->base.row_count = galaxies->row_count;
    self->base.schema = self->batch = table_create(error);
    return batch_reader_close_unless(
        self->batch && build_schema(self, error) && prepare_traversal(self, error), &self->base);
}
