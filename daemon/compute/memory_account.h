/* Memory accounting by the allocations themselves. A job or a request opens an account, and the
 * allocator (allocator.c) charges it for what its threads allocate and free.
 *
 * An account may always use its reservation. Beyond that it draws on the part of the budget that no
 * account holds. A user who draws little may overdraw the budget by a tenth, so that light work
 * proceeds beside heavy work. A large allocation that does not fit fails. Small ones always
 * succeed, and fail the next cancellation check instead. */
#pragma once

#include "common/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

typedef struct memory_account memory_account_t;

/* Initialise with `{.limit = BYTES, .lock = PTHREAD_MUTEX_INITIALIZER}`. */
typedef struct {
    size_t limit;
    pthread_mutex_t lock;
    memory_account_t *accounts;
} memory_budget_t;

struct memory_account {
    memory_budget_t *budget;
    int64_t user_id;
    /* Negative if the threads have freed more than they allocated. */
    _Atomic int64_t used_bytes;
    atomic_size_t peak_bytes;     /* to within 1 MiB */
    atomic_size_t required_bytes; /* the usage that the last denied charge needed, or 0 */
    atomic_bool is_overdrawn;     /* by small allocations */

    /* Guarded by budget->lock. */
    size_t reserved_bytes;
    memory_account_t *next;
};

typedef struct {
    size_t used_bytes;
    size_t held_bytes;       /* each account's usage or reservation, whichever is greater */
    size_t unreserved_bytes; /* the usage beyond reservations */
} memory_usage_t;

/* Returns the total over the accounts of `user_id`, or of all users if it is 0. */
memory_usage_t memory_budget_get_usage(memory_budget_t *budget, int64_t user_id);

/* Returns the number of bytes by which light work may exceed budget->limit. */
size_t memory_budget_get_overdraft(const memory_budget_t *budget);

/* Charges the calling thread's allocations to `account`, until the same thread closes it. Memory
 * that is still allocated then is no longer counted. */
void memory_account_open(memory_account_t *account, memory_budget_t *budget, int64_t user_id,
                         size_t reserved_bytes);
void memory_account_close(memory_account_t *account);
void memory_account_set_reservation(memory_account_t *account, size_t reserved_bytes);

/* If `error` is an ERROR_NO_MEMORY that the budget caused, replaces it by ERROR_TOO_LARGE if the
 * work exceeds the whole budget, and by ERROR_BUSY if other work holds the memory. */
void memory_account_explain_error(const memory_account_t *account, error_info_t *error);

/* The remaining functions apply to the calling thread's account, which may be nullptr. */

memory_account_t *memory_get_thread_account(void);
void memory_set_thread_account(memory_account_t *account);

/* Charges an allocation of `byte_count` bytes. Returns false, and charges nothing, if it must
 * fail. */
bool memory_charge(size_t byte_count);
/* Adds `byte_count` without a check. It is negative for freed memory. */
void memory_adjust_charge(int64_t byte_count);

/* Fails with ERROR_NO_MEMORY if small allocations have taken the account beyond the budget. */
[[nodiscard]] bool memory_check_budget(error_info_t *error);
