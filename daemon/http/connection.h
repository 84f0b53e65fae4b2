/* Connections: admission, eviction, deadlines, and detecting that a client has gone. */
#pragma once

#include "http/server_state.h"

/* Connections beyond max_connections that are accepted in order to evict another or send a 503. */
constexpr size_t HTTP_OVERFLOW_CONNECTIONS = 256;

typedef enum : uint8_t {
    CONNECTION_IDLE, /* has no authenticated request, so it may be evicted */
    CONNECTION_TRANSFERRING,
    CONNECTION_HANDLING,
} http_connection_state_t;

struct http_connection {
    http_connection_t *next;
    http_connection_t **previous_link; /* the link that points to this connection */
    int socket;
    int64_t peer_uid;
    bool is_evicted;
    atomic_bool is_over_limit;
    _Atomic http_connection_state_t state;
    usage_account_t *_Atomic account; /* of the last authenticated request */
    atomic_uint cancellation_count;   /* that of `account` when the request began */
    _Atomic double deadline;          /* for the client's next data; infinite during the handler */
    _Atomic double half_close_time;   /* when the end of the client's data was seen, or 0 */
};

/* libmicrohttpd's connection callback. */
void http_on_connection_event(void *server, struct MHD_Connection *mhd_connection, void **state,
                              enum MHD_ConnectionNotificationCode event);

/* If `connection` is over the limit, makes room for it by evicting an idle one. Returns false if
 * there is none. */
bool http_admit_connection(http_server_t *server, http_connection_t *connection);

/* Charges `connection` to the account of `usage`, whose request it is receiving. */
void http_assign_connection(http_connection_t *connection, const usage_scope_t *usage);

/* Returns true if the client can no longer receive a response. Thread safe. */
bool http_is_client_gone(const http_server_t *server, http_connection_t *connection);

/* Disconnects the clients that are past their deadlines, and the transfers of cancelled accounts.
 * The caller holds server->lock. */
void http_disconnect_expired(const http_server_t *server, double now);
