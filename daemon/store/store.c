#include "store/store.h"

#include "store/database/reserve.h"
#include "store/database/schema.h"
#include "store/garbage_collection.h"
#include "store/index.h"
#include "store/object_cache.h"
#include "store/store_state.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool store_exists(const char *directory)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" STORE_FILE_NAME, directory);
    return access(path, F_OK) == 0 || errno != ENOENT;
}

/* Needs no free disk space unless the database is new or is migrated. */
static bool load_store(store_t *store, error_info_t *error)
{
    const store_options_t *options = &store->options;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" STORE_FILE_NAME, options->directory);
    if (!options->must_exist && !store_exists(options->directory) &&
        !schema_create_database(path, error))
        return false;
    reserve_release(options->directory);
    store->database = database_open(path, options->repair, error);
    reserve_acquire(options->directory);
    /* The blobs of transactions that were open at the last stop are garbage. */
    store->has_garbage = true;
    bool ok = store->database &&
              database_query_integer(store->database,
                                     SQL("SELECT max(draft) FROM parts WHERE draft IS NOT NULL"),
                                     &store->last_transaction_id, error) &&
              store_load_accounts(store, error) && index_load(store, error);
    if (!ok)
        error_add_context(error, "%s", path);
    return ok;
}

store_t *store_open(const store_options_t *options, error_info_t *error)
{
    store_t *store = calloc(1, sizeof *store);
    if (!store) {
        error_set_no_memory(error);
        return nullptr;
    }
    store->options = *options;
    pthread_mutex_init(&store->change_lock, nullptr);
    pthread_mutex_init(&store->index_lock, nullptr);
    pthread_mutex_init(&store->collection_lock, nullptr);
    pthread_rwlock_init(&store->account_lock, nullptr);
    pthread_cond_init(&store->transaction_closed, nullptr);
    if (load_store(store, error))
        return store;
    if (error->code == ERROR_CORRUPT && !options->repair)
        error_append_message(error, "; restore a backup, or copy the directory and run cosmod "
                                    "--repair, which discards corrupt records");
    store_close(store);
    return nullptr;
}

void store_close(store_t *store)
{
    if (!store)
        return;
    index_release(store);
    ARRAY_RELEASE(&store->users);
    ARRAY_RELEASE(&store->tokens);
    database_close(store->database);
    pthread_cond_destroy(&store->transaction_closed);
    pthread_rwlock_destroy(&store->account_lock);
    pthread_mutex_destroy(&store->collection_lock);
    pthread_mutex_destroy(&store->index_lock);
    pthread_mutex_destroy(&store->change_lock);
    free(store);
}

bool store_check_name(const char *name, const char *kind_name, error_info_t *error)
{
    static const char VALID_CHARACTERS[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    size_t length = strlen(name);
    if (length > 0 && length < STORE_NAME_SIZE && strspn(name, VALID_CHARACTERS) == length &&
        name[0] != '.' && name[0] != '-')
        return true;
    return fail_invalid_input(error,
                              "\"%.120s\" is not a valid %s name: use 1 to %d letters, digits, "
                              "\"_\", \"-\" and \".\", not starting with \"-\" or \".\"",
                              name, kind_name, STORE_NAME_SIZE - 1);
}

bool store_check_writable(store_t *store, error_info_t *error)
{
    return database_check_writable(store->database, error);
}

bool store_free_reserve(store_t *store, const error_info_t *error)
{
    if (error->code != ERROR_NO_SPACE)
        return false;
    bool had_reserve = reserve_release(store->options.directory);
    return database_checkpoint(store->database) || had_reserve;
}

bool store_run_maintenance(store_t *store, error_info_t *error)
{
    store_evict_idle_objects(store);
    if (!store_check_writable(store, error))
        return true; /* the failure has been logged */
    database_checkpoint_if_due(store->database);
    if (store->has_garbage)
        return store_collect_garbage(store, error);
    reserve_acquire(store->options.directory);
    return true;
}
