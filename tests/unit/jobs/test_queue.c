/* Tests the queue with job kinds that run until they are cancelled. */
#include "tests/unit/store/temp_store.h"

#include "common/system/clock.h"
#include "common/system/log.h"
#include "jobs/queue.h"
#include "jobs/step.h"

constexpr size_t MEBIBYTE = 1 << 20;
constexpr size_t MEMORY_BUDGET = 1000 * MEBIBYTE;

static bool plan_job(job_t *job, job_plan_t *plan, error_info_t *)
{
    plan->memory_bytes =
        (size_t)json_integer_value(json_object_get(job_get_request(job), "memory")) * MEBIBYTE;
    plan->output_name = json_string_value(json_object_get(job_get_request(job), "name"));
    plan->output_kind = plan->output_name ? RESOURCE_CHAIN : RESOURCE_NONE;
    return true;
}

static bool run_until_stopped(job_t *job, error_info_t *error)
{
    while (execution_check_cancellation(job_get_execution(job), error))
        usleep(1000);
    return false;
}

/* Raises a warning, and appends one byte to its blob each time that it is stopped. */
static bool run_and_save(job_t *job, error_info_t *error)
{
    buffer_t run_markers = {};
    error_info_t ignored;
    (void)job_load_blob(job, "marks", &run_markers, &ignored);
    execution_warn(job_get_execution(job), "test_warning", "run %zu", run_markers.size);
    buffer_append_text(&run_markers, "x");
    run_until_stopped(job, error);
    (void)job_save_blobs(job, &(job_blob_t){"marks", run_markers.data, run_markers.size}, 1,
                         nullptr, &ignored);
    buffer_release(&run_markers);
    return false;
}

static atomic_bool may_start_step;
static atomic_bool has_step_started;
static atomic_int allocation_attempt_count;

static bool run_step_until_stopped(job_t *job, error_info_t *error)
{
    has_step_started = true;
    return run_until_stopped(job, error);
}

static bool run_large_step(job_t *job, error_info_t *error)
{
    while (!may_start_step)
        usleep(1000);
    json_t *request = json_pack("{sI}", "memory", (json_int_t)900);
    json_decref(job_run_step(job, &(job_step_t){.kind = "step", .request = request}, error));
    json_decref(request);
    return false;
}

static bool allocate_requested_memory(job_t *job, error_info_t *error)
{
    allocation_attempt_count++;
    json_int_t size = json_integer_value(json_object_get(job_get_request(job), "allocation"));
    void *volatile block = malloc((size_t)size * MEBIBYTE);
    bool ok = block || fail_no_memory(error);
    free(block);
    return ok;
}

static const char *const SECRET_FIELDS[] = {"password", nullptr};
static const job_kind_t SHORT_KIND = {"short", plan_job, run_until_stopped, JOB_CLASS_SHORT,
                                      .secret_fields = SECRET_FIELDS};
static const job_kind_t LONG_KIND = {"long", plan_job, run_and_save, JOB_CLASS_LONG,
                                     .resumable = true};
static const job_kind_t PARENT_KIND = {"parent", plan_job, .run = run_large_step};
static const job_kind_t STEP_KIND = {"step", plan_job, .run = run_step_until_stopped};
static const job_kind_t ALLOCATING_KIND = {"allocating", plan_job,
                                           .run = allocate_requested_memory};

static const job_kind_t *find_kind(const char *name, error_info_t *)
{
    if (strcmp(name, STEP_KIND.name) == 0)
        return &STEP_KIND;
    return strcmp(name, SHORT_KIND.name) == 0 ? &SHORT_KIND : &LONG_KIND;
}

static void ignore_change(void *)
{
}

static job_queue_t *open_queue(const temp_store_t *fixture)
{
    error_info_t error;
    queue_options_t options = {.store = fixture->store,
                               .find_kind = find_kind,
                               .spool_directory = fixture->directory,
                               .thread_count = 1,
                               .slot_counts = {1, 2},
                               .memory_budget = MEMORY_BUDGET,
                               .job_quota = 4,
                               .on_change = ignore_change};
    job_queue_t *queue = queue_open(&options, &error);
    assert_succeeds(queue && queue_start(queue, &error), error);
    return queue;
}

static int64_t try_submit_job(job_queue_t *queue, int64_t owner_id, const job_kind_t *kind,
                              const char *text, error_info_t *error)
{
    json_t *request = json_loads(text, 0, nullptr);
    int64_t id = 0;
    job_submission_t submission = {.owner_id = owner_id, .kind = kind, .request = request};
    bool ok = queue_submit(queue, &submission, &id, error);
    json_decref(request);
    return ok ? id : 0;
}

static int64_t submit_job(job_queue_t *queue, int64_t owner_id, const job_kind_t *kind,
                          const char *text)
{
    error_info_t error;
    int64_t id = try_submit_job(queue, owner_id, kind, text, &error);
    assert_succeeds(id, error);
    return id;
}

static job_phase_t get_phase(job_queue_t *queue, int64_t id)
{
    error_info_t error;
    job_view_t view;
    assert_succeeds(queue_get_job(queue, id, &view, &error), error);
    job_record_release(&view.record);
    return view.record.phase;
}

static void wait_for_phase(job_queue_t *queue, int64_t id, job_phase_t phase)
{
    for (double deadline = get_monotonic_time() + 60; get_phase(queue, id) != phase; usleep(1000))
        assert_true(get_monotonic_time() < deadline);
}

static void test_full_class_blocks_only_users_with_running_jobs(void **state)
{
    job_queue_t *queue = open_queue(*state);
    error_info_t error;
    int64_t first = submit_job(queue, ADMIN, &SHORT_KIND, "{}");
    int64_t second = submit_job(queue, ADMIN, &SHORT_KIND, "{}");
    wait_for_phase(queue, submit_job(queue, ADMIN, &LONG_KIND, "{\"name\": \"c\"}"),
                   PHASE_EXECUTING);
    wait_for_phase(queue, submit_job(queue, BOB, &SHORT_KIND, "{}"), PHASE_EXECUTING);
    assert_int_equal(get_phase(queue, second), PHASE_QUEUED);
    assert_succeeds(queue_cancel_job(queue, first, &error), error);
    wait_for_phase(queue, first, PHASE_ABORTED);
    wait_for_phase(queue, second, PHASE_EXECUTING);
    queue_close(queue);
}

static void test_submission_enforces_memory_budget_and_quota(void **state)
{
    job_queue_t *queue = open_queue(*state);
    error_info_t error;
    assert_fails_with(try_submit_job(queue, BOB, &SHORT_KIND, "{\"memory\": 1001}", &error), error,
                      "memory");
    assert_fails_with(
        try_submit_job(queue, BOB, &LONG_KIND, "{\"memory\": 800, \"name\": \"c\"}", &error), error,
        "memory");
    int64_t large = submit_job(queue, ADMIN, &LONG_KIND, "{\"memory\": 700, \"name\": \"a\"}");
    int64_t blocked = submit_job(queue, BOB, &LONG_KIND, "{\"memory\": 100, \"name\": \"b\"}");
    wait_for_phase(queue, submit_job(queue, BOB, &SHORT_KIND, "{\"memory\": 300}"),
                   PHASE_EXECUTING);
    assert_int_equal(get_phase(queue, blocked), PHASE_QUEUED);
    assert_succeeds(queue_pause_job(queue, large, &error), error);
    wait_for_phase(queue, blocked, PHASE_EXECUTING);
    submit_job(queue, BOB, &SHORT_KIND, "{}");
    submit_job(queue, BOB, &SHORT_KIND, "{}");
    assert_fails_with(try_submit_job(queue, BOB, &SHORT_KIND, "{}", &error), error, "quota");
    queue_close(queue);
}

static void test_small_jobs_do_not_starve_large_job(void **state)
{
    job_queue_t *queue = open_queue(*state);
    error_info_t error;
    int64_t first = submit_job(queue, ADMIN, &LONG_KIND, "{\"memory\": 300, \"name\": \"a\"}");
    wait_for_phase(queue, first, PHASE_EXECUTING);
    int64_t large = submit_job(queue, BOB, &LONG_KIND, "{\"memory\": 700, \"name\": \"b\"}");
    int64_t small = submit_job(queue, ADMIN, &LONG_KIND, "{\"memory\": 300, \"name\": \"c\"}");
    assert_succeeds(queue_cancel_job(queue, first, &error), error);
    wait_for_phase(queue, large, PHASE_EXECUTING);
    assert_int_equal(get_phase(queue, small), PHASE_QUEUED);
    queue_close(queue);
}

static void test_later_job_does_not_starve_waiting_step(void **state)
{
    job_queue_t *queue = open_queue(*state);
    error_info_t error;
    int64_t first = submit_job(queue, ADMIN, &SHORT_KIND, "{\"memory\": 500}");
    wait_for_phase(queue, submit_job(queue, BOB, &PARENT_KIND, "{\"memory\": 1}"), PHASE_EXECUTING);
    int64_t later = submit_job(queue, ADMIN, &SHORT_KIND, "{\"memory\": 500}");
    may_start_step = true;
    while (queue_get_load(queue).reserved_memory != 500 * MEBIBYTE) /* the step waits */
        usleep(1000);
    assert_succeeds(queue_cancel_job(queue, first, &error), error);
    while (!has_step_started && get_phase(queue, later) == PHASE_QUEUED)
        usleep(1000);
    assert_int_equal(get_phase(queue, later), PHASE_QUEUED);
    queue_close(queue);
}

static void test_job_beyond_its_estimate_waits_for_memory_or_fails(void **state)
{
    job_queue_t *queue = open_queue(*state);
    error_info_t error;
    wait_for_phase(queue, submit_job(queue, BOB, &ALLOCATING_KIND, "{\"allocation\": 1001}"),
                   PHASE_ERROR);
    int64_t holder = submit_job(queue, ADMIN, &SHORT_KIND, "{\"memory\": 900}");
    wait_for_phase(queue, holder, PHASE_EXECUTING);
    while (memory_budget_get_usage(queue_get_memory_budget(queue), ADMIN).held_bytes == 0)
        usleep(1000);
    allocation_attempt_count = 0;
    int64_t id = submit_job(queue, BOB, &ALLOCATING_KIND, "{\"allocation\": 200}");
    while (allocation_attempt_count == 0)
        usleep(1000);
    wait_for_phase(queue, id, PHASE_QUEUED);
    assert_succeeds(queue_cancel_job(queue, holder, &error), error);
    wait_for_phase(queue, id, PHASE_COMPLETED);
    assert_int_equal(allocation_attempt_count, 2);
    queue_close(queue);
}

static void test_resumable_job_checkpoints_and_aborts_with_its_output(void **state)
{
    temp_store_t *fixture = *state;
    job_queue_t *queue = open_queue(fixture);
    error_info_t error;
    int64_t id = submit_job(queue, BOB, &LONG_KIND, "{\"name\": \"c\"}");
    assert_fails_with(try_submit_job(queue, BOB, &LONG_KIND, "{\"name\": \"c\"}", &error), error,
                      "exists");
    wait_for_phase(queue, id, PHASE_EXECUTING);
    assert_succeeds(queue_pause_job(queue, id, &error), error);
    wait_for_phase(queue, id, PHASE_SUSPENDED);
    assert_succeeds(queue_resume_job(queue, id, nullptr, &error), error);
    wait_for_phase(queue, id, PHASE_EXECUTING);
    queue_close(queue);

    queue = open_queue(fixture);
    wait_for_phase(queue, id, PHASE_EXECUTING);
    const resource_t *output = resource_open(fixture->store, BOB, RESOURCE_CHAIN, "c", &error);
    assert_succeeds(output, error);
    assert_int_equal(output->byte_count, 2);
    job_record_t record;
    assert_succeeds(job_record_load(fixture->store, id, &record, &error), error);
    assert_int_equal(record.warnings.count, 2);
    assert_string_equal(record.warnings.items[0].message, "run 0");
    job_record_release(&record);
    assert_succeeds(queue_delete_resource(queue, output, &error), error);
    resource_close(output);
    wait_for_phase(queue, id, PHASE_ABORTED);
    assert_null(resource_open(fixture->store, BOB, RESOURCE_CHAIN, "c", &error));
    queue_close(queue);
}

static void test_secret_fields_are_not_stored(void **state)
{
    temp_store_t *fixture = *state;
    job_queue_t *queue = open_queue(fixture);
    int64_t id = submit_job(queue, BOB, &SHORT_KIND, "{\"password\": \"hunter2\"}");
    queue_close(queue);
    queue_close(open_queue(fixture));
    error_info_t error;
    job_record_t record;
    assert_succeeds(job_record_load(fixture->store, id, &record, &error), error);
    assert_true(json_is_null(json_object_get(record.request, "password")));
    assert_int_equal(record.phase, PHASE_ERROR);
    assert_non_null(strstr(record.error.message, "credentials"));
    assert_int_equal(record.error.code, ERROR_INVALID_INPUT);
    assert_string_equal(record.error.field, "password");
    job_record_release(&record);
}

int main(void)
{
    log_set_level(LOG_LEVEL_ERROR);
    const struct CMUnitTest tests[] = {
        TEMP_STORE_TEST(test_full_class_blocks_only_users_with_running_jobs),
        TEMP_STORE_TEST(test_submission_enforces_memory_budget_and_quota),
        TEMP_STORE_TEST(test_small_jobs_do_not_starve_large_job),
        TEMP_STORE_TEST(test_later_job_does_not_starve_waiting_step),
        TEMP_STORE_TEST(test_job_beyond_its_estimate_waits_for_memory_or_fails),
        TEMP_STORE_TEST(test_resumable_job_checkpoints_and_aborts_with_its_output),
        TEMP_STORE_TEST(test_secret_fields_are_not_stored),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
