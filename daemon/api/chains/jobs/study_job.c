#include "api/chains/jobs/study_job.h"

#include "api/chains/request.h"
#include "common/macros.h"
#include "common/text/json.h"
#include "field/chain/sampler_benchmark.h"

constexpr size_t MAX_GRID_LENGTH = 16;
constexpr size_t MAX_EXTRA_SAMPLERS = 32;
constexpr int DEFAULT_STEP_COUNT = 10;

typedef struct {
    chain_benchmark_config_t config;
    lognormal_options_t options;
    size_t sampler_count;
    mcmc_settings_t samplers[MAX_GRID_LENGTH * MAX_GRID_LENGTH + MAX_EXTRA_SAMPLERS];
} study_request_t;

/* Adds the grid of Hernández-Sánchez et al. (2019) over "i" and "step": the mass is the inverse
 * prior, and each trajectory is randomised. i = 0 selects the leapfrog integrator. */
static void parse_sampler_grid(study_request_t *request, json_reader_t *reader)
{
    static const double DEFAULT_REPEAT_COUNTS[] = {0, 1, 2, 3};
    static const double DEFAULT_STEP_SIZES[] = {0.06, 0.12, 0.24};
    arena_t arena = {};
    size_t row_count = 0;
    size_t column_count = 0;
    const double *repeat_counts = json_read_reals(reader, "i", MAX_GRID_LENGTH, &arena, &row_count);
    const double *step_sizes =
        json_read_reals(reader, "step", MAX_GRID_LENGTH, &arena, &column_count);
    if (!json_read_value(reader, "i"))
        repeat_counts = DEFAULT_REPEAT_COUNTS, row_count = ARRAY_SIZE(DEFAULT_REPEAT_COUNTS);
    if (!json_read_value(reader, "step"))
        step_sizes = DEFAULT_STEP_SIZES, column_count = ARRAY_SIZE(DEFAULT_STEP_SIZES);
    size_t step_count = (size_t)json_read_integer(reader, "steps", DEFAULT_STEP_COUNT, 1, 1000);
    for (size_t index = 0; index < row_count * column_count; index++) {
        double repeat_count = repeat_counts[index / column_count];
        double step_size = step_sizes[index % column_count];
        if (!(repeat_count >= 0 && repeat_count <= MCMC_MAX_REPEATS &&
              repeat_count == floor(repeat_count)))
            json_reader_reject(reader, "i", "must contain integers from 0 to %d, not %g",
                               MCMC_MAX_REPEATS, repeat_count);
        else if (!(step_size > 0 && step_size <= 10))
            json_reader_reject(reader, "step", "must contain numbers in (0, 10], not %g",
                               step_size);
        else
            request->samplers[request->sampler_count++] =
                (mcmc_settings_t){.integrator = repeat_count > 0 ? "fourth-order" : "leapfrog",
                                  .repeat_count = (size_t)repeat_count,
                                  .mass = "prior",
                                  .step_size = step_size,
                                  .step_count = step_count,
                                  .randomise = true,
                                  .warmup_iterations = 1};
    }
    arena_release(&arena);
}

static bool parse_extra_samplers(study_request_t *request, const json_t *extra_samplers,
                                 error_info_t *error)
{
    if (!extra_samplers) {
        request->samplers[request->sampler_count++] =
            (mcmc_settings_t){.integrator = "leapfrog", .mass = "prior"};
        request->samplers[request->sampler_count++] = (mcmc_settings_t){};
    }
    if (json_array_size(extra_samplers) > MAX_EXTRA_SAMPLERS)
        return fail_invalid_field(error, "samplers",
                                  "\"samplers\" has %zu elements; the limit is %zu",
                                  json_array_size(extra_samplers), MAX_EXTRA_SAMPLERS);
    for (size_t i = 0; i < json_array_size(extra_samplers); i++) {
        if (!json_is_object(json_array_get(extra_samplers, i)))
            return fail_invalid_field(error, "samplers",
                                      "element %zu of \"samplers\" must be an object", i);
        if (!chain_parse_sampler(&request->samplers[request->sampler_count++],
                                 json_array_get(extra_samplers, i), "samplers", error))
            return false;
    }
    return request->sampler_count > 0 ||
           fail_invalid_field(error, "samplers",
                              "the study has no samplers: \"samplers\" and the grid of \"i\" and "
                              "\"step\" are both empty");
}

static bool parse_study_request(study_request_t *request, const json_t *json, error_info_t *error)
{
    static const char *const MODELS[] = {"lognormal"};
    json_reader_t reader = json_reader_init(json, nullptr);
    request->sampler_count = 0;
    request->config =
        (chain_benchmark_config_t){.model = &LOGNORMAL_MODEL, .seed = json_read_seed(&reader, 1)};
    request->config.draw_count = (size_t)json_read_integer(
        &reader, "samples", 100, MCMC_MIN_DIAGNOSTIC_DRAWS, CHAIN_MAX_SAMPLES);
    request->config.max_gradients =
        (size_t)json_read_integer(&reader, "max_gradients", 10000, 1, 100000);
    JSON_READ_CHOICE(&reader, "model", 0, MODELS);
    parse_sampler_grid(request, &reader);
    chain_setup_mark_known_fields(&reader);
    const json_t *extra_samplers = json_read_array(&reader, "samplers");
    const json_t *likelihood = json_read_object(&reader, "likelihood");
    return json_reader_finish(&reader, error) &&
           parse_extra_samplers(request, extra_samplers, error) &&
           chain_parse_likelihood(&request->options, likelihood, error);
}

static void attach_setup(study_request_t *request, const chain_setup_t *setup)
{
    request->config.input = (chain_input_t){.cosmology = &setup->cosmology,
                                            .spectrum = &setup->linear_power,
                                            .survey = setup->survey,
                                            .options = &request->options};
}

static bool plan_study(job_t *job, job_plan_t *plan, error_info_t *error)
{
    study_request_t request;
    chain_setup_t setup = {};
    bool ok = parse_study_request(&request, job_get_request(job), error) &&
              chain_setup_estimate_size(&setup, job, &plan->memory_bytes, error);
    if (ok) {
        attach_setup(&request, &setup);
        plan->memory_bytes +=
            chain_estimate_bytes(request.config.model, &request.config.input, &setup.survey->mesh,
                                 1, request.config.draw_count + request.config.max_gradients);
    }
    chain_setup_release(&setup);
    return ok;
}

static json_t *describe_result(const chain_benchmark_result_t *result)
{
    double gradients_per_iteration = result->gradients_per_iteration;
    json_t *row = chain_describe_sampler(&result->sampler);
    json_set_member(&row, "converged", json_boolean(result->has_converged));
    json_set_member(&row, "iterations", json_integer((json_int_t)result->iteration_count));
    json_set_member(&row, "gradients", json_integer((json_int_t)result->gradient_count));
    json_set_member(&row, "seconds", json_create_number(result->seconds));
    json_set_member(&row, "mean_step", json_create_number(result->step_size));
    json_set_member(&row, "acceptance", json_create_number(result->acceptance));
    json_set_member(&row, "gradients_per_iteration", json_create_number(gradients_per_iteration));
    json_set_member(&row, "correlation_length",
                    json_create_number(result->cell_correlation_length));
    json_set_member(&row, "power_correlation_length",
                    json_create_number(result->power_correlation_length));
    json_set_member(&row, "gradients_per_sample",
                    json_create_number(gradients_per_iteration * result->cell_correlation_length));
    json_set_member(&row, "power_gradients_per_sample",
                    json_create_number(gradients_per_iteration * result->power_correlation_length));
    return row;
}

/* Publishes the completed rows as the job's status, and finally as its result. */
static bool run_samplers(job_t *job, chain_benchmark_t *benchmark, const study_request_t *request,
                         error_info_t *error)
{
    json_t *rows = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < request->sampler_count; i++) {
        chain_benchmark_result_t result;
        ok = execution_report_progress(job_get_execution(job), "comparing",
                                       (double)i / (double)request->sampler_count, error) &&
             chain_benchmark_run_sampler(benchmark, &request->samplers[i], &result, error);
        if (ok)
            json_append_element(&rows, describe_result(&result));
        job_set_status(job, json_pack("{so}", "rows", json_deep_copy(rows)));
    }
    json_t *result =
        json_pack("{so sI}", "rows", rows, "gradients", (json_int_t)benchmark->gradient_count);
    job_set_status(job, nullptr);
    job_set_result(job, result);
    return ok && (result || fail_no_memory(error));
}

static bool run_study(job_t *job, error_info_t *error)
{
    study_request_t request;
    chain_setup_t setup = {};
    chain_benchmark_t benchmark = {};
    bool ok =
        parse_study_request(&request, job_get_request(job), error) &&
        chain_setup_build(&setup, job, error) &&
        execution_report_progress(job_get_execution(job), "finding the equilibrium", 0, error);
    attach_setup(&request, &setup);
    ok = ok && chain_benchmark_init(&benchmark, &request.config, job_get_execution(job), error) &&
         run_samplers(job, &benchmark, &request, error);
    chain_benchmark_release(&benchmark);
    chain_setup_release(&setup);
    return ok;
}

const job_kind_t STUDY_JOB = {
    .name = "study", .plan = plan_study, .run = run_study, .job_class = JOB_CLASS_LONG};
