/* wcslib accepts only the symbols of the FITS standard, and multipliers that are powers of ten. So
 * each symbol or number is replaced by a distinct base unit of wcslib, and the power of that base
 * unit in the result is the power of the symbol. */
#include "table/units/expression.h"

#include "common/buffer.h"
#include "common/macros.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wcslib/wcsunits.h>

static constexpr size_t MAX_TEXT_SIZE = 200;
static constexpr double MAX_POWER = 400;

/* In the order of wcslib's dimensions. */
static const char *const PLACEHOLDERS[UNIT_MAX_FACTORS] = {
    "deg", "sr",   "C",   "mol", "K",     "cd",  "kg",    "m",
    "s",   "beam", "bin", "bit", "count", "mag", "pixel", "Sun"};

/* The qualifiers of Rockstar's headers. */
static const struct {
    const char *text;
    unit_frame_t frame;
} QUALIFIERS[] = {
    {"(comoving)", UNIT_FRAME_COMOVING}, {"comoving", UNIT_FRAME_COMOVING},
    {"(physical)", UNIT_FRAME_PHYSICAL}, {"(physical, peculiar)", UNIT_FRAME_PHYSICAL},
    {"physical", UNIT_FRAME_PHYSICAL},   {"(proper)", UNIT_FRAME_PHYSICAL},
    {"(peculiar)", UNIT_FRAME_PHYSICAL}, {"proper", UNIT_FRAME_PHYSICAL},
};

/* Typeset and LaTeX spellings. No replacement is more than twice as long as its text. */
static const struct {
    const char *text, *replacement;
} SPELLINGS[] = {
    {"_{\\odot}", "sun"},
    {"_\\odot", "sun"},
    {"_{sun}", "sun"},
    {"☉", "sun"},
    {"⊙", "sun"},
    {"\\mathrm", ""},
    {"\\rm", ""},
    {"\\,", " "},
    {"$", ""},
    {"'", ""},
    {"{", "("},
    {"}", ")"},
    {"kms-1", "km/s"},
    {"kms^-1", "km/s"},
    {"**", "^"},
    {"×", "*"},
    {"·", "*"},
    {"−", "-"},
    {"⁻", "-"},
    {"¹", "1"},
    {"²", "2"},
    {"³", "3"},
    {"µ", "u"},
    {"μ", "u"},
    {"°", "deg"},
    {"olar mass", "olMass"},
    {"olar Mass", "olMass"},
    {" x ", " * "},
};

static const struct {
    const char *name;
    unit_function_t function;
} FUNCTIONS[] = {{"log10", UNIT_LOG10},  {"log_10", UNIT_LOG10}, {"log", UNIT_LOG10},
                 {"lg", UNIT_LOG10},     {"dex", UNIT_LOG10},    {"ln", UNIT_LN},
                 {"mag", UNIT_MAGNITUDE}};

typedef struct {
    const char *next;
    buffer_t output; /* the text for wcslib */
    unit_expression_t *expression;
    long double numbers[UNIT_MAX_FACTORS]; /* the value of each factor that has no symbol */
    bool follows_operand;
    size_t depth;
    bool has_divided[MAX_TEXT_SIZE * 2]; /* for each depth of parentheses */
} unit_translator_t;

/* Returns the text, without surrounding spaces, in `normalized`. */
static char *normalize_spellings(const char *text, char *normalized, unit_frame_t *frame)
{
    char *end = normalized;
    while (*text) {
        size_t i = 0;
        while (i < ARRAY_SIZE(SPELLINGS) &&
               strncmp(text, SPELLINGS[i].text, strlen(SPELLINGS[i].text)) != 0)
            i++;
        if (i == ARRAY_SIZE(SPELLINGS)) {
            *end++ = *text++;
            continue;
        }
        end = stpcpy(end, SPELLINGS[i].replacement);
        text += strlen(SPELLINGS[i].text);
    }
    *end = '\0';
    for (size_t i = 0; !*frame && i < ARRAY_SIZE(QUALIFIERS); i++) {
        char *qualifier = strstr(normalized, QUALIFIERS[i].text);
        if (qualifier) {
            memset(qualifier, ' ', strlen(QUALIFIERS[i].text));
            *frame = QUALIFIERS[i].frame;
        }
    }
    while (end > normalized && strchr(" ,", end[-1]))
        end--;
    *end = '\0';
    return normalized + strspn(normalized, " ");
}

/* Returns whether `text` is one parenthesised group. */
static bool is_one_group(const char *text)
{
    int depth = 0;
    do
        depth += (*text == '(') - (*text == ')');
    while (*text && *++text && depth > 0);
    return depth == 0 && !*text;
}

/* Returns the argument of the logarithm that encloses `text`, or else `text`. */
static char *strip_function(char *text, unit_function_t *function)
{
    size_t length = strlen(text);
    if (*text == '[' && text[length - 1] == ']') {
        *function = UNIT_LOG10;
        text[length - 1] = '\0';
        return text + 1;
    }
    for (size_t i = 0; i < ARRAY_SIZE(FUNCTIONS); i++) {
        size_t name_length = strlen(FUNCTIONS[i].name);
        if (strncasecmp(text, FUNCTIONS[i].name, name_length) != 0)
            continue;
        char *argument = text + name_length + strspn(text + name_length, " ");
        /* "mag" and "dex" are also symbols, as in "mag arcsec-2". */
        bool is_symbol = strchr("md", *FUNCTIONS[i].name);
        if (*argument == '(' ? is_one_group(argument) : !is_symbol && text[name_length] == ' ') {
            *function = FUNCTIONS[i].function;
            return argument;
        }
    }
    return text;
}

/* Parses a decimal number with no exponent, since the "e" of "m2erg" starts a symbol. */
static bool parse_decimal(const char **text, double *value)
{
    const char *digits = *text + (**text == '-' || **text == '+');
    size_t length = strspn(digits, "0123456789");
    if (digits[length] == '.' && isdigit((unsigned char)digits[length + 1]))
        length += 1 + strspn(digits + length + 1, "0123456789");
    char copy[UNIT_SYMBOL_SIZE] = "";
    if (length == 0 || length + 1 >= sizeof copy)
        return false;
    memcpy(copy, *text, (size_t)(digits + length - *text));
    *value = strtod(copy, nullptr);
    *text = digits + length;
    return true;
}

/* Translates the power after an operand, if there is one: "2", "-1", "^0.5" or "(1/2)". */
static bool translate_power(unit_translator_t *translator, error_info_t *error)
{
    const char *text = translator->next;
    bool has_operator = text[strspn(text, " ")] == '^';
    if (has_operator)
        text += strspn(text, " ^");
    bool has_parenthesis = *text == '(';
    text += has_parenthesis;
    double power = 1, denominator = 1;
    bool is_power = parse_decimal(&text, &power);
    if (is_power && has_parenthesis) {
        if (*text == '/' && (text++, !parse_decimal(&text, &denominator)))
            is_power = false;
        is_power = is_power && *text++ == ')';
    }
    translator->follows_operand = true;
    if (!is_power)
        return !has_operator || fail_invalid_input(error, "a number must follow ^ or **");
    if (!(fabs(power / denominator) <= MAX_POWER))
        return fail_invalid_input(error, "a power exceeds %g", MAX_POWER);
    buffer_printf(&translator->output, "^(%.17f)", power / denominator);
    translator->next = text;
    return true;
}

static bool translate_operator(unit_translator_t *translator, char symbol, error_info_t *error)
{
    bool *has_divided = &translator->has_divided[translator->depth];
    if (symbol == '*' && *has_divided)
        return fail_invalid_input(error, "a product after \"/\" is ambiguous; add parentheses");
    *has_divided |= symbol == '/';
    translator->follows_operand = false;
    buffer_append(&translator->output, &symbol, 1);
    return true;
}

static size_t get_symbol_length(const char *text)
{
    size_t length = 0;
    while (isalpha((unsigned char)text[length]) || text[length] == '_' || text[length] == '%')
        length++;
    /* The digits of h70 and h_100 are part of the symbol. */
    size_t digit_count = strspn(text + length, "0123456789");
    bool is_h = strncmp(text, "h_", length) == 0;
    return length > 0 && is_h && digit_count >= 2 ? length + digit_count : length;
}

static bool translate_factor(unit_translator_t *translator, error_info_t *error)
{
    unit_expression_t *expression = translator->expression;
    const char *text = translator->next;
    size_t index = expression->factor_count, length = get_symbol_length(text);
    if (index == UNIT_MAX_FACTORS || length >= UNIT_SYMBOL_SIZE)
        return fail_invalid_input(error, "it is too long");
    memcpy(expression->factors[index].symbol, text, length);
    translator->next += length;
    if (length == 0) {
        char *end = nullptr;
        translator->numbers[index] = strtold(text, &end);
        if (end == text || strchr("+-", *text))
            return fail_invalid_input(error, "unexpected \"%.20s\"", text);
        translator->next = end;
    }
    expression->factor_count++;
    buffer_append_text(&translator->output, PLACEHOLDERS[index]);
    return translate_power(translator, error);
}

static bool translate_token(unit_translator_t *translator, error_info_t *error)
{
    const char *text = translator->next;
    /* The x of VizieR's "1.5x10+11m" is a product. */
    bool is_product =
        translator->follows_operand && (strchr("*.", *text) || strncmp(text, "x10", 3) == 0);
    if (is_product || *text == '/') {
        translator->next++;
        return translate_operator(translator, is_product ? '*' : '/', error);
    }
    if (*text == ')' && translator->depth > 0) {
        translator->next++;
        translator->depth--;
        buffer_append_text(&translator->output, ")");
        return translate_power(translator, error);
    }
    if (translator->follows_operand && !translate_operator(translator, '*', error))
        return false;
    size_t opening_length = *text == '(' ? 1 : strncmp(text, "sqrt(", 5) == 0 ? 5 : 0;
    if (opening_length == 0)
        return translate_factor(translator, error);
    buffer_append(&translator->output, text, opening_length);
    translator->next += opening_length;
    translator->has_divided[++translator->depth] = false;
    return true;
}

/* Sets the power of each factor, and moves the numbers into the multiplier. */
static bool evaluate_powers(const unit_translator_t *translator, error_info_t *error)
{
    unit_expression_t *expression = translator->expression;
    double scale, powers[WCSUNITS_NTYPE];
    int function;
    if (translator->output.failed)
        return fail_no_memory(error);
    if (translator->depth > 0 || !translator->follows_operand ||
        wcsulexe(buffer_get_text(&translator->output), &function, &scale, powers, nullptr))
        return fail_invalid_input(error, "an operator or a parenthesis is unmatched");
    size_t symbol_count = 0;
    for (size_t i = 0; i < expression->factor_count; i++) {
        expression->factors[i].power = powers[i];
        if (*expression->factors[i].symbol)
            expression->factors[symbol_count++] = expression->factors[i];
        else
            expression->multiplier *= powl(translator->numbers[i], powers[i]);
    }
    expression->factor_count = symbol_count;
    return isnormal((double)expression->multiplier) ||
           fail_invalid_input(error, "its multiplier is zero or out of range");
}

bool unit_parse_expression(const char *text, unit_expression_t *expression, error_info_t *error)
{
    *expression = (unit_expression_t){.multiplier = 1};
    if (strlen(text) >= MAX_TEXT_SIZE)
        return fail_invalid_input(error, "it is too long");
    char normalized[2 * MAX_TEXT_SIZE];
    unit_translator_t translator = {
        .next = strip_function(normalize_spellings(text, normalized, &expression->frame),
                               &expression->function),
        .expression = expression};
    /* VizieR writes "---" for a dimensionless value. */
    if (!translator.next[strspn(translator.next, "- ")])
        return true;
    bool ok = true;
    while (ok && *(translator.next += strspn(translator.next, " ")))
        ok = translate_token(&translator, error);
    ok = ok && evaluate_powers(&translator, error);
    buffer_release(&translator.output);
    return ok;
}
