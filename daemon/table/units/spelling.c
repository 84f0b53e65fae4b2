#include "table/units/spelling.h"

#include "common/text/number.h"
#include "table/units/conversion.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *logarithm_start, *logarithm_end;
    const char *product, *power;
    const char *unsupported_symbols; /* for fnmatch */
} STYLES[] = {
    [UNIT_STYLE_ASTROPY] = {"dex(", ")", " ", "", ""},
    [UNIT_STYLE_FITS] = {"log(", ")", " ", "", "@(littleh|scale_factor|dex|%|hourangle|uarcsec)"},
    [UNIT_STYLE_CDS] = {"[", "]", ".", "", "@(littleh|scale_factor)"},
    [UNIT_STYLE_VOUNITS] = {"log(", ")", ".", "**", ""},
};

static bool is_power_of_ten(double number)
{
    return fabs(number / pow(10, round(log10(number))) - 1) < 1e-15;
}

static char *print_multiplier(char *end, double multiplier, unit_style_t style)
{
    char number[NUMBER_TEXT_SIZE];
    double exponent = is_power_of_ten(multiplier) ? round(log10(multiplier)) : 0;
    if (style == UNIT_STYLE_FITS && exponent != 0)
        return end + sprintf(end, "10**%g", exponent);
    if (style == UNIT_STYLE_CDS && exponent != 0)
        return end + sprintf(end, "10%+g", exponent);
    number_format_real(multiplier, number);
    char *exponent_text = style == UNIT_STYLE_CDS ? strchr(number, 'e') : nullptr;
    if (!exponent_text)
        return stpcpy(end, number);
    return end +
           sprintf(end, "%.*sx10%s", (int)(exponent_text - number), number, exponent_text + 1);
}

static char *print_factor(char *end, const char *symbol, double power, unit_style_t style)
{
    end = stpcpy(end, symbol);
    if (power == 1)
        return end;
    return end +
           sprintf(end, power == round(power) ? "%s%g" : "%s(%.15g)", STYLES[style].power, power);
}

/* Every style allows one division, so the last factor is a divisor if its power is negative. */
static char *print_factors(char *end, const unit_expression_t *expression, unit_style_t style)
{
    for (size_t i = 0; i < expression->factor_count; i++) {
        const unit_factor_t *factor = &expression->factors[i];
        bool is_divisor = i > 0 && i + 1 == expression->factor_count && factor->power < 0;
        end = stpcpy(end, is_divisor ? "/" : i > 0 ? STYLES[style].product : "");
        end = print_factor(end, factor->symbol, is_divisor ? -factor->power : factor->power, style);
    }
    return end;
}

const char *unit_format(const char *text, unit_style_t style, char buffer[UNIT_TEXT_SIZE])
{
    unit_expression_t expression;
    if (!unit_standardize_symbols(text, &expression))
        return text;
    const char *const starts[] = {"", STYLES[style].logarithm_start, "ln(", "mag("};
    const char *const ends[] = {"", STYLES[style].logarithm_end, ")", ")"};
    char *end = stpcpy(buffer, starts[expression.function]);
    if (expression.multiplier != 1 || (expression.function && expression.factor_count == 0)) {
        end = print_multiplier(end, (double)expression.multiplier, style);
        end = stpcpy(end, *STYLES[style].product == ' ' && expression.factor_count > 0 ? " " : "");
    }
    stpcpy(print_factors(end, &expression, style), ends[expression.function]);
    return buffer;
}

bool unit_fits_style(const char *text, unit_style_t style)
{
    unit_expression_t expression;
    if (!unit_standardize_symbols(text, &expression))
        return true;
    bool fits = style != UNIT_STYLE_FITS ||
                (!expression.function && is_power_of_ten((double)expression.multiplier));
    for (size_t i = 0; i < expression.factor_count; i++) {
        const unit_factor_t *factor = &expression.factors[i];
        fits &= fnmatch(STYLES[style].unsupported_symbols, factor->symbol, FNM_EXTMATCH) != 0 &&
                (style != UNIT_STYLE_CDS || factor->power == round(factor->power));
    }
    return fits;
}

const char *unit_restore_spelling(const char *written, const char *original)
{
    char buffer[UNIT_TEXT_SIZE];
    unit_conversion_t conversion;
    return *original &&
                   unit_find_conversion(unit_format(original, UNIT_STYLE_ASTROPY, buffer), written,
                                        (unit_context_t){}, &conversion, &(error_info_t){}) &&
                   unit_is_identity(&conversion)
               ? original
               : written;
}
