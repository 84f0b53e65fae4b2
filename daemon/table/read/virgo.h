/* Responses of the Virgo Consortium's databases, EAGLE and Millennium: "#OK", comments, a line of
 * names and the rows; or else "#ERROR" and comments. */
#pragma once

#include "table/read/input.h"

/* Fails with the database's message if the response is or ends with an error. Adds the warning
 * "result_truncated" if rows may be missing. */
[[nodiscard]] batch_reader_t *table_open_virgo(const table_input_t *input, error_info_t *error);

/* Returns the offset in `response` of the database's message, after the echoed query, or 0 if it
 * has none. */
size_t virgo_find_exception(const char *response);

/* Returns whether the last bytes of a response, `tail`, are the final "#OK" that Garching's servers
 * send and Durham's do not. */
bool virgo_has_trailer(const char *tail);
