#include "checkpoint/stored_posterior.h"
#include "tests/unit/checkpoint/memory_storage.h"
#include "tests/unit/testing.h"

/* A model whose posterior is one number, and which counts its preparations. */
constexpr double PREPARED_VALUE = 42;
static size_t preparation_count;

static void *create_posterior(double value, chain_layout_t *layout)
{
    double *posterior = malloc(sizeof *posterior);
    if (!posterior)
        fail_test("cannot allocate %zu bytes", sizeof *posterior);
    *posterior = value;
    layout->mesh = mesh_make_cube(8, 100);
    return posterior;
}

static void *prepare_posterior(const chain_input_t * /*input*/,
                               const execution_context_t * /*execution*/, chain_layout_t *layout,
                               error_info_t * /*error*/)
{
    preparation_count++;
    return create_posterior(PREPARED_VALUE, layout);
}

static void serialize_posterior(void *posterior, serializer_t *serializer)
{
    serialize_array(serializer, (double *)posterior, 1);
}

static void *restore_posterior(const chain_input_t * /*input*/,
                               const execution_context_t * /*execution*/, serializer_t *stored,
                               chain_layout_t *layout, error_info_t * /*error*/)
{
    double value = 0;
    serialize_posterior(&value, stored);
    return stored->has_failed ? nullptr : create_posterior(value, layout);
}

static const chain_model_t MODEL = {.prepare_posterior = prepare_posterior,
                                    .destroy_posterior = free,
                                    .serialize_posterior = serialize_posterior,
                                    .restore_posterior = restore_posterior};

/* Opens and releases the chain in `memory`. Returns whether the model prepared its posterior. */
static bool open_chain(memory_storage_t *memory)
{
    static linear_power_t spectrum;
    linear_power_init_from_fit(&spectrum, &COSMOLOGY_DEFAULT);
    checkpoint_storage_t storage = memory_storage_get_interface(memory);
    chain_input_t input = {.spectrum = &spectrum};
    size_t previous_count = preparation_count;
    error_info_t error;
    chain_t chain;
    assert_succeeds(
        checkpoint_restore_or_prepare(&storage, &chain, &MODEL, &input, nullptr, &error), error);
    assert_near(*(const double *)chain.posterior, PREPARED_VALUE, 0);
    chain_release(&chain);
    return preparation_count > previous_count;
}

static void test_posterior_is_prepared_once(void ** /*state*/)
{
    memory_storage_t memory = {};
    assert_true(open_chain(&memory));
    assert_false(open_chain(&memory));
    memory_storage_release(&memory);
}

static void test_posterior_is_prepared_again_after_enospc(void ** /*state*/)
{
    memory_storage_t memory = {.is_full = true};
    assert_true(open_chain(&memory));
    memory.is_full = false;
    assert_true(open_chain(&memory));
    assert_false(open_chain(&memory));
    memory_storage_release(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_posterior_is_prepared_once),
        cmocka_unit_test(test_posterior_is_prepared_again_after_enospc),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
