#include "table/read/gzip.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t CHUNK_BYTES = 256 << 10;

typedef struct {
    const table_input_t *input;
    size_t input_offset; /* of the first byte that is not yet in `compressed` */
    int output_fd;
    size_t output_size;
    bool is_healpix;
    struct inflate_state state;
    uint8_t compressed[CHUNK_BYTES];
    uint8_t decompressed[CHUNK_BYTES];
} gzip_stream_t;

/* Leaves `avail_in` at 0 only at the end of the file. */
static bool refill_input(gzip_stream_t *stream, error_info_t *error)
{
    if (stream->state.avail_in > 0)
        return true;
    size_t size = MIN(CHUNK_BYTES, stream->input->size - stream->input_offset);
    stream->state.next_in = stream->compressed;
    stream->state.avail_in = (uint32_t)size;
    stream->input_offset += size;
    return execution_check_cancellation(stream->input->execution, error) &&
           file_read_at(stream->input->fd, stream->input_offset - size, stream->compressed, size,
                        error);
}

/* The compression ratio is checked against the input consumed so far, so a large decompression bomb
 * fails as early as a small one. */
static bool write_output(gzip_stream_t *stream, size_t size, error_info_t *error)
{
    char path[FILE_PROC_PATH_SIZE];
    table_input_t consumed_input = *stream->input;
    consumed_input.size = stream->input_offset - stream->state.avail_in;
    stream->is_healpix |=
        stream->output_size == 0 && memmem(stream->decompressed, size, "ORDERING= '", 11);
    stream->output_size += size;
    if (stream->output_size > table_get_decompression_limit(&consumed_input, stream->is_healpix))
        return fail_decompression_limit(&consumed_input, stream->is_healpix, error);
    return size == 0 ||
           (execution_check_cancellation(stream->input->execution, error) &&
            disk_check_free_space(file_get_proc_path(stream->output_fd, path), size, error) &&
            file_write_all(stream->output_fd, stream->decompressed, size, error));
}

static bool decompress_member(gzip_stream_t *stream, size_t member_number, error_info_t *error)
{
    struct inflate_state *state = &stream->state;
    isal_inflate_reset(state);
    state->crc_flag = ISAL_GZIP;
    while (state->block_state != ISAL_BLOCK_FINISH) {
        if (!refill_input(stream, error))
            return false;
        bool has_input = state->avail_in > 0;
        state->next_out = stream->decompressed;
        state->avail_out = CHUNK_BYTES;
        bool is_valid = isal_inflate(state) == ISAL_DECOMP_OK;
        size_t size = CHUNK_BYTES - state->avail_out;
        if (!is_valid || (!has_input && size == 0 && state->block_state != ISAL_BLOCK_FINISH))
            return fail_invalid_input(
                error, "the gzip file is %s in member %zu, after %zu decompressed bytes",
                is_valid ? "truncated" : "corrupt", member_number, stream->output_size);
        if (!write_output(stream, size, error))
            return false;
    }
    return true;
}

/* Zero bytes may pad a member. Any other byte must start the next one. */
static bool decompress_members(gzip_stream_t *stream, error_info_t *error)
{
    struct inflate_state *state = &stream->state;
    isal_inflate_init(state);
    for (size_t member_count = 0; refill_input(stream, error);) {
        if (state->avail_in == 0)
            return true;
        if (*state->next_in == 0) {
            state->next_in++;
            state->avail_in--;
        } else if (!decompress_member(stream, ++member_count, error)) {
            break;
        }
    }
    return false;
}

int table_decompress_gzip(const table_input_t *input, error_info_t *error)
{
    gzip_stream_t *stream = calloc(1, sizeof *stream);
    if (!stream) {
        error_set_no_memory(error);
        return -1;
    }
    stream->input = input;
    int output_fd = stream->output_fd =
        file_create_temporary(input->options->temporary_directory, error);
    bool ok = output_fd >= 0 && decompress_members(stream, error);
    free(stream);
    if (!ok)
        file_close(output_fd);
    return ok ? output_fd : -1;
}
