#include "field/backend/cpu_lattice.h"

#include "common/macros.h"
#include "field/backend/tsc_stencil.h"

/* Consecutive particles write overlapping vectors, which stalls the processor's store forwarding,
 * so a row's masses are scattered in this many interleaved sequences. */
constexpr size_t SCATTER_STRIDE = 8;

typedef struct lattice_pass lattice_pass_t;
struct lattice_pass {
    const mesh_t *mesh;
    const cic_lattice_t *lattice;
    float *field;      /* with `component_count` values per cell */
    float decay, kick; /* of cpu_kick_lattice */

    /* Of a scatter. */
    size_t component_count;
    void (*scatter_plane)(const lattice_pass_t *pass, size_t x);
    size_t slab_count, parity;
    float max_displacements[MESH_MAX_CELLS]; /* along x, for each x plane */
};

/* The positions of the particles of one row along z, as wrapped cells and fractions of a cell. */
typedef struct {
    size_t first_particle;
    int32_t cells[3][MESH_MAX_CELLS];
    float fractions[3][MESH_MAX_CELLS];
} lattice_row_t;

/* Positions are measured from the cells' centres, less `shift` cells. */
ALWAYS_INLINE void locate_row(const lattice_pass_t *pass, size_t x, size_t y, float shift,
                              lattice_row_t *row)
{
    const mesh_t *mesh = pass->mesh;
    int32_t length = (int32_t)mesh->shape[2];
    row->first_particle = mesh_get_cell_index(mesh, x, y, 0);
    for (size_t axis = 0; axis < 3; axis++) {
        const float *displacement = pass->lattice->displacement[axis].data + row->first_particle;
        float scale = (float)(1 / mesh_get_spacing(mesh, axis)), count = (float)mesh->shape[axis];
        float origin = (float)pass->lattice->offset[axis] * scale - shift,
              inverse_count = 1 / count;
        float start = (float)(size_t[]){x, y, 0}[axis], step = axis == 2;
#pragma omp simd
        for (int32_t z = 0; z < length; z++) {
            float offset = origin + scale * displacement[z], lower = floorf(offset);
            float cell = start + step * (float)z + lower;
            cell -= count * floorf((cell + 0.5F) * inverse_count);
            row->cells[axis][z] = (int32_t)(cell >= 0 && cell < count ? cell : 0);
            row->fractions[axis][z] = offset - lower;
        }
    }
}

ALWAYS_INLINE tsc_stencil_t get_tsc_stencil(const cic_grid_t *grid, const lattice_row_t *row,
                                            size_t z)
{
    return tsc_make_stencil(
        grid, (int32_t[]){row->cells[0][z], row->cells[1][z], row->cells[2][z]},
        (float[]){row->fractions[0][z], row->fractions[1][z], row->fractions[2][z]}, TSC_VARIANCE);
}

VECTORISED static void scatter_matter_plane(const lattice_pass_t *pass, size_t x)
{
    const cic_lattice_t lattice = *pass->lattice;
    cic_grid_t grid = cic_make_grid(pass->mesh);
    float4_t *matter = (float4_t *)pass->field;
    lattice_row_t row;
    for (size_t y = 0; y < (size_t)grid.shape[1]; y++) {
        locate_row(pass, x, y, 0, &row);
        for (size_t z = 0; z < (size_t)grid.shape[2]; z++) {
            size_t i = row.first_particle + z;
            float4_t momentum_and_mass = {lattice.velocity[0].data[i], lattice.velocity[1].data[i],
                                          lattice.velocity[2].data[i], 1};
            cic_stencil_t stencil = cic_make_stencil(
                &grid, (int64_t[]){row.cells[0][z], row.cells[1][z], row.cells[2][z]},
                (float[]){row.fractions[0][z], row.fractions[1][z], row.fractions[2][z]});
#pragma GCC unroll 8
            for (int corner = 0; corner < 8; corner++)
                matter[stencil.cell_indices[corner]] += stencil.weights[corner] * momentum_and_mass;
        }
    }
}

VECTORISED static void scatter_mass_plane(const lattice_pass_t *pass, size_t x)
{
    cic_grid_t grid = cic_make_grid(pass->mesh);
    float *mass = pass->field;
    lattice_row_t row;
    for (size_t y = 0; y < (size_t)grid.shape[1]; y++) {
        locate_row(pass, x, y, 0.5F, &row);
        for (size_t first = 0; first < SCATTER_STRIDE; first++) {
            for (size_t z = first; z < (size_t)grid.shape[2]; z += SCATTER_STRIDE) {
                tsc_stencil_t stencil = get_tsc_stencil(&grid, &row, z);
                tsc_scatter(&stencil, mass);
            }
        }
    }
}

/* Clears plane `x` of the output, and records the plane's maximum displacement along x. */
VECTORISED static void prepare_plane(void *context, size_t x, size_t)
{
    lattice_pass_t *pass = context;
    size_t length = mesh_get_plane_cell_count(pass->mesh);
    const float *displacement = pass->lattice->displacement[0].data + x * length;
    float maximum = 0;
#pragma omp simd reduction(max : maximum)
    for (size_t i = 0; i < length; i++)
        maximum = fabsf(displacement[i]) > maximum ? fabsf(displacement[i]) : maximum;
    pass->max_displacements[x] = maximum;
    length *= pass->component_count;
    memset(pass->field + x * length, 0, length * sizeof *pass->field);
}

static void scatter_slab(void *context, size_t pair_index, size_t)
{
    const lattice_pass_t *pass = context;
    size_t plane_count = pass->mesh->shape[0], slab = 2 * pair_index + pass->parity;
    size_t end = (slab + 1) * plane_count / pass->slab_count;
    for (size_t x = slab * plane_count / pass->slab_count; x < end; x++)
        pass->scatter_plane(pass, x);
}

/* Parallel over slabs along x. A slab is thicker than twice a particle's reach, so slabs of equal
 * parity never write to the same cell and the summation order is fixed. */
static void run_scatter(const backend_t *backend, lattice_pass_t *pass)
{
    const mesh_t *mesh = pass->mesh;
    parallel_for(&backend->execution, mesh->shape[0], prepare_plane, pass);
    float max_displacement = 0;
    for (size_t x = 0; x < mesh->shape[0]; x++)
        max_displacement = fmaxf(max_displacement, pass->max_displacements[x]);
    size_t thickness = 2 * (size_t)(max_displacement / mesh_get_spacing(mesh, 0) + 3);
    size_t pair_count = MAX(mesh->shape[0] / (2 * thickness), 1);
    pass->slab_count = 2 * pair_count;
    for (pass->parity = 0; pass->parity < 2; pass->parity++)
        parallel_for(&backend->execution, pair_count, scatter_slab, pass);
}

void cpu_scatter_lattice(const backend_t *backend, const mesh_t *mesh, const cic_lattice_t *lattice,
                         mesh_field4_t matter)
{
    run_scatter(backend,
                &(lattice_pass_t){mesh, lattice, (float *)matter.data, .component_count = 4,
                                  .scatter_plane = scatter_matter_plane});
}

void cpu_scatter_lattice_mass(const backend_t *backend, const mesh_t *mesh,
                              const cic_lattice_t *lattice, mesh_field_t mass)
{
    run_scatter(backend, &(lattice_pass_t){mesh, lattice, mass.data, .component_count = 1,
                                           .scatter_plane = scatter_mass_plane});
}

VECTORISED static void kick_plane(void *context, size_t x, size_t)
{
    const lattice_pass_t *pass = context;
    const cic_lattice_t lattice = *pass->lattice;
    cic_grid_t grid = cic_make_grid(pass->mesh);
    const float *potential = pass->field;
    float decay = pass->decay;
    float4_t scales = {};
    for (int axis = 0; axis < 3; axis++)
        scales[axis] = pass->kick * (float)grid.inverse_spacing[axis];
    lattice_row_t row;
    for (size_t y = 0; y < (size_t)grid.shape[1]; y++) {
        locate_row(pass, x, y, 0.5F, &row);
        for (size_t z = 0; z < (size_t)grid.shape[2]; z++) {
            tsc_stencil_t stencil = get_tsc_stencil(&grid, &row, z);
            float4_t increment = scales * tsc_gather(&stencil, potential);
#pragma GCC unroll 3
            for (int axis = 0; axis < 3; axis++) {
                float *velocity = &lattice.velocity[axis].data[row.first_particle + z];
                *velocity = decay * *velocity + increment[axis];
            }
        }
    }
}

void cpu_kick_lattice(const backend_t *backend, const mesh_t *mesh, const cic_lattice_t *lattice,
                      float decay, float kick, mesh_field_t potential)
{
    parallel_for(&backend->execution, mesh->shape[0], kick_plane,
                 &(lattice_pass_t){mesh, lattice, potential.data, .decay = decay, .kick = kick});
}
