#include "field/forward/redshift_space.h"

#include "compute/simd.h"

/* Transfer functions of the two-point stencils, for each axis and mode index. */
typedef struct {
    float difference[3][MESH_MAX_CELLS]; /* 2 sin(k h / 2) / h, for a spacing h */
    float average[3][MESH_MAX_CELLS];    /* cos(k h / 2) */
} stencil_transfer_t;

static void tabulate_stencil_transfer(stencil_transfer_t *table, const mesh_t *mesh)
{
    for (size_t axis = 0; axis < 3; axis++) {
        double spacing = mesh_get_spacing(mesh, axis);
        for (size_t i = 0; i < mesh->shape[axis]; i++) {
            double half_phase = mesh_get_wavenumber(mesh, axis, i) * spacing / 2;
            table->difference[axis][i] = (float)(2 * sin(half_phase) / spacing);
            table->average[axis][i] = (float)cos(half_phase);
        }
    }
}

/* Sets `k` to the effective wave vector of the gradient at a corner. Returns the effective k² of
 * two-point differences, which unlike |k|² does not vanish at the Nyquist edges. */
static double compute_effective_k(const stencil_transfer_t *table, const mesh_t *mesh, size_t mode,
                                  double k[3])
{
    size_t index[3];
    mesh_unravel_mode_index(mesh, mode, index);
    double two_point_k_squared = 0;
    for (size_t axis = 0; axis < 3; axis++) {
        size_t second = (axis + 1) % 3, third = (axis + 2) % 3;
        double difference = table->difference[axis][index[axis]];
        k[axis] = difference * table->average[second][index[second]] *
                  table->average[third][index[third]];
        two_point_k_squared += difference * difference;
    }
    return two_point_k_squared;
}

void rsd_init_operator(rsd_operator_t *rsd, const survey_t *survey, mesh_workspace_t *workspace)
{
    const mesh_t *mesh = &workspace->mesh;
    bool is_radial = survey->line_of_sight == LINE_OF_SIGHT_RADIAL;
    rsd->softening = is_radial ? (float)pow(mesh_get_cell_volume(mesh), 2.0 / 3) : 0;
    rsd->inverse_laplacian = mesh_allocate_kernel(workspace);
    for (size_t axis = 0; axis < 3; axis++)
        rsd->direction[axis] = mesh_allocate_array(workspace, mesh->shape[axis], sizeof(float));
    if (!mesh_workspace_has_memory(workspace))
        return;
    for (size_t axis = 0; axis < 3; axis++) {
        for (size_t i = 0; i < mesh->shape[axis]; i++) {
            double offset = (double)(i + 1) * mesh_get_spacing(mesh, axis) - survey->observer[axis];
            rsd->direction[axis][i] = (float)(is_radial ? offset : survey->line_of_sight == axis);
        }
    }
    stencil_transfer_t table;
    tabulate_stencil_transfer(&table, mesh);
    for (size_t mode = 1; mode < mesh_get_mode_count(mesh); mode++) {
        double k[3], two_point_k_squared = compute_effective_k(&table, mesh, mode, k);
        rsd->inverse_laplacian.data[mode] =
            (float)(1 / fmax(vector3_compute_dot(k, k), 0.1 * two_point_k_squared));
    }
}

/* Sets `projector` to the mean of n nᵀ over the cells, with `weights`. */
static void compute_mean_projector(const rsd_operator_t *rsd, const mesh_t *mesh,
                                   const float *weights, double projector[3][3])
{
    double sums[9] = {}, total_weight = 1e-300;
    for (size_t row = 0; row < mesh->shape[0] * mesh->shape[1]; row++) {
        for (size_t z = 0; z < mesh->shape[2]; z++) {
            double direction[3] = {rsd->direction[0][row / mesh->shape[1]],
                                   rsd->direction[1][row % mesh->shape[1]], rsd->direction[2][z]};
            double weight = weights[row * mesh->shape[2] + z];
            total_weight += weight;
            weight /= vector3_compute_dot(direction, direction) + rsd->softening;
            for (size_t i = 0; i < 9; i++)
                sums[i] += weight * direction[i / 3] * direction[i % 3];
        }
    }
    for (size_t i = 0; i < 9; i++)
        projector[i / 3][i % 3] = sums[i] / total_weight;
}

void rsd_compute_mean_kernel(const rsd_operator_t *rsd, const mesh_t *mesh, mesh_field_t weights,
                             mesh_kernel_t kernel)
{
    double projector[3][3];
    compute_mean_projector(rsd, mesh, weights.data, projector);
    stencil_transfer_t table;
    tabulate_stencil_transfer(&table, mesh);
    for (size_t mode = 0; mode < mesh_get_mode_count(mesh); mode++) {
        double k[3], sum = 0;
        compute_effective_k(&table, mesh, mode, k);
        for (size_t axis = 0; axis < 3; axis++)
            sum += k[axis] * vector3_compute_dot(projector[axis], k);
        kernel.data[mode] = (float)sum;
    }
}

typedef struct {
    const rsd_operator_t *rsd;
    const mesh_t *mesh;
    float difference_scale[3]; /* 1 / (4 spacing) */
    float *cell_values, *corner_values;
} rsd_pass_t;

/* Four adjacent rows along z, indexed [x][y]. Two z indices select a cube of eight values. */
typedef struct {
    const float *rows[2][2];
} row_quad_t;

/* Weights of a cube's lower and upper faces, for each axis. */
typedef struct {
    float lower[3], upper[3];
} face_weights_t;

static row_quad_t get_row_quad(const mesh_t *mesh, const float *field, size_t x, size_t y)
{
    row_quad_t quad;
    for (size_t i = 0; i < 4; i++)
        quad.rows[i / 2][i % 2] = field + mesh_get_cell_index(mesh, (x + i / 2) % mesh->shape[0],
                                                              (y + i % 2) % mesh->shape[1], 0);
    return quad;
}

ALWAYS_INLINE float sum_side_face(const float *first, const float *second, size_t low, size_t high)
{
    return first[low] + first[high] + second[low] + second[high];
}

ALWAYS_INLINE float sum_z_face(const row_quad_t *quad, size_t z)
{
    return quad->rows[0][0][z] + quad->rows[0][1][z] + quad->rows[1][0][z] + quad->rows[1][1][z];
}

/* Returns Σ over axes of upper × (sum of the upper face) − lower × (sum of the lower face), for the
 * cube between the z indices `low` and `high`. */
ALWAYS_INLINE float compute_flux(const row_quad_t *quad, size_t low, size_t high,
                                 face_weights_t weights)
{
    return weights.upper[0] * sum_side_face(quad->rows[1][0], quad->rows[1][1], low, high) -
           weights.lower[0] * sum_side_face(quad->rows[0][0], quad->rows[0][1], low, high) +
           weights.upper[1] * sum_side_face(quad->rows[0][1], quad->rows[1][1], low, high) -
           weights.lower[1] * sum_side_face(quad->rows[0][0], quad->rows[1][0], low, high) +
           weights.upper[2] * sum_z_face(quad, high) - weights.lower[2] * sum_z_face(quad, low);
}

/* The line of sight (x, y, z[i]) along one row of corners, and the constants of the differences. */
typedef struct {
    float x, y, scale[3], softening;
    const float *z;
} corner_row_t;

static corner_row_t get_corner_row(const rsd_pass_t *pass, size_t x, size_t y)
{
    const rsd_operator_t *rsd = pass->rsd;
    const float *scale = pass->difference_scale;
    return (corner_row_t){rsd->direction[0][x],
                          rsd->direction[1][y],
                          {scale[0], scale[1], scale[2]},
                          rsd->softening,
                          rsd->direction[2]};
}

/* Returns n·∇ / |n|² at the corner between the cells `z` and `next_z`. */
ALWAYS_INLINE float compute_gradient(const row_quad_t *quad, const corner_row_t *row, size_t z,
                                     size_t next_z)
{
    float a = row->x * row->scale[0], b = row->y * row->scale[1], c = row->z[z] * row->scale[2];
    float norm_squared = row->x * row->x + row->y * row->y + row->z[z] * row->z[z] + row->softening;
    return compute_flux(quad, z, next_z, (face_weights_t){{a, b, c}, {a, b, c}}) / norm_squared;
}

/* Returns −∇·(n × corner values) in the cell between the corners `previous_z` and `z`. */
ALWAYS_INLINE float compute_convergence(const row_quad_t *quad, const corner_row_t *low,
                                        const corner_row_t *high, size_t previous_z, size_t z)
{
    const float *scale = high->scale;
    face_weights_t weights = {
        {low->x * scale[0], low->y * scale[1], high->z[previous_z] * scale[2]},
        {high->x * scale[0], high->y * scale[1], high->z[z] * scale[2]}};
    return -compute_flux(quad, previous_z, z, weights);
}

VECTORISED static void compute_gradient_plane(void *context, size_t x, size_t)
{
    const rsd_pass_t *pass = context;
    const mesh_t *mesh = pass->mesh;
    size_t last = mesh->shape[2] - 1;
    for (size_t y = 0; y < mesh->shape[1]; y++) {
        const row_quad_t quad = get_row_quad(mesh, pass->cell_values, x, y);
        const corner_row_t row = get_corner_row(pass, x, y);
        float *restrict result = pass->corner_values + mesh_get_cell_index(mesh, x, y, 0);
#pragma GCC ivdep
        for (size_t z = 0; z < last; z++)
            result[z] = compute_gradient(&quad, &row, z, z + 1);
        result[last] = compute_gradient(&quad, &row, last, 0);
    }
}

VECTORISED static void compute_convergence_plane(void *context, size_t x, size_t)
{
    const rsd_pass_t *pass = context;
    const mesh_t *mesh = pass->mesh;
    size_t last = mesh->shape[2] - 1, previous_x = (x + mesh->shape[0] - 1) % mesh->shape[0];
    for (size_t y = 0; y < mesh->shape[1]; y++) {
        size_t previous_y = (y + mesh->shape[1] - 1) % mesh->shape[1];
        const row_quad_t quad = get_row_quad(mesh, pass->corner_values, previous_x, previous_y);
        const corner_row_t low = get_corner_row(pass, previous_x, previous_y);
        const corner_row_t high = get_corner_row(pass, x, y);
        float *restrict result = pass->cell_values + mesh_get_cell_index(mesh, x, y, 0);
        result[0] = compute_convergence(&quad, &low, &high, last, 0);
#pragma GCC ivdep
        for (size_t z = 1; z <= last; z++)
            result[z] = compute_convergence(&quad, &low, &high, z - 1, z);
    }
}

void rsd_apply_operator(const rsd_operator_t *rsd, const mesh_context_t *context,
                        mesh_workspace_t *workspace, mesh_field_t field)
{
    const execution_context_t *execution = mesh_context_get_execution(context);
    mesh_field_t corner_gradient = mesh_borrow_field(workspace);
    rsd_pass_t pass = {rsd, &context->mesh, .cell_values = field.data,
                       .corner_values = corner_gradient.data};
    for (size_t axis = 0; axis < 3; axis++)
        pass.difference_scale[axis] = (float)(0.25 / mesh_get_spacing(pass.mesh, axis));
    parallel_for(execution, pass.mesh->shape[0], compute_gradient_plane, &pass);
    parallel_for(execution, pass.mesh->shape[0], compute_convergence_plane, &pass);
    mesh_return_field(workspace, corner_gradient);
}
