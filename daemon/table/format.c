/* Detects a file's format from its first bytes, and dispatches to the readers and writers. */
#include "table/format.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "common/text/suggestion.h"
#include "table/read/binary/npy.h"
#include "table/read/fixed_width/reader.h"
#include "table/read/gzip.h"
#include "table/read/json/reader.h"
#include "table/read/missing.h"
#include "table/read/sandbox.h"
#include "table/read/virgo.h"
#include "table/read/votable/reader.h"
#include "table/text/reader.h"
#include "table/unicode.h"
#include "table/write/csv.h"
#include "table/write/ecsv.h"
#include "table/write/fits.h"
#include "table/write/hdf5.h"
#include "table/write/json.h"
#include "table/write/npy.h"
#include "table/write/votable.h"

#include <fcntl.h>
#include <string.h>

constexpr size_t PREFIX_BYTES = 1024;
constexpr size_t DEFAULT_MAX_BYTES = (size_t)64 << 30;
constexpr size_t DEFAULT_MAX_COLUMNS = 10000;

static batch_reader_t *open_gzip(const table_input_t *input, error_info_t *error);

static const struct {
    const char *signature;
    size_t offset;
    table_open_reader_fn open;
    const char *unsupported_message; /* completes "the file is ..." if `open` is nullptr */
} BINARY_FORMATS[] = {
    {"\x1f\x8b", 0, open_gzip, nullptr},
    {"SIMPLE  = ", 0, table_open_fits_sandboxed, nullptr},
    {"\x93NUMPY", 0, table_open_npy, nullptr},
    {"PK\x03\x04", 0, nullptr,
     "a zip archive, such as .xlsx or .npz, which is not supported; convert the table to CSV or "
     "npy"},
    {"PAR1\x15", 0, nullptr, "Parquet, which is not supported; convert it to FITS, HDF5 or CSV"},
    {"1AY&SY", 4, nullptr, "compressed with bzip2; use gzip"},
    {"\xfd\x37zXZ", 0, nullptr, "compressed with xz; use gzip"},
    {"\x28\xb5\x2f\xfd", 0, nullptr, "compressed with zstd; use gzip"},
    {"\x1f\x9d", 0, nullptr, "compressed with compress (.Z); use gzip"},
    {"ustar", 257, nullptr, "a tar archive, which is not supported; extract the table"},
    {"\xff\xfe", 0, nullptr, "UTF-16 text; save it as UTF-8"},
    {"\xfe\xff", 0, nullptr, "UTF-16 text; save it as UTF-8"},
};

static const char *skip_whitespace(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Returns the name of the unsupported format that a line among the first ones identifies, or
 * nullptr. */
static const char *detect_unsupported_text(text_scanner_t head)
{
    static const struct {
        const char *prefix, *name;
    } FORMATS[] = {{"<HEADER>", "a HEASARC TDAT table"},     {"#F %", "an IRAF DAOphot table"},
                   {"\\begin{tabular", "a LaTeX table"},     {"\\begin{longtable", "a LaTeX table"},
                   {"\\begin{deluxetable", "a LaTeX table"}, {"\\startdata", "a LaTeX table"},
                   {"$$SOE", "a JPL Horizons report"}};
    const size_t max_line_count = 200;
    while (head.next < head.end && head.line_count < max_line_count) {
        text_cell_t line = cell_skip(text_scan_line(&head), " \t");
        for (size_t i = 0; i < ARRAY_SIZE(FORMATS); i++)
            if (cell_starts_with(line, FORMATS[i].prefix))
                return FORMATS[i].name;
    }
    return nullptr;
}

static batch_reader_t *open_text_table(const table_input_t *input, error_info_t *error)
{
    const table_read_options_t *options = input->options;
    buffer_t lines = {};
    text_scanner_t head;
    bool ok = table_read_head(input, TABLE_HEAD_BYTES, &lines, &head, error) &&
              (!memchr(lines.data, '\0', lines.size) ||
               fail_invalid_input(error, "the file has NUL bytes, so it is not UTF-8 text, and it "
                                         "is not FITS, HDF5, npy or gzip"));
    bool is_detected = ok && !options->delimiter && options->header != HEADER_ABSENT;
    const char *unsupported_name = is_detected ? detect_unsupported_text(head) : nullptr;
    if (unsupported_name)
        ok = fail_invalid_input(
            error, "the file is %s, which is not supported; convert it to FITS, VOTable or CSV",
            unsupported_name);
    bool is_virgo = ok && (strncmp(head.next, "#ERROR", 6) == 0 ||
                           (strncmp(head.next, "#OK", 3) == 0 &&
                            (strstr(head.next, "\n#COLUMN 1 ") || strstr(head.next, "\n#ERROR"))));
    bool is_fixed_width = is_detected && table_is_fixed_width(head);
    buffer_release(&lines);
    return !ok ? nullptr
               : (is_virgo         ? table_open_virgo
                  : is_fixed_width ? table_open_fixed_width
                                   : table_open_text)(input, error);
}

/* A CSV header may also start with a bracket, as in [Fe/H] or <z>, so the first character is not
 * enough to detect JSON or XML. */
static table_open_reader_fn detect_text_format(const char *prefix)
{
    static const char *const XML_PREFIXES[] = {"<?xml", "<VOTABLE", "<!DOCTYPE", "<!--", "<html"};
    prefix = skip_whitespace(prefix + text_get_bom_length(prefix, strlen(prefix)));
    for (size_t i = 0; i < ARRAY_SIZE(XML_PREFIXES); i++)
        if (strncasecmp(prefix, XML_PREFIXES[i], strlen(XML_PREFIXES[i])) == 0)
            return table_open_votable;
    bool is_json = (*prefix == '[' && strchr("{[]", *skip_whitespace(prefix + 1))) ||
                   (*prefix == '{' && strchr("\"}", *skip_whitespace(prefix + 1)));
    return is_json ? table_open_json : open_text_table;
}

static table_open_reader_fn detect_format(table_input_t *input, error_info_t *error)
{
    char prefix[PREFIX_BYTES + 1] = "";
    if (!file_get_size(input->fd, &input->size, error) ||
        !file_read_at(input->fd, 0, prefix, MIN(input->size, PREFIX_BYTES), error))
        return nullptr;
    if (input->size == 0) {
        error_set(error, ERROR_INVALID_INPUT, "the file is empty");
        return nullptr;
    }
    for (size_t i = 0; i < ARRAY_SIZE(BINARY_FORMATS); i++) {
        const char *signature = BINARY_FORMATS[i].signature;
        if (memcmp(prefix + BINARY_FORMATS[i].offset, signature, strlen(signature)) != 0)
            continue;
        if (BINARY_FORMATS[i].unsupported_message)
            error_set(error, ERROR_INVALID_INPUT, "the file is %s",
                      BINARY_FORMATS[i].unsupported_message);
        return BINARY_FORMATS[i].open;
    }
    /* HDF5 follows a user block of any contents, whose size is 0 or a power of two from 512. */
    for (size_t offset = 0; offset + 8 <= input->size; offset = MAX(2 * offset, 512)) {
        char signature[8];
        if (!file_read_at(input->fd, offset, signature, sizeof signature, error))
            return nullptr;
        if (memcmp(signature, "\x89HDF\r\n\x1a\n", sizeof signature) == 0)
            return table_open_hdf5_sandboxed;
    }
    return detect_text_format(prefix);
}

static batch_reader_t *open_gzip(const table_input_t *input, error_info_t *error)
{
    table_input_t decompressed = *input;
    decompressed.fd = table_decompress_gzip(input, error);
    table_open_reader_fn open_reader =
        decompressed.fd < 0 ? nullptr : detect_format(&decompressed, error);
    if (open_reader == open_gzip)
        error_set(error, ERROR_INVALID_INPUT,
                  "the file is compressed twice with gzip; decompress it once");
    batch_reader_t *reader =
        open_reader && open_reader != open_gzip ? open_reader(&decompressed, error) : nullptr;
    file_close(decompressed.fd);
    return reader;
}

batch_reader_t *table_open_file(const char *path, const table_read_options_t *options,
                                const execution_context_t *execution, error_info_t *error)
{
    table_read_options_t resolved_options = options ? *options : (table_read_options_t){};
    resolved_options.max_bytes =
        resolved_options.max_bytes ? resolved_options.max_bytes : DEFAULT_MAX_BYTES;
    resolved_options.max_columns =
        resolved_options.max_columns ? resolved_options.max_columns : DEFAULT_MAX_COLUMNS;
    const table_t *known_columns = resolved_options.known_columns;
    const char *inherited_markers =
        known_columns ? table_get_metadata(known_columns, TABLE_METADATA_MISSING) : nullptr;
    if (inherited_markers &&
        !table_set_read_option(&resolved_options, "missing", inherited_markers, error))
        return nullptr;
    table_input_t input = {.fd = file_open(path, O_RDONLY, error),
                           .options = &resolved_options,
                           .execution = execution};
    table_open_reader_fn open_reader = input.fd < 0 ? nullptr : detect_format(&input, error);
    batch_reader_t *reader = open_reader ? open_reader(&input, error) : nullptr;
    file_close(input.fd);
    return reader && *resolved_options.missing
               ? table_open_missing_reader(reader, resolved_options.missing, error)
               : reader;
}

static const table_format_t OUTPUT_FORMATS[] = {
    {"csv", "text/csv; charset=utf-8", "csv", table_write_csv},
    {"ecsv", "text/x-ecsv; charset=utf-8", "ecsv", table_write_ecsv},
    {"json", "application/json", "json", table_write_json},
    {"fits", "application/fits", "fits", table_write_fits},
    {"hdf5", "application/x-hdf5", "hdf5", table_write_hdf5},
    {"npy", "application/x-npy", "npy", table_write_npy},
    {"votable", "application/x-votable+xml", "vot", table_write_votable},
};

const table_format_t *table_find_format(const char *name, error_info_t *error)
{
    int index = LOOKUP_NAME(OUTPUT_FORMATS, name, "format", error);
    return index < 0 ? nullptr : &OUTPUT_FORMATS[index];
}

bool table_write_file(batch_reader_t *reader, const table_format_t *format, const char *path,
                      const execution_context_t *execution, error_info_t *error)
{
    return format->write(reader, path, execution, error);
}
