/* Finds queries that combine columns of different units. SQL computes with bare numbers. */
#pragma once

#include "derive/sql/session.h"

/* Fails if the operands of a UNION, INTERSECT or EXCEPT select one result column from columns of
 * different units, or from one with no unit and one whose unit has a factor, h or a logarithm.
 * Warns if only some of them state a plain unit, or if the query reads columns of one
 * name in different units. */
[[nodiscard]] bool sql_check_units(sql_session_t *session, const sql_token_list_t *tokens,
                                   error_info_t *error);
