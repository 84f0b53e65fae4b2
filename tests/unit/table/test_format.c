/* Seeded property tests: round trips of random tables in every format, and number conversions
 * against the C library. */
#include "tests/unit/table/fixtures.h"

#include "common/text/number.h"
#include "compute/random.h"
#include "table/read/sandbox.h"
#include "table/write/real_text.h"

#include <inttypes.h>

#define CHOOSE_RANDOM(random, choices) ((choices)[random_draw_index(random, ARRAY_SIZE(choices))])

static double draw_real(random_stream_t *random)
{
    static const double SPECIAL[] = {0,      -0.0,   1,     1e22,     1e23,
                                     0x1p53, 5e-324, 1.234, INFINITY, -INFINITY};
    uint64_t bits = random_draw_bits(random);
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    const double forms[] = {
        value, random_draw_normal(random), round(1e6 * random_draw_normal(random)) / 1e3,
        pow(10, 30 * random_draw_normal(random)), CHOOSE_RANDOM(random, SPECIAL)};
    return CHOOSE_RANDOM(random, forms);
}

/* Uses characters that are syntax in some format. No part ends in a space, because FITS strips
 * trailing spaces. */
static void draw_text(random_stream_t *random, bool is_ascii, buffer_t *text)
{
    static const char *const PARTS[] = {
        "a", "B",  ",", ";", " x",  "\"", "'",   "=",   "-",     "#", "|", "<",
        "&", "\\", "[", "{", "NaN", "1w", "\tx", "\nx", "\r\nx", "é", "Ω", "\U0001f52d"};
    buffer_clear(text);
    for (uint64_t count = 1 + random_draw_index(random, 4); count > 0; count--)
        buffer_append_text(
            text,
            PARTS[random_draw_index(random, is_ascii ? ARRAY_SIZE(PARTS) - 6 : ARRAY_SIZE(PARTS))]);
}

static void fill_column(random_stream_t *random, column_t *column, size_t row_count)
{
    error_info_t error = {};
    buffer_t text = {};
    for (size_t row = 0; row < row_count; row++) {
        draw_text(random, false, &text);
        buffer_append_text(&text,
                           row == 0 ? "word" : ""); /* text formats infer a type from the values */
        if (row > 0 && random_draw_index(random, 8) == 0)
            column_set_missing(column, row);
        else if (column->type == COLUMN_REAL)
            column->reals[row] = row == 0 ? 0.5 : draw_real(random);
        else if (column->type == COLUMN_INTEGER)
            column->integers[row] =
                (int64_t)(random_draw_bits(random) | 1) >> random_draw_index(random, 64);
        else
            assert_succeeds(column_set_text(column, row, text.data, text.size, &error), error);
    }
    buffer_release(&text);
}

static table_t *create_random_table(uint64_t seed)
{
    random_stream_t random = random_create_stream(seed, 0);
    error_info_t error = {};
    buffer_t name = {};
    table_t *table = table_create(&error);
    size_t row_count = 1 + random_draw_index(&random, seed % 20 == 0 ? 20000 : 30);
    assert_succeeds(table && table_resize_rows(table, row_count, &error), error);
    for (size_t i = 0, count = 1 + random_draw_index(&random, 6); i < count; i++) {
        draw_text(&random, true, &name);
        buffer_printf(&name, "c%zu", i);
        column_t prototype = {.name = name.data,
                              .type = (column_type_t)random_draw_index(&random, 3)};
        assert_succeeds(table_add_column(table, &prototype, &error), error);
        fill_column(&random, &table->columns[i], row_count);
    }
    buffer_release(&name);
    return table;
}

/* npy and HDF5 have no missing integer, so such a column may be read back as real. */
static bool is_cell_equal(const column_t *actual, const column_t *expected, size_t row,
                          bool allow_real)
{
    if (actual->type != expected->type && !(allow_real && actual->type == COLUMN_REAL))
        return false;
    if (column_is_missing(actual, row) || column_is_missing(expected, row))
        return column_is_missing(actual, row) && column_is_missing(expected, row);
    if (expected->type == COLUMN_TEXT)
        return actual->type == COLUMN_TEXT &&
               strcmp(column_get_text(actual, row), column_get_text(expected, row)) == 0;
    if (actual->type != expected->type)
        return (int64_t)actual->reals[row] == expected->integers[row];
    return actual->integers[row] == expected->integers[row]; /* compares reals bit for bit too */
}

static void check_round_trip(const char *format, uint64_t seed,
                             const execution_context_t *execution)
{
    error_info_t error = {};
    table_t *expected = create_random_table(seed);
    buffer_t bytes = write_table_to_bytes(
        batch_reader_from_table(create_random_table(seed), &error), format, execution);
    table_t *actual =
        read_table_from_bytes(bytes.data, bytes.size,
                              &(table_read_options_t){.drop_empty_rows = true}, execution, &error);
    if (!actual)
        fail_test("%s, seed %" PRIu64 ": cannot read the table: %s\n%.400s", format, seed,
                  error.message, bytes.data);
    if (actual->row_count != expected->row_count || actual->column_count != expected->column_count)
        fail_test("%s, seed %" PRIu64 ": read %zu rows and %zu columns, expected %zu and %zu",
                  format, seed, actual->row_count, actual->column_count, expected->row_count,
                  expected->column_count);
    bool allow_real = strcmp(format, "npy") == 0 || strcmp(format, "hdf5") == 0;
    for (size_t i = 0; i < expected->column_count; i++) {
        assert_string_equal(actual->columns[i].name, expected->columns[i].name);
        for (size_t row = 0; row < expected->row_count; row++)
            if (!is_cell_equal(&actual->columns[i], &expected->columns[i], row, allow_real))
                fail_test("%s, seed %" PRIu64 ": column %zu differs in row %zu", format, seed, i,
                          row);
    }
    buffer_release(&bytes);
    table_destroy(actual);
    table_destroy(expected);
}

static void test_every_format_round_trips(void **)
{
    static const struct {
        const char *name;
        uint64_t table_count;
    } FORMATS[] = {{"csv", 300}, {"json", 60}, {"votable", 40},
                   {"npy", 40},  {"fits", 12}, {"hdf5", 12}};
    error_info_t error = {};
    execution_context_t execution = {.pool = thread_pool_create(2, 0, &error)};
    for (size_t i = 0; i < ARRAY_SIZE(FORMATS); i++)
        for (uint64_t seed = 0; seed < FORMATS[i].table_count; seed++)
            check_round_trip(FORMATS[i].name, seed, seed % 3 == 1 ? nullptr : &execution);
    thread_pool_destroy(execution.pool);
}

/* Appends a number with a random digit count, or one almost halfway between two doubles, where
 * correct rounding is hardest. */
static void append_random_number(random_stream_t *random, buffer_t *text)
{
    double value = (random_draw_uniform(random) - 0.5) * pow(10, 25 * random_draw_normal(random));
    long double midpoint = ((long double)value + nextafter(value, INFINITY)) / 2;
    int digit_count = (int)random_draw_index(random, 24);
    uint64_t form = random_draw_index(random, 4);
    if (form == 0)
        buffer_printf(text, "%.*Le\n", 15 + digit_count / 3, midpoint);
    else if (form == 1)
        buffer_printf(text, "%#.*f\n", digit_count,
                      random_draw_normal(random) * pow(10, 3 * random_draw_normal(random)));
    else
        buffer_printf(text, form == 2 ? "%.*g\n" : "%.*E\n", digit_count, value);
}

static void test_number_parsing_matches_strtod(void **)
{
    const size_t count = 200000;
    random_stream_t random = random_create_stream(1, 0);
    error_info_t error = {};
    buffer_t text = {};
    for (size_t i = 0; i < count; i++)
        append_random_number(&random, &text);
    table_t *table = read_table_from_bytes(text.data, text.size, nullptr, nullptr, &error);
    assert_succeeds(table, error);
    assert_int_equal(table->row_count, count);
    char *next = text.data;
    for (size_t row = 0; row < count; row++) {
        const char *start = next;
        double expected = strtod(start, &next);
        double actual = table->columns[0].reals[row];
        if (actual != expected || !signbit(actual) != !signbit(expected))
            fail_test("%.*s was read as %.17g", (int)(next - start), start, actual);
    }
    table_destroy(table);
    buffer_release(&text);
}

static void test_real_formatting_matches_to_chars(void **)
{
    random_stream_t random = random_create_stream(2, 0);
    buffer_t number = {};
    for (size_t i = 0; i < 300000; i++) {
        double value = 0;
        memcpy(&value, &(uint64_t){random_draw_bits(&random)}, sizeof value);
        if (i % 3 == 1) {
            buffer_clear(&number);
            append_random_number(&random, &number);
            value = strtod(buffer_get_text(&number), nullptr);
        } else if (i % 3 == 2) { /* few significant bits make ties common */
            value = ldexp((double)(random_draw_bits(&random) >> i % 64), (int)(i % 61) - 40);
        }
        number_text_t text;
        table_format_reals(&value, 1, &text);
        const char *actual = text.text;
        text.text[text.length] = '\0';
        char expected[NUMBER_TEXT_SIZE + 2] = "";
        size_t length = isnan(value) ? 0 : number_format_real(value, expected);
        if (isfinite(value) && !strpbrk(expected, ".e"))
            memcpy(expected + length, ".0", 3);
        assert_string_equal(actual, expected);
    }
    buffer_release(&number);
}

int main(int argc, char **argv)
{
    table_run_sandbox_if_requested(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_format_round_trips),
        cmocka_unit_test(test_number_parsing_matches_strtod),
        cmocka_unit_test(test_real_formatting_matches_to_chars),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
