/* The input that each format's reader receives, and the limits that all readers share. */
#pragma once

#include "table/batch_reader.h"
#include "table/read/options.h"
#include "table/text/parse/scanner.h"

/* All members are borrowed. A reader that uses the file after it is opened duplicates `fd`. */
typedef struct {
    int fd;
    size_t size;
    const table_read_options_t *options; /* with the defaults filled in */
    const execution_context_t *execution;
} table_input_t;

typedef batch_reader_t *(*table_open_reader_fn)(const table_input_t *input, error_info_t *error);

/* The minimum input from which types are inferred if `options->inference_failed` is given. */
constexpr size_t TYPE_INFERENCE_PREFIX_BYTES = 2 << 20;

/* Sets `*inference_failed`, if it is not nullptr, and `error`. Returns false. */
bool fail_type_inference(bool *inference_failed, error_info_t *error);

/* Returns the maximum decompressed size of `input`. The limit is higher if `is_healpix`, because a
 * sky mask may be almost all zeros. */
size_t table_get_decompression_limit(const table_input_t *input, bool is_healpix);
bool fail_decompression_limit(const table_input_t *input, bool is_healpix, error_info_t *error);

/* Replaces `lines` with the complete lines among the `max_size` bytes at `offset`. The last line of
 * a file of `file_size` bytes needs no line end. */
[[nodiscard]] bool table_read_lines(int fd, size_t offset, size_t max_size, size_t file_size,
                                    buffer_t *lines, error_info_t *error);

/* The prefix of a text file that identifies its format. */
constexpr size_t TABLE_HEAD_BYTES = 1 << 20;

/* Reads the lines in the first `max_size` bytes into `lines`, and positions `*head` after the
 * byte-order mark and the lines that the options skip. */
[[nodiscard]] bool table_read_head(const table_input_t *input, size_t max_size, buffer_t *lines,
                                   text_scanner_t *head, error_info_t *error);
