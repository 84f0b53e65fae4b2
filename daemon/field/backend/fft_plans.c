/* FFTW does not vectorise real transforms across rows, so a real row of n cells is transformed as
 * n/2 complex numbers Z, and the real transform X is recovered by
 *
 *     X[k] = ½ (Z[k] + Z*[n/2 − k]) − ½ i exp(−2πik/n) (Z[k] − Z*[n/2 − k]). */
#include "field/backend/fft_plans.h"

#include "common/macros.h"
#include "compute/simd.h"
#include "field/backend/fft_lines.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t MODES_PER_VECTOR = 4;
constexpr size_t MODES_PER_CACHE_LINE = 8;

typedef float modes_vector_t
    __attribute__((vector_size(MODES_PER_VECTOR * sizeof(mesh_complex_t))));

typedef enum {
    FORWARD,
    INVERSE,
    DIRECTION_COUNT
} fft_direction_t;

struct fft_plans {
    mesh_t mesh;
    mesh_complex_t *intermediate;
    fft_lines_t *lines[DIRECTION_COUNT][3]; /* [direction][axis] */
    mesh_complex_t twiddles[];              /* [direction][k < n/2] */
};

static size_t get_row_stride(const mesh_t *mesh)
{
    return DIV_ROUND_UP(mesh_get_kz_count(mesh), MODES_PER_VECTOR) * MODES_PER_VECTOR;
}

/* The stride is an odd number of cache lines, so that the rows of a ky plane map to different cache
 * sets. */
static size_t get_plane_stride(const mesh_t *mesh)
{
    size_t cache_line_count =
        DIV_ROUND_UP(mesh->shape[1] * get_row_stride(mesh), MODES_PER_CACHE_LINE);
    return (cache_line_count | 1) * MODES_PER_CACHE_LINE;
}

size_t fft_get_intermediate_length(const mesh_t *mesh)
{
    return mesh->shape[0] * get_plane_stride(mesh);
}

size_t fft_get_scratch_length(const mesh_t *mesh)
{
    return (MAX(mesh->shape[0], mesh->shape[1]) + FFT_LINES_PER_BLOCK) *
           (mesh_get_kz_count(mesh) + FFT_LINES_PER_BLOCK);
}

static bool create_line_plans(fft_plans_t *plans, const fft_scratch_t *scratch)
{
    const mesh_t *mesh = &plans->mesh;
    size_t kz_count = mesh_get_kz_count(mesh);
    size_t half_length = mesh->shape[2] / 2;
    size_t row_stride = get_row_stride(mesh);
    const struct {
        size_t length;
        size_t count;
        fft_layout_t input; /* layouts of the forward transform */
        fft_layout_t output;
    } axes[3] = {{mesh->shape[0],
                  kz_count,
                  {plans->intermediate, get_plane_stride(mesh), 1},
                  {scratch->ky_plane, kz_count, 1}},
                 {mesh->shape[1],
                  kz_count,
                  {scratch->rows, row_stride, 1},
                  {plans->intermediate, row_stride, 1}},
                 {half_length,
                  mesh->shape[1],
                  {(mesh_complex_t *)scratch->x_plane, 1, half_length},
                  {scratch->ky_plane, 1, row_stride}}};
    for (size_t i = 0; i < 3; i++) {
        plans->lines[FORWARD][i] =
            fft_lines_create(axes[i].length, axes[i].count, -1, axes[i].input, axes[i].output,
                             scratch->subtransforms);
        plans->lines[INVERSE][i] =
            fft_lines_create(axes[i].length, axes[i].count, 1, axes[i].output, axes[i].input,
                             scratch->subtransforms);
        if (!plans->lines[FORWARD][i] || !plans->lines[INVERSE][i])
            return false;
    }
    return true;
}

fft_plans_t *fft_plans_create(const mesh_t *mesh, mesh_complex_t *intermediate,
                              const fft_scratch_t *scratch)
{
    size_t half_length = mesh->shape[2] / 2;
    fft_plans_t *plans =
        calloc(1, sizeof *plans + DIRECTION_COUNT * half_length * sizeof(mesh_complex_t));
    if (!plans)
        return nullptr;
    plans->mesh = *mesh;
    plans->intermediate = intermediate;
    for (size_t k = 0; k < half_length; k++) {
        double angle = M_PI * (double)k / (double)half_length;
        plans->twiddles[k] = (mesh_complex_t)(-I * cexp(-I * angle));
        plans->twiddles[half_length + k] = conjf(plans->twiddles[k]);
    }
    if (create_line_plans(plans, scratch))
        return plans;
    fft_plans_destroy(plans);
    return nullptr;
}

void fft_plans_destroy(fft_plans_t *plans)
{
    if (!plans)
        return;
    for (size_t axis = 0; axis < 3; axis++) {
        fft_lines_destroy(plans->lines[FORWARD][axis]);
        fft_lines_destroy(plans->lines[INVERSE][axis]);
    }
    free(plans);
}

/* Evaluates the formula above for four values of k, with `scale` in place of ½. Conjugate twiddle
 * factors give its inverse. */
ALWAYS_INLINE void split_real_vector(const mesh_complex_t *modes, const mesh_complex_t *mirrored,
                                     const mesh_complex_t *twiddles, float scale,
                                     mesh_complex_t *output)
{
    modes_vector_t direct;
    modes_vector_t mirror_conjugate;
    modes_vector_t twiddle;
    memcpy(&direct, modes, sizeof direct);
    memcpy(&mirror_conjugate, mirrored, sizeof mirror_conjugate);
    memcpy(&twiddle, twiddles, sizeof twiddle);
    const modes_vector_t conjugate = {1, -1, 1, -1, 1, -1, 1, -1};
    mirror_conjugate = conjugate * __builtin_shufflevector(mirror_conjugate, mirror_conjugate, 6, 7,
                                                           4, 5, 2, 3, 0, 1);
    modes_vector_t difference = direct - mirror_conjugate;
    modes_vector_t real = __builtin_shufflevector(twiddle, twiddle, 0, 0, 2, 2, 4, 4, 6, 6);
    modes_vector_t imaginary = __builtin_shufflevector(twiddle, twiddle, 1, 1, 3, 3, 5, 5, 7, 7);
    modes_vector_t swapped =
        __builtin_shufflevector(difference, difference, 1, 0, 3, 2, 5, 4, 7, 6);
    modes_vector_t result =
        scale * (direct + mirror_conjugate + real * difference - conjugate * imaginary * swapped);
    memcpy(output, &result, sizeof result);
}

/* Reads k ≤ n/2 of each row of `input`, and writes k < n/2 of `output`. */
VECTORISED static void split_real_rows(const fft_plans_t *plans, fft_direction_t direction,
                                       const mesh_complex_t *restrict input,
                                       mesh_complex_t *restrict output)
{
    size_t half_length = plans->mesh.shape[2] / 2;
    size_t stride = get_row_stride(&plans->mesh);
    size_t end = plans->mesh.shape[1] * stride;
    const mesh_complex_t *twiddles = plans->twiddles + direction * half_length;
    float scale = direction == FORWARD ? 0.5F : 1;
    for (size_t row = 0; row < end; row += stride)
        for (size_t start = 0; start < half_length; start += MODES_PER_VECTOR) {
            size_t k = MIN(start, half_length - MODES_PER_VECTOR); /* the last vector may overlap */
            split_real_vector(input + row + k,
                              input + row + half_length - k - (MODES_PER_VECTOR - 1), twiddles + k,
                              scale, output + row + k);
        }
}

void fft_plans_read_x_plane(const fft_plans_t *plans, size_t x, const fft_scratch_t *scratch)
{
    const mesh_t *mesh = &plans->mesh;
    size_t half_length = mesh->shape[2] / 2;
    fft_lines_transform(plans->lines[INVERSE][1], plans->intermediate + x * get_plane_stride(mesh),
                        scratch->rows, scratch->subtransforms);
    for (size_t y = 0; y < mesh->shape[1]; y++) {
        mesh_complex_t *row = scratch->rows + y * get_row_stride(mesh);
        row[0] = crealf(row[0]);
        row[half_length] = crealf(row[half_length]);
    }
    split_real_rows(plans, INVERSE, scratch->rows, scratch->ky_plane);
    fft_lines_transform(plans->lines[INVERSE][2], scratch->ky_plane,
                        (mesh_complex_t *)scratch->x_plane, scratch->subtransforms);
}

void fft_plans_write_x_plane(const fft_plans_t *plans, size_t x, const fft_scratch_t *scratch)
{
    const mesh_t *mesh = &plans->mesh;
    size_t half_length = mesh->shape[2] / 2;
    fft_lines_transform(plans->lines[FORWARD][2], (mesh_complex_t *)scratch->x_plane,
                        scratch->ky_plane, scratch->subtransforms);
    for (size_t y = 0; y < mesh->shape[1]; y++) {
        mesh_complex_t *row = scratch->ky_plane + y * get_row_stride(mesh);
        row[half_length] = row[0];
        scratch->rows[y * get_row_stride(mesh) + half_length] = crealf(row[0]) - cimagf(row[0]);
    }
    split_real_rows(plans, FORWARD, scratch->ky_plane, scratch->rows);
    fft_lines_transform(plans->lines[FORWARD][1], scratch->rows,
                        plans->intermediate + x * get_plane_stride(mesh), scratch->subtransforms);
}

void fft_plans_read_ky_plane(const fft_plans_t *plans, size_t y, const fft_scratch_t *scratch)
{
    fft_lines_transform(plans->lines[FORWARD][0],
                        plans->intermediate + y * get_row_stride(&plans->mesh), scratch->ky_plane,
                        scratch->subtransforms);
}

void fft_plans_write_ky_plane(const fft_plans_t *plans, size_t y, const fft_scratch_t *scratch)
{
    fft_lines_transform(plans->lines[INVERSE][0], scratch->ky_plane,
                        plans->intermediate + y * get_row_stride(&plans->mesh),
                        scratch->subtransforms);
}
