#include "api/chains/setup/setup.h"

#include "api/chains/setup/request.h"
#include "api/chains/setup/validation.h"
#include "common/macros.h"
#include "field/cosmology/linear_power_table.h"
#include "field/survey/box_geometry.h"
#include "table/units/conversion.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char SETUP_BLOB_NAME[] = "setup";
static const char COVERAGE_BLOB_NAME[] = "coverage";
static const char ASSUMED_REDSHIFT_BLOB_NAME[] = "assumed_redshift"; /* its presence is the flag */

constexpr size_t MAX_SPECTRUM_ROWS = 1000000;
constexpr size_t BYTES_PER_ROW = 200; /* a row's columns, its tracer and the serialized copy */
constexpr size_t MAX_AUXILIARY_COLUMNS = 12; /* read from a mask, a selection or a spectrum */

void chain_setup_mark_known_fields(json_reader_t *request)
{
    static const char *const NAMES[] = {"catalogue", "cosmology", "box", "tracers", "birth"};
    for (size_t i = 0; i < ARRAY_SIZE(NAMES); i++)
        json_read_value(request, NAMES[i]);
}

/* Reads the columns of `format` that catalogue `name` has, or its leading columns if `format` is
 * nullptr. */
static table_t *read_table(job_t *job, const char *name, const tracer_format_t *format,
                           error_info_t *error)
{
    batch_reader_t *reader = job_open_catalogue(job, name, nullptr, error);
    if (!reader)
        return nullptr;
    table_filter_t filter = {};
    for (size_t i = 0; i < reader->schema->column_count; i++) {
        const char *column = reader->schema->columns[i].name;
        if (format ? tracer_format_uses_column(format, column) : i < MAX_AUXILIARY_COLUMNS)
            table_filter_select_column(&filter, column);
    }
    batch_reader_close(reader);
    reader = job_open_catalogue(job, name, &filter, error);
    table_t *table =
        reader ? batch_reader_read_all(reader, job_get_execution(job), error) : nullptr;
    batch_reader_close(reader);
    table_filter_release(&filter);
    return table;
}

/* Adds the memory for reading the mask or selection `name`, which may be nullptr. */
static bool add_table_bytes(job_t *job, const char *name, size_t *byte_count, error_info_t *error)
{
    batch_reader_t *reader = name ? job_open_catalogue(job, name, nullptr, error) : nullptr;
    if (!reader)
        return !name;
    *byte_count += reader->row_count * sizeof(double) *
                   (2 + MIN(reader->schema->column_count, MAX_AUXILIARY_COLUMNS));
    batch_reader_close(reader);
    return true;
}

/* Sets `*row_count` to that of catalogue `name`, or to 0 if `name` is nullptr, and validates its
 * columns. `json` is the sample's object in the request, or nullptr for randoms, and `path` is its
 * field, for errors. */
static bool inspect_catalogue(job_t *job, const char *name, const tracer_format_t *format,
                              const json_t *json, const char *path, size_t *row_count,
                              error_info_t *error)
{
    *row_count = 0;
    if (!name)
        return true;
    batch_reader_t *reader = job_open_catalogue(job, name, nullptr, error);
    bool ok = reader && tracers_validate_columns(format, reader->schema, error) &&
              (!json || chain_validate_sky_format(format, json, reader->schema, error));
    if (ok) {
        *row_count = reader->row_count;
    } else if (reader) {
        error_add_context(error, "catalogue \"%s\"", name);
        error_prefix_field(error, path);
    }
    batch_reader_close(reader);
    return ok;
}

static bool load_linear_power(chain_setup_t *setup, job_t *job,
                              const chain_setup_request_t *request, error_info_t *error)
{

    const char *name = request->power_spectrum;
    if (!name) {
        linear_power_init_from_fit(&setup->linear_power, &setup->cosmology);
        return true;
    }
    batch_reader_t *reader = job_open_catalogue(job, name, nullptr, error);
    if (!reader)
        return false;
    size_t row_count = reader->row_count;
    batch_reader_close(reader);
    table_t *table = nullptr;
    if (row_count > MAX_SPECTRUM_ROWS)
        error_set(error, ERROR_TOO_LARGE, "the table has %zu rows, which exceeds the limit of %zu",
                  row_count, MAX_SPECTRUM_ROWS);
    else if (!(table = read_table(job, name, nullptr, error)))
        return false;
    bool ok = table && linear_power_init_from_table(&setup->linear_power, &setup->cosmology, table,
                                                    !request->has_sigma8, error);
    if (!ok) {
        error_add_context(error, "power_spectrum \"%s\"", name);
        if (strcmp(error->field, "cosmology.sigma8") != 0)
            error_set_field(error, "cosmology.power_spectrum");
    }
    table_destroy(table);
    return ok;
}

static bool parse_job_request(chain_setup_t *setup, job_t *job, chain_setup_request_t *request,
                              error_info_t *error)
{
    if (!chain_setup_parse_request(request, job_get_request(job), &setup->arena, error))
        return false;
    setup->tracers_json = json_object_get(job_get_request(job), "tracers");
    setup->cosmology = request->cosmology;
    setup->has_automatic_mesh =
        !request->survey.box.shape[0] && !request->survey.box.longest_axis_cell_count;
    setup->birth_options = request->birth_options;
    return true;
}

static bool estimate_sample_size(job_t *job, const chain_setup_request_t *request, size_t index,
                                 tracer_set_t *tracers, size_t *byte_count, error_info_t *error)
{
    const sample_catalogue_names_t *names = &request->catalogue_names[index];
    const tracer_format_t *format = &request->survey.samples[index].format;
    tracer_format_t randoms_format = {
        .columns = {format->columns[0], format->columns[1],
                    format->has_sky_coordinates ? nullptr : format->columns[2]}};
    char path[32];
    snprintf(path, sizeof path, request->survey.sample_count > 1 ? "tracers[%zu]" : "tracers",
             index);
    const json_t *json = json_object_get(job_get_request(job), "tracers");
    json = json_is_array(json) ? json_array_get(json, index) : json;
    size_t random_count;
    if (!inspect_catalogue(job, names->catalogue, format, json, path, &tracers->table_row_count,
                           error) ||
        !inspect_catalogue(job, names->randoms, &randoms_format, nullptr, path, &random_count,
                           error) ||
        !add_table_bytes(job, names->mask, byte_count, error) ||
        !add_table_bytes(job, names->selection, byte_count, error))
        return false;
    tracers->count = tracers->table_row_count;
    *byte_count += (tracers->table_row_count + random_count) * BYTES_PER_ROW;
    return true;
}

static bool estimate_request_size(chain_setup_t *setup, job_t *job, size_t *byte_count,
                                  error_info_t *error)
{
    chain_setup_request_t request;
    if (!parse_job_request(setup, job, &request, error) ||
        !chain_validate_cosmology(&request.cosmology,
                                  json_object_get(job_get_request(job), "cosmology"), error) ||
        !load_linear_power(setup, job, &request, error))
        return false;
    survey_t *survey = setup->survey = calloc(1, sizeof *survey);
    if (!survey)
        return fail_no_memory(error);
    if (!survey_compute_max_mesh(&request.survey.box, &survey->mesh, error))
        return false;
    survey->is_bounded = request.survey.is_bounded;
    survey->sample_count = request.survey.sample_count;
    *byte_count = survey->is_bounded * survey->sample_count * mesh_get_cell_count(&survey->mesh) *
                  2 * sizeof(float);
    for (size_t i = 0; i < survey->sample_count; i++)
        if (!estimate_sample_size(job, &request, i, &survey->samples[i].tracers, byte_count, error))
            return false;
    return true;
}

/* Uses the redshift in the notes of the first catalogue, such as that of an HDF5 header, or 0. */
static void read_snapshot_redshift(chain_setup_t *setup, survey_config_t *config)
{
    double scale_factor = unit_complete_context((unit_context_t){}, config->samples[0].catalogue).a;
    setup->is_redshift_assumed = !(scale_factor > 0);
    config->redshift = scale_factor > 0 && scale_factor < 1 ? 1 / scale_factor - 1 : 0;
}

static bool build_survey(chain_setup_t *setup, job_t *job, chain_setup_request_t *request,
                         error_info_t *error)
{
    table_t *tables[4 * SURVEY_MAX_SAMPLES];
    size_t table_count = 0;
    bool ok = true;
    for (size_t i = 0; i < request->survey.sample_count; i++) {
        survey_sample_config_t *sample = &request->survey.samples[i];
        const sample_catalogue_names_t *names = &request->catalogue_names[i];
        const struct {
            const char *name;
            const tracer_format_t *format;
            const table_t **table;
        } inputs[] = {{names->catalogue, &sample->format, &sample->catalogue},
                      {names->randoms, &sample->format, &sample->randoms},
                      {names->mask, nullptr, &sample->mask},
                      {names->selection, nullptr, &sample->selection}};
        for (size_t j = 0; ok && j < ARRAY_SIZE(inputs); j++) {
            if (!inputs[j].name)
                continue;
            tables[table_count] = read_table(job, inputs[j].name, inputs[j].format, error);
            *inputs[j].table = tables[table_count];
            ok = tables[table_count++] != nullptr;
        }
    }
    if (ok && !request->has_redshift)
        read_snapshot_redshift(setup, &request->survey);
    if (ok)
        setup->survey =
            survey_create(&request->survey, &setup->cosmology, job_get_execution(job), error);
    while (table_count > 0)
        table_destroy(tables[--table_count]);
    return setup->survey != nullptr;
}

static bool serialize_prior(chain_setup_t *setup, serializer_t serializer)
{
    serialize_value(&serializer, setup->linear_power.log_power);
    cosmology_t *cosmology = &setup->cosmology;
    double *parameters[] = {&cosmology->omega_m, &cosmology->omega_b, &cosmology->h,
                            &cosmology->n_s, &cosmology->sigma8};
    for (size_t i = 0; i < ARRAY_SIZE(parameters); i++)
        serialize_value(&serializer, *parameters[i]);
    return !serializer.has_failed;
}

static bool serialize_setup(chain_setup_t *setup, serializer_t serializer)
{
    survey_serialize(setup->survey, &serializer);
    return serialize_prior(setup, serializer);
}

static bool append_bytes(void *buffer, void *bytes, size_t size, error_info_t *error)
{
    buffer_append(buffer, bytes, size);
    return !((buffer_t *)buffer)->failed || fail_no_memory(error);
}

static bool read_bytes(void *cursor, void *bytes, size_t size, error_info_t *error)
{
    cursor_read(cursor, bytes, size);
    return !((cursor_t *)cursor)->failed ||
           fail_with_code(error, ERROR_INTERNAL,
                          "the chain's stored setup is truncated: cannot read the next %zu bytes",
                          size);
}

static bool save_setup(chain_setup_t *setup, job_t *job, error_info_t *error)
{
    buffer_t bytes = {};
    buffer_t coverage = {};
    serializer_t coverage_serializer = {append_bytes, &coverage, .error = error};
    survey_serialize_coverage(setup->survey, &coverage_serializer);
    bool ok = !coverage_serializer.has_failed &&
              serialize_setup(setup, (serializer_t){append_bytes, &bytes, .error = error});
    const job_blob_t blobs[] = {
        {SETUP_BLOB_NAME, bytes.data, bytes.size},
        {COVERAGE_BLOB_NAME, setup->survey->is_bounded ? coverage.data : nullptr, coverage.size},
        {ASSUMED_REDSHIFT_BLOB_NAME, setup->is_redshift_assumed ? "" : nullptr, 1}};
    ok = ok && job_save_blobs(job, blobs, ARRAY_SIZE(blobs), nullptr, error);
    buffer_release(&coverage);
    buffer_release(&bytes);
    return ok;
}

static bool deserialize_setup(chain_setup_t *setup, const buffer_t *bytes, error_info_t *error)
{
    cursor_t cursor = {.next = bytes->data, .remaining_size = bytes->size};
    setup->survey = calloc(1, sizeof *setup->survey);
    if (!setup->survey)
        return fail_no_memory(error);
    return serialize_setup(setup,
                           (serializer_t){read_bytes, &cursor, .is_reading = true, .error = error});
}

bool chain_setup_build(chain_setup_t *setup, job_t *job, error_info_t *error)
{
    chain_setup_request_t request;
    return parse_job_request(setup, job, &request, error) &&
           execution_report_progress(job_get_execution(job), "reading the survey", 0, error) &&
           load_linear_power(setup, job, &request, error) &&
           build_survey(setup, job, &request, error);
}

/* Loads the setup that `job` has saved. Sets `*is_found` to false if its blob could not be read. */
static bool load_saved_setup(chain_setup_t *setup, job_t *job, bool *is_found, error_info_t *error)
{
    chain_setup_request_t request;
    buffer_t blob = {};
    *is_found = job_load_blob(job, SETUP_BLOB_NAME, &blob, error);
    bool ok = *is_found && parse_job_request(setup, job, &request, error) &&
              deserialize_setup(setup, &blob, error);
    setup->is_redshift_assumed = ok && job_load_blob(job, ASSUMED_REDSHIFT_BLOB_NAME, &blob, error);
    buffer_release(&blob);
    return ok && (setup->is_redshift_assumed || error->code == ERROR_NOT_FOUND);
}

bool chain_setup_estimate_size(chain_setup_t *setup, job_t *job, size_t *byte_count,
                               error_info_t *error)
{
    bool is_found;
    if (!load_saved_setup(setup, job, &is_found, error)) /* a new job has no saved setup */
        return !is_found && estimate_request_size(setup, job, byte_count, error);
    *byte_count = 2 * setup->survey->arena.byte_count;
    return true;
}

bool chain_setup_load_or_build(chain_setup_t *setup, job_t *job, error_info_t *error)
{
    bool is_found;
    return load_saved_setup(setup, job, &is_found, error) ||
           (!is_found && error->code == ERROR_NOT_FOUND && chain_setup_build(setup, job, error) &&
            save_setup(setup, job, error));
}

typedef struct {
    const resource_t *chain;
    size_t *offset;
} setup_blob_cursor_t;

static bool read_blob_range(void *context, void *bytes, size_t size, error_info_t *error)
{
    const setup_blob_cursor_t *cursor = context;
    size_t start = *cursor->offset;
    *cursor->offset += size;
    return resource_read_range(cursor->chain, SETUP_BLOB_NAME, start, size, bytes, error);
}

bool chain_setup_load(chain_setup_t *setup, const resource_t *chain, error_info_t *error)
{
    setup->survey = calloc(1, sizeof *setup->survey);
    if (!setup->survey)
        return fail_no_memory(error);
    setup_blob_cursor_t cursor = {chain, &setup->stored_offsets.cursor};
    serializer_t serializer = {read_blob_range, &cursor, .is_reading = true, .error = error};
    survey_read_without_tracers(setup->survey, &serializer, &setup->stored_offsets);
    return serialize_prior(setup, serializer);
}

bool chain_setup_read_tracers(const chain_setup_t *setup, const resource_t *chain,
                              size_t sample_index, size_t first, const tracer_set_t *tracers,
                              error_info_t *error)
{
    auto offsets = setup->stored_offsets.samples[sample_index];
    size_t position_size = sizeof *tracers->positions, index_size = sizeof *tracers->row_indices;
    return resource_read_range(chain, SETUP_BLOB_NAME, offsets.positions + first * position_size,
                               tracers->count * position_size, tracers->positions, error) &&
           resource_read_range(chain, SETUP_BLOB_NAME, offsets.row_indices + first * index_size,
                               tracers->count * index_size, tracers->row_indices, error);
}

bool chain_setup_load_coverage(chain_setup_t *setup, const resource_t *chain, error_info_t *error)
{
    buffer_t blob = {};
    bool is_read = resource_read_blob(chain, COVERAGE_BLOB_NAME, &blob, error);
    cursor_t cursor = {.next = blob.data, .remaining_size = blob.size};
    serializer_t serializer = {read_bytes, &cursor, .is_reading = true, .error = error};
    if (is_read)
        survey_serialize_coverage(setup->survey, &serializer);
    buffer_release(&blob);
    return is_read ? !serializer.has_failed : error->code == ERROR_NOT_FOUND;
}

void chain_setup_release(chain_setup_t *setup)
{
    survey_destroy(setup->survey);
    setup->survey = nullptr;
    arena_release(&setup->arena);
}
