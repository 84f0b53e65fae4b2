/* The VOTable reader. */
#include "tests/unit/table/fixtures.h"

#define FIELDS                                                                                     \
    "<FIELD name='n' datatype='short'><VALUES null='-1'/></FIELD><FIELD ID='s' datatype='char' "   \
    "arraysize='*'/>"
#define VOTABLE(data, after)                                                                       \
    "<VOTABLE><RESOURCE><TABLE>" FIELDS "<DATA>" data "</DATA></TABLE>" after                      \
    "</RESOURCE></VOTABLE>"
#define ROWS                                                                                       \
    "<TABLEDATA><TR><TD> 0x10 </TD><TD>a&amp;b</TD></TR><TR><TD>-1</TD><TD/></TR></TABLEDATA>"
#define STREAM(kind, text) "<" kind "><STREAM encoding='base64'>" text "</STREAM></" kind ">"
#define OVERFLOW "<INFO name='QUERY_STATUS' value='OVERFLOW'/>"

static void test_rows_are_read(void **)
{
    static const reader_test_case_t CASES[] = {
        UPLOAD_CASE(VOTABLE(ROWS, ""), "n,s\n16,a&b\n,\"\"\n"),
        /* The bytes are 00 07, 00 00 00 02, "hi". BINARY2 has a byte of null flags first. */
        UPLOAD_CASE(VOTABLE(STREAM("BINARY", "AAcAAA\n ACaGk="), ""), "n,s\n7,hi\n"),
        UPLOAD_CASE(VOTABLE(STREAM("BINARY2", "gAAHAAAAAmhp"), ""), "n,s\n,hi\n"),
        {VOTABLE(ROWS, OVERFLOW), "n,s\n16,a&b\n,\"\"\n", .options = {.accept_overflow = true}},
        {VOTABLE(ROWS, "<TABLE name='two'><FIELD name='x' datatype='double'/></TABLE>"), "x\n",
         .options = {.group = "two"}},
    };
    assert_all_read(CASES, ARRAY_SIZE(CASES));
}

static void test_invalid_tables_are_rejected(void **)
{
    static const reader_test_case_t CASES[] = {
        UPLOAD_CASE(VOTABLE(ROWS, OVERFLOW), "truncated the result"),
        UPLOAD_CASE(VOTABLE(ROWS, "<INFO name='QUERY_STATUS' value='ERROR'>no disk</INFO>"),
                    "no disk"),
        UPLOAD_CASE(VOTABLE("<TABLEDATA><TR><TD>1</TD></TR></TABLEDATA>", ""), "fewer cells"),
        UPLOAD_CASE(VOTABLE("<TABLEDATA><TR><TD>1.5</TD><TD/></TR></TABLEDATA>", ""),
                    "has \"1.5\""),
        UPLOAD_CASE(VOTABLE(STREAM("BINARY", "AAcAAAAC"), ""), "middle of a row"),
        UPLOAD_CASE(VOTABLE("<BINARY><STREAM href='rows.bin'/></BINARY>", ""), "another file"),
        {VOTABLE(ROWS, ""), "no table named two", .options = {.group = "two"}, .field = "group"},
    };
    assert_all_rejected(CASES, ARRAY_SIZE(CASES));
}

static table_t *read_repeated(const char *prefix, const char *repeated_text, size_t count,
                              const char *suffix, error_info_t *error)
{
    buffer_t file = {};
    buffer_append_text(&file, "<VOTABLE><TABLE>" FIELDS "<DATA><TABLEDATA>");
    buffer_append_text(&file, prefix);
    for (size_t i = 0; i < count; i++)
        buffer_append_text(&file, repeated_text);
    buffer_append_text(&file, suffix);
    buffer_append_text(&file, "</TABLEDATA></DATA></TABLE></VOTABLE>");
    table_t *table =
        read_table_from_bytes(file.data, file.size, &(table_read_options_t){}, nullptr, error);
    buffer_release(&file);
    return table;
}

static void test_size_limit_applies_to_tags_and_not_to_file(void **)
{
    const size_t count = 400000; /* over 20 MB */
    const char *row = "<TR><TD>16</TD><TD>a name that fills the row</TD></TR>";
    error_info_t error = {};
    table_t *table = read_repeated("", row, count, "", &error);
    assert_succeeds(table, error);
    assert_int_equal(table->row_count, count);
    table_destroy(table);
    const char *attribute_text = "a value that goes on and on and on and on and on and on";
    assert_fails_with(read_repeated("<TR ID='", attribute_text, count, "'/>", &error), error,
                      "tag longer");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rows_are_read),
        cmocka_unit_test(test_invalid_tables_are_rejected),
        cmocka_unit_test(test_size_limit_applies_to_tags_and_not_to_file),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
