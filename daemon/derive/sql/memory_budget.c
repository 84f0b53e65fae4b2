#include "derive/sql/memory_budget.h"

#include "compute/memory_account.h"

#include <sqlite3.h>

/* The approximate overhead of malloc per block, in bytes. */
constexpr int64_t BLOCK_OVERHEAD = 16;

static sqlite3_mem_methods default_allocator; /* constant after the constructor has run */
static thread_local sql_memory_budget_t *thread_budget;

bool sql_charge_budget(sql_memory_budget_t *budget, int64_t byte_count)
{
    bool is_within_budget = byte_count <= budget->remaining_bytes;
    if (is_within_budget)
        budget->remaining_bytes -= byte_count;
    else
        budget->is_exceeded = true;
    return is_within_budget;
}

void sql_set_thread_budget(sql_memory_budget_t *budget)
{
    thread_budget = budget;
}

/* Charges the query's budget and the thread's memory account, or refunds both if `byte_count` is
 * negative. */
static bool charge_allocation(int64_t byte_count)
{
    if (!thread_budget)
        return true;
    if (!sql_charge_budget(thread_budget, byte_count))
        return false;
    if (byte_count < 0) {
        memory_adjust_charge(byte_count);
    } else if (!memory_charge((size_t)byte_count)) {
        sql_charge_budget(thread_budget, -byte_count);
        return false;
    }
    return true;
}

/* SQLite has already rounded `size` to what xSize will report. */
static void *allocate_block(int size)
{
    return charge_allocation(size + BLOCK_OVERHEAD) ? default_allocator.xMalloc(size) : nullptr;
}

static void *reallocate_block(void *block, int size)
{
    return charge_allocation((int64_t)size - default_allocator.xSize(block))
               ? default_allocator.xRealloc(block, size)
               : nullptr;
}

static void free_block(void *block)
{
    if (thread_budget)
        charge_allocation(-(default_allocator.xSize(block) + BLOCK_OVERHEAD));
    default_allocator.xFree(block);
}

/* SQLITE_CONFIG_MALLOC is accepted only before SQLite is initialised, so this runs before main. */
__attribute__((constructor)) static void wrap_allocator(void)
{
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &default_allocator);
    sqlite3_mem_methods budgeted_allocator = default_allocator;
    budgeted_allocator.xMalloc = allocate_block;
    budgeted_allocator.xRealloc = reallocate_block;
    budgeted_allocator.xFree = free_block;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &budgeted_allocator);
}
