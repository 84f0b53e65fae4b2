/* Reads and writes table files. The format is detected from the content when reading, and selected
 * by name when writing. */
#pragma once

#include "table/batch_reader.h"
#include "table/read/options.h"

/* Metadata keys that readers set on the schema. */
#define TABLE_METADATA_FORMAT "format"     /* the detected file format */
#define TABLE_METADATA_COMMENTS "comments" /* the comment and title lines of a text file */
#define TABLE_METADATA_MISSING "missing"   /* the markers of the option missing, one per line */
#define TABLE_METADATA_SHAPE "shape"       /* of a 3-D array read as one column: "64,64,64" */

/* Metadata keys of a HEALPix map. */
#define TABLE_METADATA_ORDERING "ordering"       /* RING or NESTED */
#define TABLE_METADATA_COORDINATES "coordinates" /* C, G or E, if the file states it */
#define TABLE_METADATA_NSIDE "nside"
#define TABLE_METADATA_INDEXING "indexing" /* EXPLICIT if column 0 is the pixel index */

/* Opens `path`; `options` may be nullptr. The schema is final on return, and the file may then be
 * unlinked. The pool and callbacks of `execution` must outlive the reader. A program that calls
 * this must call table_run_sandbox_if_requested first. */
[[nodiscard]] batch_reader_t *table_open_file(const char *path, const table_read_options_t *options,
                                              const execution_context_t *execution,
                                              error_info_t *error);

typedef struct {
    const char *name;
    const char *media_type;
    const char *extension; /* without the dot */
    bool (*write)(batch_reader_t *source, const char *path, const execution_context_t *execution,
                  error_info_t *error);
} table_format_t;

[[nodiscard]] const table_format_t *table_find_format(const char *name, error_info_t *error);

/* Writes the remaining rows of `reader` to `path`, which must exist and be empty. Does not close
 * `reader`. */
[[nodiscard]] bool table_write_file(batch_reader_t *reader, const table_format_t *format,
                                    const char *path, const execution_context_t *execution,
                                    error_info_t *error);
