/* Serves the dashboard's embedded files. They contain no user data, so the routes are public; the
 * page calls the API with the user's token. */
#include "api/response.h"

#include <stdio.h>
#include <string.h>
#include <zlib.h>

typedef struct {
    const char *name;
    const unsigned char *text; /* NUL-terminated */
} web_file_t;

static const web_file_t WEB_FILES[] = {
#include "generated/web_files.inc"
    {},
};

/* Allows only same-origin resources. Trusted Types with no policy makes the browser reject any
 * string that a script assigns as HTML. */
static const char SECURITY_POLICY[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

static const struct {
    const char *extension;
    const char *media_type;
} MEDIA_TYPES[] = {
    {".js", "text/javascript; charset=utf-8"}, {".css", "text/css; charset=utf-8"},
    {".html", "text/html; charset=utf-8"},     {".svg", "image/svg+xml"},
    {nullptr, "application/octet-stream"},
};

static const char *get_media_type(const char *name)
{
    const char *extension = name + strcspn(name, ".");
    size_t i = 0;
    while (MEDIA_TYPES[i].extension && strcmp(MEDIA_TYPES[i].extension, extension) != 0)
        i++;
    return MEDIA_TYPES[i].media_type;
}

/* "no-cache" makes browsers revalidate the ETag on every load, so no module is stale. */
static bool send_file(http_request_t *request, const char *name, error_info_t *error)
{
    const web_file_t *file = WEB_FILES;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    if (!file->name)
        return fail_with_code(error, ERROR_NOT_FOUND, "the dashboard has no file \"%.120s\"", name);
    const char *text = (const char *)file->text;
    size_t size = strlen(text);
    if (!http_send_static(request, get_media_type(name), text, size, error))
        return false;

    char etag[40];
    snprintf(etag, sizeof etag, "\"%lx-%zx\"", crc32_z(0, file->text, size), size);
    const char *cached_etags = http_get_header(request, "If-None-Match");
    if (cached_etags && strstr(cached_etags, etag))
        request->status = 304; /* libmicrohttpd omits the body */
    http_add_header(request, "ETag", etag);
    http_add_header(request, "Cache-Control", "no-cache");
    http_add_header(request, "Content-Security-Policy", SECURITY_POLICY);
    http_add_header(request, "Referrer-Policy", "no-referrer");
    return true;
}

static bool send_page(request_context_t *context, error_info_t *error)
{
    return send_file(context->request, "index.html", error);
}

static bool send_asset(request_context_t *context, error_info_t *error)
{
    return send_file(context->request, context->request->path + strlen("/dashboard/"), error);
}

static const api_route_t ROUTES[] = {
    {"GET", "/", send_page, ACCESS_PUBLIC, .nonblocking = true},
    {"GET", "/dashboard/{directory}/{file}", send_asset, ACCESS_PUBLIC, .nonblocking = true},
    {},
};

const api_module_t WEB_MODULE = {.routes = ROUTES};
