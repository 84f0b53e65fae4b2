#include "field/models/birth/reconstruction/edge_error.h"

#include "compute/simd.h"

/* The error as a fraction of the difference to a neighbouring cell. Cloud-in-cell moves up to 1/8
 * of it across a sharp edge, and interpolating the completeness adds about the same. */
constexpr float EDGE_ERROR_FRACTION = 0.2F;

typedef struct {
    const mesh_t *mesh;
    const float *expected;
    float *edge_error;
} edge_pass_t;

VECTORISED static void compute_plane_error(void *context, size_t x, size_t)
{
    const edge_pass_t pass = *(edge_pass_t *)context;
    const size_t *shape = pass.mesh->shape, last = shape[2] - 1;
    for (size_t y = 0; y < shape[1]; y++) {
        size_t row = mesh_get_cell_index(pass.mesh, x, y, 0);
        size_t adjacent_rows[4] = {
            mesh_get_cell_index(pass.mesh, (x + 1) % shape[0], y, 0),
            mesh_get_cell_index(pass.mesh, (x + shape[0] - 1) % shape[0], y, 0),
            mesh_get_cell_index(pass.mesh, x, (y + 1) % shape[1], 0),
            mesh_get_cell_index(pass.mesh, x, (y + shape[1] - 1) % shape[1], 0)};
        for (size_t z = 0; z <= last; z++) {
            size_t neighbours[6] = {adjacent_rows[0] + z,     adjacent_rows[1] + z,
                                    adjacent_rows[2] + z,     adjacent_rows[3] + z,
                                    row + (z ? z - 1 : last), row + (z < last ? z + 1 : 0)};
            float sum_of_squares = 0;
#pragma GCC unroll 6
            for (size_t i = 0; i < 6; i++) {
                float difference = pass.expected[neighbours[i]] - pass.expected[row + z];
                sum_of_squares += difference * difference;
            }
            pass.edge_error[row + z] = EDGE_ERROR_FRACTION * sqrtf(sum_of_squares);
        }
    }
}

void birth_compute_edge_error(const mesh_context_t *context, mesh_field_t expected,
                              mesh_field_t edge_error)
{
    parallel_for(mesh_context_get_execution(context), context->mesh.shape[0], compute_plane_error,
                 &(edge_pass_t){&context->mesh, expected.data, edge_error.data});
}
