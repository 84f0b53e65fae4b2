#include "table/filter.h"

#include "common/macros.h"
#include "table/condition.h"

#include <stdlib.h>
#include <string.h>

void table_filter_add_condition(table_filter_t *filter, const char *key, const char *value)
{
    table_filter_term_t condition = {arena_strdup(&filter->strings, key),
                                     arena_strdup(&filter->strings, value)};
    ARRAY_PUSH(&filter->conditions, condition);
}

void table_filter_request_unit(table_filter_t *filter, const char *column, const char *unit)
{
    table_filter_term_t request = {arena_strdup(&filter->strings, column),
                                   arena_strdup(&filter->strings, unit)};
    ARRAY_PUSH(&filter->units, request);
}

void table_filter_select_column(table_filter_t *filter, const char *column)
{
    const char *name = arena_strdup(&filter->strings, column);
    ARRAY_PUSH(&filter->columns, name);
}

/* Returns the length of the first name in `list`: the longest column name that matches, or else the
 * text before the first comma. */
static size_t get_first_name_length(const table_t *schema, const char *list)
{
    size_t longest = strcspn(list, ",");
    for (size_t i = 0; i < schema->column_count; i++) {
        const char *name = schema->columns[i].name;
        size_t length = strlen(name);
        if (length > longest && strncmp(list, name, length) == 0 && strchr(",", list[length]))
            longest = length;
    }
    return longest;
}

void table_filter_select_columns(table_filter_t *filter, const table_t *schema, const char *list)
{
    for (char *remaining = arena_strdup(&filter->strings, list); remaining;) {
        char *name = remaining;
        size_t length = get_first_name_length(schema, name);
        remaining = name[length] ? name + length + 1 : nullptr;
        name[length] = '\0';
        table_filter_select_column(
            filter, table_find_column(schema, name) < 0 ? name + strspn(name, " ") : name);
    }
}

void table_filter_release(table_filter_t *filter)
{
    ARRAY_RELEASE(&filter->conditions);
    ARRAY_RELEASE(&filter->columns);
    ARRAY_RELEASE(&filter->units);
    arena_release(&filter->strings);
}

/* A filter whose column names are resolved to indices. */
typedef struct {
    table_condition_t *conditions;
    size_t condition_count;
    size_t *columns;
    size_t column_count;
    arena_t arena;
} filter_plan_t;

static bool resolve_columns(filter_plan_t *plan, const table_filter_t *filter,
                            const table_t *schema, error_info_t *error)
{
    const char *const *names = filter->columns.count > 0 ? filter->columns.items : nullptr;
    plan->column_count = names ? filter->columns.count : schema->column_count;
    plan->columns = ARENA_NEW_ARRAY(&plan->arena, size_t, plan->column_count);
    bool *is_selected = ARENA_NEW_ARRAY(&plan->arena, bool, schema->column_count);
    if (plan->arena.failed)
        return fail_no_memory(error);
    for (size_t i = 0; i < plan->column_count; i++) {
        int column = names ? table_require_column(schema, names[i], error) : (int)i;
        if (column < 0)
            return false;
        if (is_selected[column])
            return fail_invalid_input(error, "column \"%s\" is selected twice",
                                      schema->columns[column].name);
        is_selected[column] = true;
        plan->columns[i] = (size_t)column;
    }
    return true;
}

static bool build_plan(filter_plan_t *plan, const table_filter_t *filter, const table_t *schema,
                       error_info_t *error)
{
    const table_filter_term_t *terms = filter->conditions.items;
    plan->condition_count = filter->conditions.count;
    plan->conditions = ARENA_NEW_ARRAY(&plan->arena, table_condition_t, plan->condition_count);
    if (!plan->conditions || filter->strings.failed || filter->conditions.failed ||
        filter->columns.failed || filter->units.failed)
        return fail_no_memory(error);
    for (size_t i = 0; i < plan->condition_count; i++)
        if (!table_condition_parse(&plan->conditions[i], schema, terms[i].key, terms[i].value,
                                   filter->unit_context, &plan->arena, error)) {
            if (filter->field)
                error_set_field(error, filter->field);
            return false;
        }
    return resolve_columns(plan, filter, schema, error);
}

bool table_filter_validate(const table_filter_t *filter, const table_t *schema, bool *is_used,
                           error_info_t *error)
{
    filter_plan_t plan = {};
    bool ok = build_plan(&plan, filter, schema, error);
    for (size_t i = 0; ok && is_used && i < plan.condition_count; i++)
        is_used[plan.conditions[i].column_index] = true;
    for (size_t i = 0; ok && is_used && i < plan.column_count; i++)
        is_used[plan.columns[i]] = true;
    arena_release(&plan.arena);
    return ok;
}

typedef struct {
    batch_reader_t base;
    batch_reader_t *input;
    filter_plan_t plan;
    size_t remaining_offset;
    size_t remaining_limit;
    ARRAY(size_t) matches; /* row indices in the input batch */
    table_t *copy;         /* the output batch if some rows are excluded */
    table_t view;          /* the output batch if all rows match; borrows the input's cells */
} filter_reader_t;

static size_t find_matches(const filter_plan_t *plan, const table_t *batch, size_t *row_indices)
{
    size_t count = batch->row_count;
    for (size_t row = 0; row < count; row++)
        row_indices[row] = row;
    for (size_t i = 0; i < plan->condition_count; i++)
        count = table_condition_filter_rows(&plan->conditions[i], batch, row_indices, count);
    return count;
}

static const table_t *gather_rows(filter_reader_t *self, const table_t *input_batch,
                                  const size_t *row_indices, size_t count, error_info_t *error)
{
    for (size_t i = 0; i < self->plan.column_count; i++)
        self->view.columns[i] = input_batch->columns[self->plan.columns[i]];
    self->view.row_count = input_batch->row_count;
    if (count == input_batch->row_count)
        return &self->view;
    bool ok = table_resize_rows(self->copy, 0, error) &&
              table_append_rows(self->copy, &self->view, row_indices, count, error);
    return ok ? self->copy : nullptr;
}

static bool read_filtered_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    filter_reader_t *self = (filter_reader_t *)reader;
    *batch = nullptr;
    while (self->remaining_limit > 0) {
        const table_t *input_batch = nullptr;
        if (!self->input->read_batch(self->input, &input_batch, error))
            return false;
        if (!input_batch)
            break;
        if (!ARRAY_RESERVE(&self->matches, input_batch->row_count))
            return fail_no_memory(error);
        size_t *row_indices = self->matches.items;
        size_t match_count = find_matches(&self->plan, input_batch, row_indices);
        size_t skipped_count = MIN(match_count, self->remaining_offset);
        size_t count = MIN(match_count - skipped_count, self->remaining_limit);
        self->remaining_offset -= skipped_count;
        self->remaining_limit -= count;
        if (count > 0)
            return (*batch = gather_rows(self, input_batch, row_indices + skipped_count, count,
                                         error)) != nullptr;
    }
    return true;
}

static void close_filter_reader(batch_reader_t *reader)
{
    filter_reader_t *self = (filter_reader_t *)reader;
    batch_reader_close(self->input);
    table_destroy(self->copy);
    ARRAY_RELEASE(&self->matches);
    arena_release(&self->plan.arena);
    free(self);
}

static bool create_output_schema(filter_reader_t *self, error_info_t *error)
{
    table_t projection = *self->input->schema;
    projection.column_count = self->plan.column_count;
    projection.columns = ARENA_NEW_ARRAY(&self->plan.arena, column_t, projection.column_count);
    if (!projection.columns)
        return fail_no_memory(error);
    for (size_t i = 0; i < projection.column_count; i++)
        projection.columns[i] = self->input->schema->columns[self->plan.columns[i]];
    self->view = projection;
    self->base.schema = self->copy = table_create_like(&projection, error);
    return self->copy != nullptr;
}

/* Takes ownership of `self` even on failure. */
static batch_reader_t *convert_output_units(filter_reader_t *self, const table_filter_t *filter,
                                            error_info_t *error)
{
    const table_t *schema = self->base.schema;
    const char **units = ARENA_NEW_ARRAY(&self->plan.arena, const char *, schema->column_count);
    if (!units)
        return batch_reader_close_unless(fail_no_memory(error), &self->base);
    for (size_t i = 0; i < filter->units.count; i++) {
        int index = table_find_column(schema, filter->units.items[i].key);
        if (index >= 0)
            units[index] = filter->units.items[i].value;
    }
    return unit_convert_reader(&self->base, units, filter->unit_context, error);
}

batch_reader_t *table_filter_open_reader(batch_reader_t *input, const table_filter_t *filter,
                                         error_info_t *error)
{
    filter_reader_t *self =
        batch_reader_allocate(sizeof *self, read_filtered_batch, close_filter_reader, error);
    if (!self) {
        batch_reader_close(input);
        return nullptr;
    }
    self->input = input;
    self->base.has_no_missing_integers = input->has_no_missing_integers;
    self->remaining_offset = filter->offset;
    self->remaining_limit = filter->has_limit ? filter->limit : SIZE_MAX;
    if (filter->conditions.count == 0 && input->row_count != ROW_COUNT_UNKNOWN)
        self->base.row_count = MIN(input->row_count - MIN(input->row_count, self->remaining_offset),
                                   self->remaining_limit);
    bool ok =
        build_plan(&self->plan, filter, input->schema, error) && create_output_schema(self, error);
    return ok && filter->units.count > 0 ? convert_output_units(self, filter, error)
                                         : batch_reader_close_unless(ok, &self->base);
}
