#include "field/models/birth/reconstruction/shell_power.h"

#include "common/macros.h"
#include "compute/simd.h"
#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"

/* The fitted range, in h/Mpc. Modes below it are few and mixed by the mask; modes above it hold
 * almost no signal. The highest ones measure the noise. */
constexpr double MIN_K = 0.03;
constexpr double MAX_K = 0.9;

/* In (Mpc/h)³. Cells with less shot noise than this have equal weights (Feldman et al. 1994). */
constexpr double FKP_POWER = 3000;

/* In Mpc/h. Thinner shells would smooth the spectrum. */
constexpr double MIN_SHELL_SPACING = 40;

k_bins_t *birth_create_shell_bins(const mesh_t *mesh, error_info_t *error)
{
    double max_k = fmin(MAX_K, 0.9 * M_PI / mesh_get_max_spacing(mesh));
    double min_k = fmin(MIN_K, max_k / 6), edges[BIRTH_SHELL_BIN_COUNT + 1];
    for (size_t i = 0; i <= BIRTH_SHELL_BIN_COUNT; i++)
        edges[i] = min_k + (max_k - min_k) * (double)i / BIRTH_SHELL_BIN_COUNT;
    return k_bins_create(mesh, edges, BIRTH_SHELL_BIN_COUNT, error);
}

/* The shells' centres. A shell's window is triangular: 1 at its centre and 0 at its neighbours'. */
typedef struct {
    double first_distance, spacing;
    size_t count;
} shell_grid_t;

/* Spaces the centres uniformly from the first to the last decile of the tracers' distances. */
static shell_grid_t make_shell_grid(const survey_t *survey, const tracer_sample_t *sample)
{
    if (!survey->is_bounded)
        return (shell_grid_t){.spacing = 1, .count = 1};
    double first = sample->distance_deciles[0], depth = sample->distance_deciles[1] - first;
    size_t count = MIN(1 + (size_t)(depth / MIN_SHELL_SPACING), BIRTH_SHELLS_PER_SAMPLE);
    return (shell_grid_t){first, count > 1 ? depth / (double)(count - 1) : 1, count};
}

/* Sums over cells of w², of w⁴, of w² times three quantities, and of the weighted shot noise, where
 * w is a cell's weight times its expected count. */
typedef struct {
    double square, fourth_power, distance, growth, growth_rate, shot_noise;
} shell_sums_t;

typedef struct {
    const birth_context_t *birth;
    const birth_sample_counts_t *counts;
    shell_grid_t grid;
    size_t shell_index;
    mesh_field_t contrast; /* output */
    shell_sums_t plane_sums[MESH_MAX_CELLS];
} shell_weighting_t;

VECTORISED static void weight_plane(void *context, size_t x, size_t)
{
    shell_weighting_t *weighting = context;
    const birth_context_t *birth = weighting->birth;
    const shell_grid_t *grid = &weighting->grid;
    double fkp_factor = FKP_POWER / mesh_get_cell_volume(&birth->survey->mesh);
    size_t plane_length = mesh_get_plane_cell_count(&birth->survey->mesh);
    shell_sums_t sums = {};
    for (size_t cell = x * plane_length; cell < (x + 1) * plane_length; cell++) {
        double expected = weighting->counts->expected.data[cell];
        double distance = birth->distance.data[cell];
        double coordinate = (distance - grid->first_distance) / grid->spacing;
        coordinate = MIN(MAX(coordinate, 0), (double)grid->count - 1);
        double window = MAX(1 - fabs(coordinate - (double)weighting->shell_index), 0);
        double edge_error = weighting->counts->edge_error.data[cell];
        double variance = expected * (1 + expected * fkp_factor) + edge_error * edge_error;
        double weight = expected > 0 ? window * expected / variance : 0;
        double square = weight * weight * expected * expected;
        weighting->contrast.data[cell] = (float)(weight * weighting->counts->excess.data[cell]);
        sums.square += square;
        sums.fourth_power += square * square;
        sums.distance += square * distance;
        sums.growth += square * birth->growth.factor.data[cell];
        sums.growth_rate += square * birth->growth.rate.data[cell];
        sums.shot_noise += weight * weight * expected;
    }
    weighting->plane_sums[x] = sums;
}

/* Sets weighting->contrast and the mean properties of `shell`. Returns the mean of w². */
static double weight_shell(shell_weighting_t *weighting, const mesh_context_t *context,
                           radial_shell_t *shell)
{
    const mesh_t *mesh = &context->mesh;
    parallel_for(mesh_context_get_execution(context), mesh->shape[0], weight_plane, weighting);
    shell_sums_t total = {};
    for (size_t x = 0; x < mesh->shape[0]; x++) {
        const shell_sums_t *plane = &weighting->plane_sums[x];
        total.square += plane->square;
        total.fourth_power += plane->fourth_power;
        total.distance += plane->distance;
        total.growth += plane->growth;
        total.growth_rate += plane->growth_rate;
        total.shot_noise += plane->shot_noise;
    }
    double cell_count = (double)mesh_get_cell_count(mesh);
    shell->volume_fraction = total.square * total.square / total.fourth_power / cell_count;
    shell->distance = total.distance / total.square;
    shell->growth = total.growth / total.square;
    shell->growth_rate = total.growth_rate / total.square;
    shell->shot_noise = total.shot_noise / total.square *
                        weighting->counts->groups.mean_square_weight * mesh_get_cell_volume(mesh);
    return total.square / cell_count;
}

/* Sets the two spectra of `shell`. Overwrites `contrast`. */
static void measure_spectra(const birth_counts_t *counts, const k_bins_t *bins,
                            mesh_field_t contrast, radial_shell_t *shell)
{
    const rsd_operator_t *rsd = counts->birth->rsd;
    mesh_modes_t modes = mesh_borrow_modes(counts->workspace);
    mesh_transform_forward(counts->context, contrast, modes);
    k_bins_compute_cross_power(bins, modes.data, modes.data, shell->power);
    if (rsd) {
        mesh_modes_t mu2_weighted_modes = mesh_borrow_modes(counts->workspace);
        rsd_apply_operator(rsd, counts->context, counts->workspace, contrast);
        mesh_transform_forward_filtered(counts->context, contrast, rsd->inverse_laplacian,
                                        MESH_OVERWRITE, mu2_weighted_modes);
        k_bins_compute_cross_power(bins, modes.data, mu2_weighted_modes.data,
                                   shell->mu2_weighted_power);
        mesh_return_modes(counts->workspace, mu2_weighted_modes);
    }
    mesh_return_modes(counts->workspace, modes);
}

static void average_linear_power(birth_shell_power_t *power, const birth_counts_t *counts,
                                 const k_bins_t *bins)
{
    const mesh_t *mesh = &bins->mesh;
    mesh_kernel_t windowed_power = mesh_borrow_kernel(counts->workspace);
    for (size_t mode = 0; mode < mesh_get_mode_count(mesh); mode++) {
        float amplitude = counts->birth->sqrt_power.data[mode] * counts->window.data[mode];
        windowed_power.data[mode] = amplitude * amplitude * (float)mesh_get_cell_volume(mesh);
    }
    k_bins_average_modes(bins, windowed_power.data, power->prior_power);
    mesh_return_kernel(counts->workspace, windowed_power);
    k_bins_average_modes(bins, counts->aliased_power.data, power->aliased_power);
    power->bin_count = bins->count;
    for (size_t bin = 0; bin < bins->count; bin++) {
        power->mean_k[bin] = bins->mean_k[bin];
        power->mode_counts[bin] = bins->mode_counts[bin];
    }
}

void birth_measure_shell_power(birth_shell_power_t *power, const birth_counts_t *counts,
                               const k_bins_t *bins)
{
    const survey_t *survey = counts->birth->survey;
    average_linear_power(power, counts, bins);
    power->shell_count = 0;
    mesh_field_t contrast = mesh_borrow_field(counts->workspace);
    shell_weighting_t weighting = {.birth = counts->birth, .contrast = contrast};
    for (size_t sample = 0; sample < survey->sample_count; sample++) {
        weighting.counts = &counts->samples[sample];
        weighting.grid = make_shell_grid(survey, &survey->samples[sample]);
        for (size_t i = 0; i < weighting.grid.count; i++) {
            radial_shell_t *shell = &power->shells[power->shell_count];
            shell->sample_index = sample;
            weighting.shell_index = i;
            double mean_square = weight_shell(&weighting, counts->context, shell);
            if (!(mean_square > 0))
                continue;
            mesh_scale_field(counts->context, 1 / sqrt(mean_square), contrast, contrast);
            measure_spectra(counts, bins, contrast, shell);
            power->shell_count++;
        }
    }
    mesh_return_field(counts->workspace, contrast);
}
