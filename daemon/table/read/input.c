#include "table/read/input.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "table/unicode.h"

/* Catalogues compress by a factor of 2 to 50, and a decompression bomb by about 1,000. */
constexpr size_t MAX_COMPRESSION_RATIO = 200;

/* Output up to these sizes is exempt from the ratio. The larger one holds a HEALPix map of 64-bit
 * pixels at Nside 2048, or of 32-bit pixels at Nside 4096. */
constexpr size_t EXEMPT_BYTES = 128 << 20;
constexpr size_t EXEMPT_HEALPIX_BYTES = 1 << 30;

bool fail_type_inference(bool *inference_failed, error_info_t *error)
{
    if (inference_failed)
        *inference_failed = true;
    return fail_with_code(
        error, ERROR_INTERNAL,
        "a later row contradicts the column types inferred from the first %zu bytes",
        TYPE_INFERENCE_PREFIX_BYTES);
}

size_t table_get_decompression_limit(const table_input_t *input, bool is_healpix)
{
    size_t exempt_bytes = is_healpix ? EXEMPT_HEALPIX_BYTES : EXEMPT_BYTES;
    return MIN(MAX(input->size * MAX_COMPRESSION_RATIO, exempt_bytes), input->options->max_bytes);
}

bool fail_decompression_limit(const table_input_t *input, bool is_healpix, error_info_t *error)
{
    size_t limit = table_get_decompression_limit(input, is_healpix);
    if (limit == input->options->max_bytes)
        return fail_with_code(error, ERROR_TOO_LARGE,
                              "the decompressed file exceeds the limit of %zu bytes", limit);
    return fail_with_code(error, ERROR_TOO_LARGE,
                          "the file decompresses to more than %zu times its size of %zu bytes; "
                          "upload it uncompressed",
                          MAX_COMPRESSION_RATIO, input->size);
}

bool table_read_lines(int fd, size_t offset, size_t max_size, size_t file_size, buffer_t *lines,
                      error_info_t *error)
{
    bool reaches_end = max_size >= file_size - offset;
    if (!file_read_padded(fd, offset, reaches_end ? file_size - offset : max_size, lines, error))
        return false;
    /* The last byte read is dropped if it is a CR, since an LF may follow it. */
    while (!reaches_end && lines->size > 0 && lines->data[lines->size - 1] != '\n' &&
           (lines->data[lines->size - 1] != '\r' || lines->size == max_size))
        lines->data[--lines->size] = '\0';
    return true;
}

bool table_read_head(const table_input_t *input, size_t max_size, buffer_t *lines,
                     text_scanner_t *head, error_info_t *error)
{
    const table_read_options_t *options = input->options;
    if (!table_read_lines(input->fd, 0, max_size, input->size, lines, error))
        return false;
    *head = (text_scanner_t){.next = lines->data + text_get_bom_length(lines->data, lines->size),
                             .end = lines->data + lines->size};
    size_t skipped_count = options->header_line ? options->header_line - 1 : options->skip;
    while (head->line_count < skipped_count && head->next < head->end)
        text_scan_line(head);
    return true;
}
