#include "compute/memory_account.h"

#include "common/macros.h"

#include <malloc.h>

constexpr size_t MEBIBYTE = 1 << 20;
/* Smaller allocations never fail: error paths and bookkeeping need them. */
constexpr size_t MIN_DENIED_BYTES = 64 << 10;

static thread_local memory_account_t *thread_account;

static size_t get_used_bytes(const memory_account_t *account)
{
    int64_t used_bytes = account->used_bytes;
    return (size_t)MAX(used_bytes, 0);
}

static memory_usage_t sum_usage(const memory_budget_t *budget, int64_t user_id)
{
    memory_usage_t usage = {};
    for (const memory_account_t *account = budget->accounts; account; account = account->next) {
        if (user_id != 0 && account->user_id != user_id)
            continue;
        size_t used_bytes = get_used_bytes(account);
        size_t held_bytes = MAX(used_bytes, account->reserved_bytes);
        usage.used_bytes += used_bytes;
        usage.held_bytes += held_bytes;
        usage.unreserved_bytes += held_bytes - account->reserved_bytes;
    }
    return usage;
}

memory_usage_t memory_budget_get_usage(memory_budget_t *budget, int64_t user_id)
{
    pthread_mutex_lock(&budget->lock);
    memory_usage_t usage = sum_usage(budget, user_id);
    pthread_mutex_unlock(&budget->lock);
    return usage;
}

size_t memory_budget_get_overdraft(const memory_budget_t *budget)
{
    return budget->limit / 10;
}

void memory_account_open(memory_account_t *account, memory_budget_t *budget, int64_t user_id,
                         size_t reserved_bytes)
{
    pthread_mutex_lock(&budget->lock);
    *account = (memory_account_t){.budget = budget,
                                  .user_id = user_id,
                                  .reserved_bytes = reserved_bytes,
                                  .next = budget->accounts};
    budget->accounts = account;
    pthread_mutex_unlock(&budget->lock);
    thread_account = account;
}

void memory_account_close(memory_account_t *account)
{
    memory_budget_t *budget = account->budget;
    thread_account = nullptr;
    /* Freed memory stays resident in malloc's arenas, where no account would count it. */
    if (account->reserved_bytes > 0 ||
        account->peak_bytes > memory_budget_get_overdraft(budget) / 4)
        malloc_trim(0);
    pthread_mutex_lock(&budget->lock);
    memory_account_t **link = &budget->accounts;
    while (*link != account)
        link = &(*link)->next;
    *link = account->next;
    pthread_mutex_unlock(&budget->lock);
}

void memory_account_set_reservation(memory_account_t *account, size_t reserved_bytes)
{
    pthread_mutex_lock(&account->budget->lock);
    account->reserved_bytes = reserved_bytes;
    pthread_mutex_unlock(&account->budget->lock);
}

void memory_account_explain_error(const memory_account_t *account, error_info_t *error)
{
    size_t required_bytes = account->required_bytes;
    size_t limit = account->budget->limit;
    if (error->code != ERROR_NO_MEMORY || required_bytes == 0)
        return;
    if (required_bytes > limit)
        error_set(error, ERROR_TOO_LARGE,
                  "the work needs at least %zu MiB of memory, which exceeds the budget of %zu MiB "
                  "(memory); use fewer rows or columns",
                  DIV_ROUND_UP(required_bytes, MEBIBYTE), limit / MEBIBYTE);
    else
        error_set(error, ERROR_BUSY,
                  "the work needs at least %zu MiB of memory, and other work holds the rest of the "
                  "budget of %zu MiB (memory); retry later",
                  DIV_ROUND_UP(required_bytes, MEBIBYTE), limit / MEBIBYTE);
}

memory_account_t *memory_get_thread_account(void)
{
    return thread_account;
}

void memory_set_thread_account(memory_account_t *account)
{
    thread_account = account;
}

/* Returns whether the account's current usage is allowed, and records it as the peak if it is and
 * as the requirement otherwise. */
static bool is_usage_allowed(memory_account_t *account)
{
    memory_budget_t *budget = account->budget;
    size_t overdraft = memory_budget_get_overdraft(budget);
    pthread_mutex_lock(&budget->lock);
    size_t used_bytes = get_used_bytes(account);
    bool is_allowed = used_bytes <= account->reserved_bytes;
    if (!is_allowed) {
        bool is_light = sum_usage(budget, account->user_id).unreserved_bytes <= overdraft;
        is_allowed = sum_usage(budget, 0).held_bytes <= budget->limit + (is_light ? overdraft : 0);
    }
    if (!is_allowed)
        account->required_bytes = used_bytes;
    else if (used_bytes > account->peak_bytes)
        account->peak_bytes = used_bytes;
    pthread_mutex_unlock(&budget->lock);
    return is_allowed;
}

bool memory_charge(size_t byte_count)
{
    memory_account_t *account = thread_account;
    if (!account)
        return true;
    if (byte_count > 2 * account->budget->limit + MIN_DENIED_BYTES) { /* could overflow the sum */
        account->required_bytes = MIN(byte_count, PTRDIFF_MAX);
        return false;
    }
    size_t previous_bytes = (size_t)atomic_fetch_add(&account->used_bytes, (int64_t)byte_count);
    if (byte_count < MIN_DENIED_BYTES) {
        if (previous_bytes / MEBIBYTE != (previous_bytes + byte_count) / MEBIBYTE)
            account->is_overdrawn = !is_usage_allowed(account);
        return true;
    }
    if (is_usage_allowed(account))
        return true;
    account->used_bytes -= (int64_t)byte_count;
    return false;
}

void memory_adjust_charge(int64_t byte_count)
{
    if (thread_account)
        thread_account->used_bytes += byte_count;
}

bool memory_check_budget(error_info_t *error)
{
    memory_account_t *account = thread_account;
    if (!account || !account->is_overdrawn)
        return true;
    if (!is_usage_allowed(account))
        return fail_no_memory(error);
    account->is_overdrawn = false;
    return true;
}
