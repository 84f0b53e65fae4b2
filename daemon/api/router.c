#include "api/router.h"

#include "common/text/suggestion.h"

#include <string.h>

static bool matches_pattern(const char *pattern, const char *path)
{
    while (*pattern && *path) {
        if (*pattern == '{' && *path != '/') {
            pattern += strcspn(pattern, "/");
            path += strcspn(path, "/");
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return !*pattern && !*path;
}

const char *router_get_path_segment(const char *pattern, const char *path, const char *name,
                                    size_t *length)
{
    size_t name_length = strlen(name);
    for (; *pattern; pattern += strcspn(pattern, "/"), path += *length) {
        pattern++, path++;
        *length = strcspn(path, "/");
        if (*pattern == '{' && strncmp(pattern + 1, name, name_length) == 0 &&
            pattern[1 + name_length] == '}')
            return path;
    }
    *length = 0;
    return "";
}

route_entry_t *router_find_route(const api_t *api, const char *method, const char *path)
{
    if (strcmp(method, "HEAD") == 0)
        method = "GET";
    for (size_t i = 0; i < api->route_count; i++) {
        const api_route_t *route = api->routes[i].route;
        if (matches_pattern(route->path, path) && strcmp(route->method, method) == 0)
            return &api->routes[i];
    }
    return nullptr;
}

void router_list_methods(const api_t *api, const char *path, buffer_t *methods)
{
    for (size_t i = 0; i < api->route_count; i++) {
        const api_route_t *route = api->routes[i].route;
        if (matches_pattern(route->path, path) && !strstr(buffer_get_text(methods), route->method))
            buffer_printf(methods, "%s%s", methods->size ? ", " : "", route->method);
    }
}

void router_set_not_found(const api_t *api, const char *path, error_info_t *error)
{
    suggestion_t suggestion = {.input = path};
    for (size_t i = 0; i < api->route_count; i++)
        if (api->routes[i].route->path[1] != '{')
            suggestion_add_candidate(&suggestion, api->routes[i].route->path);
    suggestion_set_error(&suggestion, "path", error);
    error->code = ERROR_NOT_FOUND;
}
