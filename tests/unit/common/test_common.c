#include "tests/unit/testing.h"

#include "common/arena.h"
#include "common/array.h"
#include "common/buffer.h"
#include "common/system/files.h"
#include "common/text/number.h"
#include "common/text/suggestion.h"
#include "common/warning.h"

static void test_numbers_round_trip_exactly(void **)
{
    const double values[] = {0.1, -1.7976931348623157e308, 4.9e-324, 2.220446049250313e-16, 1e12};
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        char text[NUMBER_TEXT_SIZE];
        double parsed = 0;
        assert_true(number_parse_real(text, number_format_real(values[i], text), &parsed));
        assert_true(parsed == values[i]);
    }
    int64_t id = 0;
    assert_true(number_parse_integer("+9007199254740993", 17, &id));
    assert_true(id == 9007199254740993);
}

static void test_malformed_numbers_are_rejected(void **)
{
    const char *const texts[] = {"", "+", "+-1", "1e", "1 ", "1,5", "0x10"};
    double real = 0;
    int64_t integer = 0;
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        assert_false(number_parse_real(texts[i], strlen(texts[i]), &real));
    assert_false(number_parse_integer("9223372036854775808", 19, &integer));
}

static void test_lookup_completes_prefix_or_lists_candidates(void **)
{
    static const char *const NAMES[] = {"ID", "lat[deg]", "long[deg]"};
    error_info_t error;
    assert_int_equal(LOOKUP_NAME(NAMES, "long", "column", &error), -1);
    assert_string_equal(error.message, "unknown column \"long\"; did you mean \"long[deg]\"?");
    assert_int_equal(LOOKUP_NAME(NAMES, "ra", "column", &error), -1);
    assert_string_equal(error.message, "unknown column \"ra\"; did you mean \"ID\"? "
                                       "The choices are ID, lat[deg], long[deg]");
}

static void test_lookup_suggests_nearest_name(void **)
{
    const char *const names[] = {"M200", "StellarMass", "VelDisp"};
    error_info_t error;
    assert_int_equal(LOOKUP_NAME(names, "VelDisp", "column", &error), 2);
    assert_int_equal(LOOKUP_NAME(names, "stelar_mass", "column", &error), -1);
    assert_string_equal(error.message,
                        "unknown column \"stelar_mass\"; did you mean \"StellarMass\"?");
    const char *const fields[] = {"mass", "bias"};
    assert_fails_with(LOOKUP_NAME(fields, "bais", "field", &error) >= 0, error, "\"bias\"");
}

static void test_arena_aligns_and_rejects_overflow(void **)
{
    arena_t arena = {};
    for (size_t count = 0; count < 20; count++)
        assert_int_equal((uintptr_t)ARENA_NEW_ARRAY(&arena, float, count) % 64, 0);
    assert_false(arena.failed);
    assert_null(ARENA_NEW_ARRAY(&arena, double, SIZE_MAX / 4));
    assert_true(arena.failed);
    arena_release(&arena);
}

static void test_cursor_fails_past_end(void **)
{
    buffer_t buffer = {};
    buffer_printf(&buffer, "%s-%d", "ab", 7);
    cursor_t cursor = {.next = buffer.data, .remaining_size = buffer.size};
    char bytes[4] = "";
    cursor_read(&cursor, bytes, 3);
    assert_string_equal(bytes, "ab-");
    cursor_read(&cursor, bytes, 2);
    assert_true(cursor.failed);
    assert_int_equal(bytes[0], 0);
    buffer_release(&buffer);
}

static void test_array_keeps_elements_after_overflow(void **)
{
    ARRAY(size_t) squares = {};
    for (size_t i = 0; i < 1000; i++)
        assert_true(ARRAY_PUSH(&squares, i * i));
    assert_false(ARRAY_RESERVE(&squares, SIZE_MAX));
    assert_false(ARRAY_PUSH(&squares, 0));
    assert_int_equal(squares.count, 1000);
    for (size_t i = 0; i < squares.count; i++)
        assert_int_equal(squares.items[i], i * i);
    ARRAY_RELEASE(&squares);
}

static void test_error_context_keeps_code_and_field(void **)
{
    error_info_t error;
    assert_false(fail_invalid_field(&error, "size", "must be positive, not %d", -1));
    error_prefix_field(&error, "box");
    error_add_context(&error, "chain %s", "c");
    assert_string_equal(error.field, "box.size");
    assert_string_equal(error.message, "chain c: must be positive, not -1");
    assert_int_equal(error_parse_code(error_code_name(error.code)), ERROR_INVALID_INPUT);
    error_append_message(&error, "%*s", (int)sizeof error.message, "");
    assert_int_equal(strlen(error.message), sizeof error.message - 1);
    error_set_no_memory(&error);
    assert_string_equal(error.field, "");
}

static void test_warnings_are_deduplicated_and_bounded(void **)
{
    warning_list_t warnings = {};
    for (size_t i = 0; i < 4 * MAX_WARNING_COUNT; i++)
        warning_list_add(&warnings, "example", "line %zu", i / 2);
    json_t *array = warning_list_to_json(&warnings);
    warning_list_release(&warnings);
    warning_list_extend_from_json(&warnings, array);
    assert_int_equal(warnings.count, MAX_WARNING_COUNT + 1);
    assert_string_equal(warnings.items[1].message, "line 1");
    assert_string_equal(warnings.items[MAX_WARNING_COUNT].code, "too_many_warnings");
    warning_list_release(&warnings);
    json_decref(array);
}

static void test_shell_word_is_quoted(void **)
{
    buffer_t buffer = {};
    buffer_append_shell_word(&buffer, "it's $HOME");
    assert_string_equal(buffer_get_text(&buffer), "'it'\\''s $HOME'");
    buffer_release(&buffer);
}

static void test_parent_directories_are_created(void **)
{
    char directory[] = P_tmpdir "/cosmod-test-XXXXXX";
    assert_non_null(mkdtemp(directory));
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/a/b/file", directory);
    error_info_t error;
    assert_succeeds(directory_create_parents(path, &error), error);
    assert_succeeds(file_replace_atomically(path, "x", 1, &error), error);
    directory_remove_recursively(directory);
    assert_int_equal(access(directory, F_OK), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_round_trip_exactly),
        cmocka_unit_test(test_malformed_numbers_are_rejected),
        cmocka_unit_test(test_lookup_completes_prefix_or_lists_candidates),
        cmocka_unit_test(test_lookup_suggests_nearest_name),
        cmocka_unit_test(test_arena_aligns_and_rejects_overflow),
        cmocka_unit_test(test_cursor_fails_past_end),
        cmocka_unit_test(test_array_keeps_elements_after_overflow),
        cmocka_unit_test(test_error_context_keeps_code_and_field),
        cmocka_unit_test(test_warnings_are_deduplicated_and_bounded),
        cmocka_unit_test(test_shell_word_is_quoted),
        cmocka_unit_test(test_parent_directories_are_created),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
