#include "spn/learn/compact_table.h"

#include "spn/circuit/variable.h"

#include <string.h>
#include <xxhash.h>

static constexpr size_t MAX_STRINGS = SPN_MAX_LEVELS + 1;
static constexpr size_t SLOT_COUNT = 4UL * SPN_MAX_LEVELS;
static constexpr char PLACEHOLDER[] = "(other)";

/* A hash set of the strings of one column. */
typedef struct {
    size_t count;
    size_t rows[SLOT_COUNT]; /* the first row that holds the string, plus 1; or 0 */
} string_set_t;

static size_t *find_slot(string_set_t *set, const column_t *column, const char *text)
{
    size_t slot = XXH3_64bits(text, strlen(text)) % SLOT_COUNT;
    while (set->rows[slot] && strcmp(column_get_text(column, set->rows[slot] - 1), text) != 0)
        slot = (slot + 1) % SLOT_COUNT;
    return &set->rows[slot];
}

static bool intern_text(string_set_t *set, column_t *column, size_t row, const char *text,
                        error_info_t *error)
{
    size_t *slot = find_slot(set, column, text);
    if (!*slot && set->count >= MAX_STRINGS) {
        text = PLACEHOLDER;
        slot = find_slot(set, column, text);
    }
    if (*slot) {
        column->text_offsets[row] = column->text_offsets[*slot - 1];
        return true;
    }
    *slot = row + 1;
    set->count++;
    return column_set_text(column, row, text, strlen(text), error);
}

static bool append_batch(table_t *table, const table_t *batch, string_set_t *const *sets,
                         error_info_t *error)
{
    size_t first_row = table->row_count;
    bool ok = table_resize_rows(table, first_row + batch->row_count, error);
    for (size_t i = 0; ok && i < table->column_count; i++) {
        if (!sets[i])
            ok = column_copy_cells(&table->columns[i], first_row, &batch->columns[i], nullptr,
                                   batch->row_count, error);
        for (size_t row = 0; ok && sets[i] && row < batch->row_count; row++)
            ok = column_is_missing(&batch->columns[i], row) ||
                 intern_text(sets[i], &table->columns[i], first_row + row,
                             column_get_text(&batch->columns[i], row), error);
    }
    return ok;
}

table_t *spn_read_compact_table(batch_reader_t *reader, const execution_context_t *execution,
                                error_info_t *error)
{
    arena_t arena = {};
    string_set_t **sets = ARENA_NEW_ARRAY(&arena, string_set_t *, reader->schema->column_count);
    for (size_t i = 0; sets && i < reader->schema->column_count; i++)
        if (reader->schema->columns[i].type == COLUMN_TEXT)
            sets[i] = ARENA_NEW_ARRAY(&arena, string_set_t, 1);
    table_t *table = table_create_like(reader->schema, error);
    bool ok = table && ((sets && !arena.failed) || fail_no_memory(error)) &&
              (reader->row_count == ROW_COUNT_UNKNOWN ||
               table_reserve_rows(table, reader->row_count, error));
    for (const table_t *batch = table; ok && batch;)
        ok = execution_check_cancellation(execution, error) &&
             reader->read_batch(reader, &batch, error) &&
             (!batch || append_batch(table, batch, sets, error));
    arena_release(&arena);
    if (ok)
        return table;
    table_destroy(table);
    return nullptr;
}
