#include "derive/sql/case_collisions.h"

#include "compute/random.h"
#include "tests/unit/testing.h"

/* Returns the number of case markers that `query` gets for a table with columns z and Z, and
 * asserts that stripping them restores `query`. */
static size_t count_markers(const char *query)
{
    column_t columns[] = {{.name = "z"}, {.name = "Mass"}, {.name = "Z"}};
    sql_case_collisions_t collisions = {};
    sql_collect_case_collisions(
        &collisions, &(table_t){.column_count = ARRAY_SIZE(columns), .columns = columns});
    buffer_t marked = {};
    arena_t arena = {};
    sql_append_marked_query(&collisions, query, &marked);
    assert_string_equal(sql_strip_case_markers(buffer_get_text(&marked), &arena), query);
    size_t marker_count = (marked.size - strlen(query)) / strlen("\u2063");
    arena_release(&arena);
    buffer_release(&marked);
    ARRAY_RELEASE(&collisions.names);
    return marker_count;
}

static void test_only_identifiers_are_marked(void **)
{
    assert_int_equal(count_markers("SELECT Z, \"Z\", [Z], `Z`, t.Z, 2*Z"), 6);
    assert_int_equal(count_markers("SELECT z, Mass, Zs, Z_1, 'Z', 'it''s Z', Z (1) /* Z */ -- Z"),
                     0);
}

static void test_marking_round_trips_arbitrary_text(void **)
{
    static const char ALPHABET[] = "Zz'\"`[]-/*.(1 \n\xC3";
    random_stream_t random = random_create_stream(1, 0);
    for (size_t trial = 0; trial < 5000; trial++) {
        size_t length = random_draw_index(&random, 12), uppercase_count = 0;
        char *text = calloc(length + 1, 1); /* exact size, so that a sanitizer detects an overrun */
        if (!text)
            fail_test("out of memory");
        for (size_t i = 0; i < length; i++) {
            text[i] = ALPHABET[random_draw_index(&random, sizeof ALPHABET - 1)];
            uppercase_count += text[i] == 'Z';
        }
        assert_true(count_markers(text) <= uppercase_count);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_identifiers_are_marked),
        cmocka_unit_test(test_marking_round_trips_arbitrary_text),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
