/* Creates listening sockets. Each function returns the descriptor, or -1. */
#pragma once

#include "common/error.h"

constexpr int HTTP_ADDRESS_SIZE = 80;

/* `address` is HOST:PORT, [IPV6]:PORT, :PORT or PORT; the default host is 127.0.0.1. With
 * `loopback_only`, any other host fails with ERROR_FORBIDDEN. `bound_address` receives the numeric
 * HOST:PORT, including the port assigned for 0. */
[[nodiscard]] int http_listen_tcp(const char *address, bool loopback_only,
                                  char bound_address[HTTP_ADDRESS_SIZE], error_info_t *error);

/* The socket has mode 0666, so directory permissions control access. Replaces a stale socket at
 * `path`. */
[[nodiscard]] int http_listen_unix(const char *path, error_info_t *error);
