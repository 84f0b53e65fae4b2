/* Suspended requests, and the timer thread that ends their waits and disconnects slow clients. */
#pragma once

#include "http/server_state.h"

[[nodiscard]] bool http_start_timer(http_server_t *server, error_info_t *error);

/* Call it after setting server->stopping. */
void http_join_timer(http_server_t *server);

/* Queues `exchange`, whose connection is suspended, for a worker at its wait_deadline, or after
 * http_server_wake but not before its next_poll_time. */
void http_suspend_until_wake(http_exchange_t *exchange);

/* Charges the account for one evaluation of a long poll or stream, which took `cpu_seconds`, and
 * sets the earliest time of the next. */
void http_schedule_poll(http_exchange_t *exchange, double cpu_seconds);

/* Undoes http_reserve_long_poll, if it was called. */
void http_release_long_poll(http_exchange_t *exchange);

/* Closes `fd`, which may be -1. A large file is closed on the timer thread, because the last close
 * of a deleted file blocks while its blocks are freed. */
void http_close_file_async(http_server_t *server, int fd);
