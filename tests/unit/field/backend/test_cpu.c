#include "tests/unit/field/fixtures.h"

#include "field/backend/cpu.h"

/* Not a multiple of the block length or of any SIMD width. */
constexpr size_t LENGTH = 3 * 8192 + 13;

static backend_vector_t draw_vector(const backend_t *backend, uint64_t seed)
{
    backend_vector_t vector = backend_allocate(backend, LENGTH);
    assert_int_equal((uintptr_t)require_allocation(vector.data) % 64, 0);
    backend_fill_normal(backend, seed, 0, 1000, vector);
    return vector;
}

/* Runs a kick and drift, checks it against scalar arithmetic, and returns momentum · position. */
static double run_step(size_t thread_count)
{
    static float expected_momentum[LENGTH], expected_position[LENGTH];
    error_info_t error;
    execution_context_t execution = {.pool = thread_pool_create(thread_count, 0, &error)};
    backend_t backend = backend_make_cpu(&execution);
    backend_vector_t gradient = draw_vector(&backend, 1), position = draw_vector(&backend, 2);
    backend_vector_t momentum = draw_vector(&backend, 3);
    backend_download(&backend, momentum, expected_momentum);
    backend_download(&backend, position, expected_position);
    backend_kick_and_drift(&backend, (backend_step_t){0.5F, 0.25F, 2}, gradient, position, momentum,
                           position);
    double expected_dot = 0;
    for (size_t i = 0; i < LENGTH; i++) {
        expected_momentum[i] -= 0.5F * gradient.data[i] + 0.25F * expected_position[i];
        expected_position[i] += 2 * expected_momentum[i];
        assert_near(momentum.data[i], expected_momentum[i], 1e-6);
        assert_near(position.data[i], expected_position[i], 2e-6);
        expected_dot += (double)momentum.data[i] * position.data[i];
    }
    double dot = backend_compute_dot(&backend, momentum, position);
    assert_near(dot / expected_dot, 1, 1e-12);
    backend_free(&backend, gradient);
    backend_free(&backend, position);
    backend_free(&backend, momentum);
    thread_pool_destroy(execution.pool);
    return dot;
}

static void test_vector_operations_are_independent_of_thread_count(void **)
{
    assert_true(run_step(1) == run_step(3));
}

static void test_oversized_allocation_returns_null(void **)
{
    backend_t backend = backend_make_cpu(nullptr);
    backend_vector_t vector = backend_allocate(&backend, SIZE_MAX - 1);
    assert_null(vector.data);
    backend_free(&backend, vector);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_vector_operations_are_independent_of_thread_count),
        cmocka_unit_test(test_oversized_allocation_returns_null),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
