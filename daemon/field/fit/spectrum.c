#include "field/fit/spectrum.h"

#include "field/mesh/fft.h"

#include <string.h>

const double FIT_BAND_EDGES[FIT_BAND_COUNT + 1] = {0, 0.03, 0.06, 0.09, 0.12, 0.15, 0.2, 0.3};
const char *const FIT_DIRECTION_NAMES[FIT_DIRECTION_COUNT] = {"x", "y", "z", "radial"};

void fit_visit_modes(const mesh_t *mesh, double max_k,
                     void (*visitor)(void *context, const fit_mode_t *mode), void *context)
{
    max_k = fmin(max_k, FIT_BAND_EDGES[FIT_BAND_COUNT]);
    for (size_t y = 0; y < mesh->shape[1]; y++)
        for (size_t x = 0; x < mesh->shape[0]; x++)
            for (size_t z = x + y == 0; z < mesh_get_kz_count(mesh); z++) {
                double vector[3] = {mesh_get_wavenumber(mesh, 0, x),
                                    mesh_get_wavenumber(mesh, 1, y),
                                    mesh_get_wavenumber(mesh, 2, z)};
                double k = vector3_compute_norm(vector);
                if (k >= max_k)
                    break;
                fit_mode_t mode = {.index = mesh_get_mode_index(mesh, x, y, z),
                                   .multiplicity = mesh_get_mode_multiplicity(mesh, z),
                                   .k = k,
                                   .direction = {vector[0] / k, vector[1] / k, vector[2] / k}};
                while (mode.band + 1 < FIT_BAND_COUNT && k >= FIT_BAND_EDGES[mode.band + 1])
                    mode.band++;
                visitor(context, &mode);
            }
}

/* One of the six terms of μ² = Σ k̂ᵢ k̂ⱼ r̂ᵢ r̂ⱼ (Bianchi et al. 2015). */
typedef struct {
    size_t axes[2];
    mesh_modes_t modes, sum;
} radial_term_t;

static void add_radial_term(void *context, const fit_mode_t *mode)
{
    const radial_term_t *term = context;
    double factor = (term->axes[0] == term->axes[1] ? 1 : 2) * mode->direction[term->axes[0]] *
                    mode->direction[term->axes[1]];
    term->sum.data[mode->index] += (float)factor * term->modes.data[mode->index];
}

static void multiply_by_direction(const fit_sample_field_t *field, const size_t axes[2],
                                  const float *values, float *products)
{
    const mesh_t *mesh = &field->mesh;
    const double *observer = field->input->survey->observer;
    double offset[3];
    for (size_t x = 0, cell = 0; x < mesh->shape[0]; x++) {
        offset[0] = ((double)x + 0.5) * mesh_get_spacing(mesh, 0) - observer[0];
        for (size_t y = 0; y < mesh->shape[1]; y++) {
            offset[1] = ((double)y + 0.5) * mesh_get_spacing(mesh, 1) - observer[1];
            for (size_t z = 0; z < mesh->shape[2]; z++, cell++) {
                offset[2] = ((double)z + 0.5) * mesh_get_spacing(mesh, 2) - observer[2];
                products[cell] = values[cell] == 0
                                     ? 0
                                     : (float)(values[cell] * offset[axes[0]] * offset[axes[1]] /
                                               (vector3_compute_dot(offset, offset) + 1e-9));
            }
        }
    }
}

fit_spectrum_t fit_compute_spectrum(fit_sample_field_t *field, mesh_field_t values)
{
    fit_spectrum_t spectrum = {.modes = mesh_borrow_modes(&field->workspace),
                               .volume = mesh_get_volume(&field->mesh)};
    mesh_transform_forward(field->context, values, spectrum.modes);
    if (!survey_has_observer(field->input->survey))
        return spectrum;
    spectrum.radial_modes = mesh_borrow_modes(&field->workspace);
    memset(spectrum.radial_modes.data, 0,
           mesh_get_mode_count(&field->mesh) * sizeof(mesh_complex_t));
    mesh_field_t products = mesh_borrow_field(&field->workspace);
    radial_term_t term = {.modes = mesh_borrow_modes(&field->workspace),
                          .sum = spectrum.radial_modes};
    for (term.axes[0] = 0; term.axes[0] < 3; term.axes[0]++)
        for (term.axes[1] = term.axes[0]; term.axes[1] < 3; term.axes[1]++) {
            multiply_by_direction(field, term.axes, values.data, products.data);
            mesh_transform_forward(field->context, products, term.modes);
            fit_visit_modes(&field->mesh, INFINITY, add_radial_term, &term);
        }
    mesh_return_modes(&field->workspace, term.modes);
    mesh_return_field(&field->workspace, products);
    return spectrum;
}

void fit_spectrum_release(fit_sample_field_t *field, const fit_spectrum_t *spectrum)
{
    mesh_return_modes(&field->workspace, spectrum->modes);
    if (spectrum->radial_modes.data)
        mesh_return_modes(&field->workspace, spectrum->radial_modes);
}

static double multiply_modes(mesh_complex_t first, mesh_complex_t second)
{
    return (double)crealf(first) * crealf(second) + (double)cimagf(first) * cimagf(second);
}

double fit_get_power(const fit_spectrum_t *spectrum, const fit_mode_t *mode)
{
    mesh_complex_t value = spectrum->modes.data[mode->index];
    return spectrum->volume * multiply_modes(value, value);
}

double fit_get_quadrupole(const fit_spectrum_t *spectrum, const fit_mode_t *mode, size_t direction)
{
    double power = fit_get_power(spectrum, mode);
    if (direction != LINE_OF_SIGHT_RADIAL)
        return power * (mode->direction[direction] * mode->direction[direction] - 1.0 / 3);
    if (!spectrum->radial_modes.data)
        return 0;
    return spectrum->volume * multiply_modes(spectrum->modes.data[mode->index],
                                             spectrum->radial_modes.data[mode->index]) -
           power / 3;
}
