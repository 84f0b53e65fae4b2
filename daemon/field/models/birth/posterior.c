#include "field/models/birth/posterior.h"

#include "field/backend/cpu.h"
#include "field/models/birth/birth.h"
#include "field/models/birth/evolution.h"
#include "field/models/birth/hmc_target.h"

#include <stdlib.h>

static const chain_output_t OUTPUTS[BIRTH_OUTPUT_COUNT] = {
    {"initial", "", "linear density contrast, scaled to z = 0", 0},
    {"white_noise", "", "whitened initial field, with unit variance per cell", 0},
    {"final", "", "evolved density contrast in real space, at the tracers' epoch", 0},
    {"velocity_x", "km/s", "peculiar velocity along x", 0},
    {"velocity_y", "km/s", "peculiar velocity along y", 0},
    {"velocity_z", "km/s", "peculiar velocity along z", 0},
    {"lagrangian_position", "Mpc/h", "Lagrangian position of each tracer: x, y and z", 0},
    {"real_position", "Mpc/h", "real-space position of each tracer: x, y and z", 0},
};

static void add_fitted_parameter(chain_layout_t *layout, const char *name, double value)
{
    layout->fitted_parameters[layout->fitted_parameter_count++] =
        (chain_fitted_parameter_t){name, value};
}

static void list_fitted_parameters(const birth_posterior_t *posterior, chain_layout_t *layout)
{
    static const char *const NAMES[SURVEY_MAX_SAMPLES][3] = {
        {"bias", "bias_error", "bias_slope"},
        {"bias_1", "bias_error_1", "bias_slope_1"},
        {"bias_2", "bias_error_2", "bias_slope_2"},
        {"bias_3", "bias_error_3", "bias_slope_3"}};
    const birth_reconstruction_t *reconstruction = &posterior->reconstruction;
    const birth_response_t *response = &reconstruction->response;
    for (size_t i = 0; i < response->sample_count; i++) {
        add_fitted_parameter(layout, NAMES[i][0], response->samples[i].bias);
        add_fitted_parameter(layout, NAMES[i][1], response->samples[i].bias_error);
        add_fitted_parameter(layout, NAMES[i][2], response->samples[i].slope);
    }
    double hubble = posterior->birth.growth.effective.conformal_hubble;
    add_fitted_parameter(layout, "bias_curvature", response->higher_derivative_bias);
    add_fitted_parameter(layout, "velocity_dispersion", response->virial_dispersion * hubble);
    add_fitted_parameter(layout, "shot_noise_ratio", response->shot_noise_ratio);
    add_fitted_parameter(layout, "noise_tilt", response->noise_tilt);
    add_fitted_parameter(layout, "model_noise", response->model_noise);
    add_fitted_parameter(layout, "displacement_error", response->displacement_dispersion);
    add_fitted_parameter(layout, "loop_rounds", (double)reconstruction->iteration_count);
    add_fitted_parameter(layout, "loop_last_change", reconstruction->last_rms_change);
}

static void fill_layout(const birth_posterior_t *posterior, chain_layout_t *layout)
{
    const mcmc_settings_t *sampler = &posterior->sampler;
    layout->mesh = posterior->birth.survey->mesh;
    layout->sampler = *sampler;
    layout->is_preparation_unconverged =
        !birth_is_reconstruction_converged(&posterior->reconstruction);
    if (sampler->integrator)
        layout->expected_warmup = mcmc_estimate_warmup(sampler);
    layout->output_count = BIRTH_OUTPUT_COUNT;
    for (size_t i = 0; i < BIRTH_OUTPUT_COUNT; i++) {
        layout->outputs[i] = OUTPUTS[i];
        if (i >= BIRTH_LAGRANGIAN_POSITION)
            layout->outputs[i].length = birth_get_position_length(posterior->birth.survey);
    }
    list_fitted_parameters(posterior, layout);
}

void birth_init_posterior(birth_posterior_t *posterior, const chain_input_t *input)
{
    birth_init_context(&posterior->birth, input, &posterior->workspace);
    birth_init_reconstruction(&posterior->reconstruction, &posterior->birth, &posterior->workspace);
}

void birth_destroy_posterior(void *posterior)
{
    mesh_workspace_release(&((birth_posterior_t *)posterior)->workspace);
    free(posterior);
}

static birth_posterior_t *allocate_posterior(const chain_input_t *input, error_info_t *error)
{
    mcmc_settings_t sampler = input->sampler;
    if (mcmc_has_explicit_settings(&sampler) && !birth_resolve_hmc_settings(&sampler, error))
        return nullptr;
    birth_posterior_t *posterior = malloc(sizeof *posterior);
    if (!posterior) {
        error_set_no_memory(error);
        return nullptr;
    }
    backend_t backend = backend_make_cpu(nullptr);
    *posterior = (birth_posterior_t){
        .workspace = mesh_workspace_make(&input->survey->mesh, &backend), .sampler = sampler};
    birth_init_posterior(posterior, input);
    if (mesh_workspace_check(&posterior->workspace, error))
        return posterior;
    birth_destroy_posterior(posterior);
    return nullptr;
}

void *birth_prepare_posterior(const chain_input_t *input, const execution_context_t *execution,
                              chain_layout_t *layout, error_info_t *error)
{
    birth_posterior_t *posterior = allocate_posterior(input, error);
    if (!posterior)
        return nullptr;
    if (!birth_run_reconstruction(&posterior->reconstruction, &posterior->birth, input->observer,
                                  execution, error)) {
        birth_destroy_posterior(posterior);
        return nullptr;
    }
    fill_layout(posterior, layout);
    return posterior;
}

void birth_serialize_posterior(void *posterior, serializer_t *serializer)
{
    birth_posterior_t *prepared = posterior;
    birth_serialize_reconstruction(&prepared->reconstruction, &prepared->birth, serializer);
}

void *birth_restore_posterior(const chain_input_t *input, const execution_context_t *,
                              serializer_t *stored, chain_layout_t *layout, error_info_t *error)
{
    birth_posterior_t *posterior = allocate_posterior(input, error);
    if (!posterior)
        return nullptr;
    birth_serialize_posterior(posterior, stored);
    if (stored->has_failed) {
        birth_destroy_posterior(posterior);
        return nullptr;
    }
    fill_layout(posterior, layout);
    return posterior;
}
