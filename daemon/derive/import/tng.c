#include "derive/import/tng.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "table/read/schema.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    batch_reader_t *reader;
    const table_t *batch;
    size_t batch_offset; /* rows of `batch` already copied */
} tng_field_t;

typedef struct {
    batch_reader_t base;
    table_t *batch;
    size_t next_row;
    size_t field_count;
    tng_field_t fields[];
} tng_reader_t;

/* Copies the next `row_count` rows of `field` to the consecutive columns that start at
 * `columns`. */
static bool copy_field(tng_field_t *field, column_t *columns, size_t row_count, error_info_t *error)
{
    for (size_t row = 0; row < row_count;) {
        if (!field->batch || field->batch_offset == field->batch->row_count) {
            field->batch_offset = 0;
            if (!field->reader->read_batch(field->reader, &field->batch, error))
                return false;
            if (!field->batch)
                return fail_with_code(error, ERROR_REMOTE,
                                      "column \"%s\" has fewer rows than its file declares (%zu)",
                                      columns->name, field->reader->row_count);
        }
        size_t count = MIN(row_count - row, field->batch->row_count - field->batch_offset);
        for (size_t i = 0; i < field->batch->column_count; i++) {
            column_t remaining = field->batch->columns[i];
            remaining.reals += field->batch_offset;
            if (!column_copy_cells(columns + i, row, &remaining, nullptr, count, error))
                return false;
        }
        field->batch_offset += count;
        row += count;
    }
    return true;
}

static bool read_tng_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    tng_reader_t *self = (tng_reader_t *)reader;
    size_t row_count =
        MIN(table_get_batch_row_count(self->batch), reader->row_count - self->next_row);
    bool ok = table_resize_rows(self->batch, 0, error) &&
              table_resize_rows(self->batch, row_count, error);
    for (size_t row = 0; ok && row < row_count; row++)
        self->batch->columns[0].integers[row] = (int64_t)self->next_row++;
    column_t *column = self->batch->columns + 1;
    for (size_t i = 0; ok && i < self->field_count; i++) {
        ok = copy_field(&self->fields[i], column, row_count, error);
        column += self->fields[i].reader->schema->column_count;
    }
    *batch = row_count > 0 ? self->batch : nullptr;
    return ok;
}

static void close_tng_reader(batch_reader_t *reader)
{
    tng_reader_t *self = (tng_reader_t *)reader;
    for (size_t i = 0; i < self->field_count; i++)
        batch_reader_close(self->fields[i].reader);
    table_destroy(self->batch);
    free(self);
}

static batch_reader_t *open_field(const import_config_t *import, fetcher_t *fetcher,
                                  const char *name, error_info_t *error)
{
    char path[256];
    snprintf(path, sizeof path, "/%s/files/groupcat-%d/", import->simulation, import->snapshot);
    import_config_t group_config = *import;
    group_config.read_options.group = import->table;
    import_url_t url = {};
    import_download_t download = {.fd = -1};
    bool is_downloaded =
        import_url_parse(&url, import->url, import->fetch_options.allowed_hosts, error) &&
        import_url_append_path(&url, path, error) &&
        import_url_add_parameter(&url, import->table, name, error) &&
        download_fetch(import, fetcher, &url, &download, error) &&
        (download_has_prefix(&download, "\x89HDF") ||
         download_reject_response(import, &download, "the response is not HDF5", error));
    batch_reader_t *reader =
        is_downloaded ? download_open_reader(&group_config, &download, error) : nullptr;
    file_close(download.fd);
    import_url_release(&url);
    return reader;
}

static bool add_field(tng_reader_t *self, batch_reader_t *field, error_info_t *error)
{
    self->fields[self->field_count++].reader = field;
    if (self->field_count == 1)
        self->base.row_count = field->row_count;
    if (field->row_count != self->base.row_count)
        return fail_with_code(error, ERROR_REMOTE,
                              "the field has %zu rows, but the preceding fields have %zu",
                              field->row_count, self->base.row_count);
    warning_list_extend(&self->batch->warnings, &field->schema->warnings);
    bool ok = field->schema->column_count > 0 ||
              fail_with_code(error, ERROR_REMOTE, "the response has no columns");
    for (size_t i = 0; ok && i < field->schema->column_count; i++)
        ok = table_add_column(self->batch, &field->schema->columns[i], error);
    return ok;
}

batch_reader_t *tng_open_reader(const import_config_t *import, fetcher_t *fetcher,
                                error_info_t *error)
{
    size_t size = sizeof(tng_reader_t) + import->field_count * sizeof(tng_field_t);
    tng_reader_t *self = batch_reader_allocate(size, read_tng_batch, close_tng_reader, error);
    if (!self)
        return nullptr;
    self->base.schema = self->batch = table_create(error);
    column_t id_column = {.name = *import->table == 'G' ? "GroupID" : "SubfindID",
                          .description = "index in the group catalogue",
                          .type = COLUMN_INTEGER};
    bool ok = self->batch && table_add_column(self->batch, &id_column, error);
    for (size_t i = 0; ok && i < import->field_count; i++) {
        batch_reader_t *field = open_field(import, fetcher, import->fields[i], error);
        ok = field && add_field(self, field, error);
        if (!ok)
            error_add_context(error, "%s", import->fields[i]);
    }
    return batch_reader_close_unless(ok && schema_finalize(self->batch, "hdf5", error),
                                     &self->base);
}
