/* The hosts that imports may connect to.
 *
 * `allowlist` is the setting import_hosts. Its entries are separated by spaces or commas: HOST,
 * HOST:PORT, *.DOMAIN, or "public-archives" for the built-in list. */
#pragma once

#include <stddef.h>
#include <sys/socket.h>

/* `host` has URL syntax, so an IPv6 address is in brackets. */
bool import_is_host_allowed(const char *allowlist, const char *host, const char *port);

constexpr size_t IMPORT_ADDRESS_TEXT_SIZE = 64;

/* Returns true if `address` is public or is itself in `allowlist`; a listed host name is not
 * sufficient, because it can resolve to any address. Formats `address` into `text`. */
bool import_is_address_allowed(const char *allowlist, const struct sockaddr *address,
                               char text[IMPORT_ADDRESS_TEXT_SIZE]);
