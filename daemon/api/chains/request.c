#include "api/chains/request.h"

#include "common/macros.h"
#include "common/text/json.h"
#include "field/chain/convergence.h"

#include <string.h>

constexpr int DEFAULT_REPLICAS = 2;
constexpr int DEFAULT_SAMPLES = 200;
constexpr int DEFAULT_KEEP = 10;
constexpr int DEFAULT_MAX_SAMPLES = 10000;
constexpr int MAX_STEP_COUNT = 10000;

bool chain_parse_sampler(mcmc_settings_t *sampler, const json_t *json, const char *path,
                         error_info_t *error)
{
    json_reader_t reader = json_reader_init(json, path);
    *sampler = (mcmc_settings_t){};
    sampler->integrator = json_read_string(&reader, "integrator", nullptr);
    sampler->repeat_count = (size_t)json_read_integer(&reader, "i", 0, 1, MCMC_MAX_REPEATS);
    sampler->mass = json_read_string(&reader, "mass", nullptr);
    if (json_read_value(&reader, "split"))
        sampler->split = json_read_bool(&reader, "split", false) ? MCMC_SPLIT_ON : MCMC_SPLIT_OFF;
    sampler->step_size = json_read_real(&reader, "step", 0, 1e-9, 10);
    sampler->step_count = (size_t)json_read_integer(&reader, "steps", 0, 1, MAX_STEP_COUNT);
    sampler->randomise = json_read_bool(&reader, "randomise", false);
    sampler->target_acceptance = json_read_real(&reader, "target_acceptance", 0, 0.1, 0.99);
    sampler->warmup_iterations =
        (size_t)json_read_integer(&reader, "warmup", 0, 1, CHAIN_MAX_SAMPLES);
    if (sampler->step_size > 0 && sampler->target_acceptance > 0)
        json_reader_reject(&reader, "target_acceptance",
                           "cannot be combined with a fixed \"step\"");
    if (sampler->randomise && (sampler->step_size == 0 || sampler->step_count == 0))
        json_reader_reject(&reader, "randomise", "requires \"step\" and \"steps\" as upper bounds");
    if (!json_reader_finish(&reader, error))
        return false;
    if (lognormal_validate_sampler(sampler, error))
        return true;
    error_prefix_field(error, path);
    return false;
}

static json_t *encode_optional_real(double value)
{
    return json_create_number(value > 0 ? value : NAN);
}

static json_t *encode_optional_count(size_t count)
{
    return count ? json_integer((json_int_t)count) : json_null();
}

json_t *chain_describe_sampler(const mcmc_settings_t *sampler)
{
    if (!sampler->integrator)
        return json_null();
    return json_pack("{ss so ss? sb so so sb}", "integrator", sampler->integrator, "i",
                     encode_optional_count(sampler->repeat_count), "mass", sampler->mass, "split",
                     sampler->split == MCMC_SPLIT_ON, "step",
                     encode_optional_real(sampler->step_size), "steps",
                     encode_optional_count(sampler->step_count), "randomise", sampler->randomise);
}

bool chain_parse_likelihood(lognormal_options_t *options, const json_t *json, error_info_t *error)
{
    static const char *const KINDS[] = {"poisson", "negative-binomial"};
    json_reader_t reader = json_reader_init(json, "likelihood");
    *options = (lognormal_options_t){.beta = json_read_real(&reader, "beta", 0, 1e-2, 1e9)};
    bool is_overdispersed = JSON_READ_CHOICE(&reader, "kind", options->beta > 0, KINDS);
    if (is_overdispersed != (options->beta > 0))
        json_reader_reject(&reader, "beta",
                           "must be given if and only if \"kind\" is \"negative-binomial\"");
    const char *keyword = json_string_value(json_read_value(&reader, "mean_density"));
    options->is_mean_density_sampled = keyword != nullptr;
    if (!keyword)
        options->mean_density = json_read_real(&reader, "mean_density", 0, 1e-12, 1e6);
    else if (strcmp(keyword, "sample") != 0)
        json_reader_reject(&reader, "mean_density",
                           "must be a number in (h/Mpc)^3, or \"sample\"; got \"%.100s\"", keyword);
    return json_reader_finish(&reader, error);
}

static void parse_model(chain_request_t *request, json_reader_t *reader)
{
    size_t model_index = (size_t)JSON_READ_CHOICE(reader, "model", 0, CHAIN_MODELS);
    request->model = &CHAIN_MODELS[model_index];
    for (size_t i = 0; i < ARRAY_SIZE(CHAIN_MODELS); i++)
        if (json_read_object(reader, CHAIN_MODELS[i].options_field) && i != model_index)
            json_reader_reject(reader, CHAIN_MODELS[i].options_field,
                               "belongs to the model \"%s\", not \"%s\"", CHAIN_MODELS[i].name,
                               request->model->name);
}

static void parse_draw_counts(chain_request_t *request, json_reader_t *reader)
{
    int64_t draw_count =
        json_read_integer(reader, "samples", DEFAULT_SAMPLES, 1, CHAIN_MAX_SAMPLES);
    int64_t keep_count = json_read_integer(reader, "keep", DEFAULT_KEEP, 0, CHAIN_MAX_SAMPLES);
    int64_t max_draw_count =
        json_read_integer(reader, "max_samples", DEFAULT_MAX_SAMPLES, 1, CHAIN_MAX_SAMPLES);
    request->thinning =
        chain_thinning_make((size_t)draw_count, (size_t)MIN(keep_count, draw_count));
    request->target_ess = json_read_real(reader, "target_ess", 0, 1, 1e7);
    request->max_draw_count =
        (size_t)(request->target_ess > 0 ? MAX(max_draw_count, draw_count) : draw_count);
    if (request->target_ess == 0 && json_read_value(reader, "max_samples"))
        json_reader_reject(reader, "max_samples", "requires \"target_ess\"");
}

bool chain_parse_request(chain_request_t *request, const json_t *json, error_info_t *error)
{
    json_reader_t reader = json_reader_init(json, nullptr);
    *request = (chain_request_t){.name = json_read_required_string(&reader, "name")};
    request->replica_count =
        (size_t)json_read_integer(&reader, "replicas", DEFAULT_REPLICAS, 1, CHAIN_MAX_REPLICAS);
    request->seed = json_read_seed(&reader, 1);
    parse_model(request, &reader);
    parse_draw_counts(request, &reader);
    chain_setup_mark_known_fields(&reader);
    /* The queue parses these two. Marking them as known includes them in suggestions. */
    json_read_value(&reader, "replace");
    json_read_value(&reader, "executor");
    const json_t *sampler = json_read_object(&reader, "sampler");
    const json_t *likelihood = json_read_object(&reader, "likelihood");
    return json_reader_finish(&reader, error) &&
           chain_parse_sampler(&request->sampler, sampler, "sampler", error) &&
           chain_parse_likelihood(&request->lognormal_options, likelihood, error);
}

chain_input_t chain_make_input(const chain_request_t *request, const chain_setup_t *setup)
{
    return (chain_input_t){.cosmology = &setup->cosmology,
                           .spectrum = &setup->linear_power,
                           .survey = setup->survey,
                           .options = request->model->get_options(request, setup),
                           .sampler = request->sampler};
}
