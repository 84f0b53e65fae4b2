#include "table/units/unit.h"

#include "common/macros.h"
#include "common/text/number.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wcslib/wcsunits.h>

static constexpr size_t DEX_DIMENSION = WCSUNITS_NTYPE;
static_assert(UNIT_DIMENSION_COUNT == DEX_DIMENSION + 1);
static constexpr long double DEGREES_PER_RADIAN = 57.295779513082320876798L;

/* Symbols that wcslib lacks or has with an outdated value. The values are those of IAU 2015 and
 * CODATA 2022, as in astropy. */
typedef struct {
    const char *pattern; /* for fnmatch */
    const char *name;    /* astropy's */
    const char *base;    /* a unit of wcslib */
    long double scale;   /* in `base` */
} unit_definition_t;

static const unit_definition_t DEFINITIONS[] = {
    {"@([Mm]?(_)@([Ss]un|SUN|[Ss]ol?(ar)|odot)|[Ss]ol?(ar)?(_)[Mm]ass?(es)|SOLMASS|Mo)", "solMass",
     "kg", 1.988409870698051e30L},
    {"@(L?(_)@([Ss]un|SUN|[Ss]ol?(ar)|odot)|sol?(ar)?(_)[Ll]um)", "solLum", "W", 3.828e26L},
    {"@(R?(_)@([Ss]un|SUN|[Ss]ol?(ar))|solRad)", "solRad", "m", 6.957e8L},
    {"@(pc|PC|parsec?(s))", "pc", "m", 3.0856775814913673e16L},
    {"@(yr?(s)|year?(s))", "yr", "s", 31557600},
    {"eV", "eV", "J", 1.602176634e-19L},
    {"@(AU|au)", "AU", "m", 1.495978707e11L},
    {"@(AA|[Aa]ngstrom?(s))", "Angstrom", "m", 1e-10L},
    {"Km", "km", "m", 1e3L},
    {"micron?(s)", "um", "m", 1e-6L},
    {"@(uas|uarcsec)", "uarcsec", "mas", 1e-3L},
    {"hourangle", "hourangle", "deg", 15},
    {"@(hr|hour?(s))", "h", "s", 3600},
    {"@(%|percent)", "%", "", 1e-2L},
    {"@([Dd]imensionless|[Uu]nitless|[Nn]one)", "", "", 1},
    {"@(littleh|h|h?(_)100)", "littleh", "", 1},
    {"h?(_)70", "littleh", "", 1 / 0.7L},
    {"@(a|scale_factor)", "scale_factor", "", 1},
    {"dex", "dex", "", 1},
};

/* One symbol of an expression, resolved. */
typedef struct {
    char name[2 * UNIT_SYMBOL_SIZE]; /* astropy's */
    long double multiplier;          /* the symbol over `name`, which is not 1 only for h70 */
    long double scale;
    double powers[UNIT_DIMENSION_COUNT];
    unit_frame_t frame;
    bool is_parsec;
} unit_symbol_t;

static bool matches_pattern(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static bool resolve_standard_symbol(const char *name, unit_symbol_t *symbol)
{
    int function;
    double scale;
    if (wcsulexe(name, &function, &scale, symbol->powers, nullptr) != 0)
        return false;
    symbol->scale *= scale;
    return true;
}

/* Resolves `text` as an optional prefix of `prefix_length` bytes and a symbol of DEFINITIONS. */
static bool resolve_defined_symbol(const char *text, int prefix_length, unit_symbol_t *symbol)
{
    for (const unit_definition_t *definition = DEFINITIONS;
         definition < DEFINITIONS + ARRAY_SIZE(DEFINITIONS); definition++) {
        if ((prefix_length > 0 && !matches_pattern("@(pc|yr|eV)", definition->name)) ||
            !matches_pattern(definition->pattern, text + prefix_length))
            continue;
        const char *prefix = *text == 'K' ? "k" : text;
        char base[UNIT_SYMBOL_SIZE];
        snprintf(base, sizeof base, "%.*s%s", prefix_length, prefix, definition->base);
        snprintf(symbol->name, sizeof symbol->name, "%.*s%s", prefix_length, prefix,
                 definition->name);
        symbol->is_parsec = strcmp(definition->name, "pc") == 0;
        *(strcmp(definition->name, "littleh") == 0 ? &symbol->multiplier : &symbol->scale) =
            definition->scale;
        return resolve_standard_symbol(base, symbol);
    }
    return false;
}

static bool resolve_symbol(const char *text, unit_symbol_t *symbol, error_info_t *error)
{
    *symbol = (unit_symbol_t){.multiplier = 1, .scale = 1};
    if (matches_pattern("@(?([cp])mpc|myr)", text))
        return fail_invalid_input(error, "\"%s\" has the prefix milli; mega is M, as in Mpc", text);
    if (matches_pattern("[cp]?([kKMG])pc", text))
        symbol->frame = *text++ == 'c' ? UNIT_FRAME_COMOVING : UNIT_FRAME_PHYSICAL;
    char parsec[sizeof "kpc"] = "";
    if (matches_pattern("?([kMG])pccm", text)) { /* yt's comoving lengths */
        snprintf(parsec, sizeof parsec, "%.*s", (int)(strlen(text) - strlen("cm")), text);
        text = parsec;
        symbol->frame = UNIT_FRAME_COMOVING;
    }
    if (resolve_defined_symbol(text, 0, symbol) || resolve_defined_symbol(text, 1, symbol))
        return true;
    *symbol = (unit_symbol_t){.multiplier = 1, .scale = 1};
    strcpy(symbol->name, text);
    /* The flag 1 translates "S" to seconds, as in "KM/S". "M" is more often a mass than a metre. */
    if (strcmp(text, "M") != 0)
        wcsutrne(1, symbol->name, nullptr);
    return resolve_standard_symbol(symbol->name, symbol) ||
           fail_invalid_input(error, "\"%s\" is not a known symbol", text);
}

/* In the FITS and VizieR standards, h is the hour and a is the year. They keep that meaning alone,
 * and in a rate that has none in cosmology, such as km/h or mas/a. */
static void resolve_time_symbols(unit_expression_t *expression)
{
    unit_factor_t *factors = expression->factors;
    if (expression->factor_count < 1 || expression->factor_count > 2 || factors[0].power != 1)
        return;
    char *last = factors[expression->factor_count - 1].symbol;
    bool is_year = strcmp(last, "a") == 0;
    const char *first = factors[0].symbol;
    bool has_rate = matches_pattern("@(m|km|deg|rad|arcmin|arcsec|mas|ct|count)", first) ||
                    (is_year && matches_pattern(DEFINITIONS[0].pattern, first));
    bool is_time = expression->factor_count == 1 || (factors[1].power == -1 && has_rate);
    if (is_time && (is_year || strcmp(last, "h") == 0))
        strcpy(last, is_year ? "yr" : "hr");
}

static bool resolve_expression(const char *text, unit_expression_t *expression,
                               unit_symbol_t symbols[UNIT_MAX_FACTORS], error_info_t *error)
{
    bool ok = unit_parse_expression(text, expression, error);
    if (ok)
        resolve_time_symbols(expression);
    for (size_t i = 0; ok && i < expression->factor_count; i++) {
        ok = resolve_symbol(expression->factors[i].symbol, &symbols[i], error);
        expression->multiplier *= powl(symbols[i].multiplier, expression->factors[i].power);
    }
    if (!ok)
        error_add_context(error, "cannot interpret the unit \"%.100s\"", text);
    return ok;
}

bool unit_parse(const char *text, unit_t *unit, error_info_t *error)
{
    unit_expression_t expression;
    unit_symbol_t symbols[UNIT_MAX_FACTORS];
    if (!resolve_expression(text, &expression, symbols, error))
        return false;
    *unit = (unit_t){.function = expression.function,
                     .scale = expression.multiplier,
                     .has_multiplier = expression.multiplier != 1};
    bool has_parsec = false, has_a = false;
    double length_power = 0;
    for (size_t i = 0; i < expression.factor_count; i++) {
        const unit_symbol_t *symbol = &symbols[i];
        double power = expression.factors[i].power;
        bool is_a = strcmp(symbol->name, "scale_factor") == 0;
        unit->scale *= powl(symbol->scale, power);
        for (size_t j = 0; j < UNIT_DIMENSION_COUNT; j++)
            unit->powers[j] += power * symbol->powers[j];
        unit->powers[DEX_DIMENSION] += strcmp(symbol->name, "dex") == 0 ? power : 0;
        unit->h_power += strcmp(symbol->name, "littleh") == 0 ? power : 0;
        unit->a_power += is_a || symbol->frame == UNIT_FRAME_COMOVING ? power : 0;
        length_power += symbol->is_parsec && !symbol->frame ? power : 0;
        has_parsec |= symbol->is_parsec;
        has_a |= is_a;
    }
    /* A length in cm can be comoving, but the length in km/s cannot. */
    if (!has_parsec && unit->powers[WCSUNITS_TIME] == 0)
        length_power = unit->powers[WCSUNITS_LENGTH];
    if (!has_a && expression.frame == UNIT_FRAME_COMOVING)
        unit->a_power += length_power;
    else if (!has_a && expression.frame == UNIT_FRAME_UNSTATED)
        unit->unstated_length_power = length_power;
    if (expression.factor_count == 1 && unit->powers[DEX_DIMENSION] == 1 && !unit->function) {
        unit->powers[DEX_DIMENSION] = 0;
        unit->function = UNIT_LOG10;
    }
    /* wcslib's steradian is independent of its degree. */
    unit->scale *= powl(DEGREES_PER_RADIAN, 2 * unit->powers[WCSUNITS_SOLID_ANGLE]);
    unit->powers[WCSUNITS_PLANE_ANGLE] += 2 * unit->powers[WCSUNITS_SOLID_ANGLE];
    unit->powers[WCSUNITS_SOLID_ANGLE] = 0;
    return true;
}

bool unit_is_valid(const char *text)
{
    return unit_parse(text, &(unit_t){}, &(error_info_t){});
}

bool unit_is_scaled(const char *text)
{
    unit_t unit;
    return unit_parse(text, &unit, &(error_info_t){}) &&
           (unit.function || unit.has_multiplier || unit.h_power != 0 || unit.a_power != 0);
}

bool unit_is_logarithmic(const char *text)
{
    unit_t unit;
    return unit_parse(text, &unit, &(error_info_t){}) &&
           (unit.function || unit.powers[WCSUNITS_MAGNITUDE] == 1);
}

bool unit_parse_quantity(const char *text, double *value, const char **unit)
{
    char *end = nullptr;
    text += strspn(text, " ");
    *value = strtod(text, &end);
    if (!number_parse_real(text, (size_t)(end - text), value))
        return false;
    if (*end == '^' || strncmp(end, "**", 2) == 0) {
        /* The number is the base of a power, so it belongs to the unit. */
        *value = copysign(1, *value);
        *unit = text + strspn(text, "+-");
    } else {
        *unit = end + strspn(end, " *");
        *unit += strncmp(*unit, "x10", 3) == 0;
    }
    /* A unit needs a symbol, or "1 200" would be a quantity. */
    unit_expression_t expression;
    return !**unit ||
           (unit_is_valid(*unit) && unit_parse_expression(*unit, &expression, &(error_info_t){}) &&
            expression.factor_count > 0);
}

bool unit_standardize_symbols(const char *text, unit_expression_t *expression)
{
    unit_symbol_t symbols[UNIT_MAX_FACTORS];
    if (!resolve_expression(text, expression, symbols, &(error_info_t){}))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < expression->factor_count; i++) {
        expression->factors[count].power = expression->factors[i].power;
        snprintf(expression->factors[count].symbol, UNIT_SYMBOL_SIZE, "%.31s", symbols[i].name);
        count += *symbols[i].name != '\0';
    }
    expression->factor_count = count;
    return true;
}
