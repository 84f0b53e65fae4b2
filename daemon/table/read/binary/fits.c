/* cfitsio parses the headers and reads raw rows. record_field_decode decodes those several times
 * faster than cfitsio does column by column. */
#include "table/read/binary/fits.h"

#include "common/system/file_descriptor.h"
#include "common/text/number.h"
#include "table/format.h"
#include "table/read/binary/fits_metadata.h"
#include "table/read/binary/record_reader.h"
#include "table/read/schema.h"

#include <fitsio.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    record_reader_t records;
    fitsfile *file;
    size_t row_size;
    int column_count;
} fits_reader_t;

static bool check_read_status(int status, error_info_t *error)
{
    char description[FLEN_STATUS];
    fits_get_errstatus(status, description);
    bool is_truncated = status == END_OF_FILE || status == READ_ERROR;
    return status == 0 || fail_invalid_input(error, "the FITS file is %s: %s",
                                             is_truncated ? "truncated" : "corrupt", description);
}

static const char *read_string_keyword(fits_reader_t *self, const char *name, int column_number)
{
    return fits_get_keyword(self->file, name, column_number, self->records.table);
}

static bool is_requested_extension(fits_reader_t *self, const char *group, int extension)
{
    int64_t number = 0;
    if (!group)
        return true;
    return number_parse_integer(group, strlen(group), &number)
               ? number == extension
               : strcasecmp(group, read_string_keyword(self, "EXTNAME", 0)) == 0;
}

/* Moves to the table whose name or number is the `group` option. The default is the first table, as
 * in astropy. */
static bool select_table(fits_reader_t *self, const table_input_t *input, error_info_t *error)
{
    const char *group = input->options->group;
    char table_names[300] = "";
    int status = 0;
    int selected_hdu = 0;
    int table_count = 0;
    LONGLONG end = 0;
    for (int hdu = 1, type = 0; fits_movabs_hdu(self->file, hdu, &type, &status) == 0; hdu++) {
        fits_get_hduaddrll(self->file, nullptr, nullptr, &end, &status);
        const char *name = read_string_keyword(self, "EXTNAME", 0);
        /* In a catalogue of SExtractor, LDAC_IMHEAD is the header of the image. */
        if (type == IMAGE_HDU || (!group && strcmp(name, "LDAC_IMHEAD") == 0))
            continue;
        size_t length = strlen(table_names);
        snprintf(table_names + length, sizeof table_names - length, "%s%d%s%s",
                 table_count++ ? ", " : "", hdu - 1, *name ? " " : "", name);
        selected_hdu =
            !selected_hdu && is_requested_extension(self, group, hdu - 1) ? hdu : selected_hdu;
    }
    if (table_count == 0 && (size_t)end != input->size)
        return check_read_status(status, error);
    if (table_count == 0)
        return fail_invalid_input(error, "the FITS file has images but no table");
    if (!selected_hdu)
        return fail_invalid_field(error, "group",
                                  "the FITS file has no table \"%.100s\"; its tables are %s", group,
                                  table_names);
    if (!group && table_count > 1)
        warning_list_add(
            &self->records.table->warnings, "default_table_selected",
            "the file has several tables and the first was read; set group to one of: %s",
            table_names);
    return check_read_status(fits_movabs_hdu(self->file, selected_hdu, nullptr, &(int){}), error);
}

static bool read_table_dimensions(fits_reader_t *self, const table_input_t *input,
                                  error_info_t *error)
{
    int status = 0;
    LONGLONG row_count = 0;
    LONGLONG row_size = 0;
    LONGLONG start = 0;
    fits_get_num_rowsll(self->file, &row_count, &status);
    fits_get_num_cols(self->file, &self->column_count, &status);
    fits_read_key(self->file, TLONGLONG, "NAXIS1", &row_size, nullptr, &status);
    fits_get_hduaddrll(self->file, nullptr, &start, nullptr, &status);
    if (!check_read_status(status, error))
        return false;
    if (*read_string_keyword(self, "ZCMPTYPE", 0) || *read_string_keyword(self, "ZTABLE", 0))
        return fail_invalid_input(error,
                                  "the FITS table is tile-compressed; decompress it with funpack");
    double expected_size = (double)start + (double)row_count * (double)row_size;
    if (expected_size > (double)input->size)
        return fail_invalid_input(error,
                                  "the FITS file is truncated: expected %.0f bytes, found %zu",
                                  expected_size, input->size);
    self->records.record_count = (size_t)row_count;
    self->row_size = (size_t)row_size;
    return true;
}

typedef struct {
    record_field_t field;
    size_t element_count;
    size_t size; /* total of all elements */
    bool is_variable_length;
} fits_column_format_t;

static fits_column_format_t parse_binary_format(fits_reader_t *self, int column_number, int *status)
{
    int type = 0;
    LONGLONG repeat = 0;
    long width = 0;
    const char *tform = read_string_keyword(self, "TFORM", column_number);
    fits_binary_tformll((char *)tform, &type, &repeat, &width, status);
    fits_column_format_t format = {
        .field = {.kind = RECORD_FIELD_SIGNED, .size = (size_t)width, .big_endian = true},
        .element_count = (size_t)repeat,
        .size = (size_t)repeat * (size_t)width,
        .is_variable_length = type < 0};
    if (type < 0) {
        format.size = repeat == 0 ? 0 : strchr(tform, 'Q') ? 16 : 8;
    } else if (type == TSTRING) {
        long sizes[1] = {};
        int rank = 0;
        fits_read_tdim(self->file, column_number, 1, &rank, sizes, &(int){});
        format.field = (record_field_t){.kind = RECORD_FIELD_UTF8,
                                        .size = (size_t)(rank > 1 ? sizes[0] : width)};
        format.element_count = format.field.size > 0 ? (size_t)repeat / format.field.size : 0;
        format.size = (size_t)repeat;
    } else if (type == TBIT) {
        format.field.kind = RECORD_FIELD_BIT;
        format.size = ((size_t)repeat + 7) / 8;
    } else if (type == TCOMPLEX || type == TDBLCOMPLEX) {
        format.field.kind = RECORD_FIELD_FLOAT;
        format.field.size /= 2;
        format.element_count *= 2;
    } else if (type == TFLOAT || type == TDOUBLE) {
        format.field.kind = RECORD_FIELD_FLOAT;
    } else if (type == TBYTE || type == TLOGICAL) {
        format.field.kind = type == TBYTE ? RECORD_FIELD_UNSIGNED : RECORD_FIELD_LOGICAL;
    }
    return format;
}

static fits_column_format_t parse_ascii_format(fits_reader_t *self, int column_number, int *status)
{
    int type = 0;
    long width = 0;
    long start = 0;
    int decimal_count = 0;
    fits_ascii_tform((char *)read_string_keyword(self, "TFORM", column_number), &type, &width,
                     &decimal_count, status);
    fits_get_acolparms(self->file, column_number, nullptr, &start, nullptr, nullptr, nullptr,
                       nullptr, nullptr, nullptr, status);
    const char *null_text = read_string_keyword(self, "TNULL", column_number);
    record_field_t field = {
        .kind = type == TSTRING                     ? RECORD_FIELD_UTF8
                : type == TFLOAT || type == TDOUBLE ? RECORD_FIELD_ASCII_REAL
                                                    : RECORD_FIELD_ASCII_INTEGER,
        .offset = (size_t)start - 1,
        .size = (size_t)width,
        .implied_decimal_count = type == TFLOAT || type == TDOUBLE ? decimal_count : 0,
        .null_text = null_text + strspn(null_text, " ")};
    return (fits_column_format_t){.field = field, .element_count = 1, .size = field.size};
}

static void read_scaling(fits_reader_t *self, int column_number, record_field_t *field)
{
    char key[FLEN_KEYWORD];
    field->scale = 1;
    snprintf(key, sizeof key, "TSCAL%d", column_number);
    fits_read_key(self->file, TDOUBLE, key, &field->scale, nullptr, &(int){});
    snprintf(key, sizeof key, "TZERO%d", column_number);
    fits_read_key(self->file, TDOUBLE, key, &field->zero, nullptr, &(int){});
    field->is_scaled = (field->scale != 1 || field->zero != 0) &&
                       field->kind != RECORD_FIELD_LOGICAL && field->kind != RECORD_FIELD_BIT;
}

/* By the standard, TNULL is the stored value. But for an integer with an offset, such as an
 * unsigned one, astropy writes and reads it as the value after the offset. That applies unless it
 * is an extreme of the stored type, as the standard's writers choose, or is out of range. */
static void read_integer_null(fits_reader_t *self, int column_number, record_field_t *field)
{
    const char *text = read_string_keyword(self, "TNULL", column_number);
    char *end = nullptr;
    long double null = strtold(text, &end);
    if (end == text || *end || field->kind > RECORD_FIELD_UNSIGNED || field->size > 8)
        return;
    long double range = ldexpl(1, 8 * (int)field->size);
    long double min = field->kind == RECORD_FIELD_SIGNED ? -range / 2 : 0, max = min + range - 1;
    bool has_sign_offset = field->scale == 1 && fabsl(field->zero) == range / 2;
    if (has_sign_offset && null != min && null != max && null - field->zero >= min &&
        null - field->zero <= max)
        null -= field->zero;
    field->has_null = null >= min && null <= max;
    field->null_value = field->has_null ? (int64_t)null : 0;
}

static bool add_column(fits_reader_t *self, int column_number, fits_column_format_t format,
                       const table_input_t *input, error_info_t *error)
{
    record_reader_t *records = &self->records;
    column_t prototype = {.name = read_string_keyword(self, "TTYPE", column_number),
                          .unit = read_string_keyword(self, "TUNIT", column_number),
                          .description = read_string_keyword(self, "TCOMM", column_number)};
    if (format.field.offset > self->row_size || format.size > self->row_size - format.field.offset)
        return fail_invalid_input(
            error, "the FITS file is corrupt: column %d extends past the row size of %zu bytes",
            column_number, self->row_size);
    if (format.is_variable_length) {
        schema_warn_skipped_column(records->table, prototype.name,
                                   "variable-length arrays are not supported");
        return true;
    }
    read_scaling(self, column_number, &format.field);
    read_integer_null(self, column_number, &format.field);
    format.field.blank_padded = true;
    format.field.missing_markers = input->options->missing;
    if (table_get_metadata(records->table, TABLE_METADATA_ORDERING)) {
        if (format.element_count == 0 || format.field.kind == RECORD_FIELD_BIT ||
            (column_number > 1 && format.element_count != records->rows_per_record))
            return fail_invalid_input(
                error,
                "column %d of the HEALPix map has %zu pixels per row; every column must have the "
                "same positive number, of a type other than bit",
                column_number, format.element_count);
        double bad_data = 0;
        bool is_pixel_index =
            column_number == 1 && table_get_metadata(records->table, TABLE_METADATA_INDEXING);
        if (!is_pixel_index && !format.field.is_scaled &&
            fits_read_key(self->file, TDOUBLE, "BAD_DATA", &bad_data, nullptr, &(int){}) == 0)
            record_field_set_null(&format.field, bad_data);
        format.field.is_healpix = true;
        records->rows_per_record = format.element_count;
        format.element_count = 1;
    }
    return record_reader_add_field(records, format.field, format.element_count, prototype, input,
                                   error);
}

static bool add_columns(fits_reader_t *self, const table_input_t *input, error_info_t *error)
{
    int status = 0;
    int type = 0;
    fits_get_hdu_type(self->file, &type, &status);
    record_reader_add_array(&self->records, self->row_size);
    size_t offset = 0;
    for (int column_number = 1; column_number <= self->column_count; column_number++) {
        fits_column_format_t format = type == ASCII_TBL
                                          ? parse_ascii_format(self, column_number, &status)
                                          : parse_binary_format(self, column_number, &status);
        format.field.offset += type == ASCII_TBL ? 0 : offset;
        offset += format.size;
        if (!check_read_status(status, error) ||
            !add_column(self, column_number, format, input, error))
            return false;
    }
    return true;
}

static bool load_fits_records(record_reader_t *records, size_t, size_t first_record, size_t count,
                              const char **bytes, error_info_t *error)
{
    const fits_reader_t *self = (fits_reader_t *)records;
    size_t size = count * self->row_size;
    char *destination = buffer_reserve(&records->scratch, size);
    *bytes = destination;
    return destination
               ? check_read_status(fits_read_tblbytes(self->file, (LONGLONG)first_record + 1, 1,
                                                      (LONGLONG)size, (unsigned char *)destination,
                                                      &(int){}),
                                   error)
               : fail_no_memory(error);
}

static void release_fits_reader(record_reader_t *records)
{
    fits_close_file(((fits_reader_t *)records)->file, &(int){});
}

batch_reader_t *table_open_fits(const table_input_t *input, error_info_t *error)
{
    fits_reader_t *self = record_reader_create(sizeof *self, error);
    if (!self)
        return nullptr;
    self->records.load_records = load_fits_records;
    self->records.release = release_fits_reader;
    char path[FILE_PROC_PATH_SIZE];
    bool ok = check_read_status(fits_open_diskfile(&self->file, file_get_proc_path(input->fd, path),
                                                   READONLY, &(int){}),
                                error) &&
              select_table(self, input, error) && read_table_dimensions(self, input, error) &&
              fits_read_healpix_keywords(self->file, self->records.table, error) &&
              add_columns(self, input, error) &&
              fits_read_astropy_comments(self->file, self->records.table, error) &&
              record_reader_finalize(&self->records, "fits", input, error);
    return batch_reader_close_unless(ok, &self->records.base);
}
