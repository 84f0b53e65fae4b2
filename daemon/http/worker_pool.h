/* The worker threads, which run the handlers that block.
 *
 * An account may occupy half of the idle general workers. Its further requests go to express
 * workers, one of each type at a time, where a read that proves heavy is interrupted and waits for
 * a general worker. So a light request never queues behind a heavy one. */
#pragma once

#include "http/server_state.h"

[[nodiscard]] bool http_start_workers(http_server_t *server, error_info_t *error);

/* Call it after setting server->stopping. The workers first handle the queued requests. */
void http_join_workers(http_server_t *server);

/* Queues `exchange`, whose connection is suspended. A worker runs its handler and resumes it. */
void http_queue_for_worker(http_exchange_t *exchange);

/* Appends `list`, which may be empty, to the queue, and starts each queued request that a worker
 * can accept. The caller holds server->lock. */
void http_assign_workers(http_server_t *server, http_exchange_t *list);
