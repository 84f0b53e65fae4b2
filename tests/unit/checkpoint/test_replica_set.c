#include "checkpoint/layout.h"
#include "checkpoint/replica_set.h"
#include "checkpoint/stored_array.h"
#include "tests/unit/checkpoint/memory_storage.h"
#include "tests/unit/field/models/lognormal/mock.h"
#include "tests/unit/testing.h"

constexpr size_t CELLS_PER_SIDE = 8;
constexpr size_t CELL_COUNT = CELLS_PER_SIDE * CELLS_PER_SIDE * CELLS_PER_SIDE;
constexpr size_t REPLICA_COUNT = 2;
constexpr uint64_t SEED = 7;
static const chain_thinning_t THINNING = {
    .draw_count = 10, .keep_count = 2, .block_size = 2, .stride = 1};

static lognormal_mock_t *mock;
static chain_t chain;

static int prepare_chain(void ** /*state*/)
{
    error_info_t error;
    mock =
        lognormal_mock_create(&(lognormal_mock_config_t){CELLS_PER_SIDE, 12, 1e-3, 1.4, .seed = 1});
    return chain_prepare(&chain, &LOGNORMAL_MODEL, &mock->input, nullptr, &error) ? 0 : -1;
}

static int release_chain(void ** /*state*/)
{
    chain_release(&chain);
    lognormal_mock_destroy(mock);
    return 0;
}

/* Opens the replicas [begin, end) of the chain in `memory`. */
static void open_replicas(replica_set_t *set, memory_storage_t *memory, size_t begin, size_t end)
{
    error_info_t error;
    checkpoint_storage_t storage = memory_storage_get_interface(memory);
    *set = (replica_set_t){};
    assert_succeeds(
        checkpoint_save_layout(&storage, &chain, REPLICA_COUNT, THINNING, nullptr, &error), error);
    assert_succeeds(stored_chain_open(&set->stored, &storage, &error), error);
    for (size_t i = begin; i < end; i++)
        assert_succeeds(replica_set_add_replica(set, &chain, SEED, i, &error), error);
}

static void advance_to(replica_set_t *set, size_t draw_count)
{
    error_info_t error;
    while (!replica_set_has_draws(set, draw_count))
        assert_succeeds(replica_set_advance(set, draw_count, INFINITY, &error), error);
}

static void run_and_save(memory_storage_t *memory, size_t begin, size_t end, size_t draw_count)
{
    error_info_t error;
    replica_set_t set;
    open_replicas(&set, memory, begin, end);
    advance_to(&set, draw_count);
    assert_succeeds(replica_set_save_checkpoint(&set, nullptr, &error), error);
    replica_set_release(&set);
}

/* Compares `actual` with an uninterrupted run, except for the histories, which hold timings. */
static void assert_matches_uninterrupted(memory_storage_t *actual, size_t draw_count)
{
    memory_storage_t expected = {};
    run_and_save(&expected, 0, REPLICA_COUNT, draw_count);
    assert_int_equal(actual->blobs.count, expected.blobs.count);
    for (size_t i = 0; i < expected.blobs.count; i++) {
        const memory_blob_t *blob = &expected.blobs.items[i];
        const buffer_t *contents = memory_storage_find_blob(actual, blob->key);
        if (!contents || contents->size != blob->contents.size ||
            (!strstr(blob->key, "history") &&
             memcmp(contents->data, blob->contents.data, contents->size) != 0))
            fail_test("blob \"%s\" differs from that of an uninterrupted run", blob->key);
    }
    memory_storage_release(&expected);
}

static void test_separate_resumed_runs_store_the_same_blobs(void ** /*state*/)
{
    memory_storage_t memory = {};
    run_and_save(&memory, 1, 2, 7);
    run_and_save(&memory, 0, 1, 17);
    run_and_save(&memory, 0, 2, 25);
    assert_matches_uninterrupted(&memory, 25);
    /* The third block holds the candidates 6 and 8. */
    assert_non_null(memory_storage_find_blob(&memory, "replica/0/sample/1/initial"));
    assert_null(memory_storage_find_blob(&memory, "replica/0/sample/5/initial"));
    assert_non_null(memory_storage_find_blob(&memory, "replica/0/sample/4/initial"));
    memory_storage_release(&memory);
}

static void test_checkpoint_can_be_retried_after_enospc(void ** /*state*/)
{
    memory_storage_t memory = {};
    error_info_t error;
    replica_set_t set;
    open_replicas(&set, &memory, 0, REPLICA_COUNT);
    memory.is_full = true;
    advance_to(&set, 6);
    assert_false(replica_set_save_checkpoint(&set, nullptr, &error));
    assert_true(checkpoint_is_out_of_space(&error));
    memory.is_full = false;
    advance_to(&set, 10);
    assert_succeeds(replica_set_save_checkpoint(&set, nullptr, &error), error);
    replica_set_release(&set);
    assert_matches_uninterrupted(&memory, 10);
    memory_storage_release(&memory);
}

static void test_stored_arrays_match_the_live_replica(void ** /*state*/)
{
    memory_storage_t memory = {};
    error_info_t error;
    replica_set_t set;
    open_replicas(&set, &memory, 0, REPLICA_COUNT);
    advance_to(&set, 10);
    assert_succeeds(replica_set_save_checkpoint(&set, nullptr, &error), error);
    assert_int_equal(stored_chain_count_samples(&set.stored), 4);

    float *mean =
        stored_chain_read_statistic(&set.stored, "final", CHAIN_STATISTIC_MEAN, 1, &error);
    assert_succeeds(mean, error);
    assert_memory_equal(mean, set.replicas[1]->moments[1].mean, CELL_COUNT * sizeof *mean);
    float *sample = stored_chain_read_sample(&set.stored, "initial", 3, &error);
    assert_succeeds(sample, error);
    assert_memory_equal(sample, chain_replica_get_output(set.replicas[1], 0),
                        CELL_COUNT * sizeof *sample);
    free(mean);
    free(sample);
    replica_set_release(&set);
    memory_storage_release(&memory);
}

static void test_another_model_revision_cannot_continue(void ** /*state*/)
{
    memory_storage_t memory = {};
    error_info_t error;
    checkpoint_storage_t storage = memory_storage_get_interface(&memory);
    chain_model_t upgraded = LOGNORMAL_MODEL;
    upgraded.revision++;
    assert_succeeds(checkpoint_require_revision(&storage, &upgraded, &error), error);
    run_and_save(&memory, 0, 1, 1);
    assert_succeeds(checkpoint_require_revision(&storage, &LOGNORMAL_MODEL, &error), error);
    assert_fails_with(checkpoint_require_revision(&storage, &upgraded, &error), error,
                      "another posterior");
    memory_storage_release(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_separate_resumed_runs_store_the_same_blobs),
        cmocka_unit_test(test_another_model_revision_cannot_continue),
        cmocka_unit_test(test_checkpoint_can_be_retried_after_enospc),
        cmocka_unit_test(test_stored_arrays_match_the_live_replica),
    };
    return cmocka_run_group_tests(tests, prepare_chain, release_chain);
}
