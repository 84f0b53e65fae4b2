#include "api/chains/setup/request.h"

#include "common/macros.h"

#include <stdio.h>
#include <string.h>

const char *const LINE_OF_SIGHT_NAMES[LINE_OF_SIGHT_NONE + 1] = {"x", "y", "z", "radial", "none"};

const char *const TRACER_FORMAT_FIELDS[6] = {"position", "sky",           "coordinates",
                                             "frame",    "redshift_unit", "angle_unit"};

constexpr double MAX_LENGTH = 3e4; /* Mpc/h; the diameter of the horizon is 2e4 */

static cosmology_t parse_cosmological_parameters(json_reader_t *reader)
{
    cosmology_t defaults = COSMOLOGY_DEFAULT;
    return (cosmology_t){
        .omega_m = json_read_real(reader, "omega_m", defaults.omega_m, -INFINITY, INFINITY),
        .omega_b = json_read_real(reader, "omega_b", defaults.omega_b, -INFINITY, INFINITY),
        .h = json_read_real(reader, "h", defaults.h, -INFINITY, INFINITY),
        .n_s = json_read_real(reader, "n_s", defaults.n_s, -INFINITY, INFINITY),
        .sigma8 = json_read_real(reader, "sigma8", defaults.sigma8, -INFINITY, INFINITY),
    };
}

static bool parse_cosmology(chain_setup_request_t *request, const json_t *json, error_info_t *error)
{
    json_reader_t reader = json_reader_init(json, "cosmology");
    request->cosmology = parse_cosmological_parameters(&reader);
    request->has_sigma8 = json_read_value(&reader, "sigma8");
    request->power_spectrum = json_read_string(&reader, "power_spectrum", nullptr);
    return json_reader_finish(&reader, error) && cosmology_validate(&request->cosmology, error);
}

/* Reads `count` numbers within `range` into `values`. If `allows_scalar` is set, a single number is
 * repeated. Returns the count in the request, or 0 if the field is absent or invalid. */
static size_t parse_numbers(json_reader_t *reader, const char *name, size_t count,
                            bool allows_scalar, const double range[2], double *values)
{
    arena_t arena = {};
    size_t given_count = 0;
    const double *numbers = json_read_reals(reader, name, count, &arena, &given_count);
    if (json_read_value(reader, name) && given_count != count &&
        !(allows_scalar && given_count == 1)) {
        json_reader_reject(reader, name, "must be %s%zu numbers, not %zu",
                           allows_scalar ? "one number or " : "", count, given_count);
        given_count = 0;
    }
    for (size_t i = 0; given_count && i < count; i++) {
        values[i] = numbers[MIN(i, given_count - 1)];
        if (!(values[i] >= range[0] && values[i] <= range[1])) {
            json_reader_reject(reader, name, "must be between %g and %g, not %g", range[0],
                               range[1], values[i]);
            given_count = 0;
        }
    }
    arena_release(&arena);
    return given_count;
}

static bool parse_box(survey_config_t *survey, const json_t *json, error_info_t *error)
{
    survey_box_config_t *box = &survey->box;
    json_reader_t reader = json_reader_init(json, "box");
    double shape[3];
    size_t size_count =
        parse_numbers(&reader, "size", 3, true, (double[]){1, MAX_LENGTH}, box->size);
    size_t shape_count =
        parse_numbers(&reader, "mesh", 3, true, (double[]){MESH_MIN_CELLS, MESH_MAX_CELLS}, shape);
    box->has_observer = parse_numbers(&reader, "observer", 3, false,
                                      (double[]){-MAX_LENGTH, MAX_LENGTH}, box->observer);
    for (size_t axis = 0; axis < shape_count; axis++) {
        if (fmod(shape[axis], 2) != 0)
            json_reader_reject(&reader, "mesh", "must be an even integer, not %g", shape[axis]);
        *(shape_count == 1 ? &box->longest_axis_cell_count : &box->shape[axis]) =
            (size_t)shape[axis];
    }
    if (!size_count && !survey->is_bounded)
        json_reader_reject(&reader, "size", "is required for a periodic box");
    if (!survey->is_bounded && survey->line_of_sight == LINE_OF_SIGHT_RADIAL && !box->has_observer)
        json_reader_reject(&reader, "observer", "is required for a radial line of sight");
    return json_reader_finish(&reader, error);
}

static bool parse_column_names(json_reader_t *reader, const char *name, arena_t *arena,
                               const char *columns[3])
{
    size_t count = 0;
    const char **names = json_read_strings(reader, name, 3, arena, &count);
    if (!json_read_value(reader, name))
        return false;
    if (count == 3 && strcmp(names[0], names[1]) != 0 && strcmp(names[0], names[2]) != 0 &&
        strcmp(names[1], names[2]) != 0)
        memcpy(columns, names, 3 * sizeof *names);
    else if (count == 3)
        json_reader_reject(
            reader, name,
            "must name three columns, all different; got \"%.60s\", \"%.60s\" and \"%.60s\"",
            names[0], names[1], names[2]);
    else
        json_reader_reject(reader, name, "must name three columns, all different; got %zu", count);
    return true;
}

static void reject_fields(json_reader_t *reader, const char *const *names, size_t count,
                          const char *reason)
{
    for (size_t i = 0; i < count; i++)
        if (json_read_value(reader, names[i]))
            json_reader_reject(reader, names[i], "%s", reason);
}

/* Matches names such as l, GLON and longitude, for which the equatorial default is probably
 * inapplicable. */
static bool is_longitude_name(const char *column)
{
    return strcasecmp(column, "l") == 0 || strcasestr(column, "lon");
}

void chain_setup_parse_tracer_format(json_reader_t *reader, arena_t *arena, tracer_format_t *format)
{
    static const char *const FRAMES[] = {"cmb", "heliocentric", "local_group"};
    static const char *const UNITS[] = {"z", "km/s"};
    static const char *const SKY_ONLY_FIELDS[] = {"coordinates", "frame", "redshift_unit",
                                                  "angle_unit"};
    static const char *const ANGLE_UNITS[] = {"deg", "rad", "hours"};
    bool is_cartesian = parse_column_names(reader, "position", arena, format->columns);
    format->has_sky_coordinates = parse_column_names(reader, "sky", arena, format->columns);
    if (is_cartesian == format->has_sky_coordinates)
        json_reader_reject(reader, "position", "or \"sky\" is required, but not both");
    format->system =
        (sky_system_t)JSON_READ_CHOICE(reader, "coordinates", SKY_EQUATORIAL, SKY_SYSTEM_NAMES);
    format->frame = (rest_frame_t)JSON_READ_CHOICE(reader, "frame", REST_FRAME_CMB, FRAMES);
    format->redshift_is_velocity = JSON_READ_CHOICE(reader, "redshift_unit", 0, UNITS);
    format->angle_unit =
        (angle_unit_t)JSON_READ_CHOICE(reader, "angle_unit", ANGLE_UNIT_DEGREES, ANGLE_UNITS);
    format->has_angle_unit = json_read_value(reader, "angle_unit");
    const char *longitude_column = format->has_sky_coordinates ? format->columns[0] : nullptr;
    if (longitude_column && !json_read_value(reader, "coordinates") &&
        is_longitude_name(longitude_column))
        json_reader_reject(reader, "coordinates",
                           "is required, since \"%s\" is not named like a right ascension",
                           longitude_column);
    if (is_cartesian)
        reject_fields(reader, SKY_ONLY_FIELDS, ARRAY_SIZE(SKY_ONLY_FIELDS),
                      "applies only to \"sky\", not to \"position\"");
}

line_of_sight_t chain_setup_parse_line_of_sight(json_reader_t *reader, line_of_sight_t fallback)
{
    return (line_of_sight_t)JSON_READ_CHOICE(reader, "line_of_sight", (int)fallback,
                                             LINE_OF_SIGHT_NAMES);
}

/* Returns the number in field `name`, or NaN if it is the string "estimate". */
static double parse_number_or_estimate(json_reader_t *reader, const char *name, double fallback,
                                       double min, double max)
{
    const char *keyword = json_string_value(json_read_value(reader, name));
    if (keyword && strcmp(keyword, "estimate") == 0)
        return NAN;
    return json_read_real(reader, name, fallback, min, max);
}

static void parse_sample_bounds(json_reader_t *reader, survey_sample_config_t *sample,
                                sample_catalogue_names_t *names)
{
    names->mask = json_read_string(reader, "mask", nullptr);
    names->randoms = json_read_string(reader, "randoms", nullptr);
    names->selection = json_read_string(reader, "selection", nullptr);
    double *range = sample->redshift_range;
    double max_redshift = 20 / tracer_format_get_redshift_unit(&sample->format);
    if (parse_numbers(reader, "redshift_range", 2, false, (double[]){0, max_redshift}, range) &&
        range[0] >= range[1])
        json_reader_reject(reader, "redshift_range", "must be increasing, not [%g, %g]", range[0],
                           range[1]);
}

/* Reads the line of sight and the redshift, which must match those of the first sample. */
static void parse_geometry(json_reader_t *reader, chain_setup_request_t *request, size_t index)
{
    static const char *const SURVEY_ONLY_FIELDS[] = {"selection", "redshift_range", "bias_slope"};
    survey_config_t *survey = &request->survey;
    bool has_sky_coordinates = survey->samples[index].format.has_sky_coordinates;
    bool is_bounded = has_sky_coordinates || request->catalogue_names[index].mask ||
                      request->catalogue_names[index].randoms;
    line_of_sight_t line_of_sight = chain_setup_parse_line_of_sight(
        reader, has_sky_coordinates ? LINE_OF_SIGHT_RADIAL : LINE_OF_SIGHT_NONE);
    double redshift = json_read_real(reader, "redshift", has_sky_coordinates ? NAN : 0, 0, 200);
    if (!is_bounded)
        reject_fields(reader, SURVEY_ONLY_FIELDS, ARRAY_SIZE(SURVEY_ONLY_FIELDS),
                      "requires \"sky\", \"mask\" or \"randoms\"");
    if (index == 0) {
        survey->is_bounded = is_bounded;
        survey->line_of_sight = line_of_sight;
        survey->redshift = redshift;
        request->has_redshift = has_sky_coordinates || json_read_value(reader, "redshift");
    }
    if (is_bounded != survey->is_bounded)
        json_reader_reject(reader, "mask",
                           "must be given for every sample or for none; samples 0 and %zu differ",
                           index);
    if (line_of_sight != survey->line_of_sight)
        json_reader_reject(reader, "line_of_sight",
                           "must be the same for every sample; samples 0 and %zu differ", index);
    if (redshift != survey->redshift && !(isnan(redshift) && isnan(survey->redshift)))
        json_reader_reject(reader, "redshift",
                           "must be the same for every sample; samples 0 and %zu differ", index);
}

static void reject_unsupported_field(json_reader_t *reader, const char *name,
                                     const chain_model_descriptor_t *model)
{
    if (json_read_value(reader, name))
        json_reader_reject(reader, name, "is not supported by the model \"%s\"", model->name);
}

static bool parse_sample(chain_setup_request_t *request, size_t index, json_reader_t reader,
                         error_info_t *error)
{
    survey_sample_config_t *sample = &request->survey.samples[index];
    sample_catalogue_names_t *names = &request->catalogue_names[index];
    names->catalogue = json_read_string(&reader, "catalogue", names->catalogue);
    chain_setup_parse_tracer_format(&reader, request->arena, &sample->format);
    sample->format.weight_column = json_read_string(&reader, "weight", nullptr);
    sample->format.mass_column = json_read_string(&reader, "mass", nullptr);
    sample->bias.value = parse_number_or_estimate(&reader, "bias", NAN, 0.05, 20);
    sample->bias.slope = parse_number_or_estimate(&reader, "bias_slope", 0, -10, 10);
    parse_sample_bounds(&reader, sample, names);
    parse_geometry(&reader, request, index);
    if (!request->model->supports_tracer_mass)
        reject_unsupported_field(&reader, "mass", request->model);
    if (!request->model->supports_bias_slope)
        reject_unsupported_field(&reader, "bias_slope", request->model);
    return json_reader_finish(&reader, error) &&
           (names->catalogue ||
            fail_invalid_field(error, "catalogue", "\"catalogue\" is required"));
}

static bool parse_tracers(chain_setup_request_t *request, const json_t *json, const char *catalogue,
                          error_info_t *error)
{
    bool is_list = json_is_array(json);
    size_t count = request->survey.sample_count = is_list ? json_array_size(json) : 1;
    if (count == 0)
        return fail_invalid_field(error, "tracers", "\"tracers\" must list at least one sample");
    if (count > request->model->max_tracer_samples)
        return fail_invalid_field(
            error, "tracers",
            "\"tracers\" lists %zu samples, but the model \"%s\" supports at most %zu", count,
            request->model->name, request->model->max_tracer_samples);
    for (size_t i = 0; i < count; i++) {
        char path[32];
        snprintf(path, sizeof path, is_list ? "tracers[%zu]" : "tracers", i);
        const json_t *sample = is_list ? json_array_get(json, i) : json;
        if (!json_is_object(sample))
            return fail_invalid_field(error, path, "\"%s\" must be an object", path);
        request->catalogue_names[i].catalogue = catalogue;
        if (!parse_sample(request, i, json_reader_init(sample, path), error))
            return false;
    }
    return true;
}

static bool parse_birth_options(birth_options_t *options, const json_t *json, error_info_t *error)
{
    static const char *const BIAS_MODELS[] = {"power_law", "linear"};
    json_reader_t reader = json_reader_init(json, "birth");
    const char *scheme_name = json_read_string(&reader, "structure_formation", "pm");
    options->linear_bias = JSON_READ_CHOICE(&reader, "lagrangian_bias", 0, BIAS_MODELS);
    options->velocity_dispersion =
        parse_number_or_estimate(&reader, "velocity_dispersion", NAN, 0, 5000);
    if (!json_reader_finish(&reader, error))
        return false;
    options->lpt_scheme = nullptr;
    if (strcmp(scheme_name, "pm") == 0)
        return true;
    options->lpt_scheme = lpt_find_scheme(scheme_name, error);
    if (!options->lpt_scheme)
        error_set_field(error, "birth.structure_formation");
    return options->lpt_scheme != nullptr;
}

bool chain_setup_parse_request(chain_setup_request_t *request, const json_t *json, arena_t *arena,
                               error_info_t *error)
{
    *request = (chain_setup_request_t){.arena = arena};
    json_reader_t reader = json_reader_init(json, nullptr);
    const char *model_name = json_read_string(&reader, "model", nullptr);
    const char *catalogue = json_read_string(&reader, "catalogue", nullptr);
    const json_t *cosmology = json_read_object(&reader, "cosmology");
    const json_t *box = json_read_object(&reader, "box");
    const json_t *birth = json_read_object(&reader, "birth");
    json_reader_require(&reader, "tracers");
    if (reader.error.code != ERROR_NONE) { /* the caller reports unknown fields */
        *error = reader.error;
        return false;
    }
    request->model = chain_find_model(model_name, error);
    return request->model && parse_cosmology(request, cosmology, error) &&
           parse_tracers(request, json_read_value(&reader, "tracers"), catalogue, error) &&
           parse_box(&request->survey, box, error) &&
           parse_birth_options(&request->birth_options, birth, error);
}
