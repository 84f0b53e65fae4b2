/* IPAC tables, CDS tables, and tables with a ruler. */
#include "tests/unit/table/fixtures.h"

#define RULER "--------------------------------------------------------------------------------\n"
#define CDS_HEADER                                                                                 \
    "Title: Haloes\nByte-by-byte Description of file: t.dat\n" RULER                               \
    "   Bytes Format Units Label Explanations\n" RULER                                             \
    "   1-  3 A3     ---   Name  Name, continued in\n"                                             \
    "                            2 lines\n"                                                        \
    "       4 I1     ---   N     ? Count\n"                                                        \
    "   5- 10 F6.2   mag   V     [0/30]?=-9.9 Magnitude\n" RULER

static void test_cells_are_read_by_position(void **)
{
    static const reader_test_case_t CASES[] = {
        UPLOAD_CASE(
            "\\fixlen = T\n\\ comment\n|  a|name |   x|\n|  i|char |   d|\n|   |     | Mpc|\n"
            "| -9|null | -99|\n   1 M 31   2.5\n  -9 null   -99\n",
            "a,name,x\n1,\"M 31\",2.5\n,,\"\"\n"),
        UPLOAD_CASE("|--a|---b|\r\n   1  2.5\r\n   3\r\n", "a,b\n1,2.5\n3,\n"),
        UPLOAD_CASE("|   a|\n|char|\n None\n", "a\n\"None\"\n"),
        UPLOAD_CASE("|  a|\n|int|\n", "a\n"),
        UPLOAD_CASE(CDS_HEADER "Note (1): A note.\n" RULER "M 13 12.50\n--A  -9.90\nB\n",
                    "Name,N,V\n\"M 1\",3,12.5\n\"'--A\",,\nB,,\n"),
        UPLOAD_CASE("  name  ra\n------ ---\nObj 22 2.5\n     x 3.5\n",
                    "name,ra\n\"Obj 22\",2.5\nx,3.5\n"),
        UPLOAD_CASE("=== ===\n  a   b\n=== ===\n      1\n  2   3\n=== ===\n", "a,b\n,1\n2,3\n"),
        UPLOAD_CASE("a b\n--- ---\n1.2345 2\n", "a,b\n1.2345,2\n"),
    };
    assert_all_read(CASES, ARRAY_SIZE(CASES));
}

static void test_rows_that_contradict_the_header_are_rejected(void **)
{
    static const reader_test_case_t CASES[] = {
        UPLOAD_CASE("|  a|  b|\n 12345  2\n", "line 2 has characters outside the column widths"),
        UPLOAD_CASE("|  a|\n|int|\n one\n", "declared numeric, but line 3 has \"one\""),
        UPLOAD_CASE(CDS_HEADER "(End)\n", "ReadMe, which has no rows"),
        UPLOAD_CASE(CDS_HEADER CDS_HEADER "A\n", "describes several tables"),
        UPLOAD_CASE(CDS_HEADER "Note (1): A note.\nM 13 12.50\n", "no line of dashes ends them"),
    };
    assert_all_rejected(CASES, ARRAY_SIZE(CASES));
}

static void test_rows_span_windows(void **)
{
    error_info_t error = {};
    buffer_t text = {};
    const size_t row_count = 150000;
    for (size_t i = 0; i < 5000; i++)
        buffer_append_text(&text, "\\ a long header\n");
    buffer_append_text(&text, "|       n|     x|\n|     int|double|\n|        |   Mpc|\n");
    for (size_t row = 0; row < row_count; row++)
        buffer_printf(&text, "%9zu    0.5\r\n", row);
    table_t *table = read_table_from_bytes(text.data, text.size, nullptr, nullptr, &error);
    assert_succeeds(table, error);
    assert_int_equal(table->row_count, row_count);
    assert_string_equal(table->columns[1].unit, "Mpc");
    for (size_t row = 0; row < row_count; row++)
        assert_true(table->columns[0].integers[row] == (int64_t)row &&
                    table->columns[1].reals[row] == 0.5);
    table_destroy(table);
    buffer_release(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cells_are_read_by_position),
        cmocka_unit_test(test_rows_that_contradict_the_header_are_rejected),
        cmocka_unit_test(test_rows_span_windows),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
