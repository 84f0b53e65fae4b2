#include "table/read/votable/row_decoder.h"

#include "common/macros.h"
#include "common/text/number.h"
#include "common/text/suggestion.h"
#include "table/read/schema.h"
#include "table/text/parse/cell.h"

#include <endian.h>
#include <stdlib.h>

constexpr size_t MAX_ROW_BYTES = 16 << 20;

static const char WHITESPACE[] = " \t\r\n";

static const struct {
    const char *name;
    record_field_kind_t kind;
    size_t size;
    size_t component_count;
} TYPES[] = {
    {"double", RECORD_FIELD_FLOAT, 8, 1},
    {"float", RECORD_FIELD_FLOAT, 4, 1},
    {"long", RECORD_FIELD_SIGNED, 8, 1},
    {"int", RECORD_FIELD_SIGNED, 4, 1},
    {"short", RECORD_FIELD_SIGNED, 2, 1},
    {"unsignedByte", RECORD_FIELD_UNSIGNED, 1, 1},
    {"boolean", RECORD_FIELD_LOGICAL, 1, 1},
    {"bit", RECORD_FIELD_BIT, 1, 1},
    {"char", RECORD_FIELD_UTF8, 1, 1},
    {"unicodeChar", RECORD_FIELD_UTF16, 2, 1},
    /* These two are not standard, but services write them and astropy reads them. */
    {"string", RECORD_FIELD_UTF8, 1, 1},
    {"unicodeString", RECORD_FIELD_UTF16, 2, 1},
    {"floatComplex", RECORD_FIELD_FLOAT, 4, 2},
    {"doubleComplex", RECORD_FIELD_FLOAT, 8, 2},
};

/* Parses an arraysize such as "3", "2x3", "*", "20*" or "3x*". */
static bool parse_arraysize(const char *text, votable_field_t *field, error_info_t *error)
{
    for (const char *next = text; next && !field->is_variable_length;) {
        char *end = nullptr;
        size_t size = strtoul(next, &end, 10);
        field->is_variable_length = *end == '*';
        field->element_count *= field->is_variable_length ? 1 : MIN(size, MAX_ROW_BYTES + 1);
        if (field->element_count > MAX_ROW_BYTES ||
            (!field->is_variable_length && (end == next || !strchr("x", *end))))
            return fail_invalid_input(error, "arraysize \"%.40s\" is not valid", text);
        next = *end == 'x' ? end + 1 : nullptr;
    }
    return true;
}

bool votable_add_field(votable_decoder_t *decoder, table_t *schema, column_t prototype,
                       const char *datatype, const char *arraysize,
                       const table_read_options_t *options, error_info_t *error)
{
    int type = LOOKUP_NAME(TYPES, datatype, "datatype", error);
    if (type < 0)
        return false;
    votable_field_t field = {.element = {.kind = TYPES[type].kind,
                                         .size = TYPES[type].size,
                                         .big_endian = true,
                                         .missing_markers = options->missing},
                             .element_count = TYPES[type].component_count,
                             .first_column = schema->column_count};
    if (!parse_arraysize(arraysize, &field, error))
        return false;
    field.element.blank_padded = !field.is_variable_length;
    prototype.type = record_field_get_column_type(&field.element);
    prototype.is_single_precision = record_field_is_single_precision(&field.element);
    field.is_string_array = prototype.type == COLUMN_TEXT && arraysize && strchr(arraysize, 'x');
    field.column_count = prototype.type == COLUMN_TEXT ? 1
                         : field.is_variable_length    ? 0
                                                       : field.element_count;
    if (field.column_count == 0)
        schema_warn_skipped_column(schema, prototype.name,
                                   "variable-length arrays are not supported");
    ARRAY_PUSH(&decoder->fields, field);
    if (decoder->fields.count > 2 * options->max_columns)
        return schema_fail_too_many_columns(options, error);
    return (!decoder->fields.failed || fail_no_memory(error)) &&
           schema_add_vector_columns(schema, &prototype, field.column_count, options, error);
}

void votable_set_null(votable_field_t *field, const char *text)
{
    record_field_t *element = &field->element;
    double real = 0;
    char *end = nullptr;
    if (element->kind == RECORD_FIELD_FLOAT) {
        if (number_parse_real(text, strlen(text), &real))
            record_field_set_null(element, real);
        return;
    }
    element->null_value = strtoll(text, &end, strcasestr(text, "0x") ? 16 : 10);
    element->has_null = end != text && !*end;
}

static bool store_token(const record_field_t *element, text_cell_t token, column_t *column,
                        size_t row, error_info_t *error)
{
    /* IRSA writes "-" for a missing number. */
    if (cell_equals(token, "-") ||
        missing_markers_contain(element->missing_markers, token.text, token.length))
        token = (text_cell_t){"", 0, false};
    if (element->kind == RECORD_FIELD_LOGICAL && token.length > 0)
        return record_field_decode(element, (record_span_t){token.text, 0, 1, column, row}, error);
    if (column->type == COLUMN_INTEGER && strncasecmp(token.text, "0x", 2) == 0)
        column->integers[row] = (int64_t)strtoull(token.text, nullptr, 16);
    else if (!cell_store_number(token, column, row, error))
        return false;
    if (element->kind == RECORD_FIELD_FLOAT && element->size == sizeof(float))
        column->reals[row] = (float)column->reals[row]; /* rounds as the binary serialisations do */
    if (column->type == COLUMN_INTEGER
            ? element->has_null && column->integers[row] == element->null_value
            : element->has_real_null && column->reals[row] == element->real_null)
        column_set_missing(column, row);
    return true;
}

bool votable_store_cell(votable_decoder_t *decoder, size_t index, const char *text,
                        error_info_t *error)
{
    const votable_field_t *field = &decoder->fields.items[index];
    column_t *columns = decoder->batch->columns + field->first_column;
    size_t row = decoder->batch->row_count - 1;
    if (field->column_count == 0)
        return true;
    if (columns->type == COLUMN_TEXT)
        return column_set_text(columns, row, text, strlen(text), error);
    text += strspn(text, WHITESPACE);
    const char *cell_text = text;
    bool is_empty = *text == '\0';
    bool has_all_values = true;
    for (size_t i = 0; i < field->column_count; i++) {
        text_cell_t token = {text,
                             field->element.kind == RECORD_FIELD_BIT ? *text != '\0'
                                                                     : strcspn(text, WHITESPACE),
                             false};
        has_all_values &= is_empty || token.length > 0;
        if (!store_token(&field->element, token, &columns[i], row, error))
            return false;
        text += token.length + strspn(text + token.length, WHITESPACE);
    }
    return (has_all_values && !*text) ||
           fail_invalid_input(
               error, "a cell of column \"%s\" does not have exactly %zu number%s: \"%.40s\"",
               columns->name, field->column_count, field->column_count == 1 ? "" : "s", cell_text);
}

/* Advances `cursor` past one field. Returns its bytes and sets `*size`. */
static const char *read_field_bytes(const votable_field_t *field, cursor_t *cursor, size_t *size)
{
    uint32_t declared_count = 0;
    if (field->is_variable_length)
        cursor_read(cursor, &declared_count, sizeof declared_count);
    size_t count = field->is_variable_length ? be32toh(declared_count) * field->element_count
                                             : field->element_count;
    *size = field->element.kind == RECORD_FIELD_BIT ? DIV_ROUND_UP(count, 8)
                                                    : count * field->element.size;
    return cursor_advance(cursor, *size);
}

/* Replaces the NUL padding between the strings of an array by the spaces that TABLEDATA has. */
static void pad_with_spaces(char *bytes, size_t size, size_t character_size)
{
    bool has_later_text = false;
    for (size_t end = size; end >= character_size; end -= character_size) {
        bool is_nul = !bytes[end - 1] && !bytes[end - character_size];
        if (is_nul && has_later_text)
            bytes[end - 1] = ' ';
        has_later_text |= !is_nul;
    }
}

/* `bytes` is in the decoder's `pending_bytes`, and may be modified. */
static bool decode_field(const votable_field_t *field, const char *bytes, size_t size,
                         bool is_missing, table_t *batch, error_info_t *error)
{
    if (field->is_string_array)
        pad_with_spaces((char *)bytes, size, field->element.size);
    for (size_t i = 0; i < field->column_count; i++) {
        record_span_t span = {bytes, 0, 1, &batch->columns[field->first_column + i],
                              batch->row_count - 1};
        record_field_t element = record_field_get_element(field->element, i, field->column_count);
        element.size = span.column->type == COLUMN_TEXT ? size : element.size;
        if (is_missing)
            column_set_missing(span.column, span.first_row);
        else if (!record_field_decode(&element, span, error))
            return false;
    }
    return true;
}

/* Advances `cursor` past one row, and stores the row in `batch` unless that is nullptr. */
static bool decode_row(const votable_decoder_t *decoder, cursor_t *cursor, table_t *batch,
                       error_info_t *error)
{
    size_t count = decoder->fields.count;
    const unsigned char *flags =
        cursor_advance(cursor, decoder->has_null_flags ? DIV_ROUND_UP(count, 8) : 0);
    for (size_t i = 0; i < count && !cursor->failed; i++) {
        size_t size = 0;
        const char *bytes = read_field_bytes(&decoder->fields.items[i], cursor, &size);
        if (batch && !decode_field(&decoder->fields.items[i], bytes, size,
                                   decoder->has_null_flags && (flags[i / 8] & (0x80 >> i % 8)),
                                   batch, error))
            return false;
    }
    return !cursor->failed;
}

static bool decode_complete_rows(votable_decoder_t *decoder, error_info_t *error)
{
    cursor_t cursor = {decoder->pending_bytes.data, decoder->pending_bytes.size, false};
    for (cursor_t lookahead = cursor; decode_row(decoder, &lookahead, nullptr, error) &&
                                      lookahead.remaining_size < cursor.remaining_size;)
        if (!table_resize_rows(decoder->batch, decoder->batch->row_count + 1, error) ||
            !decode_row(decoder, &cursor, decoder->batch, error))
            return false;
    if (cursor.remaining_size < decoder->pending_bytes.size)
        memmove(decoder->pending_bytes.data, cursor.next, cursor.remaining_size);
    decoder->pending_bytes.size = cursor.remaining_size;
    return cursor.remaining_size <= MAX_ROW_BYTES ||
           fail_with_code(error, ERROR_TOO_LARGE, "a row exceeds the limit of 16 MB");
}

/* Returns the value of a base64 digit, or -1. */
static int decode_base64_digit(char digit)
{
    return (digit >= 'A' && digit <= 'Z') * (digit - 'A' + 1) +
           (digit >= 'a' && digit <= 'z') * (digit - 'a' + 27) +
           (digit >= '0' && digit <= '9') * (digit - '0' + 53) + (digit == '+') * 63 +
           (digit == '/') * 64 - 1;
}

/* Appends the decoded bytes to `decoder->pending_bytes`. */
static bool append_base64(votable_decoder_t *decoder, const char *text, size_t length,
                          error_info_t *error)
{
    char *output = buffer_reserve(&decoder->pending_bytes, length);
    if (!output)
        return fail_no_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < length; i++) {
        int value = decode_base64_digit(text[i]);
        if (value >= 0) {
            decoder->pending_bits = decoder->pending_bits << 6 | (uint32_t)value;
            decoder->pending_bit_count += 6;
        } else if (text[i] == '=') {
            decoder->pending_bit_count = 0;
        } else if (!strchr(WHITESPACE, text[i])) {
            return fail_invalid_input(error,
                                      "the binary stream has byte 0x%02x, which is not base64",
                                      (unsigned char)text[i]);
        }
        if (decoder->pending_bit_count >= 8)
            output[count++] = (char)(decoder->pending_bits >> (decoder->pending_bit_count -= 8));
    }
    buffer_commit(&decoder->pending_bytes, count);
    return true;
}

bool votable_decode_base64(votable_decoder_t *decoder, const char *text, size_t length,
                           error_info_t *error)
{
    return append_base64(decoder, text, length, error) && decode_complete_rows(decoder, error);
}

bool votable_store_base64_cell(votable_decoder_t *decoder, size_t index, const char *text,
                               error_info_t *error)
{
    const votable_field_t *field = &decoder->fields.items[index];
    if (!append_base64(decoder, text, strlen(text), error))
        return false;
    cursor_t cursor = {decoder->pending_bytes.data, decoder->pending_bytes.size, false};
    size_t size = 0;
    const char *bytes = read_field_bytes(field, &cursor, &size);
    decoder->pending_bytes.size = decoder->pending_bit_count = 0;
    return !cursor.failed && cursor.remaining_size == 0
               ? decode_field(field, bytes, size, false, decoder->batch, error)
               : fail_invalid_input(error, "base64 cell %zu does not have the size of its FIELD",
                                    index + 1);
}
