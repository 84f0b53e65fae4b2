/* Text encodings. All text inside cosmod is UTF-8. */
#pragma once

#include "common/buffer.h"

bool text_is_utf8(const char *text, size_t length);

/* Returns the length of the UTF-8 byte-order mark at the start of `text`: 3, or 0 if it has none.
 */
size_t text_get_bom_length(const char *text, size_t length);

/* Appends `text`, converted between two iconv encodings, to `output`. Returns false if `text` is
 * not valid in `source_encoding`. */
bool text_convert_encoding(const char *target_encoding, const char *source_encoding,
                           const char *text, size_t size, buffer_t *output);
