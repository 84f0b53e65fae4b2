/* The environment of a computation: a thread pool, and callbacks for progress, cancellation and
 * warnings. A zeroed or nullptr context runs on the calling thread, is never cancelled, and
 * discards warnings. */
#pragma once

#include "common/error.h"
#include "compute/thread_pool.h"

#include <stddef.h>

/* `fraction` runs from 0 to 1 over the whole computation, and is negative when the call only checks
 * for cancellation. Returns false to cancel. Must be cheap and thread safe. */
typedef bool (*progress_callback_fn)(void *context, const char *stage, double fraction);

/* Must be thread safe, and must copy the strings. */
typedef void (*warning_callback_fn)(void *context, const char *code, const char *message);

typedef struct {
    thread_pool_t *pool;
    progress_callback_fn on_progress;
    void *callback_context; /* passed to on_progress */
    warning_callback_fn on_warning;
    void *warning_context; /* passed to on_warning */
} execution_context_t;

/* Both fail with ERROR_CANCELLED if the computation should stop. */
bool execution_report_progress(const execution_context_t *execution, const char *stage,
                               double fraction, error_info_t *error);
bool execution_check_cancellation(const execution_context_t *execution, error_info_t *error);

/* Reports a fault in the user's data. `code` is snake_case, and is part of the API. */
PRINTF_LIKE(3) void execution_warn(const execution_context_t *execution, const char *code,
                                   const char *format, ...);

/* Returns the maximum number of threads that run one loop. */
size_t execution_get_thread_count(const execution_context_t *execution);

/* Calls `body` for each index in [0, count), and returns when all calls have returned. Loops may
 * nest, and several threads may run loops on one pool.
 *
 * `thread_index` is below execution_get_thread_count and belongs to one thread at a time, so it can
 * index scratch space. The assignment of indices to threads is not deterministic. */
void parallel_for(const execution_context_t *execution, size_t count, parallel_body_fn body,
                  void *context);

/* Divides [0, count) into ranges of `range_size` indices, and calls `body` for each [begin, end).
 */
typedef void (*parallel_range_fn)(void *context, size_t begin, size_t end, size_t thread_index);
void parallel_for_ranges(const execution_context_t *execution, size_t count, size_t range_size,
                         parallel_range_fn body, void *context);

/* Calls `body` as parallel_for_ranges does, and adds its results in the order of the ranges, so the
 * sum does not depend on the number of threads. */
typedef double (*parallel_term_fn)(void *context, size_t begin, size_t end, size_t thread_index);
double parallel_sum(const execution_context_t *execution, size_t count, size_t range_size,
                    parallel_term_fn body, void *context);
