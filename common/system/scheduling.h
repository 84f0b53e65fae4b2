/* Linux's CPU scheduler. A thread that wakes preempts one with a longer time slice, whatever their
 * nice values, which only set their shares of the CPU. Slices are fixed before Linux 6.12. */
#pragma once

#include <sys/types.h>

typedef enum {
    THREAD_INTERACTIVE, /* the shortest slice */
    THREAD_NORMAL,
    THREAD_BATCH, /* a long slice, and it does not preempt others when it wakes */
} thread_class_t;

/* `thread_id` is from gettid, or 0 for the calling thread. */
void thread_set_class(pid_t thread_id, thread_class_t thread_class);
