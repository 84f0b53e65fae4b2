/* Clock readings in seconds. */
#pragma once

#include <pthread.h>
#include <time.h>

static inline double get_clock_time(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* For durations and deadlines: unaffected by changes to the system time. */
static inline double get_monotonic_time(void)
{
    return get_clock_time(CLOCK_MONOTONIC);
}

/* For timestamps: seconds since the Unix epoch. */
static inline double get_unix_time(void)
{
    return get_clock_time(CLOCK_REALTIME);
}

/* Waits on `condition` until the monotonic time `deadline`. Returns false on a timeout. */
static inline bool wait_for_condition(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                      double deadline)
{
    time_t seconds = (time_t)deadline;
    struct timespec time = {seconds, (long)(1e9 * (deadline - (double)seconds))};
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &time) == 0;
}
