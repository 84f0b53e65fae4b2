/* Storage for a job that runs in the daemon, and for the daemon's side of a job on a cluster. */
#pragma once

#include "jobs/backend.h"
#include "jobs/queue.h"

job_backend_t job_create_daemon_backend(job_queue_t *queue);
