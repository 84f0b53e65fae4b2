/* A pool of threads that concurrent and nested loops share. Engines use it through execution.h. A
 * loop runs under the memory account of the thread that starts it, and the workers are divided
 * equally between the users of those accounts. */
#pragma once

#include "common/error.h"

#include <stddef.h>

typedef struct thread_pool thread_pool_t;

typedef void (*parallel_body_fn)(void *context, size_t index, size_t thread_index);

/* `thread_count` includes the thread that starts a loop. The workers' nice value is that of the
 * creating thread plus `niceness`. */
[[nodiscard]] thread_pool_t *thread_pool_create(size_t thread_count, int niceness,
                                                error_info_t *error);
void thread_pool_destroy(thread_pool_t *pool);

/* Returns 1 if `pool` is nullptr. */
size_t thread_pool_get_thread_count(const thread_pool_t *pool);

/* Implements parallel_for. If `pool` is nullptr, runs the loop on the calling thread. */
void thread_pool_run_loop(thread_pool_t *pool, size_t count, parallel_body_fn body, void *context);

/* Permanently adds `niceness` to the calling thread's nice value. If it is positive, also
 * selects SCHED_BATCH. */
void thread_lower_priority(int niceness);

/* Returns the number of processors in this process's affinity mask. */
size_t get_processor_count(void);
