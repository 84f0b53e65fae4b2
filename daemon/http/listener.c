#include "http/listener.h"

#include "common/system/address.h"
#include "common/text/number.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int create_listener(const struct sockaddr *address, socklen_t size, const char *name,
                           error_info_t *error)
{
    const int enabled = 1;
    int listen_fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listen_fd >= 0 &&
        setsockopt(listen_fd, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled) == 0 &&
        bind(listen_fd, address, size) == 0 && listen(listen_fd, SOMAXCONN) == 0)
        return listen_fd;
    error_set_errno(error, "cannot listen on %s", name);
    if (listen_fd >= 0)
        close(listen_fd);
    return -1;
}

static void format_bound_address(int listen_fd, char bound_address[HTTP_ADDRESS_SIZE])
{
    struct sockaddr_storage address = {};
    socklen_t size = sizeof address;
    char host[64] = "";
    char port[8] = "";
    getsockname(listen_fd, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(bound_address, HTTP_ADDRESS_SIZE, address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s",
             host, port);
}

int http_listen_tcp(const char *address, bool loopback_only, char bound_address[HTTP_ADDRESS_SIZE],
                    error_info_t *error)
{
    const char *colon = strrchr(address, ':');
    const char *port = colon ? colon + 1 : address;
    int64_t port_number = -1;
    if (!number_parse_integer(port, strlen(port), &port_number) || port_number < 0 ||
        port_number > 65535) {
        error_set(error, ERROR_INVALID_INPUT, "cannot listen on \"%s\": expected HOST:PORT",
                  address);
        return -1;
    }
    char host[256] = "127.0.0.1";
    int bracket_count = address[0] == '[';
    if (colon && colon - address > 2L * bracket_count)
        snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * bracket_count,
                 address + bracket_count);

    struct addrinfo *addresses = nullptr;
    int code = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (code != 0) {
        error_set(error, ERROR_INVALID_INPUT, "cannot listen on %s: %s", address,
                  gai_strerror(code));
        return -1;
    }
    int listen_fd = -1;
    if (loopback_only && !address_is_loopback(addresses->ai_addr))
        error_set(error, ERROR_FORBIDDEN, "%s is not a loopback address", address);
    else
        listen_fd = create_listener(addresses->ai_addr, addresses->ai_addrlen, address, error);
    freeaddrinfo(addresses);
    if (listen_fd >= 0)
        format_bound_address(listen_fd, bound_address);
    return listen_fd;
}

static bool is_stale_socket(const struct sockaddr_un *address)
{
    struct stat status;
    if (lstat(address->sun_path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return false;
    int probe_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe_fd < 0)
        return false;
    bool is_refused = connect(probe_fd, (const struct sockaddr *)address, sizeof *address) &&
                      errno == ECONNREFUSED;
    close(probe_fd);
    return is_refused;
}

int http_listen_unix(const char *path, error_info_t *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        error_set(error, ERROR_INVALID_INPUT, "the socket path is longer than %zu bytes: %s",
                  sizeof address.sun_path - 1, path);
        return -1;
    }
    memcpy(address.sun_path, path, strlen(path));
    if (is_stale_socket(&address))
        unlink(path);
    int listen_fd = create_listener((const struct sockaddr *)&address, sizeof address, path, error);
    if (listen_fd >= 0)
        chmod(path, 0666);
    return listen_fd;
}
