#include "api/chains/analysis/values.h"

#include "api/chains/analysis/chain_reader.h"
#include "api/response.h"
#include "common/macros.h"
#include "field/forward/velocity_dispersion.h"

#include <string.h>

constexpr size_t MAX_FIELDS = 7;
static_assert(2 * MAX_FIELDS <= INTERPOLATOR_MAX_FIELDS);

static const char RADIAL_VELOCITY[] = "velocity_radial";

typedef struct {
    chain_reader_t *reader;
    field_interpolator_t interpolator;
    const float *unresolved_variance; /* of an object's velocity; loaded on demand */
} values_query_t;

static bool load_unresolved_variance(values_query_t *query, error_info_t *error)
{
    chain_reader_t *reader = query->reader;
    if (query->unresolved_variance)
        return true;
    const float *mean = chain_reader_load_statistic(reader, "final", CHAIN_STATISTIC_MEAN, error);
    float *sd =
        mean ? chain_reader_load_statistic(reader, "final", CHAIN_STATISTIC_SD, error) : nullptr;
    if (!sd)
        return false;
    const json_t *fitted = json_object_get(reader->chain.layout, "fitted");
    velocity_dispersion_t dispersion = dispersion_estimate_motions(
        reader->setup.survey, &reader->setup.cosmology, &reader->setup.linear_power,
        json_number_value(json_object_get(fitted, "velocity_dispersion")));
    dispersion_compute_field(dispersion, &reader->chain.mesh, mean, sd, sd);
    query->unresolved_variance = sd;
    return true;
}

static bool find_radial_velocity(const chain_reader_t *reader, chain_output_t *output,
                                 error_info_t *error)
{
    const survey_t *survey = reader->setup.survey;
    if (!chain_reader_has_output(reader, CHAIN_VELOCITY_OUTPUTS[0]))
        return fail_invalid_field(error, "fields", "\"%s\" requires a model that has velocities",
                                  RADIAL_VELOCITY);
    if (!survey_has_observer(survey) && survey->line_of_sight == LINE_OF_SIGHT_NONE)
        return fail_invalid_field(error, "fields",
                                  "\"%s\" requires a chain that has an observer or a line of sight",
                                  RADIAL_VELOCITY);
    *output = (chain_output_t){RADIAL_VELOCITY, "km/s",
                               "peculiar velocity away from the observer, in the CMB frame", 0};
    return true;
}

static bool add_statistic(values_query_t *query, const chain_output_t *output,
                          chain_statistic_t statistic, error_info_t *error)
{
    chain_reader_t *reader = query->reader;
    interpolated_field_t *field = &query->interpolator.fields[query->interpolator.field_count++];
    *field = (interpolated_field_t){.name = arena_printf(&reader->arena, "%s.%s", output->name,
                                                         CHAIN_STATISTIC_NAMES[statistic]),
                                    .unit = output->unit,
                                    .description = output->description};
    if (!field->name)
        return fail_no_memory(error);
    if (statistic == CHAIN_STATISTIC_SD && strcmp(output->unit, "km/s") == 0) {
        if (!load_unresolved_variance(query, error))
            return false;
        field->added_variance = query->unresolved_variance;
        for (size_t axis = 0; axis < 3; axis++)
            if (strcmp(output->name, CHAIN_VELOCITY_OUTPUTS[axis]) == 0)
                field->axis = axis;
    }
    if (strcmp(output->name, RADIAL_VELOCITY) == 0) {
        field->kind =
            statistic == CHAIN_STATISTIC_SD ? INTERPOLATION_RADIAL_SD : INTERPOLATION_RADIAL_MEAN;
        return chain_reader_load_velocity_statistic(reader, statistic, field->values, error);
    }
    field->values[0] = chain_reader_load_statistic(reader, output->name, statistic, error);
    return field->values[0] != nullptr;
}

static bool add_field(values_query_t *query, const char *name, error_info_t *error)
{
    chain_output_t output;
    bool is_found = strcmp(name, RADIAL_VELOCITY) == 0
                        ? find_radial_velocity(query->reader, &output, error)
                        : chain_reader_find_field(query->reader, name, "fields", &output, error);
    return is_found && add_statistic(query, &output, CHAIN_STATISTIC_MEAN, error) &&
           add_statistic(query, &output, CHAIN_STATISTIC_SD, error);
}

static bool send_values(request_context_t *context, chain_reader_t *reader, error_info_t *error)
{
    static const char *const DEFAULT_FIELDS[] = {"initial", "final"};
    json_reader_t parameters = api_read_query(context);
    size_t name_count = 0;
    const char *const *names =
        json_read_strings(&parameters, "fields", MAX_FIELDS, &reader->arena, &name_count);
    values_query_t query = {.reader = reader};
    if (!chain_reader_init_interpolator(reader, &parameters, &query.interpolator, error) ||
        !chain_reader_load_velocity(reader, &query.interpolator, error))
        return false;
    for (size_t i = 0; i < (names ? name_count : ARRAY_SIZE(DEFAULT_FIELDS)); i++)
        if (!add_field(&query, names ? names[i] : DEFAULT_FIELDS[i], error))
            return false;
    batch_reader_t *rows = api_open_body_table(context, nullptr, error);
    return rows && api_send_table(context,
                                  interpolator_open_reader(&query.interpolator, rows,
                                                           &context->execution, error),
                                  "values", error);
}

bool handle_chain_values(request_context_t *context, error_info_t *error)
{
    return chain_reader_handle_request(context, send_values, error);
}
