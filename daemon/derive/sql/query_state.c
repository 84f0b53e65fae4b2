#include "derive/sql/query_state.h"

#include "common/system/clock.h"

bool sql_check_interruption(sql_query_state_t *state)
{
    if (get_monotonic_time() < state->deadline)
        return execution_check_cancellation(state->execution, &state->error);
    return fail_with_code(
        &state->error, ERROR_TOO_LARGE,
        "the query exceeded the time limit of %g s (sql_seconds); check for a join "
        "without a condition",
        state->query->timeout_seconds);
}
