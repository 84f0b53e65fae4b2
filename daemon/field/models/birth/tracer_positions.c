#include "field/models/birth/tracer_positions.h"

#include "common/macros.h"
#include "compute/random.h"
#include "field/forward/eulerian_fields.h"
#include "field/forward/redshift_space.h"
#include "field/mesh/cic.h"

constexpr int ITERATION_COUNT = 3;
constexpr double RELAXATION = 0.7;

/* The rms error of the tracers' positions along the line of sight, over the non-linear dispersion
 * in units of length, as measured in N-body simulations. It is large because tracers are biased to
 * dense regions, and because infall compresses redshift space there. */
constexpr double POSITION_ERROR_RATIO = 2.7;

/* About this many blocks measure the rms density at the tracers. */
constexpr size_t SAMPLED_BLOCK_COUNT = 256;

/* Tracers are iterated in blocks, so that their cache misses overlap. Each block has its own random
 * stream, so changing the length changes seeded results. */
constexpr size_t BLOCK_LENGTH = 256;

typedef struct {
    double line_of_sight[3];
    double real_position[3];
    double density, hubble; /* at the last evaluation of the velocity */
    double shift;           /* observed minus real position, along the line of sight */
} tracer_state_t;

ALWAYS_INLINE void add_shift(tracer_state_t *tracer, double increment)
{
    tracer->shift += increment;
    for (int axis = 0; axis < 3; axis++)
        tracer->real_position[axis] -= increment * tracer->line_of_sight[axis];
}

/* Relaxes tracer->shift towards the value implied by the velocity at tracer->real_position. */
ALWAYS_INLINE void relax_shift(const birth_position_draw_t *draw, const cic_grid_t *grid,
                               tracer_state_t *tracer)
{
    cic_stencil_t stencil = cic_compute_stencil(grid, tracer->real_position);
    float4_t matter = cic_gather4(&stencil, draw->matter.data);
    double momentum =
        vector3_compute_dot(tracer->line_of_sight, (double[]){matter[0], matter[1], matter[2]});
    const growth_fields_t *growth = &draw->birth->growth;
    size_t cell = stencil.cell_indices[0];
    tracer->density = matter[3];
    tracer->hubble = growth->velocity_factor.data[cell] / growth->rate.data[cell];
    double shift = momentum / ((tracer->density + EULERIAN_REGULARISING_MASS) * tracer->hubble);
    add_shift(tracer, RELAXATION * (shift - tracer->shift));
}

/* Sets `tracers` to the positions that the coherent velocities imply, for one block. */
VECTORISED static void find_real_positions(const birth_position_draw_t *draw, size_t first,
                                           size_t count, tracer_state_t *tracers)
{
    const survey_t *survey = draw->birth->survey;
    cic_grid_t grid = cic_make_grid(&survey->mesh);
    double (*observed)[3] = draw->tracers->positions + first;
    for (size_t i = 0; i < count; i++) {
        tracers[i] =
            (tracer_state_t){.real_position = {observed[i][0], observed[i][1], observed[i][2]}};
        rsd_get_line_of_sight(survey, survey->line_of_sight, observed[i], tracers[i].line_of_sight);
    }
    for (int iteration = 0; draw->birth->rsd && iteration < ITERATION_COUNT; iteration++)
        for (size_t i = 0; i < count; i++)
            relax_shift(draw, &grid, &tracers[i]);
}

static double measure_rms_density(const birth_position_draw_t *draw)
{
    size_t total_count = draw->tracers->count, sampled_count = 0;
    size_t stride = BLOCK_LENGTH * DIV_ROUND_UP(total_count, BLOCK_LENGTH * SAMPLED_BLOCK_COUNT);
    double sum = 0;
    for (size_t first = 0; first < total_count; first += stride) {
        tracer_state_t tracers[BLOCK_LENGTH];
        size_t count = MIN(BLOCK_LENGTH, total_count - first);
        find_real_positions(draw, first, count, tracers);
        for (size_t i = 0; i < count; i++)
            sum += tracers[i].density * tracers[i].density;
        sampled_count += count;
    }
    return fmax(sqrt(sum / (double)sampled_count), 1);
}

VECTORISED static void draw_block(void *context, size_t first, size_t end, size_t)
{
    const birth_position_draw_t *draw = context;
    cic_grid_t grid = cic_make_grid(&draw->context->mesh);
    size_t count = end - first;
    double (*observed)[3] = draw->tracers->positions + first;
    tracer_state_t tracers[BLOCK_LENGTH];
    find_real_positions(draw, first, count, tracers);

    const double *offset = draw->lattice->offset;
    float deviates[BLOCK_LENGTH];
    random_stream_t random = random_create_stream(draw->seed, first / BLOCK_LENGTH);
    random_fill_normal(&random, deviates, BLOCK_LENGTH);
    for (size_t i = 0; i < count; i++) {
        double variance = dispersion_compute_variance(
            draw->dispersion, POSITION_ERROR_RATIO * tracers[i].density / draw->rms_density);
        if (draw->birth->rsd)
            add_shift(&tracers[i], sqrt(variance) / tracers[i].hubble * deviates[i]);
        double lattice_position[3] = {observed[i][0] - offset[0], observed[i][1] - offset[1],
                                      observed[i][2] - offset[2]};
        cic_stencil_t stencil = cic_compute_offset_stencil(&grid, lattice_position,
                                                           draw->lagrangian_offsets[first + i]);
        size_t index = 3 * draw->tracers->row_indices[first + i];
        for (size_t axis = 0; axis < 3; axis++) {
            draw->real_positions[index + axis] = (float)tracers[i].real_position[axis];
            draw->lagrangian_positions[index + axis] =
                draw->real_positions[index + axis] -
                cic_gather(&stencil, draw->lattice->displacement[axis].data);
        }
    }
}

void birth_draw_positions(birth_position_draw_t *draw)
{
    draw->rms_density = measure_rms_density(draw);
    parallel_for_ranges(mesh_context_get_execution(draw->context), draw->tracers->count,
                        BLOCK_LENGTH, draw_block, draw);
}
