#include "http/server.h"

#include "common/macros.h"
#include "common/system/clock.h"
#include "http/connection.h"
#include "http/exchange.h"
#include "http/server_state.h"
#include "http/timer.h"
#include "http/worker_pool.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Bytes per connection for the request line, the headers and the body buffer. */
constexpr int CONNECTION_MEMORY = 128 << 10;

/* Leaves text that contains %00 encoded, because a decoded NUL would silently truncate a name. */
static size_t unescape_url(void *, struct MHD_Connection *, char *text)
{
    return strstr(text, "%00") ? strlen(text) : MHD_http_unescape(text);
}

static struct MHD_Daemon *start_daemon(http_server_t *server, int socket_fd, bool uses_tls)
{
    const http_options_t *options = &server->options;
    struct MHD_OptionItem mhd_options[] = {
        {MHD_OPTION_LISTEN_SOCKET, socket_fd, nullptr},
        {MHD_OPTION_THREAD_POOL_SIZE,
         options->thread_count > 1 ? (intptr_t)options->thread_count : 0, nullptr},
        {MHD_OPTION_CONNECTION_LIMIT,
         (intptr_t)(options->max_connections + HTTP_OVERFLOW_CONNECTIONS), nullptr},
        {MHD_OPTION_CONNECTION_TIMEOUT, (intptr_t)options->client_timeout, nullptr},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, nullptr},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, nullptr},
        {uses_tls ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0,
         (void *)options->tls_certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->tls_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, (void *)"NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, nullptr},
    };
    unsigned flags = MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME;
    return MHD_start_daemon(flags | (uses_tls ? MHD_USE_TLS : 0), 0, nullptr, nullptr,
                            http_on_request_event, server, MHD_OPTION_NOTIFY_COMPLETED,
                            http_on_request_completed, server, MHD_OPTION_NOTIFY_CONNECTION,
                            http_on_connection_event, server, MHD_OPTION_UNESCAPE_CALLBACK,
                            unescape_url, nullptr, MHD_OPTION_ARRAY, mhd_options, MHD_OPTION_END);
}

http_server_t *http_server_start(const http_options_t *options, error_info_t *error)
{
    http_server_t *server = calloc(1, sizeof *server);
    if (!server) {
        error_set_no_memory(error);
        return nullptr;
    }
    server->options = *options;
    pthread_mutex_init(&server->lock, nullptr);
    pthread_cond_init(&server->timer_changed, nullptr);
    bool ok = http_start_timer(server, error) && http_start_workers(server, error);
    const int sockets[] = {options->tcp_socket, options->unix_socket};
    for (size_t i = 0; ok && i < ARRAY_SIZE(sockets); i++) {
        bool uses_tls = i == 0 && options->tls_certificate;
        if (sockets[i] >= 0 && !(server->daemons[i] = start_daemon(server, sockets[i], uses_tls)))
            ok = fail_with_code(
                error, ERROR_INTERNAL, "cannot start the HTTP server%s",
                uses_tls ? "; check that tls_certificate and tls_key are a matching PEM pair" : "");
    }
    if (ok)
        return server;
    http_server_stop(server);
    return nullptr;
}

size_t http_server_count_connections(http_server_t *server)
{
    pthread_mutex_lock(&server->lock);
    size_t count = server->connection_count;
    pthread_mutex_unlock(&server->lock);
    return count;
}

static void wait_for_exchanges(const atomic_size_t *exchange_count, double timeout)
{
    double deadline = get_monotonic_time() + timeout;
    while (*exchange_count > 0 && get_monotonic_time() < deadline)
        usleep(2000);
}

void http_server_drain(http_server_t *server, double timeout)
{
    server->draining = true;
    http_server_wake(server);
    wait_for_exchanges(&server->exchange_count, timeout);
}

void http_server_stop(http_server_t *server)
{
    if (!server)
        return;
    http_server_drain(server, 0);
    pthread_mutex_lock(&server->lock);
    server->stopping = true;
    pthread_mutex_unlock(&server->lock);
    http_join_timer(server);
    http_join_workers(server);
    /* libmicrohttpd aborts if it is stopped while a connection is suspended. Nothing suspends a
     * connection any more, so shutting down the sockets ends every request. */
    pthread_mutex_lock(&server->lock);
    for (const http_connection_t *connection = server->connections; connection;
         connection = connection->next)
        shutdown(connection->socket, SHUT_RD);
    pthread_mutex_unlock(&server->lock);
    wait_for_exchanges(&server->exchange_count, 1);
    for (size_t i = 0; i < ARRAY_SIZE(server->daemons); i++)
        if (server->daemons[i])
            MHD_stop_daemon(server->daemons[i]);
    pthread_cond_destroy(&server->timer_changed);
    pthread_mutex_destroy(&server->lock);
    free(server);
}
