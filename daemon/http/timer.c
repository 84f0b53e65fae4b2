#include "http/timer.h"

#include "common/system/clock.h"
#include "http/exchange.h"
#include "http/worker_pool.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr double STREAM_POLL_SECONDS = 0.25;

/* An account's long polls, and likewise its streams, are evaluated at most once in this time plus
 * POLL_SECONDS_PER_CPU_SECOND times their CPU time, apart from a burst. */
constexpr double MIN_POLL_SECONDS = 1e-3;
constexpr double POLL_SECONDS_PER_CPU_SECOND = 4;
constexpr double POLL_BURST_SECONDS = 0.05;

bool http_reserve_long_poll(http_request_t *request, error_info_t *error)
{
    http_exchange_t *exchange = (http_exchange_t *)request;
    usage_account_t *account = request->usage.account;
    if (exchange->is_long_poll)
        return true;
    size_t open_count = account->wait_count++;
    exchange->is_long_poll = 2 * open_count < exchange->server->options.max_connections;
    if (exchange->is_long_poll)
        return true;
    account->wait_count--;
    return fail_with_code(
        error, ERROR_QUOTA_EXCEEDED,
        "the limit of open waits and event streams has been reached: %zu are open", open_count);
}

void http_release_long_poll(http_exchange_t *exchange)
{
    usage_account_t *account = exchange->request.usage.account;
    if (!exchange->is_long_poll || --account->wait_count > 0)
        return;
    pthread_mutex_lock(&exchange->server->lock);
    account->next_wait_time = account->next_stream_time = 0;
    pthread_mutex_unlock(&exchange->server->lock);
}

void http_schedule_poll(http_exchange_t *exchange, double cpu_seconds)
{
    usage_account_t *account = exchange->request.usage.account;
    double *next_time =
        exchange->stream_callback ? &account->next_stream_time : &account->next_wait_time;
    double now = get_monotonic_time();
    pthread_mutex_lock(&exchange->server->lock);
    exchange->next_poll_time = *next_time = fmax(*next_time, now - POLL_BURST_SECONDS) +
                                            MIN_POLL_SECONDS +
                                            POLL_SECONDS_PER_CPU_SECOND * cpu_seconds;
    pthread_mutex_unlock(&exchange->server->lock);
    if (exchange->stream_callback)
        exchange->wait_deadline = fmax(exchange->next_poll_time, now + STREAM_POLL_SECONDS);
}

static double get_due_time(const http_exchange_t *exchange)
{
    const http_server_t *server = exchange->server;
    if (server->draining || exchange->is_client_gone)
        return 0;
    return exchange->wake_generation == server->wake_generation
               ? exchange->wait_deadline
               : fmin(exchange->wait_deadline, exchange->next_poll_time);
}

void http_suspend_until_wake(http_exchange_t *exchange)
{
    http_server_t *server = exchange->server;
    pthread_mutex_lock(&server->lock);
    double due_time = get_due_time(exchange);
    if (due_time > 0) {
        exchange->next = server->waiting;
        server->waiting = exchange;
        if (due_time < server->timer_deadline)
            pthread_cond_signal(&server->timer_changed);
    }
    pthread_mutex_unlock(&server->lock);
    if (due_time <= 0)
        http_queue_for_worker(exchange);
}

/* Moves the waits that are due to the workers' queue, and returns the next due time. */
static double queue_due_waits(http_server_t *server)
{
    double now = get_monotonic_time();
    double next_due_time = INFINITY;
    http_exchange_t *due = nullptr;
    for (http_exchange_t **link = &server->waiting; *link;) {
        http_exchange_t *exchange = *link;
        double due_time = get_due_time(exchange);
        if (due_time > now) {
            next_due_time = fmin(next_due_time, due_time);
            link = &exchange->next;
        } else {
            *link = exchange->next;
            exchange->next = due;
            due = exchange;
        }
    }
    http_assign_workers(server, due);
    return next_due_time;
}

void http_server_wake(http_server_t *server)
{
    pthread_mutex_lock(&server->lock);
    server->wake_generation++;
    if (queue_due_waits(server) < server->timer_deadline)
        pthread_cond_signal(&server->timer_changed);
    pthread_mutex_unlock(&server->lock);
}

static void mark_gone_clients(http_exchange_t *list)
{
    for (http_exchange_t *exchange = list; exchange; exchange = exchange->next) {
        exchange->is_client_gone = http_is_client_gone(exchange->server, exchange->connection);
        exchange->request.is_heavy &= !exchange->is_client_gone; /* any worker can end it */
    }
}

void http_close_file_async(http_server_t *server, int fd)
{
    const off_t min_async_size = 1 << 20;
    struct stat status;
    bool is_queued = false;
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size > min_async_size) {
        pthread_mutex_lock(&server->lock);
        is_queued = !server->stopping && ARRAY_PUSH(&server->fds_to_close, fd);
        pthread_cond_signal(&server->timer_changed);
        pthread_mutex_unlock(&server->lock);
    }
    if (fd >= 0 && !is_queued)
        close(fd);
}

static void close_files(http_fd_list_t *fds)
{
    for (size_t i = 0; i < fds->count; i++)
        close(fds->items[i]);
    ARRAY_RELEASE(fds);
}

static void *run_timer(void *argument)
{
    http_server_t *server = argument;
    double next_scan_time = 0; /* of the once-a-second scan of all connections */
    pthread_mutex_lock(&server->lock);
    while (!server->stopping) {
        double now = get_monotonic_time();
        if (now >= next_scan_time) {
            http_disconnect_expired(server, now);
            mark_gone_clients(server->waiting);
            mark_gone_clients(server->deferred);
            next_scan_time = now + 1;
        }
        server->timer_deadline = fmin(next_scan_time, queue_due_waits(server));
        http_fd_list_t fds = server->fds_to_close;
        server->fds_to_close = (http_fd_list_t){};
        if (fds.count > 0) {
            pthread_mutex_unlock(&server->lock);
            close_files(&fds);
            pthread_mutex_lock(&server->lock);
        } else {
            wait_for_condition(&server->timer_changed, &server->lock, server->timer_deadline);
        }
    }
    close_files(&server->fds_to_close);
    pthread_mutex_unlock(&server->lock);
    return nullptr;
}

bool http_start_timer(http_server_t *server, error_info_t *error)
{
    errno = pthread_create(&server->timer, nullptr, run_timer, server);
    server->has_timer = errno == 0;
    return server->has_timer || fail_with_errno(error, "cannot create the HTTP timer thread");
}

void http_join_timer(http_server_t *server)
{
    pthread_cond_signal(&server->timer_changed);
    if (server->has_timer)
        pthread_join(server->timer, nullptr);
}
