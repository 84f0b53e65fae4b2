#include "api/core/preconditions.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *api_format_version(int64_t version_tag, char text[VERSION_TEXT_SIZE])
{
    snprintf(text, VERSION_TEXT_SIZE, "v%016" PRIx64, (uint64_t)version_tag);
    return text;
}

int64_t api_parse_version(const char *text)
{
    char formatted[VERSION_TEXT_SIZE];
    int64_t tag = *text ? (int64_t)strtoull(text + 1, nullptr, 16) : 0;
    return tag > 0 && strcmp(api_format_version(tag, formatted), text) == 0 ? tag : TAG_ABSENT;
}

void api_add_etag(request_context_t *context, const resource_t *resource)
{
    char version[VERSION_TEXT_SIZE];
    char etag[VERSION_TEXT_SIZE + 2];
    snprintf(etag, sizeof etag, "\"%s\"", api_format_version(resource->version_tag, version));
    http_add_header(context->request, "ETag", etag);
}

bool api_has_preconditions(const request_context_t *context)
{
    return http_get_header(context->request, "If-Match") ||
           http_get_header(context->request, "If-None-Match");
}

/* Returns whether the list `header` has `version_tag` or "*". The quotes are optional, because a
 * shell removes them. So is "W/", which a compressing proxy adds. */
static bool lists_version(const char *header, int64_t version_tag)
{
    static const char SEPARATORS[] = " \t,\"";
    char version[VERSION_TEXT_SIZE];
    api_format_version(version_tag, version);
    while (version_tag != TAG_ABSENT && *(header += strspn(header, SEPARATORS))) {
        size_t length = strcspn(header, SEPARATORS);
        if ((length == 1 && *header == '*') ||
            (length == strlen(version) && strncmp(header, version, length) == 0))
            return true;
        header += length;
    }
    return false;
}

static bool check_header(const request_context_t *context, const char *header_name, bool must_match,
                         const char *name, int64_t version_tag, error_info_t *error)
{
    const char *header = http_get_header(context->request, header_name);
    if (!header || lists_version(header, version_tag) == must_match)
        return true;
    char version[VERSION_TEXT_SIZE];
    if (version_tag == TAG_ABSENT)
        error_set(error, ERROR_PRECONDITION_FAILED, "%s failed: \"%.120s\" does not exist",
                  header_name, name);
    else
        error_set(error, ERROR_PRECONDITION_FAILED, "%s failed: \"%.120s\" has the version %s",
                  header_name, name, api_format_version(version_tag, version));
    error_set_field(error, header_name);
    return false;
}

bool api_check_preconditions(const request_context_t *context, const char *name,
                             int64_t version_tag, error_info_t *error)
{
    return check_header(context, "If-Match", true, name, version_tag, error) &&
           check_header(context, "If-None-Match", false, name, version_tag, error);
}

static bool check_resource(const request_context_t *context, bool is_description,
                           error_info_t *error)
{
    const resource_t *resource = context->resource;
    const api_route_t *route = context->route;
    if (resource->is_damaged && strcmp(route->method, "DELETE") != 0)
        return resource_report_damage(resource, error);
    /* An append evaluates the preconditions itself, after it has looked for a retry. */
    if (route->access == ACCESS_WRITE && route->body == BODY_FILE)
        return true;
    if (strcmp(route->method, "GET") != 0)
        return api_check_preconditions(context, resource->name, resource->version_tag, error);
    /* A download has an ETag of its own, which is not a version. */
    const char *if_match = http_get_header(context->request, "If-Match");
    return !(is_description || (if_match && strchr(if_match, 'v'))) ||
           check_header(context, "If-Match", true, resource->name, resource->version_tag, error);
}

bool api_call_conditional_handler(request_context_t *context, error_info_t *error)
{
    const api_route_t *route = context->route;
    if (!context->resource)
        return route->handler(context, error);
    bool is_description =
        strcmp(route->method, "GET") == 0 && strcmp(strrchr(route->path, '/'), "/{name}") == 0;
    if (!check_resource(context, is_description, error) || !route->handler(context, error))
        return false;
    if (is_description && context->resource)
        api_add_etag(context, context->resource);
    return true;
}
