#include "common/system/usage.h"

#include "common/macros.h"

#include <string.h>
#include <sys/stat.h>

/* A table as text is up to about this many times larger than its stored form. */
constexpr size_t SPOOL_BYTES_PER_STORED_BYTE = 4;
constexpr size_t MIN_SPOOL_LIMIT = (size_t)16 << 20;
/* A scope may always have this much, so that a user's large transfers never block small ones. */
constexpr size_t GUARANTEED_SPOOL_BYTES = (size_t)256 << 10;

static thread_local usage_scope_t *bound_scope;

usage_account_t *usage_get_account(usage_ledger_t *ledger, int64_t user_id)
{
    for (usage_account_t *first = ledger->accounts;;) {
        for (usage_account_t *account = first; account; account = account->next)
            if (account->user_id == user_id)
                return account;
        usage_account_t *account = calloc(1, sizeof *account);
        if (!account)
            return nullptr;
        account->next = first;
        account->user_id = user_id;
        if (atomic_compare_exchange_strong(&ledger->accounts, &first, account))
            return account;
        free(account);
    }
}

void usage_ledger_release(usage_ledger_t *ledger)
{
    for (usage_account_t *account; (account = ledger->accounts); free(account))
        ledger->accounts = account->next;
}

bool usage_open_scope(usage_scope_t *scope, usage_ledger_t *ledger, int64_t user_id,
                      size_t storage_quota, error_info_t *error)
{
    *scope =
        (usage_scope_t){.account = usage_get_account(ledger, user_id), .spool_limit = SIZE_MAX};
    if (!scope->account)
        return fail_no_memory(error);
    scope->cancellation_count = scope->account->cancellation_count;
    if (ledger->spool_quota > 0)
        scope->spool_limit = ledger->spool_quota;
    else if (storage_quota > 0)
        scope->spool_limit = MAX(MIN_SPOOL_LIMIT, SPOOL_BYTES_PER_STORED_BYTE * storage_quota);
    return true;
}

void usage_release_scope(usage_scope_t *scope)
{
    if (scope->spool_bytes > 0)
        scope->account->spool_bytes -= scope->spool_bytes;
    scope->spool_bytes = 0;
    for (size_t i = 0; i < scope->files.count; i++)
        free(scope->files.items[i].path);
    ARRAY_RELEASE(&scope->files);
}

bool usage_is_cancelled(const usage_scope_t *scope)
{
    return scope->account && scope->account->cancellation_count != scope->cancellation_count;
}

void usage_bind_scope(usage_scope_t *scope)
{
    bound_scope = scope;
}

usage_scope_t *usage_get_bound_scope(void)
{
    return bound_scope;
}

bool usage_track_file(usage_scope_t *scope, const char *path, ino_t inode, error_info_t *error)
{
    /* A closed file's descriptor and inode can both be reused. */
    for (size_t i = 0; i < scope->files.count; i++) {
        if (strcmp(scope->files.items[i].path, path) == 0) {
            scope->files.items[i].inode = inode;
            return true;
        }
    }
    char *copy = strdup(path);
    if (copy && ARRAY_PUSH(&scope->files, (usage_file_t){copy, inode}))
        return true;
    free(copy);
    return fail_no_memory(error);
}

size_t usage_measure_files(usage_scope_t *scope)
{
    size_t byte_count = 0;
    for (size_t i = 0; i < scope->files.count; i++) {
        const usage_file_t *file = &scope->files.items[i];
        struct stat status;
        if (stat(file->path, &status) == 0 && (file->inode == 0 || file->inode == status.st_ino))
            byte_count += (size_t)status.st_size;
    }
    return byte_count;
}

bool usage_set_spool_bytes(usage_scope_t *scope, size_t byte_count, size_t free_bytes,
                           error_info_t *error)
{
    size_t change = byte_count - scope->spool_bytes; /* wraps around for a decrease */
    size_t total = atomic_fetch_add(&scope->account->spool_bytes, change) + change;
    size_t limit = MIN(scope->spool_limit, free_bytes);
    bool is_alone = total == byte_count;
    if (byte_count <= MAX(scope->spool_bytes, GUARANTEED_SPOOL_BYTES) || total <= limit ||
        (is_alone && scope->is_exempt_if_alone)) {
        scope->spool_bytes = byte_count;
        return true;
    }
    scope->account->spool_bytes -= change;
    if (byte_count <= limit || scope->is_exempt_if_alone)
        return fail_with_code(
            error, ERROR_QUOTA_EXCEEDED,
            "the user's other uploads, downloads and jobs hold %zu bytes of temporary files, and "
            "the limit is %zu; retry when they have finished",
            total - byte_count, limit);
    if (byte_count > scope->spool_limit)
        return fail_with_code(error, ERROR_TOO_LARGE,
                              "%zu bytes of temporary files exceed the user's limit of %zu, which "
                              "follows from their storage quota or from spool_quota",
                              byte_count, scope->spool_limit);
    return fail_with_code(error, ERROR_NO_SPACE,
                          "the server's disk is full: %zu bytes of temporary files would leave "
                          "only %zu for other users",
                          byte_count, free_bytes);
}
