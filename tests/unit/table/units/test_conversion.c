#include "common/macros.h"
#include "table/units/column_name.h"
#include "tests/unit/table/fixtures.h"

static constexpr unit_context_t CONTEXT = {.h = 0.7, .a = 0.5};

static void test_values_convert_by_closed_forms(void **)
{
    const struct {
        double value;
        const char *source, *target;
        double expected;
    } cases[] = {
        {10, "log(Msun/h)", "log(Msun)", 10 - log10(0.7)},
        {10, "dex(solMass / littleh)", "Msun", 1e10 / 0.7},
        {1e12, "Msun", "[solMass]", 12},
        {2, "ln(Mpc)", "log10 kpc", 3 + 2 / M_LN10},
        {5, "mag(Jy)", "mJy", 10},
        {1000, "(Mpc/h)^3", "Mpc3", 1000 / 0.343},
        {1, "h^3 Mpc^-3 dex^-1", "1/(Mpc**3 dex)", 0.343},
        {1, "h/Mpc", "1/kpc", 0.7e-3},
        {1, "10**10 solMass", "Msun", 1e10},
        {1, "10+10solMass", "M_sun", 1e10},
        {1, "1.5x10+11m", "km", 1.5e8},
        {1, "1e10 h-1Msun", "M☉", 1e10 / 0.7},
        {1, "$10^{10} h^{-1} M_{\\odot}$", "MSUN", 1e10 / 0.7},
        {1, "Msun/h70", "Msun", 1},
        {1, "1e10 x Solar Masses", "solar mass", 1e10},
        {1, "Mpccm/h", "pkpc", 500 / 0.7},
        {1, "Km/s (peculiar)", "m/s", 1000},
        {1, "MJy", "mJy", 1e9},
        {1, "km.s-1", "m/s", 1000},
        {1, "KM/S", "kms-1", 1},
        {1, "km s⁻¹", "km / s (physical, peculiar)", 1},
        {1, "Mpc / h (comoving)", "ckpc", 1000 / 0.7},
        {1, "cMpc", "pkpc", 500},
        {1, "a*Mpc", "cMpc", 1},
        {1, "sqrt(a) km/s", "km/s", sqrt(0.5)},
        {1, "a**-3.0*Msun/Mpc**3", "Msun/cMpc^3", 1},
        {1, "(Msun/h) * (Mpc/h) * km/s (physical)", "Msun Mpc km/s", 1 / 0.49},
        {1, "3.0856775814913673e24 cm", "Mpc", 1},
        {36, "km/h", "m/s", 10},
        {1, "mas/a", "arcsec/kyr", 1},
        {1, "h", "min", 60},
        {M_PI, "rad", "degrees", 180},
        {1, "sr", "deg2", 32400 / (M_PI * M_PI)},
        {1, "Gyr/h", "Myr", 1000 / 0.7},
        {50, "%", "---", 0.5},
        {3, "", "Msun/h", 3},
        {3, "electrons", "electrons", 3},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        unit_conversion_t conversion;
        error_info_t error = {};
        if (!unit_find_conversion(cases[i].source, cases[i].target, CONTEXT, &conversion, &error))
            fail_msg("%s", error.message);
        double actual = unit_convert_value(&conversion, cases[i].value);
        if (!(fabs(actual / cases[i].expected - 1) < 1e-13))
            fail_msg("%s to %s: %.17g", cases[i].source, cases[i].target, actual);
    }
}

static void test_column_names_qualify_units(void **)
{
    const struct {
        const char *name, *source, *target;
        double expected; /* for the value 10 */
    } cases[] = {
        {"logM", "log(Msun)", "Msun", 10},
        {"logM", "Msun", "dex(solMass)", 10},
        {"lgM", "Msun/h", "Msun", 10 - log10(0.7)},
        {"M", "log(Msun)", "Msun", 1e10},
        {"Vmax (km/s)", "km/s", "", 10},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        unit_conversion_t conversion;
        assert_true(unit_find_column_conversion((named_unit_t){cases[i].name, cases[i].source},
                                                (named_unit_t){cases[i].name, cases[i].target},
                                                CONTEXT, &conversion, &(error_info_t){}));
        assert_true(fabs(unit_convert_value(&conversion, 10) / cases[i].expected - 1) < 1e-13);
    }
}

static void test_decimal_prefixes_convert_exactly(void **)
{
    unit_conversion_t conversion;
    assert_true(
        unit_find_conversion("kpc/h", "Mpc/h", (unit_context_t){}, &conversion, &(error_info_t){}));
    for (int kiloparsecs = 1; kiloparsecs < 1000; kiloparsecs++)
        assert_true(unit_convert_value(&conversion, kiloparsecs) == kiloparsecs / 1000.0);
}

static void test_unstated_lengths_follow_the_context(void **)
{
    unit_context_t context = {.h = 0.5, .a = 0.25, .is_comoving = true};
    const struct {
        const char *source;
        double expected;
    } cases[] = {{"Mpc", 0.5}, {"cMpc", 0.5}, {"pMpc", 2}, {"Mpc (physical)", 2}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        unit_conversion_t conversion;
        assert_true(unit_find_conversion(cases[i].source, "Mpc/h", context, &conversion,
                                         &(error_info_t){}));
        assert_true(unit_convert_value(&conversion, 1) == cases[i].expected);
    }
}

static void test_errors_name_the_reason(void **)
{
    const struct {
        const char *source, *target, *reason, *field;
    } cases[] = {
        {"Msun/h", "Msun", "needs \"h\"", "h"},
        {"cMpc", "Mpc", "scale factor", "a"},
        {"Msun", "km/s", "other dimensions", ""},
        {"Msun", "", "unknown unit", ""},
        {"furlong", "m", "\"furlong\" is not a known symbol", ""},
        {"mpc", "Mpc", "prefix milli", ""},
        {"erg/s cm2", "W/m2", "ambiguous", ""},
        {"(Mpc", "Mpc", "unmatched", ""},
        {"Mpc/", "Mpc", "unmatched", ""},
        {"Mpc)", "Mpc", "unexpected", ""},
        {"Mpc^", "Mpc", "must follow", ""},
        {"0 Mpc", "Mpc", "zero", ""},
        {"log(Msun)/h", "Msun", "\"log\" is not", ""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        error_info_t error = {};
        assert_false(unit_find_conversion(cases[i].source, cases[i].target, (unit_context_t){},
                                          &(unit_conversion_t){}, &error));
        if (!strstr(error.message, cases[i].reason))
            fail_msg("%s: %s", cases[i].source, error.message);
        assert_string_equal(error.field, cases[i].field);
    }
}

static void test_quantities_split_into_value_and_unit(void **)
{
    double value;
    const char *unit;
    assert_true(unit_parse_quantity("1e12 Msun/h", &value, &unit) && value == 1e12);
    assert_string_equal(unit, "Msun/h");
    assert_true(unit_parse_quantity("2erg", &value, &unit) && value == 2);
    assert_string_equal(unit, "erg");
    assert_true(unit_parse_quantity("10^12 Msun", &value, &unit) && value == 1);
    assert_string_equal(unit, "10^12 Msun");
    assert_true(unit_parse_quantity("-3", &value, &unit) && value == -3 && !*unit);
    assert_false(unit_parse_quantity("1E 0657-558", &value, &unit));
    assert_false(unit_parse_quantity("1 000", &value, &unit));
    assert_false(unit_parse_quantity("1 200", &value, &unit));
    assert_false(unit_parse_quantity("Msun", &value, &unit));
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_values_convert_by_closed_forms),
        cmocka_unit_test(test_column_names_qualify_units),
        cmocka_unit_test(test_decimal_prefixes_convert_exactly),
        cmocka_unit_test(test_unstated_lengths_follow_the_context),
        cmocka_unit_test(test_errors_name_the_reason),
        cmocka_unit_test(test_quantities_split_into_value_and_unit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
