#include "http/worker_pool.h"

#include "common/macros.h"
#include "common/system/clock.h"
#include "common/system/scheduling.h"
#include "compute/execution.h"
#include "http/exchange.h"
#include "http/timer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

constexpr int WORKER_NICENESS = 2; /* gives priority to the event-loop threads */
constexpr size_t EXPRESS_WORKER_COUNT = 16;
/* A request continues as THREAD_BATCH after the first CPU time, and is heavy after the second. */
constexpr double MAX_INTERACTIVE_CPU_SECONDS = 0.005;
constexpr double MAX_LIGHT_CPU_SECONDS = 0.1;
constexpr double CHECK_INTERVAL_SECONDS = 1e-3;

/* Returns an idle worker of one class that may accept `request`, or nullptr. It is the one with the
 * lowest index: each thread's malloc arena keeps the memory that its requests freed, so rotating
 * between workers would multiply that memory and its page faults. */
static http_worker_t *find_worker(const http_server_t *server, const http_request_t *request,
                                  bool is_express)
{
    http_worker_t *first_idle = nullptr;
    size_t idle_count = 0;
    size_t occupied_count = 0;
    for (size_t i = server->worker_count; i-- > 0;) {
        http_worker_t *worker = &server->workers[i];
        if (worker->is_express != is_express)
            continue;
        if (!worker->exchange) {
            first_idle = worker;
            idle_count++;
        } else if (worker->account == request->usage.account) {
            if (is_express && worker->request_type == request->type)
                return nullptr;
            occupied_count++;
        }
    }
    return occupied_count < idle_count ? first_idle : nullptr;
}

void http_assign_workers(http_server_t *server, http_exchange_t *list)
{
    http_exchange_t **link = &server->deferred;
    while (*link)
        link = &(*link)->next;
    *link = list;
    for (link = &server->deferred; *link;) {
        http_exchange_t *exchange = *link;
        http_worker_t *worker = find_worker(server, &exchange->request, false);
        if (!worker && !exchange->request.is_heavy)
            worker = find_worker(server, &exchange->request, true);
        if (!worker) {
            link = &exchange->next;
            continue;
        }
        *link = exchange->next;
        worker->exchange = exchange;
        worker->account = exchange->request.usage.account;
        worker->request_type = exchange->request.type;
        pthread_cond_signal(&worker->wake_condition);
    }
}

void http_queue_for_worker(http_exchange_t *exchange)
{
    http_server_t *server = exchange->server;
    exchange->next = nullptr;
    pthread_mutex_lock(&server->lock);
    bool is_accepted = !server->stopping;
    if (is_accepted)
        http_assign_workers(server, exchange);
    pthread_mutex_unlock(&server->lock);
    if (!is_accepted) {
        error_set(&exchange->error, ERROR_BUSY, "the server is shutting down");
        MHD_resume_connection(exchange->mhd_connection);
    }
}

static double get_request_cpu_seconds(const http_worker_t *worker)
{
    return get_clock_time(worker->cpu_clock) - worker->start_cpu_time;
}

bool http_is_cancelled(http_request_t *request)
{
    http_exchange_t *exchange = (http_exchange_t *)request;
    if (!request->is_on_worker)
        return false;
    http_worker_t *worker = exchange->worker;
    double now = get_monotonic_time();
    if (now >= exchange->next_check_time) {
        exchange->next_check_time = now + CHECK_INTERVAL_SECONDS;
        double cpu_seconds = get_request_cpu_seconds(worker);
        if (cpu_seconds > MAX_INTERACTIVE_CPU_SECONDS && !atomic_exchange(&worker->is_batch, true))
            thread_set_class(worker->thread_id, THREAD_BATCH);
        if (cpu_seconds > MAX_LIGHT_CPU_SECONDS && worker->is_express && request->is_read_only)
            exchange->is_preempted = true;
        if (http_is_client_gone(exchange->server, exchange->connection))
            exchange->is_client_gone = true;
    }
    return exchange->is_client_gone || exchange->is_preempted ||
           usage_is_cancelled(&request->usage);
}

static void handle_on_worker(http_worker_t *worker, http_exchange_t *exchange)
{
    http_request_t *request = &exchange->request;
    worker->start_cpu_time = get_clock_time(worker->cpu_clock);
    exchange->worker = worker;
    exchange->is_preempted = false;
    if (exchange->is_client_gone || http_is_client_gone(worker->server, exchange->connection)) {
        exchange->is_client_gone = true;
        MHD_resume_connection(exchange->mhd_connection);
        return;
    }
    request->is_on_worker = true;
    if (exchange->stream_callback)
        http_poll_stream(exchange);
    else
        http_run_handler(exchange);
    request->is_on_worker = false;
    if (exchange->is_long_poll)
        http_schedule_poll(exchange, get_request_cpu_seconds(worker));
    bool should_wait = exchange->response
                           ? exchange->stream_callback && exchange->stream_buffer.size == 0
                           : exchange->wait_deadline != 0;
    if (exchange->is_deferred)
        http_queue_for_worker(exchange);
    else if (should_wait)
        http_suspend_until_wake(exchange);
    else
        MHD_resume_connection(exchange->mhd_connection);
}

static void *run_worker(void *argument)
{
    http_worker_t *worker = argument;
    http_server_t *server = worker->server;
    worker->thread_id = gettid();
    pthread_getcpuclockid(pthread_self(), &worker->cpu_clock);
    thread_lower_priority(WORKER_NICENESS);
    thread_set_class(0, THREAD_NORMAL);
    pthread_mutex_lock(&server->lock);
    while (worker->exchange || !server->stopping || server->deferred) {
        http_exchange_t *exchange = worker->exchange;
        if (!exchange) {
            pthread_cond_wait(&worker->wake_condition, &server->lock);
            continue;
        }
        pthread_mutex_unlock(&server->lock);
        handle_on_worker(worker, exchange);
        if (atomic_exchange(&worker->is_batch, false))
            thread_set_class(0, THREAD_NORMAL);
        pthread_mutex_lock(&server->lock);
        worker->exchange = nullptr;
        http_assign_workers(server, nullptr);
    }
    for (size_t i = 0; i < server->worker_count; i++)
        pthread_cond_signal(&server->workers[i].wake_condition);
    pthread_mutex_unlock(&server->lock);
    return nullptr;
}

bool http_start_workers(http_server_t *server, error_info_t *error)
{
    size_t general_count = MAX(8, 2 * server->options.thread_count);
    size_t count = general_count + EXPRESS_WORKER_COUNT;
    http_worker_t *workers = calloc(count, sizeof *workers);
    if (!workers)
        return fail_no_memory(error);
    pthread_mutex_lock(&server->lock);
    server->workers = workers;
    int error_number = 0;
    while (error_number == 0 && server->worker_count < count) {
        http_worker_t *worker = &workers[server->worker_count];
        *worker = (http_worker_t){.server = server,
                                  .is_express = server->worker_count >= general_count,
                                  .wake_condition = PTHREAD_COND_INITIALIZER};
        error_number = pthread_create(&worker->thread, nullptr, run_worker, worker);
        server->worker_count += error_number == 0;
    }
    pthread_mutex_unlock(&server->lock);
    errno = error_number;
    return error_number == 0 ||
           fail_with_errno(error, "cannot create an HTTP worker thread for a pool of %zu", count);
}

void http_join_workers(http_server_t *server)
{
    pthread_mutex_lock(&server->lock);
    for (size_t i = 0; i < server->worker_count; i++)
        pthread_cond_signal(&server->workers[i].wake_condition);
    pthread_mutex_unlock(&server->lock);
    for (size_t i = 0; i < server->worker_count; i++)
        pthread_join(server->workers[i].thread, nullptr);
    free(server->workers);
}
