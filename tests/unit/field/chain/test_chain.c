#include "field/chain/chain.h"
#include "tests/unit/field/models/lognormal/mock.h"
#include "tests/unit/testing.h"

#include <stdatomic.h>

static bool append_bytes(void *buffer, void *bytes, size_t size, error_info_t * /*error*/)
{
    buffer_append(buffer, bytes, size);
    return true;
}

static bool read_bytes(void *cursor, void *bytes, size_t size, error_info_t * /*error*/)
{
    cursor_read(cursor, bytes, size);
    return !((cursor_t *)cursor)->failed;
}

static void serialize_replica(chain_replica_t *replica, serializer_t serializer)
{
    error_info_t error;
    serializer.error = &error;
    chain_replica_serialize_state(replica, &serializer);
    chain_trace_serialize(replica->trace, &serializer);
    for (size_t i = 0; i < replica->chain->layout.output_count; i++)
        chain_serialize_moments(&replica->moments[i], &serializer);
    assert_false(serializer.has_failed);
}

static bool cancel_after_countdown(void *context, const char * /*stage*/, double /*fraction*/)
{
    return atomic_fetch_sub((atomic_long *)context, 1) > 0;
}

/* Runs a replica that is cancelled after every `poll_limit` cancellation checks, usually in the
 * middle of a trajectory, and resumes it each time from a checkpoint. Returns the last
 * checkpoint. */
static buffer_t run_interrupted(const lognormal_mock_t *mock, size_t thread_count, long poll_limit)
{
    error_info_t error;
    atomic_long remaining_polls = 0;
    execution_context_t execution = {.pool = thread_pool_create(thread_count, 0, &error),
                                     .on_progress = cancel_after_countdown,
                                     .callback_context = &remaining_polls};
    chain_t chain;
    assert_succeeds(chain_prepare(&chain, &LOGNORMAL_MODEL, &mock->input, &execution, &error),
                    error);
    buffer_t checkpoint = {};
    for (bool is_complete = false; !is_complete;) {
        chain_replica_t *replica = chain_replica_create(&chain, 5, 1, &error);
        assert_succeeds(replica, error);
        cursor_t cursor = {.next = checkpoint.data, .remaining_size = checkpoint.size};
        if (checkpoint.size > 0)
            serialize_replica(replica, (serializer_t){read_bytes, &cursor, .is_reading = true});
        remaining_polls = poll_limit;
        is_complete = chain_advance_replicas(&replica, 1, &(size_t){30}, INFINITY, &error);
        assert_true(is_complete || error.code == ERROR_CANCELLED);
        buffer_clear(&checkpoint);
        serialize_replica(replica, (serializer_t){append_bytes, &checkpoint, .is_reading = false});
        chain_replica_destroy(replica);
    }
    chain_release(&chain);
    thread_pool_destroy(execution.pool);
    return checkpoint;
}

static void test_cancellation_and_thread_count_change_no_bits(void ** /*state*/)
{
    const char *masses[] = {"fourier", "local"};
    lognormal_mock_t *mock = lognormal_mock_create(
        &(lognormal_mock_config_t){22, 10, 3e-4, 1.4, .is_masked = true, .seed = 1});
    for (size_t i = 0; i < 2 * ARRAY_SIZE(masses); i++) {
        mock->input.sampler.mass = masses[i / 2];
        mock->survey.samples[0].bias.value = i % 2 ? NAN : 1.4;
        buffer_t expected = run_interrupted(mock, 1, LONG_MAX);
        buffer_t actual = run_interrupted(mock, 3, 110);
        assert_int_equal(expected.size, actual.size);
        assert_true(memcmp(expected.data, actual.data, expected.size) == 0);
        buffer_release(&expected);
        buffer_release(&actual);
    }
    lognormal_mock_destroy(mock);
}

static size_t estimate_position_output(const chain_input_t *input, size_t /*replica_count*/,
                                       size_t *output_length)
{
    *output_length = 3 * input->survey->samples[0].tracers.table_row_count;
    return 0;
}

static void test_estimate_includes_scratch_for_the_longest_output(void ** /*state*/)
{
    survey_t survey = {.mesh = mesh_make_cube(8, 100), .sample_count = 1};
    survey.samples[0].tracers.table_row_count = 1000000;
    chain_model_t model = {.estimate_bytes = estimate_position_output};
    chain_input_t input = {.survey = &survey};
    size_t replica_bytes = chain_estimate_bytes(&model, &input, &survey.mesh, 2, 1) -
                           chain_estimate_bytes(&model, &input, &survey.mesh, 1, 1);
    assert_true(replica_bytes >= chain_estimate_moments_bytes(3000000) + 3000000 * sizeof(float));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_estimate_includes_scratch_for_the_longest_output),
        cmocka_unit_test(test_cancellation_and_thread_count_change_no_bits),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
