#include "jobs/cluster/cluster_run.h"

#include "common/text/json.h"

bool cluster_run_save_state(cluster_run_t *run, error_info_t *error)
{
    job_t *job = run->job;
    job_queue_t *queue = job_get_queue(job);
    pthread_mutex_lock(&queue->transition_lock);
    pthread_mutex_lock(&queue->lock);
    json_t *state = json_array();
    for (size_t i = 0; i < run->task_count; i++)
        json_append_element(&state, json_pack("{sI ss sb}", "slurm_id",
                                              (json_int_t)run->tasks[i].slurm_job.id, "cluster",
                                              run->tasks[i].slurm_job.cluster, "done",
                                              run->tasks[i].state == TASK_DONE));
    json_decref(job->record.executor_state);
    job->record.executor_state = state;
    job->record.attempt_count = 1; /* a remote task cannot crash the daemon */
    pthread_mutex_unlock(&queue->lock);
    bool ok =
        state ? queue_save_running_job(queue, job, job->stop_reason, error) : fail_no_memory(error);
    pthread_mutex_unlock(&queue->transition_lock);
    return ok;
}
