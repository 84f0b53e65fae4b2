#include "field/forward/eulerian_fields.h"

#include "compute/simd.h"
#include "field/mesh/cic.h"

typedef struct {
    float4_t *matter;
    const cic_lattice_t *lattice;
    size_t axis;
    float *result;
} eulerian_pass_t;

static void run_pass(const mesh_context_t *context, parallel_range_fn body, eulerian_pass_t *pass)
{
    parallel_for_ranges(mesh_context_get_execution(context), mesh_get_cell_count(&context->mesh),
                        mesh_get_plane_cell_count(&context->mesh), body, pass);
}

VECTORISED static void regularise_momentum(void *context, size_t first, size_t end, size_t)
{
    const eulerian_pass_t pass = *(eulerian_pass_t *)context;
    const float *x = pass.lattice->velocity[0].data, *y = pass.lattice->velocity[1].data;
    const float *z = pass.lattice->velocity[2].data;
    for (size_t i = first; i < end; i++)
        pass.matter[i] += EULERIAN_REGULARISING_MASS * (float4_t){x[i], y[i], z[i], 0};
}

void eulerian_deposit_lattice(const mesh_context_t *context, const cic_lattice_t *lattice,
                              mesh_field4_t matter)
{
    cic_scatter_lattice(context, lattice, matter);
    run_pass(context, regularise_momentum, &(eulerian_pass_t){matter.data, .lattice = lattice});
}

static void extract_density(void *context, size_t first, size_t end, size_t)
{
    const eulerian_pass_t pass = *(eulerian_pass_t *)context;
    for (size_t i = first; i < end; i++)
        pass.result[i] = pass.matter[i][3] - 1;
}

void eulerian_extract_density(const mesh_context_t *context, mesh_field4_t matter,
                              mesh_field_t density)
{
    run_pass(context, extract_density, &(eulerian_pass_t){matter.data, .result = density.data});
}

VECTORISED static void extract_velocity(void *context, size_t first, size_t end, size_t)
{
    const eulerian_pass_t pass = *(eulerian_pass_t *)context;
    const float *values = (const float *)pass.matter;
    for (size_t i = first; i < end; i++)
        pass.result[i] =
            values[4 * i + pass.axis] / (values[4 * i + 3] + EULERIAN_REGULARISING_MASS);
}

void eulerian_extract_velocity(const mesh_context_t *context, mesh_field4_t matter, size_t axis,
                               mesh_field_t velocity)
{
    run_pass(context, extract_velocity,
             &(eulerian_pass_t){matter.data, .axis = axis, .result = velocity.data});
}
