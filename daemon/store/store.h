/* The daemon's persistent state, in one SQLite database. The functions of this directory are thread
 * safe, and a change is durable when its function returns true. */
#pragma once

#include "compute/execution.h"

#include <stddef.h>
#include <stdint.h>

#define STORE_FILE_NAME "cosmod.db"

constexpr int STORE_NAME_SIZE = 101; /* of a user or a resource, including the NUL */

typedef struct store store_t;

typedef struct {
    const char *directory;
    bool must_exist;
    bool repair;          /* discards corrupt records instead of failing */
    size_t storage_quota; /* the default for each user, in bytes; 0 is unlimited */
    size_t cache_budget;  /* bytes of cached objects above which idle ones are evicted */
    double idle_seconds;  /* the time after which an idle cached object is evicted */
} store_options_t;

bool store_exists(const char *directory);
[[nodiscard]] store_t *store_open(const store_options_t *options, error_info_t *error);
void store_close(store_t *store);

/* Fails, with the cause, if a disk failure has stopped writes. Never blocks. */
[[nodiscard]] bool store_check_writable(store_t *store, error_info_t *error);

/* Checks that `name` is valid, and therefore safe in a path, a URL and a shell. `kind_name`, such
 * as "model", is for the message. */
[[nodiscard]] bool store_check_name(const char *name, const char *kind_name, error_info_t *error);

/* Evicts idle objects, checkpoints the WAL if it is due, and collects garbage if there is any. Call
 * it about once a second. */
[[nodiscard]] bool store_run_maintenance(store_t *store, error_info_t *error);
