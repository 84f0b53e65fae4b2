/* The JSON row reader. */
#include "tests/unit/table/fixtures.h"

static void test_rows_are_read(void **)
{
    static const reader_test_case_t CASES[] = {
        UPLOAD_CASE("[{\"a\": 1, \"b\": \"\\u00e9\\\"\"}, {\"c\": 2.5e0, \"a\": null}]",
                    "a,b,c\n1,\"é\"\"\",\n,,2.5\n"),
        UPLOAD_CASE("{\"a\": NaN, \"t\": true}\n{\"a\": -Infinity, \"t\": false}\n",
                    "a,t\n,1\n-inf,0\n"),
        UPLOAD_CASE("{\"count\": 1, \"results\": [{\"id\": \"9007199254740993\"}, {\"id\": 1}], "
                    "\"next\": null}",
                    "id\n9007199254740993\n1\n"),
        UPLOAD_CASE("{\"status\": \"OK\", \"fields\": [{\"name\": \"m\"}], \"data\": [{\"m\": 1}, "
                    "{\"m\": 2}]}",
                    "m\n1\n2\n"),
        UPLOAD_CASE("{\"data\": [[1, 2]], \"columns\": [\"a\", \"b\"]}", "a,b\n1,2\n"),
        UPLOAD_CASE("{\"n\": 2, \"haloes\": [{\"m\": 1}, {\"m\": 2}]}", "m\n1\n2\n"),
        UPLOAD_CASE("{\"n\": 1, \"data\": []}\n{\"n\": 2, \"data\": []}",
                    "n,data\n1,\"[]\"\n2,\"[]\"\n"),
        {"{\"a\": [{\"x\": 1}], \"b\": [{\"y\": 2}]}", "y\n2\n", .options = {.group = "b"}},
        {"[{\"x\": \"10.5\", \"n\": \"7\"}]", "x,n\n10.5,7\n",
         .options = {.quoted = QUOTED_NUMBER}},
        {"[{\"x\": \"?\"}, {\"x\": -99.0}, {\"x\": 1}]", "x\n\"\"\n\"\"\n1.0\n",
         .options = {.missing = "?\n-99"}},
        UPLOAD_CASE(
            "[{\"x\": \"10.5\", \"n\": \"7\", \"id\": \"007\"}, {\"x\": \"NA\", \"n\": \"\"}]",
            "x,n,id\n10.5,7,\"007\"\n,,\"\"\n"),
        UPLOAD_CASE("[{\"x\": \"10.5\", \"n\": 7}]", "x,n\n\"10.5\",7\n"),
        UPLOAD_CASE("[{\"x\": \"123\", \"n\": \"1e5\"}]", "x,n\n\"123\",\"1e5\"\n"),
        {"[{\"x\": \"1.5\", \"n\": \"a\"}]", "x,n\n\"1.5\",a\n",
         .options = {.quoted = QUOTED_TEXT}},
        UPLOAD_CASE("[[1, 2.5], [3, 4]]", "col1,col2\n1,2.5\n3,4.0\n"),
        UPLOAD_CASE("[{\"n\": 1, \"v\": [1, {\"]\": 2}]}]", "n,v\n1,\"[1, {\"\"]\"\": 2}]\"\n"),
        UPLOAD_CASE("[Fe/H],<z>\n1,2\n", "\"[Fe/H]\",\"<z>\"\n1,2\n"),
        UPLOAD_CASE("\ufeff[{\"a\": -0.5E+1, \"v\": {}}]", "a,v\n-5.0,\"{}\"\n"),
        UPLOAD_CASE("[[0.12345678901234567890123456789012345678]]", "col1\n0.12345678901234568\n"),
    };
    assert_all_read(CASES, ARRAY_SIZE(CASES));
}

static void test_invalid_tables_are_rejected(void **)
{
    static const reader_test_case_t CASES[] = {
        UPLOAD_CASE("[{\"a\": 1}, {\"a\": 2}", "truncated"),
        UPLOAD_CASE("[{\"a\": 1} {\"a\": 2}]", "expected a comma"),
        UPLOAD_CASE("[{\"a\": 1}] []", "expected the end of the file"),
        UPLOAD_CASE("[{\"a\": 1, \"a\": 2}]", "has the key \"a\" twice"),
        UPLOAD_CASE("[{\"a\": one}]", "at byte 8, in row 1: expected a valid value"),
        UPLOAD_CASE("[{\"a\": \"\\ud800\"}]", "not valid Unicode"),
        UPLOAD_CASE("[[1, 2], [3]]", "row 2 of the JSON has 1 elements; expected 2"),
        UPLOAD_CASE("{\"a\": [{\"x\": 1}], \"b\": [{\"y\": 2}]}", "2 arrays", .field = "group"),
        UPLOAD_CASE("{\"n\": 2, \"x\": [1, 2]}", "not an array of rows"),
        UPLOAD_CASE("[{\"a\":1D+5,\"c\":[1}}]", "not valid"),
        UPLOAD_CASE("[{\"a\": nu", "truncated"),
        UPLOAD_CASE("[{\"a\": \"\\u00", "truncated"),
        UPLOAD_CASE("{\"n\": 01, \"results\": [{\"a\": 1}]}", "not valid"),
        UPLOAD_CASE("{\"results\": [{\"a\": 1}], 1: 2}", "not valid"),
        UPLOAD_CASE("{\"results\": [{\"a\": 1}], \"next\": \"\xe9\"}", "not valid"),
    };
    assert_all_rejected(CASES, ARRAY_SIZE(CASES));
}

static void test_invalid_value_syntax_is_rejected(void **)
{
    static const char *const VALUES[] = {
        "01",   "-01",     "+1",      ".5",       "1.",        "1.e3",        "1e",    "1e+",
        "-",    "1.5D+10", "1.5-120", "0x10",     "NA",        "None",        "nan",   "inf",
        "TRUE", "nulls",   "'a'",     "\"a\tb\"", "\"\\q\"",   "\"\\u12g4\"", "[1 2]", "[1,]",
        "[1}",  "{1: 2}",  "{\"b\"}", "[word]",   "[\"\\q\"]", "[\"\xe9\"]"};
    for (size_t i = 0; i < ARRAY_SIZE(VALUES); i++) {
        char content[64];
        snprintf(content, sizeof content, "[{\"n\": 1, \"a\": %s}]", VALUES[i]);
        assert_all_rejected(&(reader_test_case_t)UPLOAD_CASE(content, "not valid"), 1);
    }
}

static void test_excessive_nesting_is_rejected(void **)
{
    error_info_t error = {};
    buffer_t content = {};
    for (size_t i = 0; i < 500000; i++)
        buffer_append_text(&content, "[");
    assert_fails_with(read_table_from_bytes(content.data, content.size, nullptr, nullptr, &error),
                      error, "not valid at byte 1003");
    buffer_release(&content);
}

static void test_prefix_inference_fails_unless_full_scan_agrees(void **)
{
    static const char *const LAST_ROWS[] = {"{\"x\": 7, \"n\": null}", "{\"n\": 1.5}",
                                            "{\"x\": \"a\"}", "{\"y\": 1}"};
    for (size_t i = 0; i < ARRAY_SIZE(LAST_ROWS); i++) {
        error_info_t error = {};
        bool inference_failed = false;
        buffer_t text = {};
        while (text.size < 5 << 20)
            buffer_append_text(&text, "{\"n\": 1234567890123, \"x\": 0.50000000000000000}\n");
        buffer_append_text(&text, LAST_ROWS[i]);
        table_t *table = read_table_from_bytes(
            text.data, text.size, &(table_read_options_t){.inference_failed = &inference_failed},
            nullptr, &error);
        assert_int_equal(inference_failed, i > 0);
        assert_true(inference_failed ? !table
                                     : table && table->columns[1].reals[table->row_count - 1] == 7);
        table_destroy(table);
        buffer_release(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rows_are_read),
        cmocka_unit_test(test_invalid_tables_are_rejected),
        cmocka_unit_test(test_invalid_value_syntax_is_rejected),
        cmocka_unit_test(test_excessive_nesting_is_rejected),
        cmocka_unit_test(test_prefix_inference_fails_unless_full_scan_agrees),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
