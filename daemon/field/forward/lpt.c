#include "field/forward/lpt.h"

#include "common/text/suggestion.h"
#include "compute/simd.h"
#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"
#include "field/mesh/poisson.h"

constexpr double COLLAPSE_RADIUS = 4; /* Mpc/h */

static void compute_2lpt_correction(const lpt_state_t *lpt, mesh_field_t second_order_source,
                                    mesh_field_t, mesh_modes_t correction)
{
    mesh_transform_forward(lpt->context, second_order_source, correction);
}

static void compute_alpt_correction(const lpt_state_t *lpt, mesh_field_t second_order_source,
                                    mesh_field_t collapse_source, mesh_modes_t correction)
{
    mesh_transform_forward_filtered(lpt->context, second_order_source, lpt->low_pass,
                                    MESH_OVERWRITE, correction);
    mesh_transform_forward_filtered(lpt->context, collapse_source, lpt->high_pass, MESH_ACCUMULATE,
                                    correction);
}

static const lpt_scheme_t SCHEMES[] = {
    {"zeldovich", nullptr},
    {"2lpt", compute_2lpt_correction},
    {"alpt", compute_alpt_correction},
};

const lpt_scheme_t *lpt_find_scheme(const char *name, error_info_t *error)
{
    int index = LOOKUP_NAME(SCHEMES, name, "theory of structure formation", error);
    return index < 0 ? nullptr : &SCHEMES[index];
}

const lpt_scheme_t *lpt_get_large_scale_scheme(const lpt_scheme_t *scheme)
{
    return !scheme || scheme->compute_correction ? &SCHEMES[1] : scheme;
}

void lpt_init_state(lpt_state_t *lpt, const lpt_scheme_t *scheme, const growth_fields_t *growth,
                    mesh_context_t *context, mesh_workspace_t *workspace)
{
    *lpt = (lpt_state_t){.scheme = scheme,
                         .growth = growth,
                         .context = context,
                         .workspace = workspace,
                         .low_pass = mesh_allocate_kernel(workspace),
                         .high_pass = mesh_allocate_kernel(workspace)};
    for (size_t axis = 0; axis < 3; axis++) {
        lpt->displacement[axis] = mesh_allocate_field(workspace);
        lpt->velocity[axis] = mesh_allocate_field(workspace);
    }
    mesh_reserve_scratch(workspace, LPT_SCRATCH_COUNT);
    if (!mesh_workspace_has_memory(workspace))
        return;
    mesh_tabulate_gaussian(&workspace->mesh, COLLAPSE_RADIUS, lpt->low_pass.data);
    for (size_t mode = 0; mode < mesh_get_mode_count(&workspace->mesh); mode++)
        lpt->high_pass.data[mode] = 1 - lpt->low_pass.data[mode];
}

typedef struct {
    const growth_fields_t *growth;
    mesh_field_t tidal_tensor[TIDAL_COMPONENT_COUNT];
    mesh_field_t second_order, collapse;
} lpt_sources_t;

VECTORISED static void compute_source_range(void *context, size_t first, size_t end, size_t)
{
    const lpt_sources_t sources = *(lpt_sources_t *)context;
    const mesh_field_t *tensor = sources.tidal_tensor;
    const float *growth = sources.growth->factor.data;
    float ratio = (float)-sources.growth->effective.second_order_ratio;
#pragma omp simd
    for (size_t i = first; i < end; i++) {
        float xx = tensor[0].data[i], yy = tensor[1].data[i], zz = tensor[2].data[i];
        float xy = tensor[3].data[i], xz = tensor[4].data[i], yz = tensor[5].data[i];
        float minors = xx * yy + xx * zz + yy * zz - xy * xy - xz * xz - yz * yz;
        float linear = growth[i] * (xx + yy + zz);
        float radicand = 1 - 2.0F / 3 * linear;
        sources.second_order.data[i] = ratio * growth[i] * growth[i] * minors;
        sources.collapse.data[i] = 3 - 3 * sqrtf(radicand > 0 ? radicand : 0) - linear;
    }
}

/* Returns the modes of −∇·Ψ₂ in a borrowed buffer. */
static mesh_modes_t compute_correction_modes(const lpt_state_t *lpt, mesh_modes_t initial)
{
    mesh_workspace_t *workspace = lpt->workspace;
    lpt_sources_t sources = {.growth = lpt->growth,
                             .second_order = mesh_borrow_field(workspace),
                             .collapse = mesh_borrow_field(workspace)};
    for (size_t i = 0; i < TIDAL_COMPONENT_COUNT; i++)
        sources.tidal_tensor[i] = mesh_borrow_field(workspace);
    poisson_compute_tidal_tensor(lpt->context, initial, sources.tidal_tensor);
    parallel_for_ranges(
        mesh_context_get_execution(lpt->context), mesh_get_cell_count(&workspace->mesh),
        mesh_get_plane_cell_count(&workspace->mesh), compute_source_range, &sources);
    for (size_t i = 0; i < TIDAL_COMPONENT_COUNT; i++)
        mesh_return_field(workspace, sources.tidal_tensor[i]);

    mesh_modes_t correction = mesh_borrow_modes(workspace);
    lpt->scheme->compute_correction(lpt, sources.second_order, sources.collapse, correction);
    mesh_return_field(workspace, sources.second_order);
    mesh_return_field(workspace, sources.collapse);
    return correction;
}

/* One Cartesian component. The outputs may alias the inputs. */
typedef struct {
    const growth_fields_t *growth;
    const float *first_order, *second_order; /* Ψ₁ and Ψ₂ */
    float *displacement, *velocity;
} lpt_component_t;

VECTORISED static void combine_orders(void *context, size_t first, size_t end, size_t)
{
    const lpt_component_t component = *(lpt_component_t *)context;
    const growth_fields_t growth = *component.growth;
    float rate_ratio = (float)(growth.effective.second_order_rate / growth.effective.rate);
#pragma omp simd
    for (size_t i = first; i < end; i++) {
        float linear = growth.factor.data[i] * component.first_order[i];
        float correction = component.second_order[i];
        component.displacement[i] = linear + correction;
        component.velocity[i] = growth.velocity_factor.data[i] * (linear + rate_ratio * correction);
    }
}

static void compute_component(lpt_state_t *lpt, mesh_modes_t initial, mesh_modes_t correction,
                              size_t axis)
{
    const mesh_t *mesh = &lpt->workspace->mesh;
    mesh_field_t first_order = mesh_borrow_field(lpt->workspace);
    mesh_field_t second_order = mesh_borrow_field(lpt->workspace);
    poisson_compute_displacement(lpt->context, initial, axis, first_order);
    if (correction.data)
        poisson_compute_displacement(lpt->context, correction, axis, second_order);
    else
        mesh_clear_field(lpt->context, second_order);

    /* The two orders are combined in place, and their buffers become the results. */
    lpt->displacement[axis] = first_order;
    lpt->velocity[axis] = second_order;
    lpt_component_t component = {lpt->growth, first_order.data, second_order.data,
                                 lpt->displacement[axis].data, lpt->velocity[axis].data};
    parallel_for_ranges(mesh_context_get_execution(lpt->context), mesh_get_cell_count(mesh),
                        mesh_get_plane_cell_count(mesh), combine_orders, &component);
}

void lpt_compute_displacements(lpt_state_t *lpt, mesh_modes_t initial)
{
    for (size_t axis = 0; axis < 3; axis++) {
        mesh_return_field(lpt->workspace, lpt->displacement[axis]);
        mesh_return_field(lpt->workspace, lpt->velocity[axis]);
    }
    mesh_modes_t correction = {};
    if (lpt->scheme->compute_correction)
        correction = compute_correction_modes(lpt, initial);
    for (size_t axis = 0; axis < 3; axis++)
        compute_component(lpt, initial, correction, axis);
    if (correction.data)
        mesh_return_modes(lpt->workspace, correction);
}

cic_lattice_t lpt_get_lattice(const lpt_state_t *lpt, const double offset[3])
{
    cic_lattice_t lattice;
    for (size_t axis = 0; axis < 3; axis++) {
        lattice.offset[axis] = offset[axis];
        lattice.displacement[axis] = lpt->displacement[axis];
        lattice.velocity[axis] = lpt->velocity[axis];
    }
    return lattice;
}
