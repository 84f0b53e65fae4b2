#include "table/text/parse/cell.h"

#include "common/macros.h"
#include "common/text/number.h"

#include <ctype.h>
#include <stdio.h>

constexpr size_t MAX_NUMBER_LENGTH = 400; /* the largest double has 309 digits */

static bool equals_ignoring_case(const char *text, size_t length, const char *word)
{
    return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

bool cell_contains(text_cell_t cell, const char *substring)
{
    return memmem(cell.text, cell.length, substring, strlen(substring)) != nullptr;
}

bool cell_matches(text_cell_t cell, const char *pattern, int flags)
{
    char text[100];
    snprintf(text, sizeof text, "%.*s", (int)cell.length, cell.length ? cell.text : "");
    return cell.length < sizeof text && fnmatch(pattern, text, FNM_EXTMATCH | flags) == 0;
}

text_cell_t cell_find_suffix(text_cell_t cell, const char *label)
{
    const char *match = memmem(cell.text, cell.length, label, strlen(label));
    return match ? cell_from_range(match + strlen(label), cell.text + cell.length)
                 : (text_cell_t){"", 0, false};
}

text_cell_t cell_skip(text_cell_t cell, const char *characters)
{
    return cell_from_range(cell.text + MIN(strspn(cell.text, characters), cell.length),
                           cell.text + cell.length);
}

text_cell_t cell_slice(text_cell_t cell, size_t start, size_t end)
{
    while (start < end && isblank((unsigned char)cell.text[end - 1]))
        end--;
    return cell_skip((text_cell_t){cell.text + start, end - start, false}, " \t");
}

text_cell_t cell_take_word(text_cell_t *text, const char *separators)
{
    text_cell_t word = *text = cell_skip(*text, separators);
    while (text->length > 0 && (!*text->text || !strchr(separators, *text->text)))
        *text = (text_cell_t){text->text + 1, text->length - 1, false};
    return cell_from_range(word.text, text->text);
}

bool cell_is_missing_marker(const char *text, size_t length)
{
    static const char *const MARKERS[] = {"",     "nan",  "-nan", "+nan", "null", "n/a",
                                          "#n/a", "<na>", "--",   "\\n",  "...",  "indef"};
    for (size_t i = 0; length <= strlen("indef") && i < ARRAY_SIZE(MARKERS); i++)
        if (equals_ignoring_case(text, length, MARKERS[i]))
            return true;
    /* These two are case-sensitive, because "Na" and "none" are ordinary text. */
    return (length == 2 || length == 4) && memcmp(text, length == 2 ? "NA" : "None", length) == 0;
}

bool cell_is_totals_label(const char *text, size_t length)
{
    length -= length > 0 && text[length - 1] == ':';
    return equals_ignoring_case(text, length, "total") ||
           equals_ignoring_case(text, length, "sum") ||
           equals_ignoring_case(text, length, "totals") ||
           equals_ignoring_case(text, length, "grand total");
}

bool cell_is_formula(const char *text, size_t length)
{
    text_cell_t cell = cell_skip((text_cell_t){text, length, false}, "' ");
    if (cell.length == 0 || !strchr("=+-@\t\r", *cell.text))
        return false;
    /* A signed number, or a declination such as -12:30:05.1, is not a formula. */
    return !strchr("+-", *cell.text) ||
           cell_skip(cell_from_range(cell.text + 1, text + length), "0123456789:. ").length > 0;
}

/* State for rewriting the input [next, end) into `text` in C syntax. */
typedef struct {
    const char *next;
    const char *end;
    char text[MAX_NUMBER_LENGTH + 4];
    size_t length;
} normalized_number_t;

static bool consume_prefix(normalized_number_t *number, const char *prefix)
{
    bool found = cell_starts_with(cell_from_range(number->next, number->end), prefix);
    number->next += found ? strlen(prefix) : 0;
    return found;
}

static bool copy_sign(normalized_number_t *number)
{
    if (!consume_prefix(number, "-") && !consume_prefix(number, "\u2212"))
        return consume_prefix(number, "+");
    number->text[number->length++] = '-';
    return true;
}

static size_t copy_digits(normalized_number_t *number)
{
    size_t count = 0;
    for (; number->next < number->end && isdigit((unsigned char)*number->next); count++)
        number->text[number->length++] = *number->next++;
    return count;
}

static bool consume_group_separator(normalized_number_t *number, char decimal)
{
    return consume_prefix(number, decimal == '.' ? "," : ".") || consume_prefix(number, " ") ||
           consume_prefix(number, "\u00a0") || consume_prefix(number, "\u202f");
}

/* Also accepts Fortran's 1.5D+10, and its 1.5-120 for three-digit exponents. Returns 0 if the
 * remaining input is not an exponent, and otherwise its CELL_ flags. */
static unsigned copy_exponent(normalized_number_t *number, bool has_fraction)
{
    bool is_c_style = consume_prefix(number, "e") || consume_prefix(number, "E");
    bool is_fortran_style =
        !is_c_style && (consume_prefix(number, "D") || consume_prefix(number, "d"));
    number->text[number->length++] = 'e';
    bool has_sign = copy_sign(number);
    bool has_three_digits =
        number->end - number->next == 3 && *number->next >= '1' && *number->next <= '3';
    bool is_allowed = is_c_style || (is_fortran_style ? has_fraction || has_sign
                                                      : has_fraction && has_three_digits);
    if (!is_allowed || copy_digits(number) == 0 || number->next != number->end)
        return 0;
    return CELL_REAL | (is_c_style || is_fortran_style ? CELL_EXPONENT : CELL_BARE_EXPONENT);
}

/* Returns the CELL_ flags of `cell` under the given `decimal` mark, or 0 if it is not a number. */
static unsigned normalize_number(text_cell_t cell, char decimal, normalized_number_t *number)
{
    if (cell.length > MAX_NUMBER_LENGTH)
        return 0;
    number->next = cell.text;
    number->end = cell.text + cell.length;
    number->length = 0;
    copy_sign(number);
    size_t remaining_length = (size_t)(number->end - number->next);
    if (equals_ignoring_case(number->next, remaining_length, "inf") ||
        equals_ignoring_case(number->next, remaining_length, "infinity")) {
        number->length = (size_t)(stpcpy(number->text + number->length, "inf") - number->text);
        return CELL_NUMBER | CELL_REAL;
    }
    unsigned flags = CELL_NUMBER;
    bool has_leading_zero = remaining_length > 0 && *number->next == '0';
    size_t digit_count = copy_digits(number);
    while (digit_count >= 1 && digit_count <= 3 && !has_leading_zero &&
           consume_group_separator(number, decimal)) {
        flags |= CELL_GROUPED;
        if (copy_digits(number) != 3)
            return 0;
    }
    if (consume_prefix(number, decimal == '.' ? "." : ",")) {
        flags |= CELL_REAL;
        number->text[number->length++] = '.';
        digit_count += copy_digits(number);
    }
    if (number->next < number->end) {
        unsigned exponent_flags = copy_exponent(number, flags & CELL_REAL);
        flags = exponent_flags && !(flags & CELL_GROUPED) ? flags | exponent_flags : 0;
    }
    number->text[number->length] = '\0';
    return digit_count > 0 ? flags : 0;
}

static unsigned add_integer_flags(unsigned flags, const normalized_number_t *number)
{
    int64_t value = 0;
    bool is_in_range =
        (flags & CELL_REAL) ||
        (number_parse_integer(number->text, number->length, &value) && value != INTEGER_MISSING);
    const char *digits = number->text + (*number->text == '-');
    if (!(flags & CELL_REAL) && digits[0] == '0' && digits[1])
        flags |= CELL_LEADING_ZERO;
    if (!is_in_range)
        return flags | CELL_INT64_OVERFLOW | CELL_ABOVE_2_53;
    return llabs(value) > INT64_C(1) << 53 ? flags | CELL_ABOVE_2_53 : flags;
}

/* Returns 1 for true, 0 for false, and -1 for other text. */
static int parse_boolean(text_cell_t cell)
{
    return equals_ignoring_case(cell.text, cell.length, "true")    ? 1
           : equals_ignoring_case(cell.text, cell.length, "false") ? 0
                                                                   : -1;
}

unsigned cell_classify(text_cell_t cell)
{
    if (cell_is_missing_marker(cell.text, cell.length))
        return cell.length > 0 ? CELL_MISSING : CELL_EMPTY;
    if (isalpha((unsigned char)*cell.text) && (*cell.text | 0x20) != 'i') /* i may start inf */
        return parse_boolean(cell) >= 0 ? CELL_BOOLEAN : CELL_TEXT;
    normalized_number_t point_number, comma_number;
    unsigned point_flags = normalize_number(cell, '.', &point_number);
    unsigned comma_flags = normalize_number(cell, ',', &comma_number);
    if (point_flags && comma_flags && point_flags != comma_flags)
        return CELL_NUMBER |
               (point_flags & CELL_REAL ? CELL_AMBIGUOUS_POINT : CELL_AMBIGUOUS_COMMA);
    if (point_flags && strcmp(point_number.text, "-0") == 0)
        return CELL_NUMBER | CELL_REAL; /* an integer would lose the sign, as of -0 degrees */
    if (point_flags)
        return add_integer_flags(point_flags, &point_number) | (comma_flags ? 0 : CELL_NEEDS_POINT);
    return comma_flags ? add_integer_flags(comma_flags, &comma_number) | CELL_NEEDS_COMMA
                       : CELL_TEXT;
}

column_type_t cell_infer_column_type(unsigned flags, char decimal)
{
    if (flags & (CELL_TEXT | (decimal == '.' ? CELL_NEEDS_COMMA : CELL_NEEDS_POINT)))
        return COLUMN_TEXT;
    if (!(flags & CELL_DECLARED_NUMERIC) &&
        ((flags & (CELL_QUOTED | CELL_NUMBER)) == CELL_QUOTED ||
         (flags & (CELL_BARE_EXPONENT | CELL_EXPONENT)) == CELL_BARE_EXPONENT))
        return COLUMN_TEXT;
    if (flags & CELL_BOOLEAN)
        return flags & CELL_NUMBER ? COLUMN_TEXT : COLUMN_INTEGER;
    if (!(flags & (CELL_NUMBER | CELL_QUOTED)) ||
        (flags & (CELL_REAL | (decimal == '.' ? CELL_AMBIGUOUS_POINT : CELL_AMBIGUOUS_COMMA))))
        return COLUMN_REAL;
    bool is_label = (flags & CELL_LEADING_ZERO) && !(flags & CELL_DECLARED_NUMERIC);
    return is_label || (flags & CELL_INT64_OVERFLOW) ? COLUMN_TEXT : COLUMN_INTEGER;
}

unsigned cell_get_compatible_flags(unsigned flags)
{
    const unsigned real_flags = CELL_NUMBER | CELL_REAL | CELL_NEEDS_POINT | CELL_AMBIGUOUS_POINT |
                                CELL_INT64_OVERFLOW | CELL_LEADING_ZERO | CELL_EXPONENT;
    column_type_t type = cell_infer_column_type(flags, '.');
    bool has_reals = type == COLUMN_REAL && (flags & (CELL_REAL | CELL_AMBIGUOUS_POINT));
    return flags | CELL_MISSING | (has_reals ? real_flags : 0) |
           (type == COLUMN_INTEGER ? CELL_ABOVE_2_53 : 0);
}

void cell_warn_if_rounded(table_t *schema, const column_t *column, unsigned flags)
{
    if (column->type == COLUMN_REAL && (flags & CELL_ABOVE_2_53))
        warning_list_add(&schema->warnings, "integers_rounded",
                         "column \"%s\" is real, so its integers above 2^53 were rounded; to keep "
                         "them exact, write all its numbers without a point or an exponent",
                         column->name);
}

/* Writes at most `cell.length` bytes and a NUL to `output`, and returns the length with the NUL. */
static size_t unquote_cell(text_cell_t cell, char *output)
{
    size_t length = cell.quoted ? 0 : cell.length;
    memcpy(output, cell.text, length);
    bool is_escaped = cell.quoted && cell.length > 1 && *cell.text == '\'' &&
                      cell_is_formula(cell.text, cell.length);
    for (size_t i = is_escaped; cell.quoted && i < cell.length; i += 1 + (cell.text[i] == '"'))
        output[length++] = cell.text[i];
    output[length] = '\0';
    return length + 1;
}

const char *cell_duplicate(text_cell_t cell, arena_t *arena)
{
    char *text = cell.length > 0 ? arena_allocate(arena, cell.length + 1, 1) : nullptr;
    return text && unquote_cell(cell, text) ? text : "";
}

static bool store_text(text_cell_t cell, column_t *column, size_t row, error_info_t *error)
{
    bool is_missing =
        cell.quoted ? cell.length == 0 : cell_is_missing_marker(cell.text, cell.length);
    column->text_offsets[row] = is_missing ? 0 : column->text.size;
    char *text = is_missing ? nullptr : buffer_reserve(&column->text, cell.length + 1);
    if (text)
        buffer_commit(&column->text, unquote_cell(cell, text));
    return !column->text.failed || fail_no_memory(error);
}

static void store_normalized_number(const normalized_number_t *number, column_t *column, size_t row)
{
    if (column->type == COLUMN_INTEGER)
        number_parse_integer(number->text, number->length, &column->integers[row]);
    else if (!number_parse_real(number->text, number->length, &column->reals[row]))
        column->reals[row] =
            strtod(number->text, nullptr); /* out of range: gives zero or infinity */
}

bool cell_store(text_cell_t cell, char decimal, column_t *column, size_t row, error_info_t *error)
{
    if (column->type == COLUMN_TEXT)
        return store_text(cell, column, row, error);
    normalized_number_t number;
    if (normalize_number(cell, decimal, &number))
        store_normalized_number(&number, column, row);
    else if (parse_boolean(cell) >= 0)
        column->integers[row] = parse_boolean(cell);
    else
        column_set_missing(column, row); /* the only other possibility in a numeric column */
    return true;
}

bool cell_store_number(text_cell_t cell, column_t *column, size_t row, error_info_t *error)
{
    normalized_number_t number;
    unsigned flags = normalize_number(cell, '.', &number);
    bool is_in_range =
        column->type == COLUMN_REAL ||
        (flags && !(add_integer_flags(flags, &number) & (CELL_REAL | CELL_INT64_OVERFLOW)));
    if (flags && is_in_range && !(flags & CELL_GROUPED)) {
        store_normalized_number(&number, column, row);
        return true;
    }
    column_set_missing(column, row);
    return cell_is_missing_marker(cell.text, cell.length) ||
           (column->type == COLUMN_INTEGER && cell_equals(cell, "-9223372036854775808")) ||
           fail_invalid_input(error, "column \"%s\" is declared as %s, but has \"%.*s\"",
                              column->name, column_get_type_name(column->type),
                              (int)MIN(cell.length, 40), cell.text);
}
