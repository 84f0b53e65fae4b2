#include "api/chains/analysis/chain_reader.h"

#include "api/chains/setup/request.h"
#include "common/macros.h"

#include <assert.h>
#include <stdlib.h>

const char *const CHAIN_VELOCITY_OUTPUTS[3] = {"velocity_x", "velocity_y", "velocity_z"};

bool chain_reader_open(chain_reader_t *reader, const resource_t *resource, error_info_t *error)
{
    return stored_chain_open_resource(&reader->chain, resource, error) &&
           chain_setup_load(&reader->setup, resource, error);
}

void chain_reader_close(chain_reader_t *reader)
{
    for (size_t i = 0; i < reader->array_count; i++)
        free(reader->arrays[i]);
    arena_release(&reader->arena);
    chain_setup_release(&reader->setup);
    stored_chain_close(&reader->chain);
}

bool chain_reader_handle_request(request_context_t *context, chain_reader_handler_fn handler,
                                 error_info_t *error)
{
    chain_reader_t reader = {};
    bool ok =
        chain_reader_open(&reader, context->resource, error) && handler(context, &reader, error);
    chain_reader_close(&reader);
    return ok;
}

bool chain_reader_has_output(const chain_reader_t *reader, const char *name)
{
    chain_output_t output;
    error_info_t ignored_error;
    return stored_chain_find_output(&reader->chain, name, &output, &ignored_error);
}

bool chain_reader_find_field(const chain_reader_t *reader, const char *name, const char *parameter,
                             chain_output_t *output, error_info_t *error)
{
    if (!stored_chain_find_output(&reader->chain, name, output, error)) {
        error_set_field(error, parameter);
        return false;
    }
    return !output->length ||
           fail_invalid_field(error, parameter, "output \"%s\" is not a field on the mesh", name);
}

static float *take_ownership(chain_reader_t *reader, float *array)
{
    assert(reader->array_count < ARRAY_SIZE(reader->arrays));
    return reader->arrays[reader->array_count++] = array;
}

float *chain_reader_load_statistic(chain_reader_t *reader, const char *output,
                                   chain_statistic_t statistic, error_info_t *error)
{
    return take_ownership(reader, stored_chain_read_statistic(&reader->chain, output, statistic,
                                                              CHAIN_ALL_REPLICAS, error));
}

bool chain_reader_load_velocity_statistic(chain_reader_t *reader, chain_statistic_t statistic,
                                          const float *components[3], error_info_t *error)
{
    for (size_t axis = 0; axis < 3; axis++) {
        components[axis] =
            chain_reader_load_statistic(reader, CHAIN_VELOCITY_OUTPUTS[axis], statistic, error);
        if (!components[axis])
            return false;
    }
    return true;
}

static float *read_kept_sample(const void *context, size_t index, error_info_t *error)
{
    const chain_reader_t *reader = context;
    return stored_chain_read_sample(&reader->chain, reader->sampled_output, index, error);
}

field_sample_reader_t chain_reader_open_samples(chain_reader_t *reader, const char *output)
{
    reader->sampled_output = output;
    return (field_sample_reader_t){stored_chain_count_samples(&reader->chain), read_kept_sample,
                                   reader};
}

static tracer_format_t parse_chain_tracer_format(chain_reader_t *reader)
{
    const json_t *setup = json_object_get(reader->chain.layout, "setup");
    json_reader_t tracer_request =
        json_reader_init(json_array_get(json_object_get(setup, "tracers"), 0), nullptr);
    tracer_format_t format = {};
    chain_setup_parse_tracer_format(&tracer_request, &reader->arena, &format);
    return format;
}

bool chain_reader_init_interpolator(chain_reader_t *reader, json_reader_t *request,
                                    field_interpolator_t *interpolator, error_info_t *error)
{
    const survey_t *survey = reader->setup.survey;
    tracer_format_t chain_format = parse_chain_tracer_format(reader);
    *interpolator = (field_interpolator_t){.survey = survey, .cosmology = &reader->setup.cosmology};
    line_of_sight_t default_line_of_sight = survey->line_of_sight;
    if (json_read_value(request, "position") || json_read_value(request, "sky")) {
        chain_setup_parse_tracer_format(request, &reader->arena, &interpolator->format);
        if (!json_read_value(request, "frame"))
            interpolator->format.frame = chain_format.frame;
        default_line_of_sight =
            interpolator->format.has_sky_coordinates ? LINE_OF_SIGHT_RADIAL : LINE_OF_SIGHT_NONE;
    } else {
        interpolator->format = chain_format;
        for (size_t i = 0; i < ARRAY_SIZE(TRACER_FORMAT_FIELDS); i++)
            if (json_read_value(request, TRACER_FORMAT_FIELDS[i]))
                json_reader_reject(request, TRACER_FORMAT_FIELDS[i], "requires \"sky\"");
    }
    interpolator->line_of_sight = chain_setup_parse_line_of_sight(request, default_line_of_sight);
    if (!survey_has_observer(survey) && (interpolator->format.has_sky_coordinates ||
                                         interpolator->line_of_sight == LINE_OF_SIGHT_RADIAL))
        json_reader_reject(request,
                           interpolator->format.has_sky_coordinates ? "sky" : "line_of_sight",
                           "requires a chain that has an observer");
    return json_reader_finish(request, error) && (!reader->arena.failed || fail_no_memory(error));
}

bool chain_reader_load_velocity(chain_reader_t *reader, field_interpolator_t *interpolator,
                                error_info_t *error)
{
    return interpolator->line_of_sight == LINE_OF_SIGHT_NONE ||
           !chain_reader_has_output(reader, CHAIN_VELOCITY_OUTPUTS[0]) ||
           chain_reader_load_velocity_statistic(reader, CHAIN_STATISTIC_MEAN,
                                                interpolator->velocity, error);
}
