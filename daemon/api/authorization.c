#include "api/authorization.h"

#include <string.h>
#include <strings.h>

/* Avoids hashing the token again when a request is authorized for a second time. */
static bool find_token(request_context_t *context, const char *text)
{
    store_t *store = context->api->store;
    if (context->token.id == 0)
        return store_find_token(store, text, &context->token);
    store_token_t current;
    return store_find_token_by_id(store, context->token.id, &current) &&
           memcmp(current.hash, context->token.hash, sizeof current.hash) == 0;
}

static bool authenticate_request(request_context_t *context, error_info_t *error)
{
    static const char SCHEME[] = "Bearer ";
    store_t *store = context->api->store;
    const char *header = http_get_header(context->request, "Authorization");
    if (!header && store_find_user_by_uid(store, context->request->peer_uid, &context->user))
        return true;
    if (!header || strncasecmp(header, SCHEME, strlen(SCHEME)) != 0)
        return fail_with_code(
            error, ERROR_UNAUTHENTICATED,
            "missing bearer token; send the header \"Authorization: Bearer TOKEN\"");
    const char *token_text = header + strlen(SCHEME);
    return (find_token(context, token_text + strspn(token_text, " ")) &&
            store_find_user(store, context->token.owner_id, &context->user)) ||
           fail_with_code(error, ERROR_UNAUTHENTICATED, "invalid or revoked bearer token");
}

static bool check_role(request_context_t *context, error_info_t *error)
{
    api_access_t access = context->route->access;
    if (context->user.disabled)
        return fail_with_code(error, ERROR_FORBIDDEN, "the user \"%s\" is disabled",
                              context->user.name);
    int64_t job_id = 0;
    if (access == ACCESS_TASK && context->token.job_id == 0)
        return fail_with_code(error, ERROR_FORBIDDEN, "this route requires a task token");
    if (context->token.job_id != 0 &&
        (access != ACCESS_TASK || !api_parse_path_integer(context, "id", &job_id, error) ||
         job_id != context->token.job_id))
        return fail_with_code(
            error, ERROR_FORBIDDEN,
            "a task token is valid only for the task routes of its own job (job %lld)",
            (long long)context->token.job_id);
    if ((access == ACCESS_ADMIN || access == ACCESS_ADMIN_READ) && !context->user.admin)
        return fail_with_code(error, ERROR_FORBIDDEN,
                              "this route requires an administrator's token");
    if ((access == ACCESS_ADMIN || access == ACCESS_WRITE) && context->token.read_only)
        return fail_with_code(error, ERROR_FORBIDDEN,
                              "this route requires write access, and the token is read-only");
    return true;
}

static bool open_resource(request_context_t *context, error_info_t *error)
{
    const api_route_t *route = context->route;
    context->resource = resource_open(context->api->store, context->user.id, route->resource,
                                      api_get_path_value(context, "name"), error);
    if (!context->resource)
        return false;
    return route->access == ACCESS_READ || context->resource->owner_id == context->user.id ||
           fail_with_code(error, ERROR_FORBIDDEN, "this route requires the owner of the %s \"%s\"",
                          resource_get_kind_name(route->resource), context->resource->name);
}

bool request_context_authorize(request_context_t *context, error_info_t *error)
{
    if (context->route->access == ACCESS_PUBLIC)
        return true;
    if (!authenticate_request(context, error) || !check_role(context, error))
        return false;
    if (context->route->access == ACCESS_TASK)
        return task_acquire_handle(context->api->queue, &context->token, &context->task, error);
    return context->route->resource == RESOURCE_NONE || open_resource(context, error);
}
