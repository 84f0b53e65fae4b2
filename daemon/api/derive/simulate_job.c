#include "api/derive/simulate_job.h"

#include "api/derive/catalogue_output.h"
#include "api/json_reader.h"
#include "common/macros.h"
#include "common/text/json.h"
#include "derive/synthetic/tables.h"

#include <stdio.h>

/* The snapshots that the paper study requires. */
static const double DEFAULT_SNAPSHOTS[] = {12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28};

static const struct {
    const char *key; /* member of the job's result */
    const char *suffix;
} OUTPUTS[UNIVERSE_TABLE_COUNT] = {
    [UNIVERSE_TABLE_FIELD] = {"field", "_field"},
    [UNIVERSE_TABLE_TREES] = {"trees", "_trees"},
    [UNIVERSE_TABLE_HALOES] = {"catalogue", ""},
};

typedef struct {
    const char *name;
    universe_options_t options;
    bool is_requested[UNIVERSE_TABLE_COUNT];
    char names[UNIVERSE_TABLE_COUNT][2 * STORE_NAME_SIZE];
} simulate_request_t;

static void parse_snapshots(json_reader_t *reader, bool is_selected[SNAPSHOT_COUNT])
{
    arena_t arena = {};
    size_t count;
    const double *numbers = json_read_reals(reader, "snapshots", SNAPSHOT_COUNT, &arena, &count);
    if (count == 0) {
        numbers = DEFAULT_SNAPSHOTS;
        count = ARRAY_SIZE(DEFAULT_SNAPSHOTS);
    }
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] >= 0 && numbers[i] <= SNAPSHOT_LAST && numbers[i] == floor(numbers[i]))
            is_selected[(size_t)numbers[i]] = true;
        else
            json_reader_reject(reader, "snapshots", "must be integers from 0 to %d, not %g",
                               SNAPSHOT_LAST, numbers[i]);
    }
    arena_release(&arena);
}

static bool parse_box(const json_t *box, mesh_t *mesh, error_info_t *error)
{
    json_reader_t reader = json_reader_init(box, "box");
    double size = json_read_real(&reader, "size", 400, 50, 1e4);
    *mesh = mesh_make_cube(json_read_integer(&reader, "mesh", 64, MESH_MIN_CELLS, MESH_MAX_CELLS),
                           size);
    if (mesh->shape[0] % 2 != 0)
        json_reader_reject(&reader, "mesh", "must be even, not %zu", mesh->shape[0]);
    return json_reader_finish(&reader, error) && mesh_validate(mesh, error);
}

static bool parse_request(const job_t *job, simulate_request_t *request, error_info_t *error)
{
    json_reader_t reader = json_reader_init(job_get_request(job), nullptr);
    *request = (simulate_request_t){.name = json_read_required_string(&reader, "catalogue")};
    universe_options_t *options = &request->options;
    options->seed = json_read_seed(&reader, 1);
    options->halo_count = json_read_integer(&reader, "haloes", 20000, 1, 1000000000);
    options->cosmology = COSMOLOGY_DEFAULT;
    options->redshift = json_read_real(&reader, "redshift", 0, 0, 10);
    options->bias = json_read_real(&reader, "bias", 1.5, 0.5, 3);
    options->min_mass = json_read_real(&reader, "min_mass", 1e10, 1e10, 1e15);
    parse_snapshots(&reader, options->snapshots);
    request->is_requested[UNIVERSE_TABLE_HALOES] = true;
    request->is_requested[UNIVERSE_TABLE_TREES] = json_read_bool(&reader, "trees", true);
    request->is_requested[UNIVERSE_TABLE_FIELD] = json_read_bool(&reader, "field", true);
    const json_t *box = json_read_object(&reader, "box");
    if (!json_reader_finish(&reader, error) || !parse_box(box, &options->mesh, error))
        return false;
    for (size_t i = 0; i < UNIVERSE_TABLE_COUNT; i++)
        snprintf(request->names[i], sizeof request->names[i], "%s%s", request->name,
                 OUTPUTS[i].suffix);
    return true;
}

static bool validate_outputs(job_t *job, const simulate_request_t *request, error_info_t *error)
{
    for (size_t i = UNIVERSE_TABLE_COUNT; i-- > 0;)
        if (!(request->is_requested[i] ? job_check_output : job_remove_output)(
                job, RESOURCE_CATALOGUE, request->names[i], error))
            return false;
    return true;
}

static bool plan_simulation(job_t *job, job_plan_t *plan, error_info_t *error)
{
    simulate_request_t request;
    if (!parse_request(job, &request, error) || !validate_outputs(job, &request, error))
        return false;
    *plan = derive_plan_catalogue_job(request.name, universe_estimate_bytes(&request.options));
    return true;
}

/* Returns the job's result, with the true "box" and "tracers" in the form of a chain request. */
static json_t *format_true_parameters(const universe_options_t *options)
{
    return json_pack("{sb sI s{sf sI} s{s[sss] ss sf sf}}", "synthetic", true, "rows",
                     (json_int_t)options->halo_count, "box", "size", options->mesh.box_size[0],
                     "mesh", (json_int_t)options->mesh.shape[0], "tracers", "position", "x", "y",
                     "z_rsd", "line_of_sight", "z", "redshift", options->redshift, "bias",
                     options->bias);
}

static bool run_simulation(job_t *job, error_info_t *error)
{
    simulate_request_t request;
    if (!parse_request(job, &request, error))
        return false;
    universe_t universe;
    bool ok = universe_create(&universe, &request.options, job_get_execution(job), error);
    json_t *result = format_true_parameters(&request.options);
    for (universe_table_t table = 0; ok && table < UNIVERSE_TABLE_COUNT; table++) {
        if (!request.is_requested[table])
            continue;
        batch_reader_t *table_reader =
            universe_open_table(&universe, table, job_get_execution(job), error);
        ok = table_reader &&
             job_store_catalogue(job, request.names[table], table_reader, nullptr, error);
        batch_reader_close(table_reader);
        json_set_member(&result, OUTPUTS[table].key, json_create_string(request.names[table]));
    }
    universe_release(&universe);
    if (ok)
        job_set_result(job, result);
    else
        json_decref(result);
    return ok;
}

const job_kind_t SIMULATE_JOB = {.name = "simulate",
                                 .plan = plan_simulation,
                                 .run = run_simulation,
                                 .job_class = JOB_CLASS_SHORT};
