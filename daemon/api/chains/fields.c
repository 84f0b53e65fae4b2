#include "api/chains/fields.h"

#include "api/chains/results.h"
#include "api/chains/setup/coverage.h"
#include "api/chains/warnings.h"
#include "api/core/jobs.h"
#include "api/response.h"
#include "common/array.h"
#include "common/macros.h"
#include "common/text/number.h"
#include "config.h"
#include "field/export/fits.h"
#include "field/export/hdf5.h"
#include "field/export/npy.h"
#include "field/export/slice.h"

#include <string.h>

constexpr int64_t DEFAULT_IMAGE_PIXELS = 512;
constexpr int64_t MAX_IMAGE_PIXELS = 4096;

static const struct {
    const char *name; /* also the file extension */
    const char *media_type;
    bool (*write)(const export_field_t *field, const char *path, error_info_t *error);
} FORMATS[] = {{"npy", "application/x-npy", export_write_npy},
               {"fits", "application/fits", export_write_fits},
               {"hdf5", "application/x-hdf5", export_write_hdf5}};

static const char *const AXES[] = {"x", "y", "z"};

typedef struct {
    chain_output_t output;
    const char *label; /* such as "mean" or "sample3" */
    const char *unit;
    stored_array_t array;
    chain_completeness_t completeness;
    slab_reader_t values; /* borrows one of the two members above */
} requested_field_t;

static bool resolve_completeness(const request_context_t *context, json_reader_t *query,
                                 requested_field_t *field, error_info_t *error)
{
    static const char *const STATISTICS[] = {"mean"};
    JSON_READ_CHOICE(query, "stat", 0, STATISTICS);
    *field = (requested_field_t){
        .output = {"completeness", "", "the fraction of the tracers in a cell that is observed", 0},
        .label = STATISTICS[0],
        .unit = "",
        .completeness = {context->resource, (size_t)json_read_integer(query, "population", 0, 0,
                                                                      SURVEY_MAX_SAMPLES - 1)}};
    field->values = chain_get_completeness_slabs(&field->completeness);
    return json_reader_finish(query, error);
}

/* Finishes `query`, and resolves the statistic or sample that the request names. */
static bool resolve_field(request_context_t *context, const stored_chain_t *chain,
                          json_reader_t *query, requested_field_t *field, error_info_t *error)
{
    const char *name = api_get_path_value(context, "field");
    bool is_sample = strstr(context->route->path, "{index}");
    if (!is_sample && strcmp(name, "completeness") == 0)
        return resolve_completeness(context, query, field, error);
    if (json_read_value(query, "population"))
        json_reader_reject(query, "population", "applies only to the field \"completeness\"");
    chain_statistic_t statistic =
        JSON_READ_CHOICE(query, "stat", CHAIN_STATISTIC_MEAN, CHAIN_STATISTIC_NAMES);
    size_t replica_index = chain_parse_replica_parameter(query, chain);
    if (!json_reader_finish(query, error) ||
        !stored_chain_find_output(chain, name, &field->output, error))
        return false;
    if (field->output.length)
        return fail_invalid_input(error, "output \"%s\" is not a field on the mesh",
                                  field->output.name);
    const char *unit = field->output.unit;
    field->unit = *unit && statistic == CHAIN_STATISTIC_VARIANCE
                      ? arena_printf(&context->request->arena, "(%s)^2", unit)
                      : unit;
    int64_t index = 0;
    if (is_sample && !api_parse_path_integer(context, "index", &index, error))
        return false;
    field->array =
        (stored_array_t){chain, name, statistic, replica_index, is_sample, (size_t)index};
    field->values = stored_array_get_slabs(&field->array);
    field->label = is_sample
                       ? arena_printf(&context->request->arena, "sample%lld", (long long)index)
                       : CHAIN_STATISTIC_NAMES[statistic];
    return !context->request->arena.failed || fail_no_memory(error);
}

typedef ARRAY(export_attribute_t) attribute_list_t;

/* Appends each number, boolean and string in `value`, under dotted keys such as "box.size.0". A
 * nullptr `key` is an allocation failure, which `arena` has recorded. */
static void flatten_json(const json_t *value, const char *key, arena_t *arena,
                         attribute_list_t *attributes)
{
    if (!key)
        return;
    const char *name;
    json_t *member;
    json_object_foreach ((json_t *)value, name, member)
        flatten_json(member, arena_printf(arena, "%s%s%s", key, *key ? "." : "", name), arena,
                     attributes);
    for (size_t i = 0; i < json_array_size(value); i++)
        flatten_json(json_array_get(value, i), arena_printf(arena, "%s.%zu", key, i), arena,
                     attributes);
    export_attribute_t attribute = {key, json_string_value(value), json_number_value(value)};
    if (json_is_boolean(value))
        attribute.number = json_is_true(value);
    if (attribute.text || json_is_number(value) || json_is_boolean(value))
        ARRAY_PUSH(attributes, attribute);
}

/* Returns the warnings of the chain's status, or nullptr on failure. */
static json_t *list_warnings(const request_context_t *context)
{
    job_view_t view;
    error_info_t ignored_error;
    if (!queue_get_job(context->api->queue, context->resource->job_id, &view, &ignored_error))
        return json_array();
    json_t *status = json_object();
    chain_set_status_warnings(&status, &view.record);
    api_add_job_diagnostics(&status, &view.record);
    json_t *warnings = json_incref(json_object_get(status, "warnings"));
    json_decref(status);
    job_record_release(&view.record);
    return warnings;
}

static json_t *describe_provenance(const request_context_t *context, const stored_chain_t *chain,
                                   const requested_field_t *field)
{
    static const char *const LAYOUT_KEYS[] = {"model",    "catalogue", "seed",
                                              "replicas", "sampler",   "fitted"};
    json_t *provenance =
        json_pack("{ss ss ss ss sI}", "creator", PACKAGE_STRING, "chain", context->resource->name,
                  "description", field->output.description, "statistic", field->label, "draws",
                  (json_int_t)stored_chain_collect_draws(chain).draw_count);
    for (size_t i = 0; i < ARRAY_SIZE(LAYOUT_KEYS); i++)
        json_set_member(&provenance, LAYOUT_KEYS[i],
                        json_incref(json_object_get(chain->layout, LAYOUT_KEYS[i])));
    json_set_member(&provenance, "warnings", list_warnings(context));
    if (json_object_update(provenance, json_object_get(chain->layout, "setup")) == 0)
        return provenance;
    json_decref(provenance);
    return nullptr;
}

static bool send_field_file(request_context_t *context, const stored_chain_t *chain,
                            const requested_field_t *field, size_t format_index,
                            error_info_t *error)
{
    arena_t *arena = &context->request->arena;
    json_t *provenance = describe_provenance(context, chain, field);
    attribute_list_t attributes = {};
    flatten_json(provenance, "", arena, &attributes);
    export_field_t exported = {.name = field->output.name,
                               .unit = field->unit,
                               .mesh = chain->mesh,
                               .values = field->values,
                               .attributes = attributes.items,
                               .attribute_count = attributes.count};
    const json_t *box = json_object_get(json_object_get(chain->layout, "setup"), "box");
    exported.has_observer =
        json_unpack(json_object_get(box, "observer"), "[FFF]", &exported.observer[0],
                    &exported.observer[1], &exported.observer[2]) == 0;
    const char *download_name =
        arena_printf(arena, "%s_%s_%s.%s", context->resource->name, field->output.name,
                     field->label, FORMATS[format_index].name);
    const char *path = http_create_temp_file(context->request, error);
    bool ok = path &&
              ((provenance && !attributes.failed && !arena->failed) || fail_no_memory(error)) &&
              FORMATS[format_index].write(&exported, path, error) &&
              api_send_file(context, path, FORMATS[format_index].media_type, download_name, error);
    ARRAY_RELEASE(&attributes);
    json_decref(provenance);
    return ok;
}

static bool send_field(request_context_t *context, const stored_chain_t *chain, error_info_t *error)
{
    json_reader_t query = api_read_query(context);
    size_t format_index = (size_t)JSON_READ_CHOICE(&query, "format", 0, FORMATS);
    requested_field_t field = {};
    return resolve_field(context, chain, &query, &field, error) &&
           send_field_file(context, chain, &field, format_index, error);
}

bool chain_handle_field(request_context_t *context, error_info_t *error)
{
    return chain_handle_with_stored(context, send_field, error);
}

typedef struct {
    size_t axis;
    size_t index;
    size_t thickness;
    bool is_png;
    size_t scale;
    double range[2]; /* of the colour scale; NaN selects the slice's default */
} slice_options_t;

static slice_options_t parse_slice_options(json_reader_t *query, const mesh_t *mesh)
{
    static const char *const SLICE_FORMATS[] = {"json", "png"};
    slice_options_t options = {.axis = (size_t)JSON_READ_CHOICE(query, "axis", 2, AXES)};
    int64_t plane_count = (int64_t)mesh->shape[options.axis];
    int64_t max_side_length =
        (int64_t)MAX(mesh->shape[(options.axis + 1) % 3], mesh->shape[(options.axis + 2) % 3]);
    options.index = (size_t)json_read_integer(query, "index", plane_count / 2, 0, plane_count - 1);
    options.thickness = (size_t)json_read_integer(query, "thickness", 1, 1, plane_count);
    options.is_png = JSON_READ_CHOICE(query, "format", 0, SLICE_FORMATS);
    options.scale = (size_t)json_read_integer(query, "scale",
                                              DIV_ROUND_UP(DEFAULT_IMAGE_PIXELS, max_side_length),
                                              1, MAX_IMAGE_PIXELS / max_side_length);
    options.range[0] = json_read_real(query, "min", NAN, -1e30, 1e30);
    options.range[1] = json_read_real(query, "max", NAN, -1e30, 1e30);
    if (options.range[0] >= options.range[1])
        json_reader_reject(query, "max", "must be greater than \"min\"; got [%g, %g]",
                           options.range[0], options.range[1]);
    return options;
}

/* Rounds to the 7 significant digits of a float, which halves the length of the JSON text. */
static double round_to_float_digits(double value)
{
    double scale = exp10(6 - floor(log10(fabs(value))));
    return isfinite(scale) ? round(value * scale) / scale : value;
}

static void append_values(buffer_t *text, const field_slice_t *slice)
{
    buffer_append_text(text, ",\"values\":[");
    for (size_t row = 0; row < slice->shape[0]; row++) {
        buffer_append_text(text, row ? ",[" : "[");
        for (size_t column = 0; column < slice->shape[1]; column++) {
            double value = slice->values[row * slice->shape[1] + column];
            char number[NUMBER_TEXT_SIZE] = "null";
            if (isfinite(value))
                number_format_real(round_to_float_digits(value), number);
            buffer_append_text(text, column ? "," : "");
            buffer_append_text(text, number);
        }
        buffer_append_text(text, "]");
    }
    buffer_append_text(text, "]}\n");
}

static bool send_slice_json(request_context_t *context, const mesh_t *mesh,
                            const requested_field_t *field, const slice_options_t *options,
                            const field_slice_t *slice, error_info_t *error)
{
    json_t *metadata = json_pack(
        "{ss ss ss ss sI sI sf s[ss] s[II] s[ff] so}", "field", field->output.name, "stat",
        field->label, "unit", field->unit, "axis", AXES[options->axis], "index",
        (json_int_t)options->index, "thickness", (json_int_t)options->thickness, "position",
        ((double)options->index + (double)(options->thickness % 2) / 2) *
            mesh_get_spacing(mesh, options->axis),
        "axes", AXES[slice->axes[0]], AXES[slice->axes[1]], "shape", (json_int_t)slice->shape[0],
        (json_int_t)slice->shape[1], "size", mesh->box_size[slice->axes[0]],
        mesh->box_size[slice->axes[1]], "range", json_create_number_array(slice->color_range, 2));
    if (!metadata)
        return fail_no_memory(error);
    buffer_t text = {};
    buffer_append_json(&text, metadata);
    json_decref(metadata);
    text.size -= !text.failed; /* removes the closing brace */
    append_values(&text, slice);
    return http_send_buffer(context->request, 200, "application/json", &text, error);
}

static bool send_slice(request_context_t *context, const stored_chain_t *chain, error_info_t *error)
{
    json_reader_t query = api_read_query(context);
    slice_options_t options = parse_slice_options(&query, &chain->mesh);
    requested_field_t field = {};
    field_slice_t slice;
    if (!resolve_field(context, chain, &query, &field, error) ||
        !export_extract_slice(&slice, &chain->mesh, field.values, options.axis, options.index,
                              options.thickness, &context->request->arena, error))
        return false;
    for (size_t bound = 0; bound < 2; bound++)
        if (!isnan(options.range[bound]))
            slice.color_range[bound] = options.range[bound];
    if (!options.is_png)
        return send_slice_json(context, &chain->mesh, &field, &options, &slice, error);
    const char *path = http_create_temp_file(context->request, error);
    return path && export_write_slice_png(&slice, options.scale, path, error) &&
           api_send_file(context, path, "image/png", nullptr, error);
}

bool chain_handle_slice(request_context_t *context, error_info_t *error)
{
    return chain_handle_with_stored(context, send_slice, error);
}
