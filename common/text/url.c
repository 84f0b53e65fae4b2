#include "common/text/url.h"

#include <string.h>

static const char UNRESERVED[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~";

void url_append_escaped_except(buffer_t *url, const char *text, const char *unescaped)
{
    for (; *text; text++) {
        if (strchr(UNRESERVED, *text) || strchr(unescaped, *text))
            buffer_append(url, text, 1);
        else
            buffer_printf(url, "%%%02X", (unsigned char)*text);
    }
}

void url_append_escaped(buffer_t *url, const char *text)
{
    url_append_escaped_except(url, text, "");
}
