/* Runs a chain in time slices. Between slices the replicas are idle, and this thread updates the
 * status and writes checkpoints. Neither affects a draw, so a chain that is paused, killed or
 * distributed over several processes gives the same samples as an uninterrupted one. */
#include "api/chains/jobs/chain_job.h"

#include "api/chains/jobs/fit_tests.h"
#include "api/chains/setup/setup_json.h"
#include "api/chains/status.h"
#include "api/chains/storage.h"
#include "api/chains/warnings.h"
#include "checkpoint/format.h"
#include "checkpoint/layout.h"
#include "checkpoint/replica_set.h"
#include "checkpoint/stored_posterior.h"
#include "common/system/clock.h"
#include "common/text/json.h"
#include "settings.h"

#include <stdlib.h>

constexpr double TIME_SLICE_SECONDS = 0.25;

/* The interval between status updates, or between checkpoints, is at least this multiple of the
 * duration of the previous one. */
constexpr double MIN_INTERVAL_FACTOR = 25;

/* Results are read from checkpoints, so early ones are more frequent than checkpoint_seconds: the
 * interval is this fraction of the elapsed time, but at least MIN_CHECKPOINT_SECONDS. */
constexpr double CHECKPOINT_TIME_FRACTION = 0.25;
constexpr double MIN_CHECKPOINT_SECONDS = 2;

/* Used to estimate the duration of the first checkpoint. */
constexpr double ASSUMED_BYTES_PER_SECOND = 200e6;

/* The part of the progress bar for a preparation that is iterative. */
constexpr double PREPARATION_PROGRESS = 0.2;

typedef struct {
    job_t *job;
    checkpoint_storage_t storage;
    chain_request_t request;
    chain_setup_t setup;
    chain_input_t input;
    chain_t chain;
    replica_set_t replicas;
    chain_stopping_rule_t stopping_rule;
    chain_fit_tests_t fit_tests;
    json_t *preparation_iterations; /* in this run of the job */

    double sampling_seconds; /* in this run of the job */
    double next_status_time; /* on the monotonic clock */
    double next_checkpoint_time;
} chain_run_t;

static bool plan_chain(job_t *job, job_plan_t *plan, error_info_t *error)
{
    chain_request_t request;
    chain_setup_t setup = {};
    size_t setup_bytes = 0;
    bool ok = chain_parse_request(&request, job_get_request(job), error) &&
              chain_setup_estimate_size(&setup, job, &setup_bytes, error);
    if (ok) {
        chain_input_t input = chain_make_input(&request, &setup);
        size_t chain_bytes =
            chain_estimate_bytes(request.model->operations, &input, &setup.survey->mesh,
                                 request.replica_count, request.max_draw_count);
        const json_t *catalogue = json_object_get(job_get_request(job), "catalogue");
        *plan = (job_plan_t){.memory_bytes = setup_bytes + chain_bytes +
                                             fit_estimate_bytes(&setup.survey->mesh),
                             .output_kind = RESOURCE_CHAIN,
                             .output_name = request.name,
                             .summary = chain_describe_pending_status(&request, catalogue)};
    }
    chain_setup_release(&setup);
    return ok && (plan->summary || fail_no_memory(error));
}

static size_t count_replicas(const json_t *json)
{
    chain_request_t request;
    error_info_t error;
    return chain_parse_request(&request, json, &error) ? request.replica_count : 0;
}

static json_t *describe_preparation(const chain_run_t *run, bool has_converged)
{
    return json_pack("{sb so}", "converged", has_converged, "iterations",
                     json_deep_copy(run->preparation_iterations));
}

static void publish_preparation(void *context, double change, double tolerance)
{
    chain_run_t *run = context;
    json_append_element(&run->preparation_iterations,
                        json_pack("{so so}", "change", json_create_number(change), "tolerance",
                                  json_create_number(tolerance)));
    job_set_status(run->job, json_pack("{so}", "preparation", describe_preparation(run, false)));
}

static bool report_preparation_progress(void *job, const char *stage, double fraction)
{
    const execution_context_t *execution = job_get_execution(job);
    return execution->on_progress(execution->callback_context, stage,
                                  PREPARATION_PROGRESS * fraction);
}

static bool prepare_posterior(chain_run_t *run, error_info_t *error)
{
    execution_context_t execution = *job_get_execution(run->job);
    execution.on_progress = report_preparation_progress;
    execution.callback_context = run->job;
    run->input = chain_make_input(&run->request, &run->setup);
    run->input.observer = (chain_preparation_observer_t){publish_preparation, run};
    run->preparation_iterations = json_array();
    return checkpoint_restore_or_prepare(&run->storage, &run->chain, run->request.model->operations,
                                         &run->input, &execution, error);
}

static bool save_layout(const chain_run_t *run, error_info_t *error)
{
    const chain_request_t *request = &run->request;
    const json_t *catalogue = json_object_get(job_get_request(run->job), "catalogue");
    json_t *provenance = json_pack("{ss so so so so}", "model", request->model->name, "seed",
                                   json_create_exact_integer((int64_t)request->seed), "sampler",
                                   chain_describe_sampler(&run->chain.layout.sampler), "setup",
                                   chain_setup_format_json(&run->setup), "catalogue",
                                   json_create_string(json_string_value(catalogue)));
    if (json_array_size(run->preparation_iterations) > 0 ||
        run->chain.layout.is_preparation_unconverged)
        json_set_member(&provenance, "preparation",
                        describe_preparation(run, !run->chain.layout.is_preparation_unconverged));
    bool ok = provenance
                  ? checkpoint_save_layout(&run->storage, &run->chain, request->replica_count,
                                           request->thinning, provenance, error)
                  : fail_no_memory(error);
    json_decref(provenance);
    return ok;
}

static chain_progress_t estimate_progress(const chain_run_t *run)
{
    const stored_chain_t *stored = &run->replicas.stored;
    return chain_estimate_progress(stored->histories, stored->replica_count,
                                   run->chain.layout.expected_warmup,
                                   run->stopping_rule.target_draw_count);
}

static bool report_progress(const chain_run_t *run, error_info_t *error)
{
    chain_progress_t progress = estimate_progress(run);
    double start = run->request.model->operations->restore_posterior ? PREPARATION_PROGRESS : 0;
    return execution_report_progress(job_get_execution(run->job), progress.stage,
                                     start + (1 - start) * progress.fraction, error);
}

/* Sets the job's status, and returns the corresponding summary. */
static json_t *update_status(chain_run_t *run, error_info_t *error)
{
    const stored_chain_t *stored = &run->replicas.stored;
    double start_time = get_monotonic_time();
    json_t *status =
        chain_describe_status(stored, &run->stopping_rule, job_get_execution(run->job), error);
    if (!status)
        return nullptr;
    json_set_member(&status, "eta_seconds",
                    json_create_number(round(10 * estimate_progress(run).remaining_seconds) / 10));
    json_t *summary = chain_summarise_status(status, stored_chain_count_samples(stored));
    if (!summary)
        error_set_no_memory(error);
    job_set_status(run->job, status);
    run->next_status_time = start_time + MIN_INTERVAL_FACTOR * (get_monotonic_time() - start_time);
    return summary;
}

static void schedule_checkpoint(chain_run_t *run, double checkpoint_duration)
{
    const settings_t *settings = job_get_settings(run->job);
    double early_interval =
        fmax(MIN_CHECKPOINT_SECONDS, CHECKPOINT_TIME_FRACTION * run->sampling_seconds);
    double interval = fmin((double)settings->checkpoint_seconds, early_interval);
    run->next_checkpoint_time =
        get_monotonic_time() + fmax(interval, MIN_INTERVAL_FACTOR * checkpoint_duration);
}

/* The stored posterior can be recomputed and the draws cannot, so they have priority for space. */
static bool save_checkpoint(chain_run_t *run, const json_t *summary, error_info_t *error)
{
    return replica_set_save_checkpoint(&run->replicas, summary, error) ||
           (checkpoint_is_out_of_space(error) &&
            checkpoint_discard_posterior(&run->storage, &run->chain) &&
            replica_set_save_checkpoint(&run->replicas, summary, error));
}

static bool publish_state(chain_run_t *run, bool with_checkpoint, error_info_t *error)
{
    json_t *summary = update_status(run, error);
    double start_time = get_monotonic_time();
    bool ok = summary && (!with_checkpoint || save_checkpoint(run, summary, error));
    if (with_checkpoint)
        schedule_checkpoint(run, get_monotonic_time() - start_time);
    json_decref(summary);
    return ok;
}

/* A full disk or quota is logged, and is not an error. */
static bool publish_state_if_due(chain_run_t *run, error_info_t *error)
{
    double now = get_monotonic_time();
    bool is_checkpoint_due = now >= run->next_checkpoint_time;
    if ((!is_checkpoint_due && now < run->next_status_time) ||
        publish_state(run, is_checkpoint_due, error))
        return true;
    if (checkpoint_is_out_of_space(error))
        job_log(run->job, "continuing without a checkpoint: %s", error->message);
    return checkpoint_is_out_of_space(error);
}

/* The results are only informative, so a full disk or quota does not stop the chain. */
static bool test_last_draw(chain_run_t *run, error_info_t *error)
{
    stored_chain_t *stored = &run->replicas.stored;
    json_decref(stored->fit);
    stored->fit = chain_test_draw(&run->fit_tests, run->replicas.replicas[0], error);
    return stored->fit &&
           (checkpoint_write_json(&run->storage, CHECKPOINT_FIT_KEY, stored->fit, error) ||
            checkpoint_is_out_of_space(error));
}

/* The fit is tested on replica 0: on its first draw, and on the last one of each target count. */
static bool run_time_slice(chain_run_t *run, error_info_t *error)
{
    const chain_replica_t *replica = run->replicas.replicas[0];
    size_t previous_count = chain_replica_get_draw_count(replica);
    size_t stop_count = previous_count ? run->stopping_rule.target_draw_count : 1;
    double start_time = get_monotonic_time();
    bool ok = replica_set_advance(&run->replicas, stop_count, TIME_SLICE_SECONDS, error);
    run->sampling_seconds += get_monotonic_time() - start_time;
    bool is_test_due = job_runs_task(run->job, 0) && previous_count < stop_count &&
                       chain_replica_get_draw_count(replica) == stop_count;
    error_info_t test_error; /* a tolerated write failure must not replace ERROR_CANCELLED */
    if (is_test_due && (ok || error->code == ERROR_CANCELLED) &&
        !test_last_draw(run, &test_error)) {
        *error = test_error;
        return false;
    }
    return ok && publish_state_if_due(run, error) && report_progress(run, error);
}

static void log_stop_warnings(const chain_run_t *run, const chain_summary_t *summary,
                              size_t draw_count)
{
    json_t *warnings = chain_describe_stop_warnings(&run->stopping_rule, summary, draw_count);
    size_t index;
    json_t *warning;
    json_array_foreach (warnings, index, warning)
        job_log(run->job, "%s", json_string_value(json_object_get(warning, "message")));
    json_decref(warnings);
}

/* Call at the target draw count. Increases it if "target_ess" requires more draws. */
static bool apply_stopping_rule(chain_run_t *run, error_info_t *error)
{
    if (run->stopping_rule.target_ess == 0)
        return true;
    chain_trace_set_t set = stored_chain_collect_draws(&run->replicas.stored);
    chain_summary_t *summary = chain_summarise_traces(&set, job_get_execution(run->job), error);
    if (!summary)
        return false;
    if (!chain_apply_stopping_rule(&run->stopping_rule, summary, set.draw_count))
        log_stop_warnings(run, summary, set.draw_count);
    free(summary);
    return true;
}

static bool has_target_draws(const chain_run_t *run)
{
    return replica_set_has_draws(&run->replicas, run->stopping_rule.target_draw_count);
}

/* Writes a final checkpoint on completion and on cancellation. */
static bool run_sampling_loop(chain_run_t *run, error_info_t *error)
{
    schedule_checkpoint(run, (double)replica_set_estimate_bytes(&run->replicas) /
                                 ASSUMED_BYTES_PER_SECOND);
    bool ok = publish_state(run, false, error);
    do {
        while (ok && !has_target_draws(run))
            ok = run_time_slice(run, error);
        ok = ok && apply_stopping_rule(run, error);
    } while (ok && !has_target_draws(run));
    return (ok || error->code == ERROR_CANCELLED) && publish_state(run, true, error) && ok;
}

/* Opens the last checkpoint, and restores the stopping rule from it. */
static bool open_checkpoint(chain_run_t *run, error_info_t *error)
{
    stored_chain_t *stored = &run->replicas.stored;
    if (!stored_chain_open(stored, &run->storage, error))
        return false;
    run->stopping_rule =
        (chain_stopping_rule_t){.target_draw_count = run->request.thinning.draw_count,
                                .max_draw_count = run->request.max_draw_count,
                                .target_ess = run->request.target_ess};
    for (size_t i = 0; i < stored->replica_count; i++)
        chain_restore_stopping_rule(&run->stopping_rule,
                                    chain_trace_count_draws(stored->histories[i].trace));
    return true;
}

static bool add_local_replicas(chain_run_t *run, error_info_t *error)
{
    for (size_t i = 0; i < run->replicas.stored.replica_count; i++)
        if (job_runs_task(run->job, i) &&
            (!execution_check_cancellation(job_get_execution(run->job), error) ||
             !replica_set_add_replica(&run->replicas, &run->chain, run->request.seed, i, error)))
            return false;
    return true;
}

static bool run_local_replicas(chain_run_t *run, error_info_t *error)
{
    return checkpoint_require_revision(&run->storage, run->request.model->operations, error) &&
           chain_setup_load_or_build(&run->setup, run->job, error) &&
           (!job_runs_task(run->job, 0) ||
            chain_test_tracers(&run->fit_tests, run->job, &run->request, &run->setup, error)) &&
           prepare_posterior(run, error) && save_layout(run, error) &&
           open_checkpoint(run, error) && checkpoint_upgrade_layout(&run->replicas.stored, error) &&
           add_local_replicas(run, error) && run_sampling_loop(run, error);
}

/* Rebuilds the status from the checkpoints of replicas that run in Slurm tasks. Succeeds if no task
 * has stored the layout yet. */
static bool refresh_remote_status(chain_run_t *run, error_info_t *error)
{
    if (!open_checkpoint(run, error))
        return run->replicas.stored.layout == nullptr && error->code == ERROR_CONFLICT;
    error_info_t ignored_error; /* a job that is being cancelled also needs its status */
    report_progress(run, &ignored_error);
    return publish_state(run, true, error);
}

static bool run_chain(job_t *job, error_info_t *error)
{
    chain_run_t *run = calloc(1, sizeof *run);
    if (!run)
        return fail_no_memory(error);
    run->job = job;
    run->storage = chain_make_job_storage(job);
    bool ok = chain_parse_request(&run->request, job_get_request(job), error);
    size_t local_count = 0;
    for (size_t i = 0; ok && i < run->request.replica_count; i++)
        local_count += job_runs_task(job, i);
    if (ok && run->request.target_ess > 0 && local_count > 0 &&
        local_count < run->request.replica_count)
        ok = fail_invalid_field(error, "target_ess",
                                "\"target_ess\" requires all %zu replicas in one process; set "
                                "\"samples\" instead, and extend the chain if necessary",
                                run->request.replica_count);
    ok = ok && (local_count ? run_local_replicas(run, error) : refresh_remote_status(run, error));
    replica_set_release(&run->replicas);
    chain_release(&run->chain);
    chain_setup_release(&run->setup);
    fit_report_release(&run->fit_tests.tracer_report);
    json_decref(run->preparation_iterations);
    free(run);
    return ok;
}

static bool has_draws(const json_t *summary)
{
    return json_integer_value(json_object_get(summary, "draws")) > 0 ||
           json_integer_value(json_object_get(summary, "kept")) > 0;
}

const job_kind_t CHAIN_JOB = {.name = "chain",
                              .plan = plan_chain,
                              .run = run_chain,
                              .job_class = JOB_CLASS_LONG,
                              .resumable = true,
                              .count_tasks = count_replicas,
                              .has_results = has_draws};
