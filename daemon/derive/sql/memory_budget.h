/* A memory limit for one query. SQLite's heap limit applies to the whole process, including the
 * store and other queries, so its allocator is wrapped to charge a thread-local budget. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t remaining_bytes;
    bool is_exceeded;
} sql_memory_budget_t;

/* Subtracts `byte_count`, which is negative for a refund. If it exceeds `remaining_bytes`, sets
 * `is_exceeded` instead and returns false. */
bool sql_charge_budget(sql_memory_budget_t *budget, int64_t byte_count);

/* Charges later SQLite allocations on this thread to `budget`. nullptr disables accounting. */
void sql_set_thread_budget(sql_memory_budget_t *budget);
