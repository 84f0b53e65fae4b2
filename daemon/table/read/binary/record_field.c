#include "table/read/binary/record_field.h"

#include "common/text/number.h"
#include "compute/simd.h"
#include "table/io/fits_file.h"
#include "table/read/options.h"
#include "table/text/parse/cell.h"
#include "table/unicode.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

bool record_field_is_supported(const record_field_t *field)
{
    if (field->kind > RECORD_FIELD_FLOAT)
        return true;
    return field->size == 8 || field->size == 4 || field->size == 2 ||
           (field->size == 1 && field->kind != RECORD_FIELD_FLOAT);
}

void record_field_set_null(record_field_t *field, double value)
{
    if (field->kind == RECORD_FIELD_FLOAT) {
        field->has_real_null = true;
        field->real_null = field->size == sizeof(float) ? (float)value : value;
    } else if (value == floor(value) && value >= -0x1p63 && value < 0x1p63) {
        field->has_null = true;
        field->null_value = (int64_t)value;
    }
}

/* Returns whether the scaled values are still integers. FITS stores unsigned integers as signed
 * ones with an integer `zero`. */
static bool has_integer_scaling(const record_field_t *field)
{
    if (!field->is_scaled)
        return true;
    if (field->scale != 1 || field->zero != floor(field->zero))
        return false;
    return field->size == 8 ? field->zero == 0x1p63 : fabs(field->zero) <= 0x1p53;
}

column_type_t record_field_get_column_type(const record_field_t *field)
{
    if (field->kind >= RECORD_FIELD_UTF8)
        return COLUMN_TEXT;
    bool is_real = field->kind == RECORD_FIELD_FLOAT || field->kind == RECORD_FIELD_ASCII_REAL ||
                   (field->kind == RECORD_FIELD_ASCII_INTEGER && field->is_scaled);
    return is_real || !has_integer_scaling(field) ? COLUMN_REAL : COLUMN_INTEGER;
}

bool record_field_is_single_precision(const record_field_t *field)
{
    return field->kind == RECORD_FIELD_FLOAT && field->size == sizeof(float) && !field->is_scaled;
}

bool record_field_may_overflow(const record_field_t *field)
{
    return field->size == 8 &&
           (field->kind == RECORD_FIELD_UNSIGNED ||
            (field->kind == RECORD_FIELD_SIGNED && field->is_scaled && has_integer_scaling(field)));
}

record_field_t record_field_get_element(record_field_t field, size_t index, size_t count)
{
    field.offset += field.kind == RECORD_FIELD_BIT ? index / 8 : index * field.size;
    /* Bits are packed from the most significant, but astropy writes a single bit at another
     * position. */
    field.mask = count == 1 ? 0xff : 0x80 >> index % 8;
    return field;
}

ALWAYS_INLINE uint64_t load_bits(const char *bytes, size_t size, bool big_endian)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return big_endian ? be64toh(word) >> (64 - 8 * size) : le64toh(word);
}

static double convert_half_float(uint64_t bits)
{
    int exponent = (int)(bits >> 10) & 31;
    double fraction = (double)(bits & 1023);
    double magnitude = exponent == 0 ? ldexp(fraction, -24) : ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31)
        magnitude = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 ? -magnitude : magnitude;
}

ALWAYS_INLINE double convert_bits_to_real(uint64_t bits, size_t size)
{
    union {
        uint64_t bits;
        double value;
    } as_double = {bits};
    union {
        uint32_t bits;
        float value;
    } as_float = {(uint32_t)bits};
    return size == 8 ? as_double.value : size == 4 ? as_float.value : convert_half_float(bits);
}

ALWAYS_INLINE int64_t convert_bits_to_integer(const record_field_t *field, uint64_t bits,
                                              size_t size)
{
    size_t unused_bit_count = 64 - 8 * size;
    return field->kind == RECORD_FIELD_SIGNED
               ? (int64_t)(bits << unused_bit_count) >> unused_bit_count
               : (int64_t)bits;
}

static void apply_nulls_and_scaling(record_field_t field, double *reals, size_t count)
{
    for (size_t i = 0; field.has_real_null && i < count; i++)
        reals[i] = reals[i] == field.real_null ? NAN : reals[i];
    /* The tolerance is healpy's. */
    for (size_t i = 0; field.is_healpix && i < count; i++)
        reals[i] = fabs(reals[i] - HEALPIX_UNSEEN) < -1e-5 * HEALPIX_UNSEEN ? NAN : reals[i];
    for (size_t i = 0; field.is_scaled && i < count; i++)
        reals[i] = field.zero + field.scale * reals[i];
}

/* Inlined for each constant `size`. */
ALWAYS_INLINE void decode_numbers(record_field_t field, record_span_t span, size_t size)
{
    const char *bytes = span.records + field.offset;
    double *reals = span.column->reals + span.first_row;
    int64_t *integers = span.column->integers + span.first_row;
    if (field.kind == RECORD_FIELD_FLOAT) {
        for (size_t i = 0; i < span.count; i++)
            reals[i] = convert_bits_to_real(
                load_bits(bytes + i * span.stride, size, field.big_endian), size);
        apply_nulls_and_scaling(field, reals, span.count);
        return;
    }
    bool is_integer = has_integer_scaling(&field);
    uint64_t shift = is_integer && field.is_scaled
                         ? (size == 8 ? UINT64_C(1) << 63 : (uint64_t)(int64_t)field.zero)
                         : 0;
    for (size_t i = 0; i < span.count; i++) {
        int64_t stored = convert_bits_to_integer(
            &field, load_bits(bytes + i * span.stride, size, field.big_endian), size);
        bool is_missing = field.has_null && stored == field.null_value;
        if (is_integer)
            integers[i] = is_missing ? INTEGER_MISSING : (int64_t)((uint64_t)stored + shift);
        else
            reals[i] = is_missing ? NAN : field.zero + field.scale * (double)stored;
    }
}

static bool decode_uint64_as_text(const record_field_t *field, const char *bytes, column_t *column,
                                  size_t row, error_info_t *error)
{
    uint64_t stored = load_bits(bytes, 8, field->big_endian);
    char text[NUMBER_TEXT_SIZE];
    int length =
        snprintf(text, sizeof text, "%" PRIu64, stored + ((uint64_t)field->is_scaled << 63));
    bool is_missing = field->has_null && (int64_t)stored == field->null_value;
    return column_set_text(column, row, text, is_missing ? 0 : (size_t)length, error);
}

static size_t get_unpadded_length(const char *text, size_t size)
{
    size_t length = strnlen(text, size);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

static text_cell_t trim_ascii_field(const record_field_t *field, const char *bytes)
{
    text_cell_t cell = {bytes, get_unpadded_length(bytes, field->size), false};
    for (; cell.length > 0 && *cell.text == ' '; cell.length--)
        cell.text++;
    return cell;
}

static bool is_null_text(const record_field_t *field, const char *bytes)
{
    return field->null_text && cell_equals(trim_ascii_field(field, bytes), field->null_text);
}

static bool decode_ascii_number(const record_field_t *field, const char *bytes, column_t *column,
                                size_t row, error_info_t *error)
{
    text_cell_t cell = trim_ascii_field(field, bytes);
    if (is_null_text(field, bytes) ||
        missing_markers_contain(field->missing_markers, cell.text, cell.length))
        cell.length = 0;
    bool ok = cell_store_number(cell, column, row, error);
    if (ok && field->implied_decimal_count > 0 && !memchr(cell.text, '.', cell.length))
        column->reals[row] /= pow(10, field->implied_decimal_count);
    if (field->is_scaled)
        column->reals[row] = field->zero + field->scale * column->reals[row];
    return ok;
}

static bool decode_text(const record_field_t *field, const char *bytes, column_t *column,
                        size_t row, error_info_t *error)
{
    buffer_t converted = {};
    size_t length =
        field->blank_padded ? get_unpadded_length(bytes, field->size) : strnlen(bytes, field->size);
    bool is_valid = true;
    if (is_null_text(field, bytes)) {
        length = 0;
    } else if (field->kind == RECORD_FIELD_STRING_POINTER) {
        const char *target = nullptr;
        memcpy(&target, bytes, sizeof target);
        bytes = target;
        length = bytes ? strlen(bytes) : 0;
    } else if (field->kind != RECORD_FIELD_UTF8) {
        const char *utf32_encoding = field->big_endian ? "UTF-32BE" : "UTF-32LE";
        is_valid = text_convert_encoding(
            "UTF-8", field->kind == RECORD_FIELD_UTF16 ? "UTF-16BE" : utf32_encoding, bytes,
            field->size, &converted);
        bytes = buffer_get_text(&converted);
        length = strlen(bytes);
    }
    bool ok = converted.failed ? fail_no_memory(error)
              : is_valid && text_is_utf8(bytes, length)
                  ? column_set_text(column, row, bytes, length, error)
                  : fail_invalid_input(error, "column \"%s\" has text that is not valid Unicode",
                                       column->name);
    buffer_release(&converted);
    return ok;
}

static bool decode_cell(const record_field_t *field, const char *bytes, column_t *column,
                        size_t row, error_info_t *error)
{
    switch (field->kind) {
    case RECORD_FIELD_LOGICAL:
        column->integers[row] = *bytes && strchr("Tt1", *bytes)   ? 1
                                : *bytes && strchr("Ff0", *bytes) ? 0
                                                                  : INTEGER_MISSING;
        return true;
    case RECORD_FIELD_BIT:
        column->integers[row] = ((unsigned char)*bytes & field->mask) != 0;
        return true;
    case RECORD_FIELD_SIGNED:
    case RECORD_FIELD_UNSIGNED:
        return decode_uint64_as_text(field, bytes, column, row, error);
    case RECORD_FIELD_ASCII_INTEGER:
    case RECORD_FIELD_ASCII_REAL:
        return decode_ascii_number(field, bytes, column, row, error);
    default:
        return decode_text(field, bytes, column, row, error);
    }
}

bool record_field_decode(const record_field_t *field, record_span_t span, error_info_t *error)
{
    if (field->kind > RECORD_FIELD_FLOAT || span.column->type == COLUMN_TEXT) {
        for (size_t i = 0; i < span.count; i++)
            if (!decode_cell(field, span.records + field->offset + i * span.stride, span.column,
                             span.first_row + i, error))
                return false;
    } else if (field->size == 8) {
        decode_numbers(*field, span, 8);
    } else if (field->size == 4) {
        decode_numbers(*field, span, 4);
    } else if (field->size == 2) {
        decode_numbers(*field, span, 2);
    } else {
        decode_numbers(*field, span, 1);
    }
    return true;
}
