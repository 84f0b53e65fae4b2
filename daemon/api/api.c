#include "api/api.h"

#include "api/router.h"
#include "api/transfer/download.h"
#include "api/transfer/response_cache.h"
#include "api/transfer/upload_registry.h"
#include "common/macros.h"
#include "common/system/clock.h"
#include "common/system/file_descriptor.h"
#include "common/text/json.h"
#include "common/text/suggestion.h"

#include <stdlib.h>
#include <string.h>

static const api_module_t *const MODULES[] = {
    &SERVER_MODULE,    &MODEL_MODULE,   &JOB_MODULE,  &CHAIN_MODULE,  &BIRTH_MODULE, &DERIVE_MODULE,
    &CATALOGUE_MODULE, &ACCOUNT_MODULE, &TASK_MODULE, &UPLOAD_MODULE, &WEB_MODULE,
};

/* Returns the route at `index` in the concatenated routes of MODULES, or nullptr past the end. */
static const api_route_t *get_route(size_t index)
{
    for (size_t i = 0; i < ARRAY_SIZE(MODULES); i++)
        for (const api_route_t *route = MODULES[i]->routes; route && route->path; route++)
            if (index-- == 0)
                return route;
    return nullptr;
}

bool api_init(api_t *api, error_info_t *error)
{
    api->start_time = get_unix_time();
    pthread_mutex_init(&api->user_lock, nullptr);
    api->ledger.spool_quota = api->settings->spool_quota;
    while (get_route(api->route_count))
        api->route_count++;
    api->routes = calloc(api->route_count + 1, sizeof *api->routes);
    api->uploads = upload_registry_create(api->spool_directory);
    api->responses = response_cache_create();
    api->download_table_fd = download_open_table(api->settings->data_dir);
    if (!api->routes || !api->uploads || !api->responses)
        return fail_no_memory(error);
    for (size_t i = 0; i < api->route_count; i++)
        api->routes[i].route = get_route(i);
    const int niceness = 2; /* equal to that of the HTTP workers, which use this pool */
    api->pool = thread_pool_create(api->settings->threads, niceness, error);
    return api->pool != nullptr;
}

void api_release(api_t *api)
{
    thread_pool_destroy(api->pool);
    free(api->routes);
    response_cache_destroy(api->responses);
    file_close(api->download_table_fd);
    upload_registry_destroy(api->uploads);
    usage_ledger_release(&api->ledger);
}

const job_kind_t *api_find_job_kind(const char *name, error_info_t *error)
{
    suggestion_t suggestion = {.input = name};
    for (size_t i = 0; i < ARRAY_SIZE(MODULES); i++) {
        for (const job_kind_t *const *kind = MODULES[i]->job_kinds; kind && *kind; kind++) {
            if (strcmp((*kind)->name, name) == 0)
                return *kind;
            suggestion_add_candidate(&suggestion, (*kind)->name);
        }
    }
    suggestion_set_error(&suggestion, "job kind", error);
    error_set_field(error, "kind");
    return nullptr;
}

/* Returns the route's query keys as a JSON array, which is ["*"] if it accepts any. */
static json_t *describe_parameters(const api_route_t *route)
{
    json_t *names = route->accepts_any_parameter ? json_pack("[s]", "*") : json_array();
    for (const char *const *name = route->parameter_names; name && *name; name++)
        json_append_element(&names, json_string(*name));
    return names;
}

json_t *api_describe_routes(void)
{
    static const char *const ACCESS_NAMES[] = {"admin", "admin_read", "write",
                                               "read",  "public",     "task"};
    static const char *const BODY_NAMES[] = {"nothing", "json", "file", "file"};
    json_t *routes = json_array();
    const api_route_t *route = nullptr;
    for (size_t i = 0; (route = get_route(i)); i++)
        json_array_append_new(
            routes, json_pack("{ss ss ss ss ss so}", "method", route->method, "path", route->path,
                              "access", ACCESS_NAMES[route->access], "resource",
                              resource_get_kind_name(route->resource), "body",
                              BODY_NAMES[route->body], "parameters", describe_parameters(route)));
    return routes;
}
