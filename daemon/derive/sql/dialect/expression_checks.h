/* Finds expressions that SQLite accepts, but evaluates differently from how they read. */
#pragma once

#include "derive/sql/session.h"

/* Fails if a text column is compared with a number, which SQLite does byte by byte. Warns about
 * arithmetic on text, and about log(x), whose base differs between databases. */
[[nodiscard]] bool sql_check_expressions(sql_session_t *session, const sql_token_list_t *tokens,
                                         error_info_t *error);
