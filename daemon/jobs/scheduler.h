/* The thread that starts jobs and commits their final phases.
 *
 * Each job class has a number of slots. The next job belongs to the user with the minimum number of
 * running jobs in that class, and a user with none never waits for a slot, so one user's long chain
 * does not block other users. Long jobs run at a lower priority, within 3/4 of the memory budget.
 *
 * A job starts when its estimate can be reserved, and may then use more if that is free. If other
 * work holds the memory, the job is requeued with a reservation based on what it allocated.
 */
#pragma once

#include "jobs/backend.h"
#include "jobs/queue.h"

/* The phase that a cancelled run ends in, indexed by job_stop_reason_t. */
extern const job_phase_t PHASE_AFTER_STOP[STOP_CANCEL + 1];
extern const int JOB_CLASS_NICENESS[2];

size_t scheduler_get_class_budget(const job_queue_t *queue, job_class_t job_class);

/* Changes the reservation of the running `job`, on its thread. Waits if it grows, until the
 * scheduler grants it or the job is stopped. */
[[nodiscard]] bool scheduler_reserve_memory(job_t *job, size_t memory_bytes, error_info_t *error);

/* The start routine of the thread. `argument` is the job_queue_t. */
void *scheduler_run(void *argument);
