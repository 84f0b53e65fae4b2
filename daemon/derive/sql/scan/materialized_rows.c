#include "derive/sql/scan/materialized_rows.h"

#include "common/macros.h"

#include <stdlib.h>

/* Up to this row count, a scan costs less than building an index. */
constexpr size_t MAX_UNINDEXED_ROWS = 16;

/* Charges `byte_count` to the budget, and checks that `transient_bytes` more are available. */
static bool charge_budget(materialized_rows_t *materialized, size_t byte_count,
                          size_t transient_bytes, error_info_t *error)
{
    sql_memory_budget_t *budget = &materialized->input->state->budget;
    if (!sql_charge_budget(budget, (int64_t)(byte_count + transient_bytes)))
        return fail_no_memory(error);
    sql_charge_budget(budget, -(int64_t)transient_bytes);
    materialized->charged_bytes += byte_count;
    return true;
}

/* Reserves `row_count` rows, or as many as the remaining budget allows. */
static bool reserve_rows(materialized_rows_t *materialized, size_t row_count, error_info_t *error)
{
    size_t row_bytes = materialized->table->column_count * sizeof(double);
    return table_reserve_rows(
        materialized->table,
        MIN(row_count, materialized->input->state->budget.remaining_bytes / row_bytes), error);
}

static bool append_batch(materialized_rows_t *materialized, const table_t *batch,
                         error_info_t *error)
{
    size_t byte_count = batch->row_count * batch->column_count * sizeof(double);
    for (size_t i = 0; i < batch->column_count; i++)
        byte_count += batch->columns[i].text.size;
    return charge_budget(materialized, byte_count, 0, error) &&
           table_append_rows(materialized->table, batch, nullptr, batch->row_count, error);
}

/* Sorts stably by each key, from the last to the first. On return the entries hold the first
 * key. */
static bool sort_rows(materialized_rows_t *materialized, error_info_t *error)
{
    const materialization_request_t *request = &materialized->request;
    column_index_t *order = &materialized->order;
    size_t row_count = materialized->table->row_count, entry_size = sizeof *order->entries;
    if (!charge_budget(materialized, (row_count - order->count) * entry_size,
                       row_count * entry_size, error))
        return false;
    column_index_release(order);
    *order = (column_index_t){column_index_allocate_entries(row_count), row_count};
    bool ok = order->entries || fail_no_memory(error);
    const sql_sort_key_t *last_key = &request->keys[request->key_count - 1];
    for (size_t pass = 0; ok && pass < request->key_count; pass++) {
        const column_t column = *sql_input_get_column(materialized->input, materialized->table,
                                                      (last_key - pass)->column_index);
        int64_t key_mask = (last_key - pass)->is_descending ? -1 : 0;
        for (size_t i = 0; i < row_count; i++) {
            size_t row = pass == 0 ? i : order->entries[i].row;
            order->entries[i] =
                (column_index_entry_t){column_index_get_cell_key(&column, row) ^ key_mask, row};
        }
        ok = execution_check_cancellation(materialized->input->state->execution, error) &&
             column_index_sort(order, error);
    }
    return ok;
}

/* Narrows `cutoff` to exclude rows that sort after the first `row_limit`. It sorts whenever the row
 * count has doubled, which costs at most twice the final sort in total. */
static bool tighten_cutoff(materialized_rows_t *materialized, sql_key_range_t *cutoff,
                           error_info_t *error)
{
    const materialization_request_t *request = &materialized->request;
    if (request->row_limit == 0 ||
        materialized->table->row_count < 2 * MAX(request->row_limit, materialized->order.count))
        return true;
    if (!sort_rows(materialized, error))
        return false;
    int64_t key = materialized->order.entries[request->row_limit - 1].key;
    if (request->keys[0].is_descending)
        cutoff->low = ~key;
    else
        cutoff->high = key;
    materialized->is_partial = true;
    return true;
}

static bool read_rows(materialized_rows_t *materialized, error_info_t *error)
{
    const materialization_request_t *request = &materialized->request;
    sql_key_range_t ranges[SQL_MAX_RANGES + 1], *cutoff = &ranges[request->range_count];
    memcpy(ranges, request->ranges, sizeof request->ranges);
    *cutoff = (sql_key_range_t){request->keys[0].column_index, INT64_MIN, INT64_MAX};
    size_t range_count = request->range_count + (request->row_limit > 0);
    batch_reader_t *reader = sql_input_open_reader(materialized->input, ranges, range_count, error);
    materialized->table = reader ? table_create_like(reader->schema, error) : nullptr;
    const table_t *batch = nullptr;
    bool ok = materialized->table && (reader->row_count == ROW_COUNT_UNKNOWN ||
                                      reserve_rows(materialized, reader->row_count, error));
    do {
        ok = ok && execution_check_cancellation(materialized->input->state->execution, error) &&
             reader->read_batch(reader, &batch, error) &&
             (!batch || (append_batch(materialized, batch, error) &&
                         tighten_cutoff(materialized, cutoff, error)));
    } while (ok && batch);
    batch_reader_close(reader);
    return ok;
}

bool materialized_rows_load(materialized_rows_t *materialized, sql_input_t *input,
                            const materialization_request_t *request, error_info_t *error)
{
    *materialized = (materialized_rows_t){.input = input, .request = *request};
    input->state->has_sorted_in_memory |= request->key_count > 0;
    if (!read_rows(materialized, error) ||
        (request->key_count > 0 && !sort_rows(materialized, error)))
        return false;
    column_index_t *order = &materialized->order;
    order->count =
        materialized->is_partial
            ? column_index_find_upper_bound(order, 0, order->entries[request->row_limit - 1].key)
            : materialized->table->row_count;
    materialized->indexes =
        calloc(materialized->table->column_count, sizeof *materialized->indexes);
    return materialized->indexes || fail_no_memory(error);
}

void materialized_rows_release(materialized_rows_t *materialized)
{
    if (!materialized->input)
        return;
    for (size_t i = 0; materialized->indexes && i < materialized->table->column_count; i++)
        column_index_release(&materialized->indexes[i]);
    free(materialized->indexes);
    column_index_release(&materialized->order);
    table_destroy(materialized->table);
    sql_charge_budget(&materialized->input->state->budget, -(int64_t)materialized->charged_bytes);
    *materialized = (materialized_rows_t){};
}

static column_index_t find_entries_in_range(const column_index_t *index, int64_t low, int64_t high)
{
    size_t first = column_index_find_lower_bound(index, low);
    return (column_index_t){index->entries + first,
                            column_index_find_upper_bound(index, first, high) - first};
}

static bool find_range(materialized_rows_t *materialized, const sql_key_range_t *range,
                       column_index_t *candidates, error_info_t *error)
{
    if (materialized->request.key_count > 0) {
        sql_sort_key_t key = materialized->request.keys[0];
        if (key.column_index == range->column_index)
            *candidates =
                key.is_descending
                    ? find_entries_in_range(&materialized->order, ~range->high, ~range->low)
                    : find_entries_in_range(&materialized->order, range->low, range->high);
        return true;
    }
    size_t batch_index = materialized->input->columns[range->column_index].batch_index,
           row_count = materialized->table->row_count;
    column_index_t *index = &materialized->indexes[batch_index];
    size_t byte_count = row_count * sizeof *index->entries;
    if (!index->entries &&
        !(charge_budget(materialized, byte_count, byte_count, error) &&
          column_index_build(index, &materialized->table->columns[batch_index], row_count, error)))
        return false;
    *candidates = find_entries_in_range(index, range->low, range->high);
    return true;
}

static bool is_range_applied(const materialization_request_t *request, const sql_key_range_t *range)
{
    for (size_t i = 0; i < request->range_count; i++)
        if (memcmp(&request->ranges[i], range, sizeof *range) == 0)
            return true;
    return false;
}

bool materialized_rows_find_matches(materialized_rows_t *materialized,
                                    const sql_key_range_t *ranges, size_t range_count,
                                    column_index_t *candidates, error_info_t *error)
{
    *candidates = materialized->order;
    for (size_t i = 0; i < range_count && candidates->count > MAX_UNINDEXED_ROWS; i++) {
        column_index_t matches = *candidates;
        if (!is_range_applied(&materialized->request, &ranges[i]) &&
            !find_range(materialized, &ranges[i], &matches, error))
            return false;
        if (matches.count < candidates->count)
            *candidates = matches;
    }
    return true;
}
