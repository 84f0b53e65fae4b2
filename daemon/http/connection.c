#include "http/connection.h"

#include "common/system/clock.h"
#include "common/system/scheduling.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

static int64_t get_peer_uid(int socket_fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    bool has_credentials = getsockopt(socket_fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
    return has_credentials && peer.uid != (uid_t)-1 ? (int64_t)peer.uid
                                                    : -1; /* a TCP peer has no uid */
}

/* Among the idle connections whose is_over_limit has the given value, disconnects the oldest one of
 * the account that has the most connections. */
static bool evict_connection(http_server_t *server, bool is_over_limit)
{
    http_connection_t *victim = nullptr;
    for (http_connection_t *other = server->connections; other; other = other->next)
        if (other->state == CONNECTION_IDLE && !other->is_evicted &&
            other->is_over_limit == is_over_limit &&
            (!victim || other->account->connection_count >= victim->account->connection_count))
            victim = other;
    if (!victim)
        return false;
    victim->is_evicted = true;
    server->connection_count--;
    shutdown(victim->socket, SHUT_RDWR);
    return true;
}

static http_connection_t *open_connection(http_server_t *server,
                                          struct MHD_Connection *mhd_connection)
{
    http_connection_t *connection = calloc(1, sizeof *connection);
    if (!connection)
        return nullptr;
    connection->socket =
        MHD_get_connection_info(mhd_connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    connection->peer_uid = get_peer_uid(connection->socket);
    connection->account = &server->anonymous;
    server->anonymous.connection_count++;
    pthread_mutex_lock(&server->lock);
    /* libmicrohttpd stops accepting when silent clients fill the overflow. */
    if (server->connection_count >= server->options.max_connections + HTTP_OVERFLOW_CONNECTIONS / 2)
        evict_connection(server, true);
    connection->is_over_limit = ++server->connection_count > server->options.max_connections;
    connection->deadline =
        get_monotonic_time() + (connection->is_over_limit ? 1 : server->options.client_timeout);
    connection->previous_link = &server->connections;
    connection->next = server->connections;
    if (connection->next)
        connection->next->previous_link = &connection->next;
    server->connections = connection;
    pthread_mutex_unlock(&server->lock);
    return connection;
}

static void close_connection(http_server_t *server, http_connection_t *connection)
{
    connection->account->connection_count--;
    pthread_mutex_lock(&server->lock);
    server->connection_count -= !connection->is_evicted;
    *connection->previous_link = connection->next;
    if (connection->next)
        connection->next->previous_link = connection->previous_link;
    pthread_mutex_unlock(&server->lock);
    free(connection);
}

void http_on_connection_event(void *server, struct MHD_Connection *mhd_connection, void **state,
                              enum MHD_ConnectionNotificationCode event)
{
    /* libmicrohttpd has no callback for the start of an event-loop thread. */
    static thread_local bool is_thread_configured;
    if (!is_thread_configured)
        thread_set_class(0, THREAD_INTERACTIVE);
    is_thread_configured = true;
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *state = open_connection(server, mhd_connection);
    else if (*state)
        close_connection(server, *state);
}

bool http_admit_connection(http_server_t *server, http_connection_t *connection)
{
    if (!connection->is_over_limit)
        return true;
    pthread_mutex_lock(&server->lock);
    size_t admitted_count = 0;
    for (const http_connection_t *other = server->connections; other; other = other->next)
        admitted_count += !other->is_over_limit && !other->is_evicted;
    bool is_admitted =
        admitted_count < server->options.max_connections || evict_connection(server, false);
    connection->is_over_limit = !is_admitted;
    pthread_mutex_unlock(&server->lock);
    return is_admitted;
}

void http_assign_connection(http_connection_t *connection, const usage_scope_t *usage)
{
    if (connection->account != usage->account) {
        connection->account->connection_count--;
        usage->account->connection_count++;
        connection->account = usage->account;
    }
    connection->cancellation_count = usage->cancellation_count;
    connection->state = CONNECTION_TRANSFERRING;
}

static int poll_hangup_events(int socket_fd)
{
    struct pollfd descriptor = {socket_fd, POLLRDHUP, 0};
    return poll(&descriptor, 1, 0) > 0 ? descriptor.revents : 0;
}

/* libmicrohttpd does not poll a suspended connection. A TCP client that has closed its socket looks
 * like one that has only shut down its output, until it is sent data and answers with a reset. The
 * probe is an urgent byte, which is not part of the stream that a client reads. A tunnel drops it,
 * so a connection may stay half closed only for client_timeout. */
bool http_is_client_gone(const http_server_t *server, http_connection_t *connection)
{
    int events = poll_hangup_events(connection->socket);
    if (events != POLLRDHUP)
        return events != 0;
    double now = get_monotonic_time();
    double half_close_time = 0;
    if (!atomic_compare_exchange_strong(&connection->half_close_time, &half_close_time, now))
        return now > half_close_time + server->options.client_timeout;
    if (connection->peer_uid < 0)
        send(connection->socket, "\n", 1, MSG_OOB | MSG_DONTWAIT | MSG_NOSIGNAL);
    return poll_hangup_events(connection->socket) != POLLRDHUP;
}

/* libmicrohttpd's timeout measures only idle time, which a slow client resets with each byte. */
void http_disconnect_expired(const http_server_t *server, double now)
{
    for (const http_connection_t *connection = server->connections; connection;
         connection = connection->next)
        if (connection->deadline < now ||
            (connection->state == CONNECTION_TRANSFERRING &&
             connection->cancellation_count != connection->account->cancellation_count))
            shutdown(connection->socket, SHUT_RDWR);
}
