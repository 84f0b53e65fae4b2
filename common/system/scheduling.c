#include "common/system/scheduling.h"

#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

void thread_set_class(pid_t thread_id, thread_class_t thread_class)
{
    static const uint64_t SLICE_NANOSECONDS[] = {
        [THREAD_INTERACTIVE] = 100'000, [THREAD_NORMAL] = 0, [THREAD_BATCH] = 10'000'000};
    /* The kernel's struct sched_attr, which glibc 2.36 does not declare. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t niceness;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {};
    if (syscall(SYS_sched_getattr, thread_id, &attributes, sizeof attributes, 0) != 0)
        return;
    attributes.policy = thread_class == THREAD_BATCH ? SCHED_BATCH : SCHED_OTHER;
    attributes.runtime = SLICE_NANOSECONDS[thread_class];
    syscall(SYS_sched_setattr, thread_id, &attributes, 0);
}
