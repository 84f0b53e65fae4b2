#include "field/models/lognormal/lognormal.h"

#include "common/macros.h"
#include "common/text/suggestion.h"
#include "field/chain/monitor.h"
#include "field/mesh/gaussian_field.h"
#include "field/models/lognormal/chain_state.h"
#include "field/models/lognormal/mass_fourier.h"
#include "field/models/lognormal/mass_local.h"
#include "field/survey/survey.h"

#include <gsl/gsl_statistics_float.h>
#include <stdlib.h>

static const chain_output_t OUTPUTS[] = {
    {"initial", "", "the Gaussian field s over the growth factor", 0},
    {"final", "", "the density contrast exp(s - variance / 2) - 1", 0},
};

static const struct {
    const char *name;
    const lognormal_mass_t *mass;
} MASSES[] = {{"prior", &LOGNORMAL_PRIOR_MASS},
              {"fourier", &LOGNORMAL_FOURIER_MASS},
              {"local", &LOGNORMAL_LOCAL_MASS}};

/* Above this b σ, the dynamic range of exp(b s) exceeds single precision. */
constexpr double MAX_LOG_RATE_SD = 8;

/* Sums over all cells. */
typedef struct {
    double completeness;
    double squared_completeness;
    double pair_count; /* Σ N (N − 1) */
} count_sums_t;

typedef struct {
    lognormal_problem_t problem; /* must be first: replicas receive this struct as a problem */
    float *power;
    float *counts;
    float *unit_completeness; /* one plane of ones, for a periodic box */
    count_sums_t sums;
    double total_count;      /* Σ N */
    double unobserved_count; /* tracers in cells of zero completeness */
} lognormal_model_t;

static const lognormal_mass_t *find_mass(const char *name, error_info_t *error)
{
    int index = LOOKUP_NAME(MASSES, name, "mass", error);
    if (index >= 0)
        return MASSES[index].mass;
    error_set_field(error, "mass");
    return nullptr;
}

bool lognormal_validate_sampler(const mcmc_settings_t *settings, error_info_t *error)
{
    return (!settings->mass || find_mass(settings->mass, error)) &&
           mcmc_validate_settings(settings, error);
}

static size_t estimate_bytes(const chain_input_t *input, size_t replica_count,
                             size_t *output_length)
{
    const mesh_t *mesh = &input->survey->mesh;
    error_info_t ignored_error; /* prepare_posterior reports an unknown mass */
    const lognormal_mass_t *mass =
        input->sampler.mass ? find_mass(input->sampler.mass, &ignored_error) : nullptr;
    *output_length = ARRAY_SIZE(OUTPUTS) * mesh_get_cell_count(mesh);
    return (mesh_get_cell_count(mesh) + mesh_get_mode_count(mesh)) * sizeof(float) +
           replica_count *
               lognormal_estimate_replica_bytes(mesh, mass ? mass : &LOGNORMAL_LOCAL_MASS);
}

static void destroy_posterior(void *posterior)
{
    lognormal_model_t *model = posterior;
    free(model->power);
    free(model->counts);
    free(model->unit_completeness);
    free(model);
}

/* Returns Σw / Σw². A sum of weights multiplied by this has a variance equal to its mean, like a
 * Poisson count, for any normalisation of the weights. */
static double compute_count_per_weight(const tracer_set_t *tracers)
{
    double sum = 0;
    double sum_of_squares = 0;
    for (size_t i = 0; i < tracers->count; i++) {
        sum += tracers->weights[i];
        sum_of_squares += (double)tracers->weights[i] * tracers->weights[i];
    }
    return sum_of_squares > 0 ? sum / sum_of_squares : 1;
}

/* Excludes tracers in cells of zero completeness, whose likelihood would be zero. */
static void count_tracers(lognormal_model_t *model, const mesh_t *mesh,
                          const tracer_sample_t *sample)
{
    double count_per_weight = compute_count_per_weight(&sample->tracers);
    model->problem.count_per_density = count_per_weight * mesh_get_cell_volume(mesh);
    for (size_t i = 0; i < sample->tracers.count; i++) {
        size_t cell = mesh_find_cell(mesh, sample->tracers.positions[i]);
        if (sample->completeness && !(sample->completeness[cell] > 0)) {
            model->unobserved_count++;
            continue;
        }
        model->counts[cell] += (float)(count_per_weight * sample->tracers.weights[i]);
        model->total_count += count_per_weight * sample->tracers.weights[i];
    }
}

static bool init_fields(lognormal_model_t *model, const chain_input_t *input, error_info_t *error)
{
    const mesh_t *mesh = &input->survey->mesh;
    const tracer_sample_t *sample = &input->survey->samples[0];
    size_t plane_cell_count = mesh_get_plane_cell_count(mesh);
    double growth = cosmology_compute_growth(input->cosmology, sample->redshift).factor;
    model->power = chain_tabulate_power(input->spectrum, growth * growth, mesh, error);
    model->counts = calloc(mesh_get_cell_count(mesh), sizeof *model->counts);
    model->unit_completeness = malloc(plane_cell_count * sizeof *model->unit_completeness);
    if (!model->power || !model->counts || !model->unit_completeness)
        return fail_no_memory(error);
    for (size_t i = 0; i < plane_cell_count; i++)
        model->unit_completeness[i] = 1;
    count_tracers(model, mesh, sample);
    float min_power;
    float max_power;
    gsl_stats_float_minmax(&min_power, &max_power, model->power + 1, 1,
                           mesh_get_mode_count(mesh) - 1);
    model->problem.growth = growth;
    model->problem.posterior = (lognormal_posterior_t){
        .mesh = *mesh,
        .power = model->power,
        .counts = model->counts,
        .completeness = sample->completeness ? sample->completeness : model->unit_completeness,
        .completeness_stride = sample->completeness ? plane_cell_count : 0,
        .variance = mesh_compute_cell_variance(mesh, model->power),
        .min_mode_variance = min_power / (float)mesh_get_cell_volume(mesh),
        .max_mode_variance = max_power / (float)mesh_get_cell_volume(mesh)};
    return model->total_count > 0 ||
           fail_invalid_field(error, "tracers",
                              "none of the %zu tracers is in a cell with a completeness above 0",
                              sample->tracers.count);
}

static count_sums_t compute_count_sums(const lognormal_posterior_t *posterior)
{
    size_t plane_cell_count = mesh_get_plane_cell_count(&posterior->mesh);
    count_sums_t sums = {};
    for (size_t x = 0; x < posterior->mesh.shape[0]; x++)
        for (size_t i = 0; i < plane_cell_count; i++) {
            double completeness = posterior->completeness[x * posterior->completeness_stride + i];
            double count = posterior->counts[x * plane_cell_count + i];
            sums.completeness += completeness;
            sums.squared_completeness += completeness * completeness;
            sums.pair_count += count * (count - 1);
        }
    return sums;
}

/* Solves ⟨N (N − 1)⟩ = (N̄ R)² exp(b²σ²) (1 + 1/β) for b, and clamps it to [0.5, 4]. */
static double estimate_bias(const lognormal_posterior_t *posterior, const count_sums_t *sums,
                            double mean_count)
{
    double unclustered_pair_count =
        mean_count * mean_count * sums->squared_completeness * (1 + 1 / posterior->beta);
    double log_excess = log(fmax(sums->pair_count / unclustered_pair_count, 1));
    return fmin(fmax(sqrt(log_excess / posterior->variance), 0.5), 4);
}

static bool init_parameters(lognormal_model_t *model, const chain_input_t *input,
                            error_info_t *error)
{
    lognormal_posterior_t *posterior = &model->problem.posterior;
    const lognormal_options_t *options = input->options;
    model->sums = compute_count_sums(posterior);
    double mean_count = options->mean_density > 0
                            ? options->mean_density * model->problem.count_per_density
                            : model->total_count / model->sums.completeness;
    double bias = input->survey->samples[0].bias.value;
    posterior->beta = options->beta > 0 ? options->beta : INFINITY;
    posterior->is_sampled[LOGNORMAL_LOG_BIAS] = isnan(bias);
    posterior->is_sampled[LOGNORMAL_LOG_MEAN_COUNT] = options->is_mean_density_sampled;
    if (isnan(bias))
        bias = estimate_bias(posterior, &model->sums, mean_count);
    posterior->parameters[LOGNORMAL_LOG_BIAS] = log(bias);
    posterior->parameters[LOGNORMAL_LOG_MEAN_COUNT] = log(mean_count);
    if (bias * sqrt(posterior->variance) > MAX_LOG_RATE_SD)
        return fail_invalid_field(
            error, "box.size",
            "the bias (%g) times the field's standard deviation in cells of %g Mpc/h (%.3g) "
            "exceeds %g; use larger cells, and check that \"box.size\" is in Mpc/h",
            bias, mesh_get_spacing(&posterior->mesh, 0), sqrt(posterior->variance),
            MAX_LOG_RATE_SD);
    return true;
}

/* A gradient costs about twice as much with the local mass. That mass is faster overall if the
 * counts constrain individual cells tightly, or if a mask makes the variance of the large modes
 * non-uniform. It is also the only mass under which the field follows a sampled parameter. The
 * thresholds are the break-even points measured by bench/sampler/masses.c. */
static const char *choose_default_mass(const lognormal_model_t *model)
{
    const lognormal_posterior_t *posterior = &model->problem.posterior;
    const count_sums_t *sums = &model->sums;
    double squared_bias = exp(2 * posterior->parameters[LOGNORMAL_LOG_BIAS]);
    double neighbour_count = fmin(sums->pair_count / model->total_count, posterior->beta);
    double observed_mean_count = exp(posterior->parameters[LOGNORMAL_LOG_MEAN_COUNT]) *
                                 sums->squared_completeness / sums->completeness;
    bool has_dense_peaks = squared_bias * neighbour_count * posterior->variance > 4;
    bool is_non_uniform = posterior->completeness_stride > 0 &&
                          squared_bias * observed_mean_count * posterior->max_mode_variance > 10;
    bool has_sampled_parameter = posterior->is_sampled[LOGNORMAL_LOG_BIAS] ||
                                 posterior->is_sampled[LOGNORMAL_LOG_MEAN_COUNT];
    return has_dense_peaks || is_non_uniform || has_sampled_parameter ? "local" : "fourier";
}

/* Replaces the defaults in `settings`, and sets the problem's mass. */
static bool resolve_sampler(lognormal_model_t *model, mcmc_settings_t *settings,
                            error_info_t *error)
{
    if (!lognormal_validate_sampler(settings, error)) {
        error_prefix_field(error, "sampler");
        return false;
    }
    if (!settings->mass)
        settings->mass = choose_default_mass(model);
    model->problem.mass = find_mass(settings->mass, error);
    if (model->problem.mass)
        mcmc_resolve_settings(settings, model->problem.mass->is_whitening);
    return model->problem.mass != nullptr;
}

static void fill_layout(const lognormal_model_t *model, chain_layout_t *layout)
{
    const lognormal_problem_t *problem = &model->problem;
    const lognormal_posterior_t *posterior = &problem->posterior;
    const chain_fitted_parameter_t parameters[LOGNORMAL_PARAMETER_COUNT] = {
        {"bias", exp(posterior->parameters[LOGNORMAL_LOG_BIAS])},
        {"mean_density",
         exp(posterior->parameters[LOGNORMAL_LOG_MEAN_COUNT]) / problem->count_per_density}};
    const chain_fitted_parameter_t constants[] = {
        {"growth_factor", problem->growth},
        {"cell_variance", posterior->variance},
        {"tracers_in_unobserved_cells", model->unobserved_count}};
    layout->mesh = posterior->mesh;
    layout->expected_warmup = mcmc_estimate_warmup(&layout->sampler);
    for (size_t i = 0; i < ARRAY_SIZE(OUTPUTS); i++)
        layout->outputs[layout->output_count++] = OUTPUTS[i];
    for (size_t i = 0; i < LOGNORMAL_PARAMETER_COUNT; i++)
        if (posterior->is_sampled[i])
            layout->parameters[layout->parameter_count++] = parameters[i].name;
        else
            layout->fitted_parameters[layout->fitted_parameter_count++] = parameters[i];
    for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
        layout->fitted_parameters[layout->fitted_parameter_count++] = constants[i];
}

static void *prepare_posterior(const chain_input_t *input,
                               const execution_context_t * /*execution*/, chain_layout_t *layout,
                               error_info_t *error)
{
    if (input->survey->sample_count != 1) {
        error_set(error, ERROR_INVALID_INPUT,
                  "model \"lognormal\" accepts 1 sample in \"tracers\", not %zu",
                  input->survey->sample_count);
        error_set_field(error, "tracers");
        return nullptr;
    }
    lognormal_model_t *model = calloc(1, sizeof *model);
    if (!model) {
        error_set_no_memory(error);
        return nullptr;
    }
    layout->sampler = input->sampler;
    if (!init_fields(model, input, error) || !init_parameters(model, input, error) ||
        !resolve_sampler(model, &layout->sampler, error)) {
        destroy_posterior(model);
        return nullptr;
    }
    fill_layout(model, layout);
    return model;
}

const chain_model_t LOGNORMAL_MODEL = {
    .estimate_bytes = estimate_bytes,
    .prepare_posterior = prepare_posterior,
    .destroy_posterior = destroy_posterior,
    .create_replica = lognormal_replica_create,
    .destroy_replica = lognormal_replica_destroy,
    .hmc = &LOGNORMAL_HMC_HOOKS,
    .get_output = lognormal_replica_get_output,
    .serialize_replica = lognormal_replica_serialize,
};
