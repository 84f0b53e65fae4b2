#include "api/catalogues/rows.h"

#include "api/catalogues/row_conditions.h"
#include "api/core/preconditions.h"
#include "store/catalogue/catalogue.h"
#include "store/records/append_record.h"
#include "table/write/json.h"

#include <string.h>

constexpr size_t DEFAULT_PAGE_SIZE = 1000;

/* Limits `layout->row_count` to that of `version`. An append leaves the earlier rows as they are,
 * so only a version that was replaced cannot be read. */
static bool select_version(const resource_t *catalogue, const char *version,
                           catalogue_layout_t *layout, error_info_t *error)
{
    append_record_t pattern = {.base_tag = api_parse_version(version)};
    if (pattern.base_tag == catalogue->version_tag)
        return true;
    append_record_t append;
    if (!append_record_find(catalogue, &pattern, &append, error))
        return false;
    layout->row_count = append.base_row_count;
    if (append.base_tag != 0)
        return true;
    error_set(error, ERROR_PRECONDITION_FAILED,
              "the catalogue \"%s\" has been replaced, and no longer has the version %.40s; "
              "start again from the first page",
              catalogue->name, version);
    error_set_field(error, "at_version");
    return false;
}

static batch_reader_t *open_rows(const request_context_t *context, const catalogue_layout_t *layout,
                                 const table_filter_t *filter, error_info_t *error)
{
    return store_open_catalogue_prefix(context->resource, layout->row_count, filter, error);
}

static json_t *format_next_page(const request_context_t *context, size_t offset, size_t count)
{
    json_t *path = api_format_next_page(context, offset, count);
    if (!json_is_string(path) || http_get_parameter(context->request, "at_version"))
        return path;
    char version[VERSION_TEXT_SIZE];
    json_t *versioned_path =
        json_sprintf("%s&at_version=%s", json_string_value(path),
                     api_format_version(context->resource->version_tag, version));
    json_decref(path);
    return versioned_path;
}

static bool count_matches(request_context_t *context, const catalogue_layout_t *layout,
                          const table_filter_t *filter, size_t *count, error_info_t *error)
{
    *count = filter->conditions.count == 0 ? layout->row_count : 0;
    if (filter->conditions.count == 0)
        return true;
    /* Borrows the conditions, and selects one column so that the others are not read. */
    const char *first_column = layout->schema->columns[0].name;
    table_filter_t count_filter = {.conditions = filter->conditions,
                                   .unit_context = filter->unit_context,
                                   .columns = {.items = &first_column, .count = 1}};
    batch_reader_t *reader = open_rows(context, layout, &count_filter, error);
    const table_t *batch = nullptr;
    bool ok = reader != nullptr;
    while (ok &&
           (ok = execution_check_cancellation(&context->execution, error) &&
                 reader->read_batch(reader, &batch, error)) &&
           batch)
        *count += batch->row_count;
    batch_reader_close(reader);
    return ok;
}

static bool send_page(request_context_t *context, const catalogue_layout_t *layout,
                      table_filter_t *filter, error_info_t *error)
{
    filter->limit = filter->has_limit ? filter->limit : DEFAULT_PAGE_SIZE;
    filter->has_limit = true;
    size_t count = 0;
    batch_reader_t *reader = open_rows(context, layout, filter, error);
    if (!reader || !count_matches(context, layout, filter, &count, error)) {
        batch_reader_close(reader);
        return false;
    }
    json_t *page = json_pack("{sI so}", "count", (json_int_t)count, "next",
                             filter->limit > 0
                                 ? format_next_page(context, filter->offset + filter->limit, count)
                                 : json_null());
    const char *path = page ? http_create_temp_file(context->request, error) : nullptr;
    bool ok = (page || fail_no_memory(error)) && path &&
              table_write_json_page(reader, page, path, &context->execution, error) &&
              api_send_file(context, path, "application/json", nullptr, error);
    json_decref(page);
    batch_reader_close(reader);
    return ok;
}

static bool send_rows(request_context_t *context, catalogue_layout_t *layout,
                      table_filter_t *filter, error_info_t *error)
{
    static const char *const PARAMETERS[] = {"columns", "format",     "offset", "limit",
                                             "paged",   "at_version", nullptr};
    json_reader_t query = api_read_query(context);
    const char *columns = json_read_string(&query, "columns", nullptr);
    int64_t limit = json_read_integer(&query, "limit", -1, 0, INT64_C(1) << 53);
    filter->offset = (size_t)json_read_integer(&query, "offset", 0, 0, INT64_C(1) << 53);
    filter->has_limit = limit >= 0;
    filter->limit = (size_t)limit;
    bool is_paged = json_read_bool(&query, "paged", true) &&
                    strcmp(json_read_string(&query, "format", "json"), "json") == 0;
    const char *version = json_read_string(&query, "at_version", nullptr);
    if (!json_reader_finish(&query, error) ||
        (version && !select_version(context->resource, version, layout, error)) ||
        !api_parse_row_conditions(context, layout->schema, PARAMETERS, filter, error))
        return false;
    if (columns) {
        table_filter_select_columns(filter, layout->schema, columns);
        if (!table_filter_validate(filter, layout->schema, nullptr, error)) {
            error_set_field(error, "columns");
            return false;
        }
    }
    return is_paged ? send_page(context, layout, filter, error)
                    : api_send_table(context, open_rows(context, layout, filter, error),
                                     context->resource->name, error);
}

bool handle_catalogue_rows(request_context_t *context, error_info_t *error)
{
    catalogue_layout_t layout;
    table_filter_t filter = {};
    bool ok = catalogue_layout_read(context->resource, &layout, error) &&
              send_rows(context, &layout, &filter, error);
    table_filter_release(&filter);
    catalogue_layout_release(&layout);
    return ok;
}
