#include "spn/learn/variables/fill_values.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Any value with this many times the magnitude of the others is a fill value. */
static constexpr double FILL_RATIO = 1e9;
/* With at most this many distinct values a column is a code, such as a snapshot number. */
static constexpr size_t MAX_CODE_COUNT = 12;
static constexpr size_t MIN_REPEAT_COUNT = 5;
/* A tail is heavy if the maximum exceeds this multiple of the median. */
static constexpr double HEAVY_TAIL_RATIO = 5;

/* An extreme value, and the values other than it and the opposite extreme. */
typedef struct {
    double value, neighbor;
    size_t repeat_count;
    double range, magnitude;
    bool are_integers, are_codes, is_heavy_tailed;
} extreme_value_t;

static size_t count_equal_values(const double *first, size_t count, ptrdiff_t step)
{
    size_t length = 1;
    while (length < count && first[(ptrdiff_t)length * step] == *first)
        length++;
    return length;
}

/* Matches -9, 99, -999, 9.99 and so on. */
static bool has_only_nines(double value)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.7g", value);
    return (value <= -9 || value > 9) && strspn(digits, "-9.") == strlen(digits);
}

/* Matches -1, 5000, 1e20 and so on. Any large measurement may be an integer. */
static bool has_one_significant_digit(double value)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.5e", fabs(value));
    return strspn(digits + 2, "0") == 5;
}

/* Returns whether a single extreme value may be the top of a heavy tail, as of masses. */
static bool is_tail_value(const extreme_value_t *extreme)
{
    return extreme->is_heavy_tailed && extreme->value > 0 &&
           !has_one_significant_digit(extreme->value);
}

static bool is_fill_value(const extreme_value_t *extreme)
{
    double value = extreme->value;
    double gap = fabs(value - extreme->neighbor);
    bool is_repeated = extreme->repeat_count >= MIN_REPEAT_COUNT;
    bool is_round = value == floor(value) && !extreme->are_integers;
    if (value == 0 || extreme->magnitude == 0)
        return false;
    if (fabs(value) > FILL_RATIO * extreme->magnitude)
        return true;
    /* Among integers, 99 may be the last snapshot. */
    if (has_only_nines(value) && extreme->are_integers && value > 0)
        return gap > 20 * extreme->magnitude;
    if (has_only_nines(value) &&
        gap > (is_repeated && !extreme->are_codes ? 0.02 : 0.5) * extreme->range)
        return true;
    if (extreme->are_codes)
        return false;
    if (value < 0 && extreme->neighbor >= 0)
        return is_repeated || is_round;
    return (is_repeated && gap > 3 * extreme->range) ||
           (is_round && gap > 20 * extreme->range && !is_tail_value(extreme));
}

static size_t count_isolated_run(const double *values, size_t count, bool is_upper)
{
    size_t lower_count = count ? count_equal_values(values, count, 1) : 0;
    if (lower_count == count)
        return 0;
    size_t upper_count = count_equal_values(values + count - 1, count, -1);
    extreme_value_t extreme = {.value = values[is_upper ? count - 1 : 0],
                               .neighbor = values[is_upper ? count - 1 - upper_count : lower_count],
                               .repeat_count = is_upper ? upper_count : lower_count,
                               .are_integers = true};
    /* The opposite extreme may be a fill value too. */
    bool has_interior = lower_count + upper_count < count;
    size_t first = !is_upper || has_interior ? lower_count : 0;
    size_t last = count - 1 - (is_upper || has_interior ? upper_count : 0);
    size_t distinct_count = 1;
    for (size_t i = first; i <= last && (extreme.are_integers || distinct_count <= MAX_CODE_COUNT);
         i++) {
        distinct_count += i > first && values[i] != values[i - 1];
        extreme.are_integers &= values[i] == floor(values[i]);
    }
    extreme.are_codes = distinct_count <= MAX_CODE_COUNT;
    extreme.is_heavy_tailed = values[last] > HEAVY_TAIL_RATIO * fabs(values[(first + last) / 2]);
    extreme.range = values[last] - values[first];
    extreme.magnitude = fmax(-values[first], values[last]);
    return is_fill_value(&extreme) ? extreme.repeat_count : 0;
}

size_t spn_count_fill_run(const double *values, size_t count, bool is_upper)
{
    size_t length = count_isolated_run(values, count, is_upper);
    if (length > 0 || count == 0)
        return length;
    /* Of two similar fill values, such as 99 and 99.99, only the inner one is isolated. */
    const double *end = is_upper ? values + count - 1 : values;
    length = count_equal_values(end, count, is_upper ? -1 : 1);
    return has_only_nines(*end) &&
                   count_isolated_run(is_upper ? values : values + length, count - length, is_upper)
               ? length
               : 0;
}
