#include "field/export/npy.h"

#include "table/io/npy_header.h"

#include <stdio.h>

static bool write_bytes(FILE *file, const void *bytes, size_t size, error_info_t *error)
{
    return fwrite(bytes, 1, size, file) == size ||
           fail_with_errno(error, "cannot write %zu bytes to the npy file", size);
}

static bool write_slab(void *file, slab_t slab, error_info_t *error)
{
    return write_bytes(file, slab.values, slab.count * sizeof *slab.values, error);
}

bool export_write_npy(const export_field_t *field, const char *path, error_info_t *error)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return fail_with_errno(error, "cannot create the npy file");
    buffer_t header = {};
    table_append_npy_header(&header, __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "'<f4'" : "'>f4'",
                            field->mesh.shape, 3);
    bool is_written = (!header.failed || fail_no_memory(error)) &&
                      write_bytes(file, header.data, header.size, error) &&
                      slab_reader_scan(field->values, write_slab, file, error);
    buffer_release(&header);
    bool is_closed = fclose(file) == 0;
    return is_written && (is_closed || fail_with_errno(error, "cannot close the npy file"));
}
