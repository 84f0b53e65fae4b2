#include "api/chains/analysis/environment_job.h"

#include "api/chains/analysis/chain_reader.h"
#include "common/macros.h"
#include "field/analysis/cosmic_web.h"
#include "field/analysis/environment.h"

typedef enum {
    DENSITY_MEAN,
    DENSITY_SD,
    WEB_CLASS,
    WEB_PROBABILITY,
    ENVIRONMENT_COLUMN_COUNT,
} environment_column_t;

static const interpolated_field_t COLUMNS[ENVIRONMENT_COLUMN_COUNT] = {
    {"density_mean", .description = "posterior mean of the matter density over its cosmic mean"},
    {"density_sd", .description = "posterior sd of that density"},
    {"web_class", .description = "class of the posterior mean in the cosmic web",
     .kind = INTERPOLATION_NEAREST, .labels = COSMIC_WEB_CLASS_NAMES},
    {"web_probability", .description = "fraction of the kept samples that have this class",
     .kind = INTERPOLATION_NEAREST},
};

/* Memory for the batches of the input and output catalogues. */
constexpr size_t BATCH_BYTES = 64 << 20;

typedef struct {
    job_t *job;
    const char *catalogue_name, *output_name;
    environment_options_t options;
    chain_reader_t reader;
    field_interpolator_t interpolator;
} environment_job_t;

/* Parses the request and opens the chain. Close environment->reader even on failure. */
static bool open_environment_job(environment_job_t *environment, job_t *job, error_info_t *error)
{
    /* chain_reader_init_interpolator parses these once the chain is open. */
    static const char *const POSITION_FIELDS[] = {
        "position", "sky", "coordinates", "frame", "redshift_unit", "angle_unit", "line_of_sight"};
    json_reader_t request = json_reader_init(job_get_request(job), nullptr);
    const char *chain_name = json_read_required_string(&request, "chain");
    *environment = (environment_job_t){
        .job = job,
        .catalogue_name = json_read_required_string(&request, "catalogue"),
        .output_name = json_read_required_string(&request, "output"),
        .options = {.smoothing_radius = json_read_real(&request, "smoothing", 0, 0, 1000),
                    .web_threshold = json_read_real(&request, "threshold", 0.2, -10, 10)}};
    for (size_t i = 0; i < ARRAY_SIZE(POSITION_FIELDS); i++)
        json_read_value(&request, POSITION_FIELDS[i]);
    if (!json_reader_finish(&request, error))
        return false;
    const resource_t *chain = job_open_input(job, RESOURCE_CHAIN, chain_name, error);
    field_interpolator_t *interpolator = &environment->interpolator;
    if (!chain || !chain_reader_open(&environment->reader, chain, error) ||
        !chain_reader_init_interpolator(&environment->reader, &request, interpolator, error))
        return false;
    for (size_t i = 0; i < ENVIRONMENT_COLUMN_COUNT; i++)
        interpolator->fields[interpolator->field_count++] = COLUMNS[i];
    return chain_require_draws(stored_chain_collect_draws(&environment->reader.chain).draw_count, 2,
                               error);
}

static batch_reader_t *open_output_rows(environment_job_t *environment, error_info_t *error)
{
    batch_reader_t *rows =
        job_open_catalogue(environment->job, environment->catalogue_name, nullptr, error);
    return rows ? interpolator_open_reader(&environment->interpolator, rows,
                                           job_get_execution(environment->job), error)
                : nullptr;
}

static size_t estimate_job_bytes(const survey_t *survey)
{
    size_t cell_count = mesh_get_cell_count(&survey->mesh);
    size_t field_count = ENVIRONMENT_COLUMN_COUNT + 3; /* and the velocity's components */
    size_t statistic_read_bytes = chain_estimate_moments_bytes(cell_count);
    return environment_estimate_bytes(&survey->mesh) + field_count * cell_count * sizeof(float) +
           statistic_read_bytes + survey->arena.byte_count + BATCH_BYTES;
}

static bool plan_environment_job(job_t *job, job_plan_t *plan, error_info_t *error)
{
    environment_job_t environment;
    batch_reader_t *rows = open_environment_job(&environment, job, error)
                               ? open_output_rows(&environment, error)
                               : nullptr;
    bool ok = rows != nullptr;
    if (ok)
        *plan = (job_plan_t){.memory_bytes = estimate_job_bytes(environment.reader.setup.survey),
                             .output_kind = RESOURCE_CATALOGUE,
                             .output_name = environment.output_name};
    batch_reader_close(rows);
    chain_reader_close(&environment.reader);
    return ok;
}

static bool compute_columns(environment_job_t *environment, error_info_t *error)
{
    chain_reader_t *reader = &environment->reader;
    size_t cell_count = mesh_get_cell_count(&reader->chain.mesh);
    environment_fields_t fields = {
        .density_mean = chain_reader_load_statistic(reader, "final", CHAIN_STATISTIC_MEAN, error),
        .density_sd = chain_reader_load_statistic(reader, "final", CHAIN_STATISTIC_SD, error),
        .web_class = ARENA_NEW_ARRAY(&reader->arena, float, cell_count),
        .web_probability = ARENA_NEW_ARRAY(&reader->arena, float, cell_count)};
    if (!fields.density_mean || !fields.density_sd)
        return false;
    if (reader->arena.failed)
        return fail_no_memory(error);
    interpolated_field_t *columns = environment->interpolator.fields;
    columns[DENSITY_MEAN].values[0] = fields.density_mean;
    columns[DENSITY_SD].values[0] = fields.density_sd;
    columns[WEB_CLASS].values[0] = fields.web_class;
    columns[WEB_PROBABILITY].values[0] = fields.web_probability;
    field_sample_reader_t samples = chain_reader_open_samples(reader, "final");
    return environment_compute_fields(&reader->chain.mesh, &environment->options, &samples, &fields,
                                      job_get_execution(environment->job), error) &&
           chain_reader_load_velocity(reader, &environment->interpolator, error);
}

static bool run_environment_job(job_t *job, error_info_t *error)
{
    environment_job_t environment;
    size_t row_count = 0;
    bool ok =
        open_environment_job(&environment, job, error) && compute_columns(&environment, error);
    batch_reader_t *rows = ok ? open_output_rows(&environment, error) : nullptr;
    ok = rows && job_store_catalogue(job, environment.output_name, rows, &row_count, error);
    if (ok)
        job_set_result(job, json_pack("{ss sI}", "catalogue", environment.output_name, "rows",
                                      (json_int_t)row_count));
    batch_reader_close(rows);
    chain_reader_close(&environment.reader);
    return ok;
}

const job_kind_t ENVIRONMENT_JOB = {.name = "environment",
                                    .plan = plan_environment_job,
                                    .run = run_environment_job,
                                    .job_class = JOB_CLASS_SHORT};
