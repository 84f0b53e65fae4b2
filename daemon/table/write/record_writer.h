/* Writes rows as fixed-size records, for FITS, npy and HDF5. These formats declare the row count
 * and string widths before the data, so rows are first spooled to a temporary file and measured if
 * those are unknown. */
#pragma once

#include "table/write/row_writer.h"

typedef struct {
    bool big_endian;
    bool use_utf32;           /* otherwise text is UTF-8 */
    bool has_no_integer_null; /* an integer column with missing cells is written as real, if that is
                                 exact */
    double missing_real;      /* replaces NaN unless it is 0 */
} record_encoding_t;

typedef struct {
    column_type_t type; /* type in the output file */
    bool has_missing;
    bool exceeds_2_53; /* has an integer that a double cannot represent */
    size_t offset;
    size_t size;
} record_column_t;

typedef struct {
    record_encoding_t encoding;
    batch_reader_t *reader; /* the input or `spool_reader`; its row count is known */
    batch_reader_t *spool_reader;
    record_column_t *columns;
    size_t record_size;
} record_writer_t;

/* The spool file is created on the file system of `path`. Release `writer` even after a failure. */
[[nodiscard]] bool record_writer_init(record_writer_t *writer, record_encoding_t encoding,
                                      batch_reader_t *reader, const char *path,
                                      const execution_context_t *execution, error_info_t *error);
void record_writer_release(record_writer_t *writer);

/* Writes the header of `format`, the records, and the trailer. */
[[nodiscard]] bool record_writer_write_file(const record_writer_t *writer, row_format_t *format,
                                            const char *path, const execution_context_t *execution,
                                            error_info_t *error);
