#include "api/models/import_export.h"

#include "api/core/resources.h"
#include "api/models/storage.h"
#include "api/response.h"
#include "common/system/files.h"
#include "spn/formats/format.h"

#include <sys/stat.h>

static const spn_format_t *read_format(request_context_t *context, error_info_t *error)
{
    const char *name = http_get_parameter(context->request, "format");
    return spn_find_format(name ? name : "cosmod", error);
}

static spn_model_t *read_model_from_body(request_context_t *context, const spn_format_t *format,
                                         error_info_t *error)
{
    if (!format->read) {
        error_set(error, ERROR_INVALID_INPUT, "format \"%s\" supports only export", format->name);
        error_set_field(error, "format");
        return nullptr;
    }
    struct stat file_status;
    if (stat(context->request->body_path, &file_status) == 0 &&
        (size_t)file_status.st_size > format->max_read_size) {
        error_set(error, ERROR_TOO_LARGE,
                  "the file has %zu bytes; the limit for format \"%s\" is %zu MiB",
                  (size_t)file_status.st_size, format->name, format->max_read_size >> 20);
        return nullptr;
    }
    buffer_t bytes = {};
    spn_model_t *model = nullptr;
    if (file_read_all(context->request->body_path, &bytes, error))
        model = format->read(buffer_get_text(&bytes), bytes.size, error);
    buffer_release(&bytes);
    return model;
}

static const resource_t *store_model(request_context_t *context,
                                     const store_destination_t *destination, spn_model_t *model,
                                     const char *format, error_info_t *error)
{
    json_t *provenance = json_loads(model->provenance, 0, nullptr);
    if (!json_is_object(provenance)) {
        json_decref(provenance);
        provenance = json_object();
    }
    json_set_member(&provenance, "imported_from", json_string(format));
    buffer_t bytes = {};
    json_t *summary = api_serialize_model(model, provenance, &bytes, error);
    write_transaction_t *transaction =
        summary ? transaction_begin_create(context->api->store, destination, error) : nullptr;
    const resource_t *resource = nullptr;
    if (transaction &&
        transaction_write_blob(transaction, MODEL_BLOB_KEY, bytes.data, bytes.size, error))
        resource = transaction_commit(transaction, summary, error);
    transaction_close(transaction);
    json_decref(summary);
    buffer_release(&bytes);
    return resource;
}

bool handle_model_put(request_context_t *context, error_info_t *error)
{
    store_destination_t destination;
    const spn_format_t *format = read_format(context, error);
    if (!format || !api_parse_destination(context, RESOURCE_MODEL, &destination, error))
        return false;
    spn_model_t *model = read_model_from_body(context, format, error);
    const resource_t *resource =
        model ? store_model(context, &destination, model, format->name, error) : nullptr;
    bool ok =
        resource && api_send_stored_resource(context, 201, resource,
                                             api_describe_model(context, resource, model), error);
    resource_close(resource);
    spn_model_destroy(model);
    return ok;
}

bool handle_model_export(request_context_t *context, error_info_t *error)
{
    const spn_format_t *format = read_format(context, error);
    const spn_model_t *model = format ? api_load_model(context->resource, error) : nullptr;
    const char *path = model ? http_create_temp_file(context->request, error) : nullptr;
    buffer_t bytes = {};
    bool ok = path && format->write(model, &bytes, error) &&
              file_replace_atomically(path, bytes.data, bytes.size, error);
    buffer_release(&bytes);
    if (!ok && error->code == ERROR_INVALID_INPUT && model)
        error_set_field(error, "format");
    return ok && api_send_file(context, path, format->media_type,
                               arena_printf(&context->request->arena, "%s.%s",
                                            context->resource->name, format->extension),
                               error);
}
