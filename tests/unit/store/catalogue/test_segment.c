/* Tests that segments round-trip reals bit for bit, in four bytes where the format allows. */
#include "store/catalogue/segment.h"

#include "compute/random.h"
#include "tests/unit/testing.h"

constexpr size_t ROW_COUNT = 5000;

static size_t round_trip_and_get_cell_size(double *reals)
{
    static double decoded[ROW_COUNT];
    error_info_t error;
    buffer_t segment = {};
    segment_encode(&(column_t){.type = COLUMN_REAL, .reals = reals}, ROW_COUNT, &segment);
    column_t column = {.name = "x", .type = COLUMN_REAL, .reals = decoded};
    assert_succeeds(segment_decode(segment.data, segment.size, 0, ROW_COUNT, &column, &error),
                    error);
    assert_memory_equal(decoded, reals, sizeof decoded);
    size_t cell_size = segment.size / ROW_COUNT;
    buffer_release(&segment);
    return cell_size;
}

static void test_seven_digit_reals_use_four_bytes_losslessly(void **)
{
    static double reals[ROW_COUNT] = {0, -0.0, NAN, 9.999999e27, 1e-15, 1};
    random_stream_t random = random_create_stream(1, 0);
    for (size_t row = 6; row < ROW_COUNT; row++) {
        char text[32];
        snprintf(text, sizeof text, "%s%de%d", row % 2 ? "-" : "",
                 1000000 + (int)random_draw_index(&random, 9000000),
                 (int)random_draw_index(&random, 43) - 21);
        reals[row] = strtod(text, nullptr);
    }
    assert_int_equal(round_trip_and_get_cell_size(reals), 4);
    const double unrepresentable[] = {0.123456789, INFINITY, -INFINITY, 1e300,
                                      1e-300,      5e-324,   33554431};
    for (size_t i = 0; i < ARRAY_SIZE(unrepresentable); i++) {
        reals[ROW_COUNT - 1] = unrepresentable[i];
        assert_int_equal(round_trip_and_get_cell_size(reals), 8);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_seven_digit_reals_use_four_bytes_losslessly),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
