/* A .npy file is a Python dictionary literal that describes an array, followed by the array:
 *
 *     {'descr': [('id', '<i8'), ('pos', '<f4', (3,))], 'fortran_order': False, 'shape': (9,), }
 *
 * A table is a 1-D structured array, or a plain 1-D or 2-D array. A 3-D array, such as a density
 * field, becomes one column with a row per cell, in C order. */
#include "table/read/binary/npy.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "table/format.h"
#include "table/read/binary/record_reader.h"
#include "table/read/schema.h"

#include <ctype.h>
#include <endian.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistr.h>

constexpr size_t MAX_HEADER_BYTES = 4 << 20;
constexpr int MAX_DEPTH = 8;
constexpr size_t MAX_SIZE = (size_t)1 << 40; /* keeps sums and small multiples from overflowing */

typedef struct {
    record_reader_t records;
    int fd;
    size_t data_offset;
    size_t record_size; /* arrays are stored consecutively */
    size_t sizes[3];
    const char *mapping; /* the whole file; only for a 3-D array in Fortran order */
    size_t mapping_size;
} npy_reader_t;

typedef struct {
    const char *next;
    bool failed;
    npy_reader_t *reader;
    const table_input_t *input;
    arena_t strings;
} npy_header_parser_t;

static bool accept_char(npy_header_parser_t *parser, char expected)
{
    parser->next += strspn(parser->next, " ");
    bool found = *parser->next == expected;
    parser->next += found;
    return found;
}

static void expect_char(npy_header_parser_t *parser, char expected)
{
    parser->failed |= !accept_char(parser, expected);
}

/* Decodes one byte or escape sequence of a Python string at `*text`, and advances past it. Returns
 * the number of bytes written to `output`, which is at most the number read. */
static int unescape_character(const char **text, char *output)
{
    static const char ESCAPES[] = "\\'\"ntr", CHARACTERS[] = "\\'\"\n\t\r";
    const char *next = *text;
    char kind = *next == '\\' ? next[1] : '\0';
    size_t digit_count = kind == 'x' ? 2 : kind == 'u' ? 4 : kind == 'U' ? 8 : 0;
    if (digit_count > 0 && strspn(next + 2, "0123456789abcdef") >= digit_count) {
        char digits[9] = "";
        memcpy(digits, next + 2, digit_count);
        *text += 2 + digit_count;
        return MAX(u8_uctomb((uint8_t *)output, (ucs4_t)strtoul(digits, nullptr, 16), 4), 0);
    }
    const char *escape = kind ? strchr(ESCAPES, kind) : nullptr;
    *output = *(escape ? &CHARACTERS[escape - ESCAPES] : next);
    *text += escape ? 2 : 1;
    return 1;
}

static const char *parse_string(npy_header_parser_t *parser)
{
    char quote = accept_char(parser, '"') ? '"' : '\'';
    if (quote == '\'')
        expect_char(parser, quote);
    size_t raw_length = 0;
    while (parser->next[raw_length] && parser->next[raw_length] != quote)
        raw_length += parser->next[raw_length] == '\\' && parser->next[raw_length + 1] ? 2 : 1;
    char *text = ARENA_NEW_ARRAY(&parser->strings, char, raw_length + 1);
    const char *next = parser->next;
    for (char *end = text; text && next < parser->next + raw_length;)
        end += unescape_character(&next, end);
    parser->next += raw_length;
    expect_char(parser, quote);
    return text ? text : "";
}

/* Parses a shape such as "(9, 3)". Returns the element count, and sets `*rank` and the first three
 * `sizes`. */
static size_t parse_shape(npy_header_parser_t *parser, size_t sizes[3], size_t *rank)
{
    size_t element_count = 1;
    expect_char(parser, '(');
    for (*rank = 0; !parser->failed && !accept_char(parser, ')'); ++*rank) {
        char *end = nullptr;
        size_t size = strtoull(parser->next, &end, 10);
        parser->failed |= !isdigit((unsigned char)*parser->next) || size > MAX_SIZE;
        parser->next = end + (*end == 'L');
        parser->failed |= ckd_mul(&element_count, element_count, size);
        if (*rank < 3)
            sizes[*rank] = size;
        accept_char(parser, ',');
    }
    parser->failed |= element_count > MAX_SIZE;
    return parser->failed ? 0 : element_count;
}

/* Parses a dtype such as "<f8". Returns false if it is neither numeric nor text, but still sets the
 * size. */
static bool parse_dtype(npy_header_parser_t *parser, const char *type, record_field_t *field)
{
    static const char TYPE_CODES[] = "iubfSU";
    static const record_field_kind_t KINDS[] = {RECORD_FIELD_SIGNED,   RECORD_FIELD_UNSIGNED,
                                                RECORD_FIELD_UNSIGNED, RECORD_FIELD_FLOAT,
                                                RECORD_FIELD_UTF8,     RECORD_FIELD_UTF32};
    parser->failed |= strlen(type) < 3;
    if (parser->failed)
        return false;
    size_t size = strtoull(type + 2, nullptr, 10);
    parser->failed |= size > MAX_SIZE;
    const char *type_code = strchr(TYPE_CODES, type[1]);
    *field = (record_field_t){.kind = type_code ? KINDS[type_code - TYPE_CODES] : RECORD_FIELD_UTF8,
                              .size = type[1] == 'U' ? 4 * size : size,
                              .big_endian = type[0] == '>'};
    return type_code && size > 0 && !parser->failed;
}

static bool add_fields(npy_header_parser_t *parser, const char *prefix, int depth, size_t *offset,
                       error_info_t *error);

/* Parses the part of ('name', '<f4') or ('name', '<f4', (3,)) that follows the name. */
static bool add_field(npy_header_parser_t *parser, const char *name, const char *title,
                      size_t *offset, error_info_t *error)
{
    record_reader_t *records = &parser->reader->records;
    record_field_t field = {};
    const char *dtype = parse_string(parser);
    bool is_supported = parse_dtype(parser, dtype, &field);
    size_t count = accept_char(parser, ',') ? parse_shape(parser, (size_t[3]){}, &(size_t){}) : 1;
    size_t size = 0;
    parser->failed |= ckd_mul(&size, count, field.size) || size > MAX_SIZE - *offset;
    if (parser->failed)
        return true;
    field.offset = *offset;
    *offset += size;
    if (!is_supported && *name) { /* unnamed fields are padding */
        char reason[96];
        snprintf(reason, sizeof reason, "its dtype is neither real, integer nor text: \"%.20s\"",
                 dtype);
        schema_warn_skipped_column(records->table, name, reason);
    }
    return !is_supported || record_reader_add_field(records, field, count,
                                                    (column_t){.name = name, .description = title},
                                                    parser->input, error);
}

/* Parses a list of fields, starting after its opening bracket. */
static bool add_fields(npy_header_parser_t *parser, const char *prefix, int depth, size_t *offset,
                       error_info_t *error)
{
    parser->failed |= depth > MAX_DEPTH;
    while (!parser->failed && !accept_char(parser, ']')) {
        expect_char(parser, '(');
        /* A field with a title starts with ('title', 'name'). */
        const char *title = accept_char(parser, '(') ? parse_string(parser) : nullptr;
        if (title)
            expect_char(parser, ',');
        const char *name = arena_printf(&parser->strings, "%.1000s%s%s", prefix, *prefix ? "." : "",
                                        parse_string(parser));
        if (title)
            expect_char(parser, ')');
        expect_char(parser, ',');
        if (!name)
            return fail_no_memory(error);
        if (accept_char(parser, '[') ? !add_fields(parser, name, depth + 1, offset, error)
                                     : !add_field(parser, name, title, offset, error))
            return false;
        if (!parser->failed && accept_char(parser, ','))
            return fail_invalid_input(
                error, "field \"%.200s\" is an array of structures, which is not supported", name);
        expect_char(parser, ')');
        accept_char(parser, ',');
    }
    return true;
}

/* In Fortran order, each column is a separate contiguous array. */
static bool add_plain_columns(npy_header_parser_t *parser, size_t column_count,
                              bool is_fortran_order, error_info_t *error)
{
    npy_reader_t *reader = parser->reader;
    record_field_t field = {};
    const char *dtype = parse_string(parser);
    if (!parse_dtype(parser, dtype, &field) || !record_field_is_supported(&field))
        return parser->failed ||
               fail_invalid_input(
                   error, "the array's dtype is neither real, integer nor text: \"%.20s\"", dtype);
    for (size_t i = 0; i < column_count; i++) {
        if (is_fortran_order || i == 0)
            record_reader_add_array(&reader->records,
                                    is_fortran_order ? field.size : column_count * field.size);
        field.offset = is_fortran_order ? 0 : i * field.size;
        if (!record_reader_add_field(&reader->records, field, 1, (column_t){}, parser->input,
                                     error))
            return false;
    }
    reader->record_size = is_fortran_order ? field.size : column_count * field.size;
    return true;
}

static bool configure_3d_array(npy_reader_t *reader, bool is_fortran_order,
                               const table_input_t *input, error_info_t *error)
{
    table_t *table = reader->records.table;
    char shape[64];
    snprintf(shape, sizeof shape, "%zu,%zu,%zu", reader->sizes[0], reader->sizes[1],
             reader->sizes[2]);
    table->columns[0].name = "value";
    void *mapping = is_fortran_order
                        ? mmap(nullptr, input->size, PROT_READ, MAP_PRIVATE, reader->fd, 0)
                        : nullptr;
    if (mapping == MAP_FAILED)
        return fail_with_errno(error, "cannot map the npy file of %zu bytes into memory",
                               input->size);
    reader->mapping = mapping;
    reader->mapping_size = input->size;
    return table_set_metadata(table, TABLE_METADATA_SHAPE, shape, error);
}

/* Moves to the value of `key`. NumPy writes 'descr' first, and its field names may contain any
 * text, so the other keys are searched with `use_last_match`. */
static void find_key(npy_header_parser_t *parser, const char *text, const char *key,
                     bool use_last_match)
{
    const char *found = strstr(text, key);
    for (const char *match = found; use_last_match && match; match = strstr(match + 1, key))
        found = match;
    parser->failed |= !found;
    parser->next = found ? found + strlen(key) : "";
    parser->next += strspn(parser->next, " ");
}

static bool parse_header(npy_header_parser_t *parser, const char *text, error_info_t *error)
{
    npy_reader_t *reader = parser->reader;
    size_t rank = 0;
    find_key(parser, text, "'shape':", true);
    size_t element_count = parse_shape(parser, reader->sizes, &rank);
    find_key(parser, text, "'fortran_order':", true);
    bool is_fortran_order = *parser->next == 'T';
    find_key(parser, text, "'descr':", false);
    if (strstr(parser->next, "'|O'"))
        return fail_invalid_input(
            error, "the array has pickled Python objects; convert it to a numeric or string dtype");
    bool is_structured = accept_char(parser, '[');
    if (!parser->failed && (rank == 0 || rank > (is_structured ? 1 : 3)))
        return fail_invalid_input(error, "the array has %zu dimensions; expected %s", rank,
                                  is_structured ? "1 for a structured array" : "1 to 3");
    reader->records.record_count = rank == 3 ? element_count : reader->sizes[0];
    if (!is_structured)
        return parser->failed ||
               (add_plain_columns(parser, rank == 2 ? reader->sizes[1] : 1, is_fortran_order,
                                  error) &&
                (rank < 3 || parser->failed ||
                 configure_3d_array(reader, is_fortran_order, parser->input, error)));
    record_reader_add_array(&reader->records, 0);
    bool ok = add_fields(parser, "", 0, &reader->record_size, error);
    record_reader_set_record_size(&reader->records, reader->record_size);
    return ok;
}

/* The magic string is followed by the version and the header length, which has 2 bytes in version 1
 * and 4 in later versions. */
static bool load_header(npy_reader_t *reader, buffer_t *text, error_info_t *error)
{
    unsigned char preamble[12];
    uint32_t length = 0;
    if (!file_read_at(reader->fd, 0, preamble, sizeof preamble, error))
        return false;
    size_t offset = preamble[6] == 1 ? 10 : 12;
    memcpy(&length, preamble + 8, offset - 8);
    length = le32toh(length);
    if (preamble[6] > 3 || length > MAX_HEADER_BYTES)
        return fail_invalid_input(error,
                                  "the npy file has version %d and a header of %zu bytes; the "
                                  "limits are version 3 and %zu bytes",
                                  preamble[6], (size_t)length, MAX_HEADER_BYTES);
    reader->data_offset = offset + length;
    buffer_t raw_header = {};
    bool ok = file_read_padded(reader->fd, offset, length, &raw_header, error) &&
              (text_convert_encoding("UTF-8", preamble[6] == 3 ? "UTF-8" : "LATIN1",
                                     raw_header.data, raw_header.size, text) ||
               fail_invalid_input(error, "the npy header is not valid UTF-8"));
    buffer_release(&raw_header);
    return ok;
}

static bool check_file_size(const npy_reader_t *reader, size_t array_count, size_t file_size,
                            error_info_t *error)
{
    size_t expected_size = 0;
    if (ckd_mul(&expected_size, reader->records.record_count, reader->record_size) ||
        ckd_mul(&expected_size, expected_size, array_count) ||
        ckd_add(&expected_size, expected_size, reader->data_offset))
        expected_size = SIZE_MAX;
    if (expected_size > file_size)
        return fail_invalid_input(error, "the npy file is truncated: expected %zu bytes, found %zu",
                                  expected_size, file_size);
    return expected_size == file_size ||
           fail_invalid_input(
               error, "the npy file has %zu bytes after its array; upload one array at a time",
               file_size - expected_size);
}

static bool load_transposed(const npy_reader_t *reader, size_t first_record, size_t count,
                            buffer_t *output, error_info_t *error)
{
    const size_t *sizes = reader->sizes;
    buffer_clear(output);
    for (size_t cell = first_record; cell < first_record + count; cell++) {
        size_t line_index = cell / sizes[2];
        size_t source_index =
            (cell % sizes[2] * sizes[1] + line_index % sizes[1]) * sizes[0] + line_index / sizes[1];
        buffer_append(output,
                      reader->mapping + reader->data_offset + source_index * reader->record_size,
                      reader->record_size);
    }
    return !output->failed || fail_no_memory(error);
}

static bool load_npy_records(record_reader_t *records, size_t array_index, size_t first_record,
                             size_t count, const char **bytes, error_info_t *error)
{
    const npy_reader_t *reader = (npy_reader_t *)records;
    size_t offset = reader->data_offset +
                    (array_index * records->record_count + first_record) * reader->record_size;
    bool ok = reader->mapping
                  ? load_transposed(reader, first_record, count, &records->scratch, error)
                  : file_read_padded(reader->fd, offset, count * reader->record_size,
                                     &records->scratch, error);
    *bytes = records->scratch.data;
    return ok;
}

static void release_npy_reader(record_reader_t *records)
{
    const npy_reader_t *reader = (npy_reader_t *)records;
    if (reader->mapping)
        munmap((void *)reader->mapping, reader->mapping_size);
    file_close(reader->fd);
}

batch_reader_t *table_open_npy(const table_input_t *input, error_info_t *error)
{
    npy_reader_t *reader = record_reader_create(sizeof *reader, error);
    if (!reader)
        return nullptr;
    reader->fd = file_duplicate(input->fd, error);
    reader->records.load_records = load_npy_records;
    reader->records.release = release_npy_reader;
    buffer_t text = {};
    npy_header_parser_t parser = {.reader = reader, .input = input};
    bool ok = reader->fd >= 0 && load_header(reader, &text, error) &&
              parse_header(&parser, buffer_get_text(&text), error) &&
              (!parser.strings.failed || fail_no_memory(error)) &&
              (!parser.failed || fail_invalid_input(error, "the npy header is malformed")) &&
              check_file_size(reader, reader->records.arrays.count, input->size, error) &&
              record_reader_finalize(&reader->records, "npy", input, error);
    arena_release(&parser.strings);
    buffer_release(&text);
    return batch_reader_close_unless(ok, &reader->records.base);
}
