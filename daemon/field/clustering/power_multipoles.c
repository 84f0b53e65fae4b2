#include "field/clustering/power_multipoles.h"

#include "common/macros.h"
#include "field/clustering/pair_count.h"
#include "field/mesh/cic.h"
#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"
#include "field/mesh/workspace.h"
#include "field/survey/coordinates.h"

#include <gsl/gsl_sf_legendre.h>

constexpr double SURVEY_PADDING = 1.5; /* the box's side over the survey's largest extent */
constexpr double MIN_NYQUIST_RATIO = 2;
constexpr double MIN_AUTOMATIC_CELLS = 64;
constexpr size_t CHUNK_POINTS = 1 << 18;
constexpr int MU_SAMPLE_COUNT = 50;

/* A real spherical harmonic, normalised so that the sum over m of its products at two directions is
 * the Legendre polynomial. */
typedef struct {
    int order;
    int m; /* from -order to order */
} harmonic_t;

static double evaluate_harmonic(harmonic_t harmonic, const double vector[3])
{
    if (harmonic.order == 0)
        return 1;
    const double norm = vector3_compute_norm(vector);
    if (norm == 0)
        return 0;
    const int m = abs(harmonic.m);
    double complex azimuthal = m > 0 ? M_SQRT2 : 1;
    for (int i = 1; i <= m; i++)
        azimuthal *= (vector[0] + I * vector[1]) * (sqrt(1 - 0.5 / i) / norm);
    double previous = 0;
    double polar = 1;
    for (int order = m + 1; order <= harmonic.order; order++) {
        const double next = ((2 * order - 1) * vector[2] / norm * polar -
                             sqrt((order - 1) * (order - 1) - m * m) * previous) /
                            sqrt(order * order - m * m);
        previous = polar;
        polar = next;
    }
    return polar * (harmonic.m < 0 ? cimag(azimuthal) : creal(azimuthal));
}

typedef struct {
    const clustering_input_t *input;
    pair_bins_t bins; /* of the wavenumber */
    mesh_context_t *context;
    mesh_workspace_t workspace;
    mesh_field_t density;
    mesh_modes_t first_modes, second_modes, shifted_modes;
    float *masses;
    float (*offsets)[3];
    double *sums; /* [ky][band][MODE_SUM_COUNT] */
} multipole_estimator_t;

enum {
    SUM_MODES,
    SUM_WAVENUMBERS,
    SUM_PRODUCTS,
    MODE_SUM_COUNT
};

static void deposit_points(const multipole_estimator_t *estimator, const point_set_t *points,
                           double scale, harmonic_t harmonic, float (*offsets)[3])
{
    for (size_t start = 0; start < points->count; start += CHUNK_POINTS) {
        const cic_particles_t particles = {MIN(CHUNK_POINTS, points->count - start),
                                           points->positions + start, offsets};
        for (size_t i = 0; i < particles.count; i++)
            estimator->masses[i] = (float)(scale * point_set_get_weight(points, start + i) *
                                           evaluate_harmonic(harmonic, particles.positions[i]));
        cic_scatter_particles(estimator->context, &particles,
                              (backend_vector_t){estimator->masses, particles.count},
                              estimator->density);
    }
}

/* Sets `modes` to the sum of exp(-i k x) times the harmonic, over the data minus the randoms, each
 * with a total weight of 1. */
static void transform_sample(const multipole_estimator_t *estimator,
                             const clustering_sample_t *sample, harmonic_t harmonic,
                             mesh_modes_t modes)
{
    const mesh_t *mesh = &estimator->context->mesh;
    const double scale = (double)mesh_get_cell_count(mesh) / 2;
    for (int is_shifted = 0; is_shifted <= 1; is_shifted++) {
        float (*offsets)[3] = is_shifted ? estimator->offsets : nullptr;
        mesh_clear_field(estimator->context, estimator->density);
        deposit_points(estimator, &sample->data, scale / point_set_sum_weights(&sample->data, 1),
                       harmonic, offsets);
        if (sample->randoms.count > 0)
            deposit_points(estimator, &sample->randoms,
                           -scale / point_set_sum_weights(&sample->randoms, 1), harmonic, offsets);
        mesh_transform_forward(estimator->context, estimator->density,
                               is_shifted ? estimator->shifted_modes : modes);
    }
    const double offset = estimator->offsets[0][0];
    mesh_shift_modes(estimator->context, (double[]){offset, offset, offset},
                     estimator->shifted_modes);
    for (size_t mode = 0; mode < mesh_get_mode_count(mesh); mode++)
        modes.data[mode] += estimator->shifted_modes.data[mode];
}

typedef struct {
    const multipole_estimator_t *estimator;
    mesh_modes_t factors[2];
    harmonic_t harmonic;
    double inverse_windows[MESH_MAX_CELLS]; /* of the power, along one axis */
} mode_sum_task_t;

static void sum_ky_plane(void *context, size_t y, size_t)
{
    const mode_sum_task_t *task = context;
    const pair_bins_t *bins = &task->estimator->bins;
    const mesh_t *mesh = &task->estimator->context->mesh;
    double *sums = task->estimator->sums + y * bins->radial_count * MODE_SUM_COUNT;
    for (size_t i = 0; i < bins->radial_count * MODE_SUM_COUNT; i++)
        sums[i] = 0;
    for (size_t x = 0; x < mesh->shape[0]; x++) {
        for (size_t z = x == 0 && y == 0; z < mesh_get_kz_count(mesh); z++) {
            const double k[3] = {mesh_get_wavenumber(mesh, 0, x), mesh_get_wavenumber(mesh, 1, y),
                                 mesh_get_wavenumber(mesh, 2, z)};
            const double wavenumber = vector3_compute_norm(k);
            if (wavenumber >= bins->edges[bins->radial_count])
                break;
            const size_t band = pair_bins_find_radial(bins, vector3_compute_dot(k, k));
            if (band == bins->radial_count)
                continue;
            const size_t mode = mesh_get_mode_index(mesh, x, y, z);
            const double count = mesh_get_mode_multiplicity(mesh, z);
            const double product =
                crealf(task->factors[0].data[mode] * conjf(task->factors[1].data[mode]));
            sums[band * MODE_SUM_COUNT + SUM_MODES] += count;
            sums[band * MODE_SUM_COUNT + SUM_WAVENUMBERS] += count * wavenumber;
            sums[band * MODE_SUM_COUNT + SUM_PRODUCTS] +=
                count * product * evaluate_harmonic(task->harmonic, k) * task->inverse_windows[x] *
                task->inverse_windows[y] * task->inverse_windows[z];
        }
    }
}

/* Adds the band means of harmonic(k) Re(first conj(second)) to the values of the harmonic's order.
 */
static void add_band_means(const multipole_estimator_t *estimator, mesh_modes_t first,
                           mesh_modes_t second, harmonic_t harmonic, power_band_t *bands)
{
    const mesh_t *mesh = &estimator->context->mesh;
    mode_sum_task_t task = {estimator, {first, second}, harmonic, {1}};
    for (size_t i = 1; i < mesh->shape[0]; i++) {
        const double phase = mesh_get_wavenumber(mesh, 0, i) * mesh_get_spacing(mesh, 0) / 2;
        task.inverse_windows[i] = pow(phase / sin(phase), 4);
    }
    parallel_for(mesh_context_get_execution(estimator->context), mesh->shape[1], sum_ky_plane,
                 &task);
    const size_t band_count = estimator->bins.radial_count;
    for (size_t band = 0; band < band_count; band++) {
        double totals[MODE_SUM_COUNT] = {};
        for (size_t y = 0; y < mesh->shape[1]; y++)
            for (size_t i = 0; i < MODE_SUM_COUNT; i++)
                totals[i] += estimator->sums[(y * band_count + band) * MODE_SUM_COUNT + i];
        bands[band].mode_count = totals[SUM_MODES];
        bands[band].mean_wavenumber = totals[SUM_WAVENUMBERS] / totals[SUM_MODES];
        bands[band].values[harmonic.order / 2] +=
            (2 * harmonic.order + 1) * totals[SUM_PRODUCTS] / totals[SUM_MODES];
    }
}

/* Sets the multipoles of `bands`, and the monopole of each sample in `auto_bands`. They include the
 * shot noise, and are not normalised. */
static bool sum_multipoles(const multipole_estimator_t *estimator, power_band_t *bands,
                           power_band_t *auto_bands[2], error_info_t *error)
{
    const clustering_input_t *input = estimator->input;
    const mesh_modes_t first = estimator->first_modes;
    mesh_modes_t second = first;
    transform_sample(estimator, input->first, (harmonic_t){}, first);
    if (input->first != input->second)
        transform_sample(estimator, input->second, (harmonic_t){},
                         second = estimator->second_modes);
    add_band_means(estimator, first, first, (harmonic_t){}, auto_bands[0]);
    add_band_means(estimator, second, second, (harmonic_t){}, auto_bands[1]);
    for (int order = 0; order < 2 * (int)POWER_MULTIPOLE_COUNT; order += 2) {
        const int max_m = input->is_radial ? order : 0; /* along z, only m = 0 contributes */
        for (int m = -max_m; m <= max_m; m++) {
            if (!execution_report_progress(mesh_context_get_execution(estimator->context),
                                           "measuring multipoles",
                                           (order * order + m + order) / 25.0, error))
                return false;
            if (max_m > 0)
                transform_sample(estimator, input->second, (harmonic_t){order, m},
                                 second = estimator->second_modes);
            add_band_means(estimator, first, second, (harmonic_t){order, m}, bands);
        }
    }
    return true;
}

/* Sets `*volume` to 1 / ∫ p1 p2 dV, where p is a sample's selection with an integral of 1. The
 * density of pairs of randoms tends to that integral at zero separation, and falls linearly from it
 * because of the survey's edges, so it is extrapolated from two shells. */
static bool estimate_survey_volume(const clustering_input_t *input, const double extent[3],
                                   const execution_context_t *execution, arena_t *arena,
                                   double *volume, error_info_t *error)
{
    constexpr double MIN_PAIR_COUNT = 5e5;
    const point_set_t *first = &input->first->randoms;
    const point_set_t *second = &input->second->randoms;
    const double pair_count = (double)first->count * (double)second->count;
    const double radius =
        cbrt(extent[0] * extent[1] * extent[2] * fmin(MIN_PAIR_COUNT / pair_count, 1e-4));
    const pair_bins_t bins = {
        .edges = (double[]){0, 0.6 * radius, radius}, .radial_count = 2, .los_count = 1};
    const pair_query_t query = {.first = first, .second = second, .bins = &bins, .region_count = 1};
    pair_counts_t pairs;
    if (!pair_count_points(&query, execution, arena, &pairs, error))
        return false;
    double densities[2];
    double mean_separations[2];
    for (size_t i = 0; i < 2; i++) {
        const double shell_volume = pair_bins_compute_volume(&bins, i);
        densities[i] = pairs.sums[i] / shell_volume;
        mean_separations[i] =
            M_PI * (pow(bins.edges[i + 1], 4) - pow(bins.edges[i], 4)) / shell_volume;
    }
    *volume = point_set_sum_weights(first, 1) * point_set_sum_weights(second, 1) *
              (mean_separations[1] - mean_separations[0]) /
              (densities[0] * mean_separations[1] - densities[1] * mean_separations[0]);
    return (pairs.counts[0] >= 1000 && *volume > 0) ||
           fail_invalid_field(
               error, "randoms",
               "the randoms have %ju pairs within %.3g Mpc/h, and 1000 are needed to "
               "normalise the power; give more randoms",
               pairs.counts[0], bins.edges[1]);
}

static double compute_shot_noise(const point_set_t *points)
{
    return points->count
               ? point_set_sum_weights(points, 2) / pow(point_set_sum_weights(points, 1), 2)
               : 0;
}

/* Sets the Gaussian errors of `band`, whose values still include the shot noise. */
static void set_band_errors(power_band_t *band, const double auto_powers[2], double mode_count)
{
    for (size_t i = 0; i < POWER_MULTIPOLE_COUNT; i++) {
        double variance = 0;
        for (int sample = 0; sample < MU_SAMPLE_COUNT; sample++) {
            const double mu = (sample + 0.5) / MU_SAMPLE_COUNT;
            const double anisotropy = band->values[1] * gsl_sf_legendre_P2(mu);
            const double weight = (double)(4 * i + 1) * gsl_sf_legendre_Pl(2 * (int)i, mu);
            variance += weight * weight *
                        (fabs((auto_powers[0] + anisotropy) * (auto_powers[1] + anisotropy)) +
                         pow(band->values[0] + anisotropy, 2));
        }
        band->errors[i] = sqrt(variance / MU_SAMPLE_COUNT / mode_count);
    }
}

size_t power_choose_cell_count(double box_size, double wavenumber)
{
    const double count = fmin(MIN_NYQUIST_RATIO * wavenumber * box_size / M_PI, 1e6);
    const size_t power_of_two = (size_t)exp2(ceil(log2(fmax(count, MIN_AUTOMATIC_CELLS))));
    return (double)power_of_two * 0.75 >= fmax(count, MIN_AUTOMATIC_CELLS) ? power_of_two / 4 * 3
                                                                           : power_of_two;
}

static void allocate_arrays(multipole_estimator_t *estimator)
{
    mesh_workspace_t *workspace = &estimator->workspace;
    estimator->density = mesh_allocate_field(workspace);
    estimator->first_modes = mesh_allocate_modes(workspace);
    estimator->second_modes = mesh_allocate_modes(workspace);
    estimator->shifted_modes = mesh_allocate_modes(workspace);
    estimator->masses = mesh_allocate_array(workspace, CHUNK_POINTS, sizeof(float));
    estimator->offsets = mesh_allocate_array(workspace, CHUNK_POINTS, sizeof(float[3]));
    estimator->sums =
        mesh_allocate_array(workspace, workspace->mesh.shape[1] * estimator->bins.radial_count,
                            sizeof(double[MODE_SUM_COUNT]));
    for (size_t i = 0; mesh_workspace_has_memory(workspace) && i < 3 * CHUNK_POINTS; i++)
        estimator->offsets[i / 3][i % 3] = (float)mesh_get_spacing(&workspace->mesh, 0) / 2;
}

size_t power_multipoles_estimate_bytes(size_t cells_per_side, size_t point_count)
{
    const mesh_t mesh = mesh_make_cube(cells_per_side, 1);
    multipole_estimator_t estimator = {.workspace = mesh_workspace_make(&mesh, nullptr)};
    allocate_arrays(&estimator);
    return estimator.workspace.byte_count + mesh_context_get_bytes(&mesh) +
           pair_count_estimate_bytes(point_count, 2, 1);
}

/* Sets the mesh of `result`, and `*volume` to the effective volume of the samples. */
static bool choose_geometry(const clustering_input_t *input, const power_options_t *options,
                            const execution_context_t *execution, arena_t *arena,
                            power_multipoles_t *result, double *volume, error_info_t *error)
{
    result->box_size = input->box_size;
    *volume = pow(input->box_size, 3);
    if (input->box_size == 0) {
        double low[3] = {INFINITY, INFINITY, INFINITY};
        double high[3] = {-INFINITY, -INFINITY, -INFINITY};
        point_set_expand_bounds(&input->first->randoms, low, high);
        point_set_expand_bounds(&input->second->randoms, low, high);
        const double extent[3] = {high[0] - low[0], high[1] - low[1], high[2] - low[2]};
        result->box_size = SURVEY_PADDING * fmax(extent[0], fmax(extent[1], extent[2]));
        if (!(extent[0] * extent[1] * extent[2] > 0))
            return fail_invalid_field(error, "randoms", "the randoms fill no volume");
        if (!estimate_survey_volume(input, extent, execution, arena, volume, error))
            return false;
    }
    const double max_wavenumber = options->edges[options->band_count];
    result->cells_per_side = options->cells_per_side
                                 ? options->cells_per_side
                                 : MIN(power_choose_cell_count(result->box_size, max_wavenumber),
                                       options->max_cells_per_side);
    const double nyquist = M_PI * (double)result->cells_per_side / result->box_size;
    return max_wavenumber <= 0.7 * nyquist ||
           (options->cells_per_side && max_wavenumber <= nyquist) ||
           fail_invalid_field(error, "mesh",
                              "the last edge is %g h/Mpc, but a mesh of %zu in a box of %.4g Mpc/h "
                              "has a Nyquist wavenumber of %.3g; lower the edges, or set \"mesh\" "
                              "to %zu",
                              max_wavenumber, result->cells_per_side, result->box_size, nyquist,
                              power_choose_cell_count(result->box_size, max_wavenumber));
}

bool power_measure_multipoles(const clustering_input_t *input, const power_options_t *options,
                              const execution_context_t *execution, arena_t *arena,
                              power_multipoles_t *result, error_info_t *error)
{
    const size_t band_count = options->band_count;
    *result = (power_multipoles_t){.bands = ARENA_NEW_ARRAY(arena, power_band_t, 3 * band_count)};
    double volume = 0;
    if (!result->bands)
        return fail_no_memory(error);
    if (!choose_geometry(input, options, execution, arena, result, &volume, error))
        return false;
    const mesh_t mesh = mesh_make_cube(result->cells_per_side, result->box_size);
    multipole_estimator_t estimator = {
        .input = input,
        .bins = {.edges = options->edges, .radial_count = band_count},
        .context = mesh_context_create(&mesh, execution, error)};
    if (!estimator.context)
        return false;
    estimator.workspace = mesh_workspace_make(&mesh, &estimator.context->backend);
    allocate_arrays(&estimator);
    power_band_t *auto_bands[2] = {result->bands + band_count, result->bands + 2 * band_count};
    const bool ok = mesh_workspace_check(&estimator.workspace, error) &&
                    sum_multipoles(&estimator, result->bands, auto_bands, error);
    mesh_workspace_release(&estimator.workspace);
    mesh_context_destroy(estimator.context);

    if (input->first == input->second)
        result->shot_noise = volume * (compute_shot_noise(&input->first->data) +
                                       compute_shot_noise(&input->first->randoms));
    for (size_t i = 0; ok && i < band_count; i++) {
        power_band_t *band = &result->bands[i];
        for (size_t order = 0; order < POWER_MULTIPOLE_COUNT; order++)
            band->values[order] *= volume;
        set_band_errors(
            band,
            (double[]){volume * auto_bands[0][i].values[0], volume * auto_bands[1][i].values[0]},
            band->mode_count * volume / mesh_get_volume(&mesh));
        band->values[0] -= result->shot_noise;
    }
    return ok;
}
