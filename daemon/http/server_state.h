/* The state of the HTTP server, which is private to this directory. */
#pragma once

#include "common/array.h"
#include "http/server.h"

#include <microhttpd.h>
#include <pthread.h>
#include <stdatomic.h>

typedef struct http_connection http_connection_t;
typedef struct http_exchange http_exchange_t;
typedef ARRAY(int) http_fd_list_t;

typedef struct {
    http_server_t *server;
    pthread_t thread;
    bool is_express;           /* accepts no request that is known to be heavy */
    http_exchange_t *exchange; /* nullptr while the worker is idle */
    /* Those of the last exchange, which can be freed before the worker becomes idle. */
    const usage_account_t *account;
    const void *request_type;
    pthread_cond_t wake_condition;

    pid_t thread_id;
    clockid_t cpu_clock;
    double start_cpu_time; /* of the current request */
    atomic_bool is_batch;  /* the scheduling class is THREAD_BATCH */
} http_worker_t;

struct http_server {
    http_options_t options;
    struct MHD_Daemon *daemons[2];
    atomic_size_t exchange_count;
    atomic_uint_fast64_t wake_generation;
    atomic_bool draining;
    usage_account_t anonymous; /* charged until a request has been authenticated */

    pthread_mutex_t lock;
    bool stopping;
    http_connection_t *connections; /* newest first */
    size_t connection_count;        /* excludes those that have been evicted */
    http_fd_list_t fds_to_close;
    http_exchange_t *waiting;
    http_exchange_t *deferred; /* oldest first */
    pthread_cond_t timer_changed;
    pthread_t timer;
    bool has_timer;
    double timer_deadline;
    http_worker_t *workers;
    size_t worker_count;
};
