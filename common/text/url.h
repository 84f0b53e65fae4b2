/* URL encoding. */
#pragma once

#include "common/buffer.h"

/* Appends `text` with every byte percent-encoded except the unreserved characters of RFC 3986. */
void url_append_escaped(buffer_t *url, const char *text);

/* Like url_append_escaped, but also leaves the characters of `unescaped`, such as "/", unchanged.
 */
void url_append_escaped_except(buffer_t *url, const char *text, const char *unescaped);
