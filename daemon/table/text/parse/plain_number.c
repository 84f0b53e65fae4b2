#include "table/text/parse/plain_number.h"

#include <float.h>

static_assert(LDBL_MANT_DIG >= 64, "POWERS_OF_TEN requires a long double with a 64-bit mantissa");

static power_of_ten_t powers[2 * PLAIN_MAX_EXPONENT + 1];
const power_of_ten_t *const POWERS_OF_TEN = powers + PLAIN_MAX_EXPONENT;

__attribute__((constructor)) static void tabulate_powers(void)
{
    for (int n = -PLAIN_MAX_EXPONENT; n <= PLAIN_MAX_EXPONENT; n++) {
        long double power = powl(10, n);
        int exponent = ilogbl(power);
        powers[PLAIN_MAX_EXPONENT + n] =
            (power_of_ten_t){.mantissa = (uint64_t)scalbnl(power, 63 - exponent),
                             .scale = scalbn(1, exponent),
                             .exact = n >= 0 && n <= PLAIN_MAX_DIGITS ? (uint64_t)power : 0,
                             .numerator = n > 0 ? (double)power : 1,
                             .denominator = n < 0 ? (double)powl(10, -n) : 1};
    }
}
