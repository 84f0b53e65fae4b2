#include "field/backend/cpu.h"

#include "common/arena.h"
#include "common/system/huge_pages.h"
#include "compute/random.h"
#include "compute/simd.h"
#include "field/backend/cpu_cic.h"
#include "field/backend/cpu_fft.h"
#include "field/backend/cpu_lattice.h"
#include "field/backend/cpu_spectral.h"

#include <stdckdint.h>
#include <string.h>

/* Elements per parallel range. It fixes the summation order, so changing it changes rounding. */
constexpr size_t BLOCK_LENGTH = 8192;

/* Each vector is preceded by the arena that owns it, padded to preserve the alignment. */
constexpr size_t HEADER_LENGTH = 64 / sizeof(float);
static_assert(sizeof(arena_t) <= HEADER_LENGTH * sizeof(float));

static backend_vector_t allocate_vector(const backend_t *, size_t length)
{
    arena_t arena = {};
    size_t padded_length;
    float *block = ckd_add(&padded_length, length, HEADER_LENGTH)
                       ? nullptr
                       : ARENA_NEW_ARRAY(&arena, float, padded_length);
    if (!block)
        return (backend_vector_t){};
    advise_huge_pages(block, padded_length * sizeof *block);
    memcpy(block, &arena, sizeof arena);
    return (backend_vector_t){block + HEADER_LENGTH, length};
}

static void deallocate_vector(const backend_t *, backend_vector_t vector)
{
    arena_t arena;
    memcpy(&arena, vector.data - HEADER_LENGTH, sizeof arena);
    arena_release(&arena);
}

typedef struct {
    float a, b;
    const float *x, *y, *base;
    float *result;
} vector_operands_t;

static void copy_range(void *context, size_t first, size_t end, size_t)
{
    const vector_operands_t *operands = context;
    memcpy(operands->result + first, operands->x + first, (end - first) * sizeof(float));
}

static void upload_vector(const backend_t *backend, const float *host, backend_vector_t vector)
{
    if (host != vector.data)
        parallel_for_ranges(&backend->execution, vector.length, BLOCK_LENGTH, copy_range,
                            &(vector_operands_t){.x = host, .result = vector.data});
}

static void download_vector(const backend_t *backend, backend_vector_t vector, float *host)
{
    upload_vector(backend, vector.data, (backend_vector_t){host, vector.length});
}

static void copy_vector(const backend_t *backend, backend_vector_t source,
                        backend_vector_t destination)
{
    upload_vector(backend, source.data, destination);
}

static void clear_range(void *values, size_t first, size_t end, size_t)
{
    memset((float *)values + first, 0, (end - first) * sizeof(float));
}

static void clear_vector(const backend_t *backend, backend_vector_t vector)
{
    parallel_for_ranges(&backend->execution, vector.length, BLOCK_LENGTH, clear_range, vector.data);
}

typedef struct {
    uint64_t seed, first_stream;
    size_t block_length;
    float *values;
} normal_fill_t;

static void fill_normal_range(void *context, size_t first, size_t end, size_t)
{
    const normal_fill_t *fill = context;
    random_stream_t random =
        random_create_stream(fill->seed, fill->first_stream + first / fill->block_length);
    random_fill_normal(&random, fill->values + first, end - first);
}

static void fill_normal(const backend_t *backend, uint64_t seed, uint64_t first_stream,
                        size_t block_length, backend_vector_t vector)
{
    parallel_for_ranges(&backend->execution, vector.length, block_length, fill_normal_range,
                        &(normal_fill_t){seed, first_stream, block_length, vector.data});
}

VECTORISED static void combine_range(void *context, size_t first, size_t end, size_t)
{
    const vector_operands_t operands = *(vector_operands_t *)context;
#pragma omp simd
    for (size_t i = first; i < end; i++)
        operands.result[i] = operands.a * operands.x[i] + operands.b * operands.y[i];
}

static void combine_vectors(const backend_t *backend, float a, backend_vector_t x, float b,
                            backend_vector_t y, backend_vector_t result)
{
    vector_operands_t operands = {.a = a, .x = x.data, .b = b, .y = y.data, .result = result.data};
    parallel_for_ranges(&backend->execution, result.length, BLOCK_LENGTH, combine_range, &operands);
}

VECTORISED void cpu_multiply_arrays(const float *x, const float *y, size_t count, float *result)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++)
        result[i] = x[i] * y[i];
}

static void multiply_range(void *context, size_t first, size_t end, size_t)
{
    const vector_operands_t *operands = context;
    cpu_multiply_arrays(operands->x + first, operands->y + first, end - first,
                        operands->result + first);
}

static void multiply_vectors(const backend_t *backend, backend_vector_t x, backend_vector_t y,
                             backend_vector_t result)
{
    parallel_for_ranges(&backend->execution, result.length, BLOCK_LENGTH, multiply_range,
                        &(vector_operands_t){.x = x.data, .y = y.data, .result = result.data});
}

VECTORISED static void add_product_range(void *context, size_t first, size_t end, size_t)
{
    const vector_operands_t operands = *(vector_operands_t *)context;
#pragma omp simd
    for (size_t i = first; i < end; i++)
        operands.result[i] = operands.base[i] + operands.a * operands.x[i] * operands.y[i];
}

static void add_product(const backend_t *backend, backend_vector_t base, float a,
                        backend_vector_t x, backend_vector_t y, backend_vector_t result)
{
    vector_operands_t operands = {
        .base = base.data, .a = a, .x = x.data, .y = y.data, .result = result.data};
    parallel_for_ranges(&backend->execution, result.length, BLOCK_LENGTH, add_product_range,
                        &operands);
}

VECTORISED void cpu_kick_and_drift(backend_step_t step, size_t count, const float *gradient,
                                   const float *position, float *momentum, float *new_position)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        float new_momentum = momentum[i] - (step.kick * gradient[i] + step.spring * position[i]);
        momentum[i] = new_momentum;
        new_position[i] = position[i] + step.drift * new_momentum;
    }
}

typedef struct {
    backend_step_t step;
    const float *gradient, *position;
    float *momentum, *new_position;
} step_operands_t;

static void kick_and_drift_range(void *context, size_t first, size_t end, size_t)
{
    const step_operands_t *operands = context;
    cpu_kick_and_drift(operands->step, end - first, operands->gradient + first,
                       operands->position + first, operands->momentum + first,
                       operands->new_position + first);
}

static void kick_and_drift(const backend_t *backend, backend_step_t step, backend_vector_t gradient,
                           backend_vector_t position, backend_vector_t momentum,
                           backend_vector_t new_position)
{
    parallel_for_ranges(
        &backend->execution, momentum.length, BLOCK_LENGTH, kick_and_drift_range,
        &(step_operands_t){step, gradient.data, position.data, momentum.data, new_position.data});
}

VECTORISED double cpu_compute_dot(const float *x, const float *y, size_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += (double)x[i] * y[i];
    return sum;
}

static double compute_range_dot(void *context, size_t first, size_t end, size_t)
{
    const vector_operands_t *operands = context;
    return cpu_compute_dot(operands->x + first, operands->y + first, end - first);
}

static double compute_dot(const backend_t *backend, backend_vector_t x, backend_vector_t y)
{
    return parallel_sum(&backend->execution, x.length, BLOCK_LENGTH, compute_range_dot,
                        &(vector_operands_t){.x = x.data, .y = y.data});
}

static const backend_operations_t CPU_OPERATIONS = {
    .allocate = allocate_vector,
    .deallocate = deallocate_vector,
    .upload = upload_vector,
    .download = download_vector,
    .copy = copy_vector,
    .clear = clear_vector,
    .fill_normal = fill_normal,
    .combine = combine_vectors,
    .multiply = multiply_vectors,
    .add_product = add_product,
    .kick_and_drift = kick_and_drift,
    .compute_dot = compute_dot,
    .create_fft = cpu_fft_create,
    .destroy_fft = cpu_fft_destroy,
    .fft_forward = cpu_transform_forward,
    .fft_inverse = cpu_transform_inverse,
    .filter_field = cpu_filter_field,
    .draw_gaussian_field = cpu_draw_gaussian_field,
    .differentiate_potential = cpu_differentiate_potential,
    .apply_kernel = cpu_apply_kernel,
    .shift_modes = cpu_shift_modes,
    .scatter_particles = cpu_scatter_particles,
    .gather_particles = cpu_gather_particles,
    .scatter_lattice = cpu_scatter_lattice,
    .scatter_lattice_mass = cpu_scatter_lattice_mass,
    .kick_lattice = cpu_kick_lattice,
};

backend_t backend_make_cpu(const execution_context_t *execution)
{
    return (backend_t){&CPU_OPERATIONS, execution ? *execution : (execution_context_t){}};
}

bool backend_is_cpu(const backend_t *backend)
{
    return backend->operations == &CPU_OPERATIONS;
}
