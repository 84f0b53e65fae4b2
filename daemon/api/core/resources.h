/* Routes that catalogues, models and chains share: listing, deletion and access lists. */
#pragma once

#include "api/request_context.h"

/* Returns {"name", "owner", "bytes", "created", "job", "version", "checksum"} merged with the
 * resource's summary. A chain also gets "phase" and the members of api_add_job_diagnostics. */
json_t *api_describe_resource(const request_context_t *context, const resource_t *resource);

/* Warns if `destination` names a resource that other users can read. */
void api_warn_if_shared(request_context_t *context, const store_destination_t *destination);

/* Checks that `destination` can be written, and that the request's preconditions hold. If it has
 * any, sets `expected_tag` so that they still hold at the commit. Warns if the write replaces a
 * resource that other users can read. */
[[nodiscard]] bool api_check_destination(request_context_t *context,
                                         store_destination_t *destination, error_info_t *error);

/* Fills `destination` from {name} and ?replace= of a PUT, and calls api_check_destination. */
[[nodiscard]] bool api_parse_destination(request_context_t *context, resource_kind_t kind,
                                         store_destination_t *destination, error_info_t *error);

/* Sends the `description` of a resource that the request has written, with its ETag,
 * "warnings" and, if it is shared, "readers". Takes ownership of `description`. */
[[nodiscard]] bool api_send_stored_resource(request_context_t *context, unsigned status,
                                            const resource_t *resource, json_t *description,
                                            error_info_t *error);

[[nodiscard]] bool api_send_resources(request_context_t *context, resource_kind_t kind,
                                      error_info_t *error);
[[nodiscard]] bool api_delete_resource(request_context_t *context, error_info_t *error);
[[nodiscard]] bool api_get_readers(request_context_t *context, error_info_t *error);
[[nodiscard]] bool api_put_readers(request_context_t *context, error_info_t *error);
[[nodiscard]] bool api_patch_readers(request_context_t *context, error_info_t *error);

/* `list_handler` must call api_send_resources. */
/* clang-format off */
#define RESOURCE_ROUTES(collection, kind, list_handler) \
    {"GET", collection, list_handler, ACCESS_READ, QUERY_PARAMETERS(PAGE_PARAMETER_NAMES)}, \
    {"DELETE", collection "/{name}", api_delete_resource, ACCESS_WRITE, .resource = (kind)}, \
    {"GET", collection "/{name}/access", api_get_readers, ACCESS_READ, kind, .nonblocking = true}, \
    {"PUT", collection "/{name}/access", api_put_readers, ACCESS_WRITE, kind, .body = BODY_JSON}, \
    {"PATCH", collection "/{name}/access", api_patch_readers, ACCESS_WRITE, kind, .body = BODY_JSON}
/* clang-format on */
