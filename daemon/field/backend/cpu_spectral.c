#include "field/backend/cpu_spectral.h"

#include "compute/random.h"
#include "compute/simd.h"
#include "field/backend/cpu.h"
#include "field/backend/cpu_fft.h"

#include <float.h>

constexpr size_t MAX_KZ_COUNT = MESH_MAX_CELLS / 2 + 1;

/* destination = scale × kernel × source, or += with MESH_ACCUMULATE. */
typedef struct {
    size_t plane_length;
    float scale;
    const float *kernel; /* optional; required with MESH_ACCUMULATE */
    mesh_write_mode_t write_mode;
    const mesh_complex_t *source; /* nullptr selects the FFT pass's plane */
    mesh_complex_t *destination;  /* nullptr selects the FFT pass's plane */
} kernel_product_t;

/* `source` and `destination` point to plane `y`, as interleaved real and imaginary parts. */
VECTORISED static void multiply_plane_modes(const kernel_product_t *product, size_t y,
                                            const float *source, float *destination)
{
    size_t length = product->plane_length;
    float scale = product->scale;
    if (!product->kernel) {
#pragma omp simd
        for (size_t i = 0; i < 2 * length; i++)
            destination[i] = scale * source[i];
        return;
    }
    const float *kernel = product->kernel + y * length;
    if (product->write_mode == MESH_ACCUMULATE) {
#pragma omp simd
        for (size_t i = 0; i < length; i++) {
            float factor = scale * kernel[i];
            destination[2 * i] += factor * source[2 * i];
            destination[2 * i + 1] += factor * source[2 * i + 1];
        }
        return;
    }
#pragma omp simd
    for (size_t i = 0; i < length; i++) {
        float factor = scale * kernel[i];
        destination[2 * i] = factor * source[2 * i];
        destination[2 * i + 1] = factor * source[2 * i + 1];
    }
}

static void multiply_ky_plane(void *context, size_t y, mesh_complex_t *plane)
{
    const kernel_product_t *product = context;
    size_t first = y * product->plane_length;
    multiply_plane_modes(product, y,
                         (const float *)(product->source ? product->source + first : plane),
                         (float *)(product->destination ? product->destination + first : plane));
}

/* Returns an in-place product with `kernel` that also normalises a forward transform. */
static kernel_product_t make_normalised_product(const mesh_t *mesh, mesh_kernel_t kernel)
{
    return (kernel_product_t){.plane_length = mesh_get_plane_mode_count(mesh),
                              .scale = 1 / (float)mesh_get_cell_count(mesh),
                              .kernel = kernel.data};
}

typedef struct {
    size_t plane_length;
    const float *field, *weight;
} weighted_field_t;

static void load_weighted_plane(void *context, size_t x, float *plane)
{
    const weighted_field_t *input = context;
    size_t first = x * input->plane_length;
    cpu_multiply_arrays(input->field + first, input->weight + first, input->plane_length, plane);
}

void cpu_transform_forward(void *fft, mesh_field_t field, mesh_field_t weight, mesh_kernel_t kernel,
                           mesh_write_mode_t write_mode, mesh_modes_t modes)
{
    const mesh_t *mesh = cpu_fft_get_mesh(fft);
    if (weight.data)
        cpu_fft_visit_x_planes(
            fft, FFT_WRITE, load_weighted_plane,
            &(weighted_field_t){mesh_get_plane_cell_count(mesh), field.data, weight.data});
    else
        cpu_fft_write_field(fft, field.data);
    kernel_product_t product = make_normalised_product(mesh, kernel);
    product.write_mode = write_mode;
    product.destination = modes.data;
    cpu_fft_visit_ky_planes(fft, FFT_READ, multiply_ky_plane, &product);
}

void cpu_transform_inverse(void *fft, mesh_modes_t modes, mesh_kernel_t kernel, mesh_field_t field)
{
    kernel_product_t product = {.plane_length = mesh_get_plane_mode_count(cpu_fft_get_mesh(fft)),
                                .scale = 1,
                                .kernel = kernel.data,
                                .source = modes.data};
    cpu_fft_visit_ky_planes(fft, FFT_WRITE, multiply_ky_plane, &product);
    cpu_fft_read_field(fft, field.data);
}

void cpu_filter_field(void *fft, mesh_field_t field, mesh_kernel_t kernel, mesh_field_t result)
{
    kernel_product_t product = make_normalised_product(cpu_fft_get_mesh(fft), kernel);
    cpu_fft_write_field(fft, field.data);
    cpu_fft_visit_ky_planes(fft, FFT_UPDATE, multiply_ky_plane, &product);
    cpu_fft_read_field(fft, result.data);
}

static void multiply_stored_plane(void *context, size_t y, size_t)
{
    const kernel_product_t *product = context;
    size_t first = y * product->plane_length;
    multiply_plane_modes(product, y, (const float *)(product->source + first),
                         (float *)(product->destination + first));
}

void cpu_apply_kernel(const backend_t *backend, const mesh_t *mesh, mesh_modes_t modes,
                      mesh_kernel_t kernel, mesh_modes_t result)
{
    kernel_product_t product = {.plane_length = mesh_get_plane_mode_count(mesh),
                                .scale = 1,
                                .kernel = kernel.data,
                                .source = modes.data,
                                .destination = result.data};
    parallel_for(&backend->execution, mesh->shape[1], multiply_stored_plane, &product);
}

typedef struct {
    const mesh_t *mesh;
    uint64_t seed;
    const float *power;
} gaussian_draw_t;

static void draw_noise_plane(void *context, size_t x, float *plane)
{
    const gaussian_draw_t *draw = context;
    random_stream_t random = random_create_stream(draw->seed, x);
    random_fill_normal(&random, plane, mesh_get_plane_cell_count(draw->mesh));
}

VECTORISED static void apply_sqrt_power(void *context, size_t y, mesh_complex_t *plane)
{
    const gaussian_draw_t *draw = context;
    const mesh_t *mesh = draw->mesh;
    size_t length = mesh_get_plane_mode_count(mesh);
    const float *power = draw->power + y * length;
    /* The unnormalised transform of white noise has ⟨|mode|²⟩ equal to the cell count. */
    float normalisation = (float)(1 / (mesh_get_volume(mesh) * (double)mesh_get_cell_count(mesh)));
    for (size_t i = 0; i < length; i++)
        plane[i] *= sqrtf(normalisation * power[i]);
}

void cpu_draw_gaussian_field(void *fft, mesh_kernel_t power, uint64_t seed, mesh_field_t field)
{
    gaussian_draw_t draw = {cpu_fft_get_mesh(fft), seed, power.data};
    cpu_fft_visit_x_planes(fft, FFT_WRITE, draw_noise_plane, &draw);
    cpu_fft_visit_ky_planes(fft, FFT_UPDATE, apply_sqrt_power, &draw);
    cpu_fft_read_field(fft, field.data);
}

typedef struct {
    const mesh_t *mesh;
    const mesh_complex_t *modes;
    size_t first_axis, second_axis;
    float kz_squared[MAX_KZ_COUNT];
    float kz_factor[MAX_KZ_COUNT];
} potential_derivative_t;

/* Returns the factor that `axis` contributes to the numerator. An odd derivative of the Nyquist
 * mode is zero. */
static float get_axis_factor(const potential_derivative_t *derivative, size_t axis, size_t index)
{
    int order = (derivative->first_axis == axis) + (derivative->second_axis == axis);
    float k = (float)mesh_get_wavenumber(derivative->mesh, axis, index);
    if (order == 1)
        return 2 * index == derivative->mesh->shape[axis] ? 0 : k;
    return order == 2 ? k * k : 1;
}

VECTORISED static void differentiate_ky_plane(void *context, size_t y, mesh_complex_t *plane)
{
    const potential_derivative_t *derivative = context;
    const mesh_t *mesh = derivative->mesh;
    size_t kz_count = mesh_get_kz_count(mesh);
    float ky = (float)mesh_get_wavenumber(mesh, 1, y);
    float ky_factor = get_axis_factor(derivative, 1, y);
    for (size_t x = 0; x < mesh->shape[0]; x++) {
        float kx = (float)mesh_get_wavenumber(mesh, 0, x);
        float kxy_squared = kx * kx + ky * ky + FLT_MIN; /* k = 0 gives 0, not 0/0 */
        float factor = ky_factor * get_axis_factor(derivative, 0, x);
        float real = derivative->second_axis == BACKEND_NO_AXIS ? 0 : factor;
        float imaginary = factor - real;
        const float *source =
            (const float *)(derivative->modes + mesh_get_mode_index(mesh, x, y, 0));
        float *destination = (float *)(plane + x * kz_count);
#pragma omp simd
        for (size_t z = 0; z < kz_count; z++) {
            float scale = derivative->kz_factor[z] / (kxy_squared + derivative->kz_squared[z]);
            destination[2 * z] = scale * (real * source[2 * z] - imaginary * source[2 * z + 1]);
            destination[2 * z + 1] = scale * (real * source[2 * z + 1] + imaginary * source[2 * z]);
        }
    }
}

void cpu_differentiate_potential(void *fft, mesh_modes_t modes, size_t first_axis,
                                 size_t second_axis, mesh_field_t field)
{
    potential_derivative_t derivative = {.mesh = cpu_fft_get_mesh(fft),
                                         .modes = modes.data,
                                         .first_axis = first_axis,
                                         .second_axis = second_axis};
    for (size_t z = 0; z < mesh_get_kz_count(derivative.mesh); z++) {
        float k = (float)mesh_get_wavenumber(derivative.mesh, 2, z);
        derivative.kz_squared[z] = k * k;
        derivative.kz_factor[z] = get_axis_factor(&derivative, 2, z);
    }
    cpu_fft_visit_ky_planes(fft, FFT_WRITE, differentiate_ky_plane, &derivative);
    cpu_fft_read_field(fft, field.data);
}

typedef struct {
    const mesh_t *mesh;
    mesh_complex_t *modes;
    mesh_complex_t phases[3][MESH_MAX_CELLS];
} phase_shift_t;

static void shift_ky_plane(void *context, size_t y, size_t)
{
    const phase_shift_t *shift = context;
    for (size_t x = 0; x < shift->mesh->shape[0]; x++) {
        mesh_complex_t *row = shift->modes + mesh_get_mode_index(shift->mesh, x, y, 0);
        mesh_complex_t xy_phase = shift->phases[0][x] * shift->phases[1][y];
        for (size_t z = 0; z < mesh_get_kz_count(shift->mesh); z++)
            row[z] *= xy_phase * shift->phases[2][z];
    }
}

void cpu_shift_modes(const backend_t *backend, const mesh_t *mesh, const double offset[3],
                     mesh_modes_t modes)
{
    phase_shift_t shift = {.mesh = mesh, .modes = modes.data};
    for (size_t axis = 0; axis < 3; axis++) {
        for (size_t i = 0; i < mesh->shape[axis]; i++) {
            double angle = mesh_get_wavenumber(mesh, axis, i) * offset[axis];
            bool is_nyquist = 2 * i == mesh->shape[axis]; /* this mode must stay real */
            shift.phases[axis][i] = (mesh_complex_t)(is_nyquist ? cos(angle) : cexp(I * angle));
        }
    }
    parallel_for(&backend->execution, mesh->shape[1], shift_ky_plane, &shift);
}
