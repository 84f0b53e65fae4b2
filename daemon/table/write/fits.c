/* cfitsio builds the headers in memory, and the rows follow as big-endian records. A HEALPix map
 * keeps its keywords, so that healpy can read it. */
#include "table/write/fits.h"

#include "common/macros.h"
#include "table/format.h"
#include "table/io/astropy_yaml.h"
#include "table/io/fits_file.h"
#include "table/units/spelling.h"
#include "table/write/record_writer.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t BLOCK_BYTES = 2880;
constexpr size_t MAX_COLUMNS = 999;
constexpr size_t MAX_VALUE_LENGTH = 68;

static bool is_valid_card_value(const char *text)
{
    size_t length = 0;
    for (; *text >= ' ' && *text <= '~'; text++)
        length += *text == '\'' ? 2 : 1;
    return !*text && length <= MAX_VALUE_LENGTH;
}

static bool check_columns(const table_t *schema, error_info_t *error)
{
    if (schema->column_count > MAX_COLUMNS)
        return fail_invalid_field(error, "format",
                                  "the table has %zu columns, but FITS allows at most %zu; select "
                                  "fewer columns or another format",
                                  schema->column_count, MAX_COLUMNS);
    for (size_t i = 0; i < schema->column_count; i++)
        if (!is_valid_card_value(schema->columns[i].name))
            return fail_invalid_field(error, "format",
                                      "FITS requires column names of at most %zu ASCII characters, "
                                      "which \"%.200s\" is not; select another format",
                                      MAX_VALUE_LENGTH, schema->columns[i].name);
    return true;
}

static void write_string_keyword(fitsfile *file, const char *prefix, size_t column_number,
                                 const char *value, int *status)
{
    char key[FLEN_KEYWORD];
    snprintf(key, sizeof key, column_number > 0 ? "%s%zu" : "%s", prefix, column_number);
    if (value && *value)
        fits_write_key_longstr(file, key, value, nullptr, status);
}

static void write_column_keywords(fitsfile *file, size_t column_number, const column_t *column,
                                  const record_column_t *layout, int *status)
{
    char text[FLEN_VALUE];
    if (layout->type == COLUMN_TEXT)
        snprintf(text, sizeof text, "%zuA", layout->size);
    else
        snprintf(text, sizeof text, "%s", layout->type == COLUMN_REAL ? "D" : "K");
    fits_insert_col(file, (int)column_number, (char *)column->name, text, status);
    char unit[UNIT_TEXT_SIZE];
    /* astropy prefers TUNIT to the unit in its comments, even if it cannot parse it. */
    if (unit_fits_style(column->unit, UNIT_STYLE_FITS))
        write_string_keyword(file, "TUNIT", column_number,
                             unit_format(column->unit, UNIT_STYLE_FITS, unit), status);
    write_string_keyword(file, "TCOMM", column_number, column->description, status);
    snprintf(text, sizeof text, "TNULL%zu", column_number);
    if (layout->has_missing)
        fits_write_key_lng(file, text, INTEGER_MISSING, nullptr, status);
}

/* Returns false if TUNIT holds every unit unchanged, so that the YAML is not needed. */
static bool format_column_yaml(const table_t *schema, buffer_t *yaml)
{
    bool is_needed = false;
    buffer_append_text(yaml, FITS_YAML_BEGIN "\ndatatype:\n");
    for (size_t i = 0; i < schema->column_count; i++) {
        char unit[UNIT_TEXT_SIZE];
        const column_t *column = &schema->columns[i];
        astropy_yaml_append_column(yaml, column, column->type);
        is_needed |= strcmp(unit_format(column->unit, UNIT_STYLE_FITS, unit), column->unit) != 0;
    }
    size_t serialized_count = 0;
    for (size_t i = 0; i < schema->column_count; i++) {
        if (unit_fits_style(schema->columns[i].unit, UNIT_STYLE_FITS))
            continue;
        buffer_append_text(yaml, serialized_count++ ? "" : "meta:\n  __serialized_columns__:\n");
        astropy_yaml_append_serialized_column(yaml, &schema->columns[i]);
    }
    buffer_append_text(yaml, serialized_count ? "" : "meta: {}\n");
    buffer_append_text(yaml, FITS_YAML_END "\n");
    return is_needed || serialized_count > 0;
}

static void write_astropy_comments(fitsfile *file, const table_t *schema, int *status)
{
    buffer_t yaml = {};
    bool is_needed = format_column_yaml(schema, &yaml);
    *status = yaml.failed ? MEMORY_ALLOCATION : *status;
    for (const char *next = buffer_get_text(&yaml); is_needed && *next && *status == 0;) {
        char comment[FLEN_CARD];
        int length = (int)strcspn(next, "\n");
        bool is_continued = length > FITS_YAML_WIDTH;
        snprintf(comment, sizeof comment, "%.*s%s", MIN(length, FITS_YAML_WIDTH), next,
                 is_continued ? "\\" : "");
        fits_write_comment(file, comment, status);
        next += is_continued ? FITS_YAML_WIDTH : length + 1;
    }
    buffer_release(&yaml);
}

static long get_nside(const batch_reader_t *reader)
{
    const char *text = table_get_metadata(reader->schema, TABLE_METADATA_NSIDE);
    return text ? strtol(text, nullptr, 10) : lround(sqrt((double)reader->row_count / 12));
}

/* A subset of a map's pixels is not a map, unless a column holds the pixel indices. */
static bool is_healpix_map(const batch_reader_t *reader)
{
    return table_get_metadata(reader->schema, TABLE_METADATA_ORDERING) &&
           (table_get_metadata(reader->schema, TABLE_METADATA_INDEXING) ||
            12 * pow((double)get_nside(reader), 2) == (double)reader->row_count);
}

static void write_healpix_keywords(fitsfile *file, const batch_reader_t *reader, int *status)
{
    const table_t *schema = reader->schema;
    const char *indexing = table_get_metadata(schema, TABLE_METADATA_INDEXING);
    write_string_keyword(file, "PIXTYPE", 0, "HEALPIX", status);
    write_string_keyword(file, "ORDERING", 0, table_get_metadata(schema, TABLE_METADATA_ORDERING),
                         status);
    write_string_keyword(file, "COORDSYS", 0,
                         table_get_metadata(schema, TABLE_METADATA_COORDINATES), status);
    write_string_keyword(file, "INDXSCHM", 0, indexing ? indexing : "IMPLICIT", status);
    fits_write_key_lng(file, "NSIDE", get_nside(reader), nullptr, status);
    fits_write_key_dbl(file, "BAD_DATA", HEALPIX_UNSEEN, -15, nullptr, status);
}

static void append_header(fitsfile *file, buffer_t *header, int *status)
{
    char *cards = nullptr;
    if (fits_hdr2str(file, 0, nullptr, 0, &cards, &(int){}, status) == 0)
        buffer_printf(header, "%-*s", (int)(DIV_ROUND_UP(strlen(cards), BLOCK_BYTES) * BLOCK_BYTES),
                      cards);
    free(cards);
}

static bool write_headers(const record_writer_t *writer, buffer_t *header, error_info_t *error)
{
    const table_t *schema = writer->reader->schema;
    int status = 0;
    fitsfile *file = table_create_fits_file(nullptr, &status);
    if (!file)
        return table_check_fits_status(status, error);
    fits_create_img(file, BYTE_IMG, 0, nullptr, &status);
    append_header(file, header, &status);
    fits_create_tbl(file, BINARY_TBL, 0, 0, nullptr, nullptr, nullptr, nullptr, &status);
    for (size_t i = 0; i < schema->column_count; i++)
        write_column_keywords(file, i + 1, &schema->columns[i], &writer->columns[i], &status);
    if (is_healpix_map(writer->reader))
        write_healpix_keywords(file, writer->reader, &status);
    write_astropy_comments(file, schema, &status);
    /* NAXIS2 is reset before closing, or cfitsio would allocate the rows in memory. */
    fits_modify_key_lng(file, "NAXIS2", (LONGLONG)writer->reader->row_count, "&", &status);
    append_header(file, header, &status);
    fits_modify_key_lng(file, "NAXIS2", 0, "&", &(int){});
    fits_close_file(file, &(int){});
    return table_check_fits_status(status, error);
}

bool table_write_fits(batch_reader_t *reader, const char *path,
                      const execution_context_t *execution, error_info_t *error)
{
    static const char ZEROS[BLOCK_BYTES];
    record_writer_t writer = {};
    row_format_t format = {.trailer = ZEROS};
    bool ok = check_columns(reader->schema, error) &&
              record_writer_init(&writer, (record_encoding_t){.big_endian = true}, reader, path,
                                 execution, error) &&
              write_headers(&writer, &format.header, error);
    if (ok) {
        writer.encoding.missing_real = is_healpix_map(writer.reader) ? HEALPIX_UNSEEN : 0;
        format.trailer_size =
            (BLOCK_BYTES - writer.reader->row_count * writer.record_size % BLOCK_BYTES) %
            BLOCK_BYTES;
        ok = record_writer_write_file(&writer, &format, path, execution, error);
    }
    buffer_release(&format.header);
    record_writer_release(&writer);
    return ok;
}
