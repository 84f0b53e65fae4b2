/* Row filters and column summaries. */
#include "tests/unit/table/fixtures.h"

#include "table/filter.h"
#include "table/summary.h"

static batch_reader_t *open_filtered_table(table_filter_t *filter, error_info_t *error)
{
    static const char TABLE[] = "row,id,x,name,a__b,\"c,d\"\n"
                                "1,9007199254740992,-1.5,disc,0,0\n"
                                "2,9007199254740993,,bulge,1,0\n"
                                "3,-3,2.5,,0,0\n"
                                "4,,1e12,discs,0,0\n";
    table_t *table = read_table_from_bytes(TABLE, strlen(TABLE), nullptr, nullptr, error);
    assert_succeeds(table, *error);
    batch_reader_t *reader =
        table_filter_open_reader(batch_reader_from_table(table, error), filter, error);
    table_filter_release(filter);
    return reader;
}

static void test_conditions_select_expected_rows(void **)
{
    static const char *const CASES[][3] = {
        {"id", "9007199254740993", "row\n2\n"},
        {"id__gt", "9007199254740992", "row\n2\n"},
        {"id__ne", "-3", "row\n1\n2\n"},
        {"id__le", "-2.5", "row\n3\n"},
        {"id__le", "-3.5", "row\n"},
        {"id__ge", "-2.5", "row\n1\n2\n"},
        {"id__lt", "1e300", "row\n1\n2\n3\n"},
        {"id__gt", "-inf", "row\n1\n2\n3\n"},
        {"id", "-2.5", "row\n"},
        {"id__in", "0.5, -3.0,9007199254740993", "row\n2\n3\n"},
        {"x__notin", "2.5", "row\n1\n4\n"},
        {"x__ge", "1e+12", "row\n4\n"},
        {"x__null", "true", "row\n2\n"},
        {"name__null", "false", "row\n1\n2\n4\n"},
        {"name__lt", "c", "row\n2\n"},
        {"name__in", "disc,bulge", "row\n1\n2\n"},
        {"name__contains", "isc", "row\n1\n4\n"},
        {"a__b", "1", "row\n2\n"},
        {"a__b__gt", "0", "row\n2\n"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++) {
        error_info_t error = {};
        table_filter_t filter = {};
        table_filter_add_condition(&filter, CASES[i][0], CASES[i][1]);
        table_filter_select_column(&filter, "row");
        assert_csv_equal(open_filtered_table(&filter, &error), CASES[i][2], CASES[i][0]);
    }
}

static void test_offset_and_limit_count_matching_rows(void **)
{
    error_info_t error = {};
    table_filter_t filter = {.offset = 1, .limit = 1, .has_limit = true};
    table_filter_add_condition(&filter, "x__null", "false");
    table_filter_select_columns(
        &filter, &(table_t){.column_count = 1, .columns = &(column_t){.name = "c,d"}}, "c,d, row");
    assert_csv_equal(open_filtered_table(&filter, &error), "\"c,d\",row\n0,3\n", "one row");
}

static void test_invalid_conditions_are_rejected(void **)
{
    static const char *const CASES[][3] = {
        {"nam", "a", "did you mean \"name\""},
        {"x__gtt", "1", "did you mean \"gt\""},
        {"x", "nan", "__null"},
        {"x__in", "1,,2", "not a number"},
        {"x__contains", "1", "requires a text column"},
        {"name__gt", "1e12", "the column is text"},
        {"x__gt", "1 Msun", "unknown unit"},
        {"x__null", "yes", "unknown value"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++) {
        error_info_t error = {};
        table_filter_t filter = {};
        table_filter_add_condition(&filter, CASES[i][0], CASES[i][1]);
        assert_fails_with(open_filtered_table(&filter, &error), error, CASES[i][2]);
    }
}

/* The sample variance of n consecutive integers is n (n + 1) / 12, for any offset. */
static void test_summary_is_accurate_with_large_offset_across_batches(void **)
{
    constexpr size_t COUNT = 10001;
    static double values[COUNT + 3] = {NAN, INFINITY, NAN};
    for (size_t i = 0; i < COUNT; i++)
        values[3 + i] = 1e13 + (double)(i * 7 % COUNT);
    column_summary_t summary = {};
    column_summary_add_cells(&summary, &(column_t){.reals = values}, 3);
    column_summary_add_cells(&summary, &(column_t){.reals = values + 3}, 3000);
    column_summary_add_cells(&summary, &(column_t){.reals = values + 3003}, COUNT - 3000);
    assert_int_equal(summary.count, COUNT + 1);
    assert_int_equal(summary.missing_count, 2);
    assert_int_equal(summary.infinite_count, 1);
    assert_near(summary.min_positive, 1e13, 0);
    assert_near(summary.max, 1e13 + COUNT - 1, 0);
    assert_near(summary.mean, 1e13 + ((double)COUNT - 1) / 2, 0.01);
    assert_near(column_summary_compute_sd(&summary), sqrt(COUNT * (COUNT + 1.0) / 12), 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_conditions_select_expected_rows),
        cmocka_unit_test(test_offset_and_limit_count_matching_rows),
        cmocka_unit_test(test_invalid_conditions_are_rejected),
        cmocka_unit_test(test_summary_is_accurate_with_large_offset_across_batches),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
