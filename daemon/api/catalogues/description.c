#include "api/catalogues/description.h"

#include "api/core/resources.h"
#include "store/catalogue/catalogue.h"
#include "table/simulation_chunk.h"

static json_t *encode_nonempty_string(const char *text)
{
    return json_create_string(text && *text ? text : nullptr);
}

static void add_numeric_summary(json_t **description, column_type_t type,
                                const column_summary_t *summary)
{
    bool has_finite = column_summary_count_finite(summary) > 0;
    bool is_exact = has_finite && type == COLUMN_INTEGER;
    json_set_member(description, "min",
                    is_exact ? json_create_exact_integer(summary->integer_min)
                             : json_create_number(has_finite ? summary->min : NAN));
    json_set_member(description, "max",
                    is_exact ? json_create_exact_integer(summary->integer_max)
                             : json_create_number(has_finite ? summary->max : NAN));
    json_set_member(description, "mean", json_create_number(has_finite ? summary->mean : NAN));
    json_set_member(description, "sd", json_create_number(column_summary_compute_sd(summary)));
    json_set_member(description, "min_positive",
                    json_create_number(summary->min_positive > 0 ? summary->min_positive : NAN));
    json_set_member(description, "zeros", json_integer((json_int_t)summary->zero_count));
    json_set_member(description, "negatives", json_integer((json_int_t)summary->negative_count));
    json_set_member(description, "infinite", json_integer((json_int_t)summary->infinite_count));
}

static json_t *describe_column(const column_t *column, const column_summary_t *summary)
{
    json_t *description =
        json_pack("{so ss so so sI sI}", "name", json_create_string(column->name), "type",
                  column_get_type_name(column->type), "unit", encode_nonempty_string(column->unit),
                  "description", encode_nonempty_string(column->description), "count",
                  (json_int_t)summary->count, "missing", (json_int_t)summary->missing_count);
    if (column->type != COLUMN_TEXT)
        add_numeric_summary(&description, column->type, summary);
    return description;
}

static json_t *describe_layout(request_context_t *context, const resource_t *catalogue,
                               const catalogue_layout_t *layout, const table_t *upload_schema)
{
    const table_t *schema = layout->schema;
    json_t *columns = json_array();
    json_t *metadata = json_object();
    for (size_t i = 0; i < schema->column_count; i++)
        json_append_element(&columns, describe_column(&schema->columns[i], &layout->summaries[i]));
    for (size_t i = 0; i < schema->metadata_count; i++)
        json_set_member(&metadata, schema->metadata[i].key,
                        json_create_string(schema->metadata[i].value));
    json_t *description = api_describe_resource(context, catalogue);
    api_add_warnings(context, &(upload_schema ? upload_schema : schema)->warnings);
    const char *partial = table_get_metadata(schema, TABLE_METADATA_PARTIAL);
    if (partial)
        execution_warn(&context->execution, "partial_catalogue",
                       "the catalogue is partial, with %s; append the other chunks", partial);
    json_set_member(&description, "columns", columns);
    json_set_member(&description, "notes", metadata);
    return description;
}

json_t *api_describe_catalogue(request_context_t *context, const resource_t *catalogue,
                               const table_t *upload_schema, error_info_t *error)
{
    catalogue_layout_t layout;
    json_t *description = nullptr;
    if (catalogue_layout_read(catalogue, &layout, error) &&
        !(description = describe_layout(context, catalogue, &layout, upload_schema)))
        error_set_no_memory(error);
    catalogue_layout_release(&layout);
    return description;
}

bool handle_catalogue_get(request_context_t *context, error_info_t *error)
{
    json_t *description = api_describe_catalogue(context, context->resource, nullptr, error);
    return description && api_send_json_with_warnings(context, 200, description, error);
}
