#include "derive/column_index.h"

#include "compute/random.h"
#include "tests/unit/testing.h"

static table_t *make_random_column(column_type_t type, size_t row_count, uint64_t value_range,
                                   random_stream_t *random)
{
    error_info_t error;
    table_t *table = table_create(&error);
    assert_succeeds(table &&
                        table_add_column(table, &(column_t){.name = "a", .type = type}, &error) &&
                        table_resize_rows(table, row_count, &error),
                    error);
    for (size_t row = 0; row < row_count; row++) {
        int64_t value = (int64_t)(random_draw_index(random, value_range) - value_range / 2);
        if (random_draw_index(random, 10) == 0)
            column_set_missing(table->columns, row);
        else if (type == COLUMN_INTEGER)
            table->columns->integers[row] = value;
        else
            table->columns->reals[row] = value == 0 && row % 2 ? -0.0 : (double)value / 8;
    }
    return table;
}

static int compare_cells(const column_t *column, size_t a, size_t b)
{
    if (column->type == COLUMN_INTEGER)
        return (column->integers[a] > column->integers[b]) -
               (column->integers[a] < column->integers[b]);
    return (column->reals[a] > column->reals[b]) - (column->reals[a] < column->reals[b]);
}

static void assert_index_matches_brute_force(const table_t *table)
{
    error_info_t error;
    const column_t *column = table->columns;
    column_index_t index;
    assert_succeeds(column_index_build(&index, column, table->row_count, &error), error);
    size_t present_count = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        if (column_is_missing(column, row))
            continue;
        present_count++;
        size_t less_count = 0, equal_count = 0, earlier_equal_count = 0;
        for (size_t other_row = 0; other_row < table->row_count; other_row++) {
            int order =
                column_is_missing(column, other_row) ? 1 : compare_cells(column, other_row, row);
            less_count += order < 0;
            equal_count += order == 0;
            earlier_equal_count += order == 0 && other_row < row;
        }
        column_index_entry_t entry = index.entries[less_count + earlier_equal_count];
        assert_int_equal(entry.row, row);
        assert_int_equal(column_index_find_lower_bound(&index, entry.key), less_count);
        assert_int_equal(column_index_find_upper_bound(&index, less_count, entry.key),
                         less_count + equal_count);
        assert_int_equal(column_index_find_upper_bound(&index, 0, entry.key),
                         less_count + equal_count);
    }
    assert_int_equal(index.count, present_count);
    assert_int_equal(column_index_find_upper_bound(&index, 0, INT64_MAX), present_count);
    column_index_release(&index);
}

static void test_index_matches_brute_force(void **)
{
    random_stream_t random = random_create_stream(1, 0);
    for (unsigned trial = 0; trial < 128; trial++) {
        uint64_t value_range = UINT64_MAX >> trial / 2;
        table_t *table = make_random_column(trial % 2 ? COLUMN_INTEGER : COLUMN_REAL,
                                            random_draw_index(&random, 100), value_range, &random);
        assert_index_matches_brute_force(table);
        table_destroy(table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_index_matches_brute_force)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
