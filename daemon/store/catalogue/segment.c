#include "store/catalogue/segment.h"

#include "common/macros.h"
#include "common/text/number.h"
#include "compute/simd.h"
#include "store/catalogue/decimal32.h"

#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are little-endian");

/* The values are stored in the database. */
typedef enum : uint64_t {
    ENCODING_FLOAT64 = 0,
    ENCODING_FLOAT32 = 1,
    ENCODING_INT64 = 2,
    ENCODING_INT32 = 3, /* INT32_MIN denotes a missing value */
    ENCODING_TEXT = 4,
    ENCODING_DECIMAL32 = 5,
} segment_encoding_t;

static const struct {
    column_type_t type;
    size_t cell_bytes;
} ENCODINGS[] = {
    [ENCODING_FLOAT64] = {COLUMN_REAL, 8},  [ENCODING_FLOAT32] = {COLUMN_REAL, 4},
    [ENCODING_INT64] = {COLUMN_INTEGER, 8}, [ENCODING_INT32] = {COLUMN_INTEGER, 4},
    [ENCODING_TEXT] = {COLUMN_TEXT, 0},     [ENCODING_DECIMAL32] = {COLUMN_REAL, 4},
};

/* Each narrow_* function converts the cells to 32 bits, and returns whether that was lossless. */
VECTORISED static bool narrow_to_floats(const double *reals, size_t row_count, float *output)
{
    int64_t inexact = 0;
    for (size_t row = 0; row < row_count; row++) {
        output[row] = (float)reals[row];
        inexact |= islessgreater((double)output[row], reals[row]);
    }
    return !inexact;
}

VECTORISED static bool narrow_to_decimals(const double *reals, size_t row_count,
                                          decimal32_t *output)
{
    int64_t inexact = 0;
    for (size_t row = 0; row < row_count; row++)
        output[row] = decimal32_encode(reals[row]);
    for (size_t row = 0; row < row_count; row++)
        inexact |= (decimal32_decode(output[row]) != reals[row]) & !isnan(reals[row]);
    return !inexact;
}

VECTORISED static bool narrow_integers(const int64_t *integers, size_t row_count, int32_t *output)
{
    int64_t inexact = 0;
    for (size_t row = 0; row < row_count; row++) {
        bool is_missing = integers[row] == INTEGER_MISSING;
        output[row] = is_missing ? INT32_MIN : (int32_t)integers[row];
        inexact |= !is_missing && (integers[row] <= INT32_MIN || integers[row] > INT32_MAX);
    }
    return !inexact;
}

/* Converts in blocks, to stop early if `encoding` is lossy. */
static bool narrow_column(segment_encoding_t encoding, const column_t *column, size_t row_count,
                          void *output)
{
    const size_t block_size = 256;
    bool is_exact = true;
    for (size_t first_row = 0; is_exact && first_row < row_count; first_row += block_size) {
        size_t count = MIN(block_size, row_count - first_row);
        void *block = (uint32_t *)output + first_row;
        is_exact = encoding == ENCODING_INT32
                       ? narrow_integers(column->integers + first_row, count, block)
                   : encoding == ENCODING_FLOAT32
                       ? narrow_to_floats(column->reals + first_row, count, block)
                       : narrow_to_decimals(column->reals + first_row, count, block);
    }
    return is_exact;
}

static segment_encoding_t encode_numbers(const column_t *column, size_t row_count,
                                         buffer_t *segment)
{
    static const segment_encoding_t NARROW_ENCODINGS[] = {ENCODING_INT32, ENCODING_FLOAT32,
                                                          ENCODING_DECIMAL32};
    void *output = buffer_reserve(segment, 4 * row_count);
    for (size_t i = 0; output && i < ARRAY_SIZE(NARROW_ENCODINGS); i++) {
        if (ENCODINGS[NARROW_ENCODINGS[i]].type == column->type &&
            narrow_column(NARROW_ENCODINGS[i], column, row_count, output)) {
            buffer_commit(segment, 4 * row_count);
            return NARROW_ENCODINGS[i];
        }
    }
    buffer_append(segment, column->cells, 8 * row_count);
    return column->type == COLUMN_REAL ? ENCODING_FLOAT64 : ENCODING_INT64;
}

/* Appends each run of adjacent strings with one copy. */
static void encode_text(const column_t *column, size_t row_count, buffer_t *segment)
{
    const char *run_start = column->text.data, *run_end = run_start;
    for (size_t row = 0; row < row_count; row++) {
        const char *text = column_get_text(column, row);
        if (text != run_end) {
            buffer_append(segment, run_start, (size_t)(run_end - run_start));
            run_start = text;
        }
        run_end = text + strlen(text) + 1;
    }
    buffer_append(segment, run_start, (size_t)(run_end - run_start));
}

void segment_encode(const column_t *column, size_t row_count, buffer_t *segment)
{
    static const char PADDING[8] = {};
    size_t start = segment->size;
    uint64_t encoding = ENCODING_TEXT;
    buffer_append(segment, &encoding, sizeof encoding);
    if (column->type != COLUMN_TEXT)
        encoding = encode_numbers(column, row_count, segment);
    else
        encode_text(column, row_count, segment);
    buffer_append(segment, PADDING, -segment->size % sizeof PADDING);
    if (!segment->failed)
        memcpy(segment->data + start, &encoding, sizeof encoding);
}

static bool report_corruption(const column_t *column, error_info_t *error)
{
    return fail_with_code(error, ERROR_INTERNAL, "the stored column \"%s\" is corrupt",
                          column->name);
}

static bool decode_text(cursor_t *cells, size_t first_row, size_t row_count, column_t *column,
                        error_info_t *error)
{
    const char *end = cells->next + cells->remaining_size;
    const char *next = cells->next, *first_text = next;
    for (size_t row = 0; row < first_row + row_count; row++) {
        const char *terminator = memchr(next, '\0', (size_t)(end - next));
        if (!terminator)
            return report_corruption(column, error);
        if (row < first_row)
            first_text = terminator + 1;
        else
            column->text_offsets[row - first_row] =
                terminator > next ? column->text.size + (size_t)(next - first_text) : 0;
        next = terminator + 1;
    }
    buffer_append(&column->text, first_text, (size_t)(next - first_text));
    return !column->text.failed || fail_no_memory(error);
}

VECTORISED static void decode_numbers(segment_encoding_t encoding, const void *cells,
                                      size_t row_count, column_t *column)
{
    double *reals = column->reals;
    int64_t *integers = column->integers;
    const float *floats = cells;
    const decimal32_t *decimals = cells;
    const int32_t *narrow_values = cells;
    if (encoding == ENCODING_FLOAT32)
        for (size_t row = 0; row < row_count; row++)
            reals[row] = floats[row];
    else if (encoding == ENCODING_DECIMAL32)
        for (size_t row = 0; row < row_count; row++)
            reals[row] = decimal32_decode(decimals[row]);
    else if (encoding == ENCODING_INT32)
        for (size_t row = 0; row < row_count; row++)
            integers[row] = narrow_values[row] == INT32_MIN ? INTEGER_MISSING : narrow_values[row];
    else
        memcpy(column->cells, cells, 8 * row_count);
}

/* For chunks that were stored as integers before an append made the column real. */
static void widen_to_reals(column_t *column, size_t row_count)
{
    for (size_t row = 0; row < row_count; row++) {
        int64_t integer = column->integers[row];
        double real = integer == INTEGER_MISSING ? NAN : (double)integer;
        memcpy(column->reals + row, &real, sizeof real);
    }
}

/* Likewise, for a column that became text. Its cells hold the integers. */
static bool convert_to_text(column_t *column, size_t row_count, error_info_t *error)
{
    for (size_t row = 0; row < row_count; row++) {
        char text[NUMBER_TEXT_SIZE] = "";
        int64_t integer = column->integers[row];
        size_t length = integer == INTEGER_MISSING ? 0 : number_format_integer(integer, text);
        if (!column_set_text(column, row, text, length, error))
            return false;
    }
    return true;
}

bool segment_decode(const char *segment, size_t size, size_t first_row, size_t row_count,
                    column_t *column, error_info_t *error)
{
    cursor_t cursor = {.next = segment, .remaining_size = size};
    uint64_t encoding = 0;
    cursor_read(&cursor, &encoding, sizeof encoding);
    if (encoding >= ARRAY_SIZE(ENCODINGS) ||
        (ENCODINGS[encoding].type != column->type && ENCODINGS[encoding].type != COLUMN_INTEGER))
        return report_corruption(column, error);
    if (encoding == ENCODING_TEXT)
        return decode_text(&cursor, first_row, row_count, column, error);

    cursor_advance(&cursor, first_row * ENCODINGS[encoding].cell_bytes);
    const void *cells = cursor_advance(&cursor, row_count * ENCODINGS[encoding].cell_bytes);
    if (!cells)
        return report_corruption(column, error);
    decode_numbers((segment_encoding_t)encoding, cells, row_count, column);
    if (ENCODINGS[encoding].type == COLUMN_INTEGER && column->type == COLUMN_REAL)
        widen_to_reals(column, row_count);
    return column->type != COLUMN_TEXT || convert_to_text(column, row_count, error);
}
