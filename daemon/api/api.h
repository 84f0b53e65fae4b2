/* The interface between the REST API and the rest of the daemon. Handlers use request_context.h. */
#pragma once

#include "common/system/usage.h"
#include "http/server.h"
#include "jobs/queue.h"
#include "settings.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    const settings_t *settings;
    store_t *store;
    usage_ledger_t ledger;
    job_queue_t *queue;
    http_server_t *_Atomic server;
    const char *spool_directory; /* for temporary files */
    atomic_bool stopping;        /* cancels the computations of requests */

    /* Set by api_init. */
    thread_pool_t *pool; /* for requests; jobs have separate pools */
    struct route_entry *routes;
    size_t route_count;
    double start_time;
    struct upload_registry *uploads;
    struct response_cache *responses;
    pthread_mutex_t user_lock; /* serializes the changes to users */
    int download_table_fd;     /* see transfer/download.h */
} api_t;

[[nodiscard]] bool api_init(api_t *api, error_info_t *error);
void api_release(api_t *api);

[[nodiscard]] const job_kind_t *api_find_job_kind(const char *name, error_info_t *error);

/* Returns the route table as JSON, for --routes. */
json_t *api_describe_routes(void);
