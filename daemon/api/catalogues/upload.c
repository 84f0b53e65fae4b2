#include "api/catalogues/upload.h"

#include "api/catalogues/append_retry.h"
#include "api/catalogues/description.h"
#include "api/core/preconditions.h"
#include "api/core/resources.h"
#include "store/catalogue/catalogue.h"
#include "table/cast.h"

static const table_read_options_t UPLOAD_OPTIONS = {.drop_empty_rows = true,
                                                    .accept_overflow = true};

typedef bool (*upload_attempt_fn)(request_context_t *context, table_read_options_t options,
                                  error_info_t *error);

/* The first attempt infers the types from a prefix of the file, which saves a pass. If a later row
 * contradicts them, the second attempt scans the whole file. */
static bool run_with_type_retry(upload_attempt_fn attempt, request_context_t *context,
                                error_info_t *error)
{
    bool inference_failed = false;
    table_read_options_t prefix_options = UPLOAD_OPTIONS;
    prefix_options.inference_failed = &inference_failed;
    return attempt(context, prefix_options, error) ||
           (inference_failed && attempt(context, UPLOAD_OPTIONS, error));
}

static bool create_catalogue(request_context_t *context, table_read_options_t options,
                             error_info_t *error)
{
    store_destination_t destination;
    if (!api_parse_destination(context, RESOURCE_CATALOGUE, &destination, error))
        return false;
    batch_reader_t *upload = api_open_body_table(context, &options, error);
    write_transaction_t *transaction =
        upload ? transaction_begin_create(context->api->store, &destination, error) : nullptr;
    const resource_t *stored =
        transaction ? store_write_catalogue(transaction, upload, &context->execution, error)
                    : nullptr;
    json_t *description =
        stored ? api_describe_catalogue(context, stored, upload->schema, error) : nullptr;
    bool ok = description && api_send_stored_resource(context, 201, stored, description, error);
    resource_close(stored);
    transaction_close(transaction);
    batch_reader_close(upload);
    return ok;
}

bool handle_catalogue_put(request_context_t *context, error_info_t *error)
{
    return run_with_type_retry(create_catalogue, context, error);
}

static bool send_append_response(request_context_t *context, const resource_t *catalogue,
                                 size_t appended_row_count, const table_t *upload_schema,
                                 error_info_t *error)
{
    json_t *description = api_describe_catalogue(context, catalogue, upload_schema, error);
    if (!description)
        return false;
    json_set_member(&description, "appended", json_integer((json_int_t)appended_row_count));
    return api_send_stored_resource(context, 200, catalogue, description, error);
}

typedef struct {
    write_transaction_t *transaction;
    catalogue_layout_t layout; /* of the transaction's base */
    append_record_t record;
} pending_append_t;

/* An append whose client has disconnected is not committed, so that its retry adds the rows once.
 */
static bool commit_append(request_context_t *context, pending_append_t *append,
                          batch_reader_t *rows, error_info_t *error)
{
    size_t row_count = 0;
    if (!catalogue_write_rows(append->transaction, rows, &context->execution, &row_count, error))
        return false;
    append_record_t *record = &append->record;
    record->base_tag = transaction_get_base(append->transaction)->version_tag;
    record->base_row_count = append->layout.row_count;
    record->row_count = row_count - record->base_row_count;
    transaction_set_append_record(append->transaction, record);
    return execution_check_cancellation(&context->execution, error) &&
           transaction_commit_all(&append->transaction, 1, error);
}

/* Takes ownership of `upload`, and reopens the body if unifying the schemas consumed its rows. */
static bool append_upload(request_context_t *context, pending_append_t *append,
                          batch_reader_t *upload, const table_read_options_t *options,
                          error_info_t *error)
{
    bool has_read_rows = false;
    table_t *schema = table_unify_schemas(append->layout.schema, append->layout.summaries, upload,
                                          &has_read_rows, &context->execution, error);
    if (!schema || has_read_rows) {
        batch_reader_close(upload);
        upload = schema ? api_open_body_table(context, options, error) : nullptr;
    }
    if (!upload) {
        table_destroy(schema);
        return false;
    }
    batch_reader_t *cast_reader = table_open_cast_reader(upload, schema, error);
    bool ok = cast_reader && commit_append(context, append, cast_reader, error) &&
              send_append_response(context, transaction_get_result(append->transaction),
                                   append->record.row_count, upload->schema, error);
    batch_reader_close(cast_reader);
    return ok;
}

static bool append_body(request_context_t *context, pending_append_t *append,
                        table_read_options_t options, error_info_t *error)
{
    const resource_t *base = transaction_get_base(append->transaction);
    append_record_t original;
    if (!api_find_original_append(context, base, &append->record, &original, error))
        return false;
    if (original.base_tag != 0)
        return send_append_response(context, base, original.row_count, nullptr, error);
    if (!api_check_preconditions(context, base->name, base->version_tag, error) ||
        !catalogue_layout_read(base, &append->layout, error))
        return false;
    options.known_columns = append->layout.schema;
    batch_reader_t *upload = api_open_body_table(context, &options, error);
    if (!upload)
        return false;
    if (upload->schema->column_count > 0)
        return append_upload(context, append, upload, &options, error);
    /* An empty chunk of a SUBFIND catalogue has no columns, and appends nothing. */
    bool ok = send_append_response(context, base, 0, upload->schema, error);
    batch_reader_close(upload);
    return ok;
}

static bool append_to_catalogue(request_context_t *context, table_read_options_t options,
                                error_info_t *error)
{
    pending_append_t append = {};
    bool ok = api_identify_append(context, &append.record, error) &&
              (append.transaction = transaction_begin_update(context->resource, error)) &&
              append_body(context, &append, options, error);
    catalogue_layout_release(&append.layout);
    transaction_close(append.transaction);
    return ok;
}

bool handle_catalogue_append(request_context_t *context, error_info_t *error)
{
    return run_with_type_retry(append_to_catalogue, context, error);
}
