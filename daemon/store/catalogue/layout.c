/* The layout of a catalogue is stored in three blobs: "schema" (JSON), "summaries" and "chunks". */
#include "store/catalogue/catalogue.h"

#include "common/text/json.h"

#include <stdlib.h>
#include <string.h>

static json_t *encode_schema(const table_t *schema)
{
    json_t *columns = json_array();
    json_t *metadata = json_object();
    for (size_t i = 0; i < schema->column_count; i++) {
        const column_t *column = &schema->columns[i];
        json_append_element(&columns,
                            json_pack("{so si so so so*}", "name", json_create_string(column->name),
                                      "type", (int)column->type, "unit",
                                      json_create_string(column->unit), "description",
                                      json_create_string(column->description), "single_precision",
                                      column->is_single_precision ? json_true() : nullptr));
    }
    for (size_t i = 0; i < schema->metadata_count; i++)
        json_set_member(&metadata, schema->metadata[i].key,
                        json_create_string(schema->metadata[i].value));
    return json_pack("{so so so}", "columns", columns, "notes", metadata, "warnings",
                     warning_list_to_json(&schema->warnings));
}

/* Databases created under schema 1 have the warnings as the note "warnings", with one message on
 * each line. Converts that note, and removes it from `json`. */
static void decode_warnings(json_t *json, warning_list_t *warnings)
{
    warning_list_extend_from_json(warnings, json_object_get(json, "warnings"));
    json_t *metadata = json_object_get(json, "notes");
    const char *line = json_string_value(json_object_get(metadata, "warnings"));
    while (line && *line) {
        size_t length = strcspn(line, "\n");
        warning_list_add(warnings, "unclassified", "%.*s", (int)length, line);
        line += length + (line[length] == '\n');
    }
    json_object_del(metadata, "warnings");
}

static bool decode_schema(json_t *json, table_t *schema, error_info_t *error)
{
    size_t index = 0;
    const char *key = nullptr;
    json_t *value = nullptr;
    json_array_foreach (json_object_get(json, "columns"), index, value) {
        column_t column = {};
        int type = 0;
        if (json_unpack(value, "{ss si ss ss}", "name", &column.name, "type", &type, "unit",
                        &column.unit, "description", &column.description) != 0)
            return fail_with_code(error, ERROR_INTERNAL,
                                  "the catalogue's stored schema is corrupt at column %zu", index);
        column.type = (column_type_t)type;
        column.is_single_precision = json_is_true(json_object_get(value, "single_precision"));
        if (!table_add_column(schema, &column, error))
            return false;
    }
    decode_warnings(json, &schema->warnings);
    json_object_foreach (json_object_get(json, "notes"), key, value) {
        if (!table_set_metadata(schema, key, json_string_value(value), error))
            return false;
    }
    return true;
}

bool catalogue_layout_write(write_transaction_t *transaction, const catalogue_layout_t *layout,
                            error_info_t *error)
{
    json_t *schema = encode_schema(layout->schema);
    bool ok =
        transaction_write_json(transaction, "schema", schema, error) &&
        transaction_write_blob(transaction, "summaries", layout->summaries,
                               layout->schema->column_count * sizeof *layout->summaries, error) &&
        transaction_write_blob(transaction, "chunks", layout->chunk_row_counts.items,
                               layout->chunk_row_counts.count * sizeof(uint64_t), error);
    json_decref(schema);
    return ok;
}

static bool read_summaries(const resource_t *resource, catalogue_layout_t *layout,
                           error_info_t *error)
{
    size_t column_count = layout->schema->column_count;
    layout->summaries = calloc(column_count + 1, sizeof *layout->summaries);
    if (!layout->summaries)
        return fail_no_memory(error);
    return resource_read_range(resource, "summaries", 0, column_count * sizeof *layout->summaries,
                               layout->summaries, error);
}

static bool read_chunk_row_counts(const resource_t *resource, catalogue_layout_t *layout,
                                  error_info_t *error)
{
    buffer_t blob = {};
    bool ok = resource_read_blob(resource, "chunks", &blob, error);
    const uint64_t *row_counts = (const uint64_t *)blob.data;
    for (size_t i = 0; ok && i < blob.size / sizeof *row_counts; i++) {
        ok = ARRAY_PUSH(&layout->chunk_row_counts, row_counts[i]) || fail_no_memory(error);
        layout->row_count += row_counts[i];
    }
    buffer_release(&blob);
    return ok;
}

bool catalogue_layout_read(const resource_t *resource, catalogue_layout_t *layout,
                           error_info_t *error)
{
    *layout = (catalogue_layout_t){.schema = table_create(error)};
    json_t *schema = layout->schema ? resource_read_json(resource, "schema", error) : nullptr;
    bool ok = schema && decode_schema(schema, layout->schema, error) &&
              read_summaries(resource, layout, error) &&
              read_chunk_row_counts(resource, layout, error);
    json_decref(schema);
    return ok;
}

void catalogue_layout_release(catalogue_layout_t *layout)
{
    table_destroy(layout->schema);
    free(layout->summaries);
    ARRAY_RELEASE(&layout->chunk_row_counts);
    *layout = (catalogue_layout_t){};
}
