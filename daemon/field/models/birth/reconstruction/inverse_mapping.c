#include "field/models/birth/reconstruction/inverse_mapping.h"

#include "field/backend/tsc_stencil.h"
#include "field/forward/redshift_space.h"
#include "field/mesh/cic.h"

#include <string.h>

/* With this relaxation the inversion converges wherever the map stretches space less than
 * threefold. */
constexpr float RELAXATION = 0.6F;

/* Steps per call. An isolated massive halo sources its own infall, which follows it in the next
 * iteration; more steps on the previous map would overshoot and prevent convergence. */
constexpr int STEP_COUNT = 2;

/* In Mpc/h. For the same reason, the relaxation is halved for a group with this patch radius. */
constexpr float DAMPED_PATCH_RADIUS = 8;

/* Tracers are iterated in blocks, so that their cache misses overlap. */
constexpr size_t BLOCK_LENGTH = 256;

/* In cells squared. With the 1/12 of the average over a cell, the completeness is smoothed as much
 * as the tracers are by cloud-in-cell. Any difference would be a false contrast along each edge. */
constexpr float COMPLETENESS_KERNEL_VARIANCE = 1.0F / 12;

/* Upper limit of the rocket factor, since a tabulated selection may have steps and zeros. */
constexpr float MAX_ROCKET_FACTOR = 4;

void birth_init_mapping(birth_mapping_t *mapping, const survey_t *survey,
                        const mesh_context_t *context, mesh_workspace_t *workspace)
{
    *mapping = (birth_mapping_t){survey, context, .displacement = mesh_allocate_field4(workspace)};
    if (survey->is_bounded)
        mapping->mean_displacement = mesh_allocate_field4(workspace);
}

typedef struct {
    const birth_mapping_t *mapping;
    const lpt_state_t *lpt;
} mapping_update_t;

VECTORISED static void update_plane(void *context, size_t x, size_t)
{
    const birth_mapping_t *mapping = ((mapping_update_t *)context)->mapping;
    const lpt_state_t lpt = *((mapping_update_t *)context)->lpt;
    const survey_t *survey = mapping->survey;
    const mesh_t *mesh = &survey->mesh;
    double spacing = mesh_get_spacing(mesh, 2);
    for (size_t y = 0; y < mesh->shape[1]; y++) {
        size_t first = mesh_get_cell_index(mesh, x, y, 0), end = first + mesh->shape[2];
        double q[3];
        mesh_get_cell_centre(mesh, first, q);
        for (size_t i = first; i < end; i++, q[2] += spacing) {
            float4_t displacement = {lpt.displacement[0].data[i], lpt.displacement[1].data[i],
                                     lpt.displacement[2].data[i], 0};
            double real_position[3] = {q[0] + displacement[0], q[1] + displacement[1],
                                       q[2] + displacement[2]};
            double n[3];
            rsd_get_line_of_sight(survey, survey->line_of_sight, real_position, n);
            float4_t direction = {(float)n[0], (float)n[1], (float)n[2], 1};
            float radial_velocity = direction[0] * lpt.velocity[0].data[i] +
                                    direction[1] * lpt.velocity[1].data[i] +
                                    direction[2] * lpt.velocity[2].data[i];
            mapping->displacement.data[i] =
                displacement + radial_velocity * lpt.growth->rate.data[i] /
                                   lpt.growth->velocity_factor.data[i] * direction;
        }
    }
}

/* Convolves the displacement with the kernel of a cloud-in-cell gather followed by a scatter. */
VECTORISED static void average_plane(void *context, size_t x, size_t)
{
    static const float WEIGHTS[3] = {1.0F / 6, 2.0F / 3, 1.0F / 6};
    const birth_mapping_t *mapping = context;
    const mesh_t *mesh = &mapping->survey->mesh;
    const size_t *shape = mesh->shape, z_count = shape[2];
    for (size_t y = 0; y < shape[1]; y++) {
        float4_t sums[MESH_MAX_CELLS + 2];
        float4_t *means = mapping->mean_displacement.data + mesh_get_cell_index(mesh, x, y, 0);
        memset(sums + 1, 0, z_count * sizeof *sums);
        for (size_t i = 0; i < 9; i++) {
            const float4_t *row = mapping->displacement.data +
                                  mesh_get_cell_index(mesh, (x + shape[0] + i / 3 - 1) % shape[0],
                                                      (y + shape[1] + i % 3 - 1) % shape[1], 0);
            for (size_t z = 0; z < z_count; z++)
                sums[z + 1] += WEIGHTS[i / 3] * WEIGHTS[i % 3] * row[z];
        }
        sums[0] = sums[z_count];
        sums[z_count + 1] = sums[1];
        for (size_t z = 0; z < z_count; z++)
            means[z] = WEIGHTS[0] * (sums[z] + sums[z + 2]) + WEIGHTS[1] * sums[z + 1];
    }
}

void birth_update_mapping(birth_mapping_t *mapping, const lpt_state_t *lpt)
{
    const execution_context_t *execution = mesh_context_get_execution(mapping->context);
    size_t plane_count = mapping->survey->mesh.shape[0];
    parallel_for(execution, plane_count, update_plane, &(mapping_update_t){mapping, lpt});
    if (mapping->survey->is_bounded)
        parallel_for(execution, plane_count, average_plane, mapping);
}

typedef struct {
    const birth_mapping_t *mapping;
    const tracer_set_t *tracers;
    const float *patch_radii;
    lagrangian_offset_t *offsets;
} mapping_inversion_t;

VECTORISED static double invert_block(void *context, size_t first, size_t end, size_t)
{
    const mapping_inversion_t *inversion = context;
    cic_grid_t grid = cic_make_grid(&inversion->mapping->survey->mesh);
    size_t count = end - first;
    lagrangian_offset_t previous[BLOCK_LENGTH], *offsets = inversion->offsets + first;
    memcpy(previous, offsets, count * sizeof *offsets);
    for (int step = 0; step < STEP_COUNT; step++) {
        for (size_t i = 0; i < count; i++) {
            cic_stencil_t stencil = cic_compute_offset_stencil(
                &grid, inversion->tracers->positions[first + i], offsets[i]);
            float4_t displacement = cic_gather4(&stencil, inversion->mapping->displacement.data);
            float relaxation =
                RELAXATION / (1 + inversion->patch_radii[first + i] / DAMPED_PATCH_RADIUS);
            for (int axis = 0; axis < 3; axis++)
                offsets[i][axis] -= relaxation * (displacement[axis] + offsets[i][axis]);
        }
    }
    double squared_change = 0;
    for (size_t i = 0; i < count; i++)
        for (int axis = 0; axis < 3; axis++)
            squared_change += pow(offsets[i][axis] - previous[i][axis], 2);
    return squared_change;
}

double birth_invert_displacement(const birth_mapping_t *mapping, const tracer_set_t *tracers,
                                 const float *patch_radii, lagrangian_offset_t *offsets)
{
    return parallel_sum(mesh_context_get_execution(mapping->context), tracers->count, BLOCK_LENGTH,
                        invert_block,
                        &(mapping_inversion_t){mapping, tracers, patch_radii, offsets});
}

typedef struct {
    const birth_mapping_t *mapping;
    const tracer_sample_t *sample;
    float *completeness;
} completeness_remap_t;

/* Returns the selection function at the true distance over that at the observed distance. A flux
 * limit acts on the true distance; without this factor, flows across the selection's gradient would
 * be interpreted as density (the Kaiser rocket effect). */
static float compute_rocket_factor(const completeness_remap_t *remap, const double observed[3],
                                   float radial_shift)
{
    const radial_selection_t *selection = &remap->sample->selection;
    double offset[3],
        distance = survey_get_observer_offset(remap->mapping->survey, observed, offset);
    float apparent = radial_selection_evaluate(selection, distance);
    float actual = radial_selection_evaluate(selection, fabs(distance - radial_shift));
    return actual < MAX_ROCKET_FACTOR * apparent ? actual / apparent : MAX_ROCKET_FACTOR;
}

VECTORISED static void remap_range(void *context, size_t first, size_t end, size_t)
{
    const completeness_remap_t *remap = context;
    const mesh_t *mesh = &remap->mapping->survey->mesh;
    cic_grid_t grid = cic_make_grid(mesh);
    for (size_t cell = first; cell < end; cell++) {
        float4_t displacement = remap->mapping->mean_displacement.data[cell];
        double observed[3];
        mesh_get_cell_centre(mesh, cell, observed);
        for (int axis = 0; axis < 3; axis++)
            observed[axis] += displacement[axis];
        tsc_stencil_t stencil = tsc_compute_stencil(&grid, observed, COMPLETENESS_KERNEL_VARIANCE);
        float completeness = tsc_gather(&stencil, remap->sample->completeness)[3];
        remap->completeness[cell] =
            completeness > 0
                ? completeness * compute_rocket_factor(remap, observed, displacement[3])
                : 0;
    }
}

void birth_remap_completeness(const birth_mapping_t *mapping, const tracer_sample_t *sample,
                              mesh_field_t completeness)
{
    const mesh_t *mesh = &mapping->survey->mesh;
    parallel_for_ranges(mesh_context_get_execution(mapping->context), mesh_get_cell_count(mesh),
                        mesh_get_plane_cell_count(mesh), remap_range,
                        &(completeness_remap_t){mapping, sample, completeness.data});
}
