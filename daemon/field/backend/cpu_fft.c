#include "field/backend/cpu_fft.h"

#include "common/arena.h"
#include "common/system/huge_pages.h"
#include "field/backend/fft_plans.h"

#include <stdatomic.h>
#include <string.h>

/* The next unclaimed plane of one thread's range, on its own cache line. */
typedef struct {
    alignas(64) atomic_size_t next_plane;
} fft_work_queue_t;

struct cpu_fft {
    arena_t arena;
    mesh_t mesh;
    execution_context_t execution;
    fft_scratch_t *scratch;   /* one per thread */
    fft_work_queue_t *queues; /* one per thread */
    fft_plans_t *plans;
};

size_t cpu_fft_get_bytes(const mesh_t *mesh)
{
    return fft_get_intermediate_length(mesh) * sizeof(mesh_complex_t);
}

static bool allocate_plans(cpu_fft_t *fft)
{
    const mesh_t *mesh = &fft->mesh;
    arena_t *arena = &fft->arena;
    size_t thread_count = execution_get_thread_count(&fft->execution);
    size_t scratch_length = fft_get_scratch_length(mesh);
    mesh_complex_t *intermediate =
        ARENA_NEW_ARRAY(arena, mesh_complex_t, fft_get_intermediate_length(mesh));
    advise_huge_pages(intermediate, cpu_fft_get_bytes(mesh));
    fft->queues = ARENA_NEW_ARRAY(arena, fft_work_queue_t, thread_count);
    fft->scratch = ARENA_NEW_ARRAY(arena, fft_scratch_t, thread_count);
    for (size_t i = 0; fft->scratch && i < thread_count; i++)
        fft->scratch[i] = (fft_scratch_t){
            .x_plane = ARENA_NEW_ARRAY(arena, float, mesh_get_plane_cell_count(mesh)),
            .ky_plane = ARENA_NEW_ARRAY(arena, mesh_complex_t, scratch_length),
            .rows = ARENA_NEW_ARRAY(arena, mesh_complex_t, scratch_length),
            .subtransforms = ARENA_NEW_ARRAY(arena, mesh_complex_t, scratch_length)};
    if (!arena->failed)
        fft->plans = fft_plans_create(mesh, intermediate, fft->scratch);
    return fft->plans != nullptr;
}

void *cpu_fft_create(const backend_t *backend, const mesh_t *mesh)
{
    arena_t arena = {};
    cpu_fft_t *fft = ARENA_NEW_ARRAY(&arena, cpu_fft_t, 1);
    if (!fft)
        return nullptr;
    *fft = (cpu_fft_t){.arena = arena, .mesh = *mesh, .execution = backend->execution};
    if (allocate_plans(fft))
        return fft;
    cpu_fft_destroy(fft);
    return nullptr;
}

void cpu_fft_destroy(void *fft)
{
    fft_plans_destroy(((cpu_fft_t *)fft)->plans);
    arena_release(&((cpu_fft_t *)fft)->arena);
}

const mesh_t *cpu_fft_get_mesh(const cpu_fft_t *fft)
{
    return &fft->mesh;
}

typedef struct {
    cpu_fft_t *fft;
    size_t plane_count;
    fft_access_t access;
    fft_x_plane_fn x_visitor; /* exactly one of the two visitors is set */
    fft_ky_plane_fn ky_visitor;
    void *context;
} fft_pass_t;

static void process_x_plane(const fft_pass_t *pass, size_t x, const fft_scratch_t *scratch)
{
    if (pass->access & FFT_READ)
        fft_plans_read_x_plane(pass->fft->plans, x, scratch);
    pass->x_visitor(pass->context, x, scratch->x_plane);
    if (pass->access & FFT_WRITE)
        fft_plans_write_x_plane(pass->fft->plans, x, scratch);
}

static void process_ky_plane(const fft_pass_t *pass, size_t y, const fft_scratch_t *scratch)
{
    if (pass->access & FFT_READ)
        fft_plans_read_ky_plane(pass->fft->plans, y, scratch);
    pass->ky_visitor(pass->context, y, scratch->ky_plane);
    if (pass->access & FFT_WRITE)
        fft_plans_write_ky_plane(pass->fft->plans, y, scratch);
}

/* Each thread starts on the same range of planes in every pass, then steals from the other ranges.
 * This keeps its data in its own cache, and limits false sharing between adjacent ky planes. */
static void drain_queues(void *context, size_t, size_t thread_index)
{
    const fft_pass_t *pass = context;
    cpu_fft_t *fft = pass->fft;
    size_t queue_count = execution_get_thread_count(&fft->execution);
    for (size_t i = 0; i < queue_count; i++) {
        size_t queue = (thread_index + i) % queue_count;
        size_t end = (queue + 1) * pass->plane_count / queue_count;
        for (size_t plane; (plane = atomic_fetch_add(&fft->queues[queue].next_plane, 1)) < end;)
            (pass->x_visitor ? process_x_plane : process_ky_plane)(pass, plane,
                                                                   &fft->scratch[thread_index]);
    }
}

static void run_pass(fft_pass_t *pass)
{
    size_t queue_count = execution_get_thread_count(&pass->fft->execution);
    for (size_t queue = 0; queue < queue_count; queue++)
        pass->fft->queues[queue].next_plane = queue * pass->plane_count / queue_count;
    parallel_for(&pass->fft->execution, queue_count, drain_queues, pass);
}

void cpu_fft_visit_x_planes(cpu_fft_t *fft, fft_access_t access, fft_x_plane_fn visitor,
                            void *context)
{
    run_pass(
        &(fft_pass_t){fft, fft->mesh.shape[0], access, .x_visitor = visitor, .context = context});
}

void cpu_fft_visit_ky_planes(cpu_fft_t *fft, fft_access_t access, fft_ky_plane_fn visitor,
                             void *context)
{
    run_pass(
        &(fft_pass_t){fft, fft->mesh.shape[1], access, .ky_visitor = visitor, .context = context});
}

typedef struct {
    size_t plane_length;
    const float *source;
    float *destination;
} fft_transfer_t;

static void load_x_plane(void *context, size_t x, float *plane)
{
    const fft_transfer_t *transfer = context;
    size_t length = transfer->plane_length;
    memcpy(plane, transfer->source + x * length, length * sizeof *plane);
}

static void store_x_plane(void *context, size_t x, float *plane)
{
    const fft_transfer_t *transfer = context;
    size_t length = transfer->plane_length;
    memcpy(transfer->destination + x * length, plane, length * sizeof *plane);
}

void cpu_fft_write_field(cpu_fft_t *fft, const float *field)
{
    fft_transfer_t transfer = {mesh_get_plane_cell_count(&fft->mesh), .source = field};
    cpu_fft_visit_x_planes(fft, FFT_WRITE, load_x_plane, &transfer);
}

void cpu_fft_read_field(cpu_fft_t *fft, float *field)
{
    fft_transfer_t transfer = {mesh_get_plane_cell_count(&fft->mesh), .destination = field};
    cpu_fft_visit_x_planes(fft, FFT_READ, store_x_plane, &transfer);
}
