#include "table/read/json/scanner.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "table/text/parse/plain_number.h"
#include "table/unicode.h"

#include <ctype.h>
#include <jansson.h>

constexpr size_t MAX_ROW_BYTES = 1 << 20;
constexpr size_t WINDOW_BYTES = 4 * MAX_ROW_BYTES;
constexpr size_t MAX_NESTING_DEPTH = 1000;

static size_t get_offset(const json_scanner_t *scanner)
{
    return scanner->window_offset + (size_t)(scanner->next - scanner->window.data);
}

static bool fail_row_size(const json_scanner_t *scanner, error_info_t *error)
{
    return fail_with_code(error, ERROR_TOO_LARGE,
                          "row %zu of the JSON exceeds the limit of 1 MB; expected an array of "
                          "rows, such as [{\"x\": 1}, {\"x\": 2}]",
                          MAX(scanner->row_count, 1));
}

static bool fail_syntax(const json_scanner_t *scanner, const char *expected, error_info_t *error)
{
    if (get_offset(scanner) == scanner->size)
        return fail_invalid_input(error, "the JSON is truncated in row %zu", scanner->row_count);
    if (scanner->next == scanner->window.data + scanner->window.size)
        return fail_row_size(scanner, error);
    return fail_invalid_input(error, "the JSON is not valid at byte %zu, in row %zu: expected %s",
                              get_offset(scanner) + 1, MAX(scanner->row_count, 1), expected);
}

static bool load_window(json_scanner_t *scanner, size_t offset, error_info_t *error)
{
    bool ok = file_read_padded(scanner->fd, offset, MIN(WINDOW_BYTES, scanner->size - offset),
                               &scanner->window, error);
    scanner->window_offset = offset;
    scanner->next = scanner->window.data;
    return ok;
}

static char peek_char(json_scanner_t *scanner)
{
    while (*scanner->next == ' ' || *scanner->next == '\n' || *scanner->next == '\r' ||
           *scanner->next == '\t')
        scanner->next++;
    return *scanner->next;
}

static bool accept_char(json_scanner_t *scanner, char expected)
{
    bool found = peek_char(scanner) == expected;
    scanner->next += found;
    return found;
}

/* The skip_ functions advance past one element of the grammar. On a syntax error they return false,
 * with `next` at the offending byte. The padding after the window stops them at its end. */

static bool skip_escape(json_scanner_t *scanner)
{
    char code = *++scanner->next;
    if (!code || !strchr("\"\\/bfnrtu", code))
        return false;
    scanner->next++;
    for (int i = 0; code == 'u' && i < 4; i++, scanner->next++)
        if (!isxdigit((unsigned char)*scanner->next))
            return false;
    return true;
}

static bool skip_string(json_scanner_t *scanner)
{
    for (const char *next = scanner->next + 1;;) {
        bytes16_t bytes = *(const bytes16_t *)next;
        uint64_t stop_mask =
            get_lane_mask((bytes16_t)((bytes < ' ') | (bytes == '"') | (bytes == '\\')));
        if (stop_mask == 0) {
            next += sizeof bytes;
            continue;
        }
        next += __builtin_ctzll(stop_mask);
        scanner->next = next + (*next == '"');
        if (*next != '\\')
            return *next == '"';
        if (!skip_escape(scanner))
            return false;
        next = scanner->next;
    }
}

/* Requires at least one digit. */
static bool skip_digits(json_scanner_t *scanner)
{
    const char *start = scanner->next;
    while (*scanner->next >= '0' && *scanner->next <= '9')
        scanner->next++;
    return scanner->next > start;
}

static bool skip_literal(json_scanner_t *scanner, const char *literal)
{
    for (; *literal && *literal == *scanner->next; literal++)
        scanner->next++;
    return !*literal;
}

/* Fast path without unpredictable branches. Returns the length of the sign, integer part and
 * fraction at `text`, or 0 if they are invalid or longer than PLAIN_MAX_LENGTH. */
static size_t get_mantissa_length(const char *text)
{
    size_t sign_length = *text == '-';
    uint64_t non_digit_mask = plain_get_non_digit_mask(text) & ~sign_length;
    size_t integer_end = (size_t)__builtin_ctzll(non_digit_mask);
    size_t has_point = text[integer_end] == '.';
    size_t length = (size_t)__builtin_ctzll(non_digit_mask & (non_digit_mask - has_point));
    bool has_leading_zero = (text[sign_length] == '0') & (integer_end > sign_length + 1);
    bool is_valid = (integer_end > sign_length) & !has_leading_zero & (length != integer_end + 1) &
                    (length <= PLAIN_MAX_LENGTH);
    return is_valid ? length : 0;
}

static bool skip_mantissa(json_scanner_t *scanner)
{
    scanner->next += *scanner->next == '-';
    return (skip_literal(scanner, "0") || skip_digits(scanner)) &&
           (!skip_literal(scanner, ".") || skip_digits(scanner));
}

static bool skip_number(json_scanner_t *scanner)
{
    size_t length = get_mantissa_length(scanner->next);
    scanner->next += length;
    if (length == 0 && scanner->next[*scanner->next == '-'] == 'I')
        return skip_literal(scanner, *scanner->next == '-' ? "-Infinity" : "Infinity");
    if (length == 0 && !skip_mantissa(scanner))
        return false;
    if ((*scanner->next | 0x20) != 'e')
        return true;
    scanner->next += 1 + (scanner->next[1] == '+' || scanner->next[1] == '-');
    return skip_digits(scanner);
}

static bool skip_scalar(json_scanner_t *scanner)
{
    switch (*scanner->next) {
    case '"':
        return skip_string(scanner);
    case 't':
        return skip_literal(scanner, "true");
    case 'f':
        return skip_literal(scanner, "false");
    case 'n':
        return skip_literal(scanner, "null");
    case 'N':
        return skip_literal(scanner, "NaN");
    default:
        return skip_number(scanner);
    }
}

/* Scans a member name and the colon after it. */
static bool scan_key(json_scanner_t *scanner, json_token_t *key)
{
    bool is_string = peek_char(scanner) == '"';
    const char *start = scanner->next + 1;
    if (!is_string || !skip_string(scanner))
        return false;
    *key = (json_token_t){JSON_TOKEN_STRING, {start, (size_t)(scanner->next - 1 - start), false}};
    return accept_char(scanner, ':');
}

static bool skip_value(json_scanner_t *scanner, size_t depth)
{
    char opening_bracket = peek_char(scanner);
    if (opening_bracket != '[' && opening_bracket != '{')
        return skip_scalar(scanner);
    if (depth == MAX_NESTING_DEPTH)
        return false;
    char closing_bracket = opening_bracket == '[' ? ']' : '}';
    scanner->next++;
    if (accept_char(scanner, closing_bracket))
        return true;
    do {
        json_token_t key;
        if ((opening_bracket == '{' && !scan_key(scanner, &key)) || !skip_value(scanner, depth + 1))
            return false;
    } while (accept_char(scanner, ','));
    return accept_char(scanner, closing_bracket);
}

static bool scan_value(json_scanner_t *scanner, json_token_t *token)
{
    char first = peek_char(scanner);
    const char *start = scanner->next;
    bool is_nested = first == '[' || first == '{';
    if (is_nested ? !skip_value(scanner, 0) : !skip_scalar(scanner))
        return false;
    size_t quote_size = first == '"';
    token->kind = is_nested ? JSON_TOKEN_NESTED : quote_size ? JSON_TOKEN_STRING : JSON_TOKEN_BARE;
    token->text =
        (text_cell_t){start + quote_size, (size_t)(scanner->next - start) - 2 * quote_size, false};
    return true;
}

/* Skips the value of a member of the envelope, and stores it unless jansson rejects it. */
static bool scan_envelope_member(json_scanner_t *scanner, json_token_t key)
{
    const char *start = scanner->next;
    if (!skip_value(scanner, 0) ||
        !text_is_utf8(key.text.text, (size_t)(scanner->next - key.text.text)))
        return false;
    json_object_setn_new(
        scanner->envelope, key.text.text, key.text.length,
        json_loadb(start, (size_t)(scanner->next - start), JSON_DECODE_ANY, nullptr));
    return true;
}

typedef enum {
    MEMBER_OTHER,
    MEMBER_OBJECT_ARRAY,
    MEMBER_ROWS /* an array of rows, with a conventional or the requested name */
} member_kind_t;

static member_kind_t classify_member(json_scanner_t scanner, text_cell_t name)
{
    if (!accept_char(&scanner, '['))
        return MEMBER_OTHER;
    char first = peek_char(&scanner);
    if (scanner.group)
        return cell_equals(name, scanner.group) ? MEMBER_ROWS : MEMBER_OTHER;
    bool is_conventional =
        cell_equals(name, "results") || cell_equals(name, "data") || cell_equals(name, "rows");
    if (is_conventional && first && strchr("{[]", first))
        return MEMBER_ROWS;
    return first == '{' ? MEMBER_OBJECT_ARRAY : MEMBER_OTHER;
}

/* The file starts with an object. If that is an envelope and not the first of several rows,
 * advances into its array of rows. */
static bool enter_envelope(json_scanner_t *scanner, error_info_t *error)
{
    json_scanner_t lookahead = *scanner;
    const char *rows = nullptr;
    size_t candidate_count = 0;
    bool is_conventional = false, is_scanned = accept_char(&lookahead, '{');
    json_token_t key;
    do {
        if (!(is_scanned = is_scanned && scan_key(&lookahead, &key)))
            break;
        member_kind_t kind = is_conventional ? MEMBER_OTHER : classify_member(lookahead, key.text);
        rows = kind == MEMBER_OTHER ? rows : lookahead.next;
        candidate_count += kind != MEMBER_OTHER;
        is_conventional |= kind == MEMBER_ROWS;
        is_scanned =
            kind == MEMBER_ROWS ? skip_value(&lookahead, 0) : scan_envelope_member(&lookahead, key);
    } while (is_scanned && accept_char(&lookahead, ','));
    bool is_first_of_several =
        is_scanned && accept_char(&lookahead, '}') && peek_char(&lookahead) == '{';
    if (!rows && scanner->group)
        return fail_invalid_field(error, "group", "the JSON has no array named \"%.100s\"",
                                  scanner->group);
    if (!rows || (is_first_of_several && !json_object_get(scanner->envelope, "next")))
        return true;
    if (candidate_count > 1 && !is_conventional)
        return fail_invalid_field(
            error, "group",
            "the JSON has %zu arrays of objects; set group to the name of the one with the rows",
            candidate_count);
    scanner->next = rows;
    scanner->closing_brackets = "]}";
    return accept_char(scanner, '[');
}

bool json_scanner_start(json_scanner_t *scanner, error_info_t *error)
{
    if (!load_window(scanner, 0, error))
        return false;
    scanner->next += text_get_bom_length(scanner->next, scanner->window.size);
    scanner->row_count = 0;
    scanner->closing_brackets = accept_char(scanner, '[') ? "]" : "";
    if (*scanner->closing_brackets)
        return true;
    json_decref(scanner->envelope);
    if (!(scanner->envelope = json_object()))
        return fail_no_memory(error);
    bool ok = enter_envelope(scanner, error);
    if (!*scanner->closing_brackets) {
        json_decref(scanner->envelope);
        scanner->envelope = nullptr;
    }
    return ok;
}

static bool scan_document_end(json_scanner_t *scanner, error_info_t *error)
{
    json_token_t key;
    if (scanner->envelope) {
        while (accept_char(scanner, ','))
            if (!scan_key(scanner, &key) || !scan_envelope_member(scanner, key))
                return fail_syntax(scanner, "a member", error);
        if (!accept_char(scanner, '}'))
            return fail_syntax(scanner, "a closing brace", error);
    }
    peek_char(scanner);
    return get_offset(scanner) == scanner->size ||
           fail_syntax(scanner, "the end of the file", error);
}

bool json_scanner_read_next_row(json_scanner_t *scanner, bool *found, error_info_t *error)
{
    size_t window_end = scanner->window_offset + scanner->window.size;
    if (window_end < scanner->size && window_end - get_offset(scanner) < MAX_ROW_BYTES &&
        !load_window(scanner, get_offset(scanner), error))
        return false;
    *found = *scanner->closing_brackets ? !accept_char(scanner, ']') : peek_char(scanner) != '\0';
    if (!*found)
        return scan_document_end(scanner, error);
    if (*scanner->closing_brackets && scanner->row_count > 0 && !accept_char(scanner, ','))
        return fail_syntax(scanner, "a comma", error);
    scanner->row_count++;
    scanner->row_offset = get_offset(scanner);
    scanner->member_count = 0;
    scanner->row_closing_bracket = accept_char(scanner, '{')   ? '}'
                                   : accept_char(scanner, '[') ? ']'
                                                               : '\0';
    return scanner->row_closing_bracket || fail_syntax(scanner, "a row object or array", error);
}

bool json_scanner_read_next_member(json_scanner_t *scanner, json_token_t *key, json_token_t *value,
                                   bool *found, error_info_t *error)
{
    *found = !accept_char(scanner, scanner->row_closing_bracket);
    if (!*found)
        return get_offset(scanner) - scanner->row_offset <= MAX_ROW_BYTES ||
               fail_row_size(scanner, error);
    if (scanner->member_count++ > 0 && !accept_char(scanner, ','))
        return fail_syntax(scanner, "a comma", error);
    *key = (json_token_t){};
    if (scanner->row_closing_bracket == '}' && !scan_key(scanner, key))
        return fail_syntax(scanner, "a name in double quotes, and a colon", error);
    return scan_value(scanner, value) || fail_syntax(scanner, "a valid value", error);
}

bool json_scanner_decode(const json_scanner_t *scanner, json_token_t token, buffer_t *output,
                         error_info_t *error)
{
    text_cell_t text = token.text;
    bool is_valid = true;
    buffer_clear(output);
    if (token.kind == JSON_TOKEN_STRING && memchr(text.text, '\\', text.length)) {
        json_t *string = json_loadb(text.text - 1, text.length + 2, JSON_DECODE_ANY, nullptr);
        is_valid = string != nullptr;
        buffer_append(output, json_string_value(string), json_string_length(string));
        json_decref(string);
    } else {
        is_valid = text_is_utf8(text.text, text.length);
        buffer_append(output, text.text, text.length);
    }
    if (output->failed)
        return fail_no_memory(error);
    return is_valid ||
           fail_invalid_input(
               error, "row %zu of the JSON has a string that is not valid Unicode, or has \\u0000",
               scanner->row_count);
}
