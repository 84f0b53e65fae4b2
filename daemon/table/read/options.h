/* Options for reading a table file. */
#pragma once

#include "table/table.h"

constexpr size_t MISSING_MARKERS_SIZE = 256;

/* A zeroed struct selects the defaults. Strings are borrowed until table_open_file returns. */
typedef struct {
    /* User options that resolve ambiguous files. Set them with table_set_read_option. */
    const char *group; /* the HDF5 group, FITS extension, VOTable table or JSON member */
    char delimiter;    /* ' ' means any run of spaces and tabs */
    char decimal;
    enum {
        HEADER_DETECT,
        HEADER_PRESENT,
        HEADER_ABSENT
    } header;
    size_t header_line; /* the 1-based line of the column names, which may be a comment; or 0 */
    size_t skip;        /* number of leading lines to ignore */
    enum {
        QUOTED_DETECT,
        QUOTED_TEXT,
        QUOTED_NUMBER
    } quoted; /* the type of a column in which every number is quoted */
    /* Additional missing-value markers, such as -99, separated by newlines. table_open_file applies
     * them to the rows of every format. A reader that parses text also needs them, for markers that
     * are not numbers. */
    char missing[MISSING_MARKERS_SIZE];

    /* Options that only the calling code sets. */
    bool drop_empty_rows; /* skip rows that contain only delimiters, which spreadsheets write */
    bool accept_overflow; /* a VOTable truncated by its TAP service is a warning, not an error */
    /* The schema of the table to which the file is appended. A column that is text in it is read as
     * text, so 1.50 stays "1.50". A column that is numeric in it is declared numeric, so 007 is 7.
     * It also provides its missing-value markers, and the names of a text file that has none. */
    const table_t *known_columns;
    /* If not nullptr, the column types of a large text or JSON file are inferred from its first
     * bytes, which saves a pass. If a later row contradicts them, read_batch sets this flag and
     * fails, and the caller must read the file again without it. */
    bool *inference_failed;
    const char *temporary_directory; /* default: $TMPDIR or /tmp */
    size_t max_bytes;                /* limit after decompression; default: 64 GiB */
    size_t max_columns;              /* default: 10,000 */
} table_read_options_t;

/* The keys that table_set_read_option accepts. */
#define TABLE_READ_OPTION_KEYS                                                                     \
    "group", "delimiter", "decimal", "header", "skip", "quoted", "missing"

/* Each call with the key "missing" adds a marker. On failure, the error's field is `key`. */
[[nodiscard]] bool table_set_read_option(table_read_options_t *options, const char *key,
                                         const char *value, error_info_t *error);

/* Returns whether the `length` bytes of `text` are one of `markers`, which has the format of the
 * member `missing`. */
bool missing_markers_contain(const char *markers, const char *text, size_t length);
