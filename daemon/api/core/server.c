/* Health, OpenAPI, metrics, backup and integrity routes. */
#include "config.h"

#include "api/core/metrics.h"
#include "api/response.h"
#include "common/system/log.h"
#include "store/backup.h"

static const unsigned char OPENAPI_YAML[] = {
#embed "schema/openapi.yaml"
};

static bool get_health(request_context_t *context, error_info_t *error)
{
    static const char HEALTH_JSON[] = "{\"status\":\"ok\",\"version\":\"" PACKAGE_VERSION "\"}\n";
    error_info_t failure;
    if (!store_check_writable(context->api->store, &failure))
        return api_send_json(context, 503,
                             json_pack("{ss ss ss}", "status", "failing", "version",
                                       PACKAGE_VERSION, "detail", failure.message),
                             error);
    return http_send_static(context->request, "application/json", HEALTH_JSON,
                            sizeof HEALTH_JSON - 1, error);
}

static bool get_openapi(request_context_t *context, error_info_t *error)
{
    return http_send_static(context->request, "application/yaml", (const char *)OPENAPI_YAML,
                            sizeof OPENAPI_YAML, error);
}

static bool get_metrics(request_context_t *context, error_info_t *error)
{
    buffer_t text = {};
    api_write_metrics(context->api, &text);
    return http_send_buffer(context->request, 200, "text/plain; version=0.0.4; charset=utf-8",
                            &text, error);
}

static bool send_backup(request_context_t *context, error_info_t *error)
{
    const char *path = http_create_temp_file(context->request, error);
    return path && store_write_backup(context->api->store, path, &context->execution, error) &&
           api_send_file(context, path, "application/vnd.sqlite3", "cosmod-backup.db", error);
}

static bool check_integrity(request_context_t *context, error_info_t *error)
{
    error_info_t integrity_error;
    bool is_intact =
        store_check_integrity(context->api->store, &context->execution, &integrity_error);
    if (!execution_check_cancellation(&context->execution, error))
        return false;
    if (!is_intact)
        log_event_detail(LOG_LEVEL_ERROR, "integrity_check_failed", integrity_error.message);
    return api_send_json(
        context, 200,
        json_pack("{sb so}", "ok", is_intact, "detail",
                  json_create_string(is_intact ? nullptr : integrity_error.message)),
        error);
}

static const api_route_t ROUTES[] = {
    {"GET", "/healthz", get_health, ACCESS_PUBLIC, .nonblocking = true},
    {"GET", "/openapi.yaml", get_openapi, ACCESS_PUBLIC, .nonblocking = true},
    {"GET", "/v1/openapi.yaml", get_openapi, ACCESS_READ, .nonblocking = true},
    {"GET", "/metrics", get_metrics, .access = ACCESS_READ},
    {"GET", "/v1/admin/backup", send_backup, .access = ACCESS_ADMIN},
    {"GET", "/v1/admin/integrity", check_integrity, .access = ACCESS_ADMIN_READ},
    {},
};

const api_module_t SERVER_MODULE = {.routes = ROUTES};
