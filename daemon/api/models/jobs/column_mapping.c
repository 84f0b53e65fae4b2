#include "api/models/jobs/column_mapping.h"

#include "api/models/evidence_columns.h"
#include "api/models/storage.h"
#include "table/units/column_name.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_power_of_h(const char *text)
{
    unit_t unit;
    return *text && unit_parse(text, &unit, &(error_info_t){}) && unit.h_power != 0;
}

/* Sets the conversion of `binding` from `unit`. `path` is the request field that holds it. */
static bool bind_unit(column_mapping_t *mapping, const char *path, const char *unit,
                      const spn_variable_t *variable, const table_t *schema,
                      spn_column_binding_t *binding, error_info_t *error)
{
    const char *name = schema->columns[binding->column].name;
    if (!*unit && has_power_of_h(variable->unit))
        return fail_invalid_field(
            error, path,
            "the model's \"%s\" is in \"%s\", and the unit of column \"%s\" is unknown; set its "
            "\"unit\", or \"scale\" to 1 if they are equal",
            variable->name, variable->unit, name);
    mapping->has_used_h |= has_power_of_h(unit) || has_power_of_h(variable->unit);
    /* The conversion of a logarithmic unit exponentiates. */
    binding->is_log10 &= !unit_is_logarithmic(unit_qualify_by_name(name, unit, &(unit_text_t){}));
    if (api_find_column_conversion(name, unit, variable,
                                   unit_complete_context(mapping->unit_context, schema),
                                   &binding->conversion, mapping->execution, error))
        return true;
    if (!*error->field) {
        error_append_message(error, "; set \"scale\" to convert it by a factor");
        error_set_field(error, path);
    }
    return false;
}

bool column_mapping_read_binding(column_mapping_t *mapping, const char *field,
                                 const spn_variable_t *variable, const json_t *json,
                                 const table_t *schema, spn_column_binding_t *binding,
                                 error_info_t *error)
{
    char path[sizeof error->field];
    snprintf(path, sizeof path, "%s.%s", field, variable->name);
    if (json && !json_is_string(json) && !json_is_object(json))
        return fail_invalid_field(
            error, path,
            "\"%s\" must be a column name or an object such as {\"column\", \"scale\"}", path);
    json_reader_t reader = json_reader_init(json_is_object(json) ? json : nullptr, path);
    const char *name = json_read_string(
        &reader, "column", json_is_string(json) ? json_string_value(json) : variable->name);
    const char *unit = json_read_string(&reader, "unit", nullptr);
    double scale = json_read_real(&reader, "scale", NAN, 1e-300, 1e300);
    *binding = (spn_column_binding_t){.usage = SPN_USAGE_GIVEN,
                                      .is_log10 = json_read_bool(&reader, "log10", false),
                                      .conversion = {.scale = scale}};
    if (unit && !isnan(scale))
        json_reader_reject(&reader, "scale", "conflicts with \"unit\"; give only one of them");
    if (!json_reader_finish(&reader, error))
        return false;
    binding->column = table_require_column(schema, name, error);
    if (binding->column < 0) {
        error_add_context(error, "in the catalogue");
        error_set_field(error, path);
        return false;
    }
    const column_t *column = &schema->columns[binding->column];
    if (variable->labels && (binding->is_log10 || !isnan(scale)))
        return fail_invalid_field(error, path,
                                  "\"%s\" has type text, so \"scale\" and \"log10\" do not apply",
                                  variable->name);
    return !isnan(scale) ||
           bind_unit(mapping, path, unit ? unit : column->unit, variable, schema, binding, error);
}

bool column_mapping_validate_h(const column_mapping_t *mapping, error_info_t *error)
{
    return isnan(mapping->unit_context.h) || mapping->has_used_h ||
           fail_invalid_field(error, "h",
                              "\"h\" is unused, since no column's unit contains 1/h; give the "
                              "input a \"unit\" such as \"Msun/h\", or omit \"h\"");
}

/* `inputs` is an array of variable names, or an object that maps each to a column. */
static bool read_inputs(column_mapping_t *mapping, const json_t *inputs, error_info_t *error)
{
    const spn_model_t *model = mapping->model;
    void *iterator = json_object_iter((json_t *)inputs);
    if (!json_is_array(inputs) && !json_is_object(inputs))
        return fail_invalid_field(error, "inputs",
                                  "\"inputs\" must be an array of names or an object");
    for (size_t i = 0; iterator || i < json_array_size(inputs); i++) {
        const char *name = iterator ? json_object_iter_key(iterator)
                                    : json_string_value(json_array_get(inputs, i));
        if (!name)
            return fail_invalid_field(error, "inputs", "element %zu of \"inputs\" must be a string",
                                      i);
        int variable = spn_model_require_variable(model, name, error);
        if (variable < 0) {
            error_add_context(error, "in the model");
            error_set_field(error, "inputs");
            return false;
        }
        if (!column_mapping_read_binding(mapping, "inputs", &model->variables[variable],
                                         json_object_iter_value(iterator), mapping->reader->schema,
                                         &mapping->bindings[variable], error))
            return false;
        iterator = json_object_iter_next((json_t *)inputs, iterator);
    }
    return true;
}

static bool is_target(const column_mapping_t *mapping, size_t variable)
{
    for (size_t i = 0; i < mapping->targets.count; i++)
        if (mapping->targets.indices[i] == variable)
            return true;
    return false;
}

static bool has_input_variables(const spn_model_t *model)
{
    bool has_input = false;
    for (size_t i = 0; i < model->variable_count; i++)
        has_input |= model->variables[i].is_input;
    return has_input;
}

/* Binds variables to the columns of the same name: the model's inputs or, if it has none or
 * `binds_all_columns` is set, every variable that is not a target. */
static bool bind_matching_columns(column_mapping_t *mapping, const spn_condition_t *given,
                                  bool binds_all_columns, error_info_t *error)
{
    const spn_model_t *model = mapping->model;
    const table_t *schema = mapping->reader->schema;
    bool binds_only_inputs = !binds_all_columns && has_input_variables(model);
    for (size_t i = 0; i < model->variable_count; i++) {
        const spn_variable_t *variable = &model->variables[i];
        if ((binds_only_inputs && !variable->is_input) || is_target(mapping, i))
            continue;
        bool is_present = table_find_column(schema, variable->name) >= 0;
        int similar = is_present || given[i].kind != SPN_CONDITION_NONE
                          ? -1
                          : api_find_similar_column(schema, model, variable);
        if (similar >= 0)
            return fail_invalid_field(
                error, "inputs",
                "the catalogue's column \"%s\" is not in the model; did you mean \"%s\"? Map it "
                "with \"inputs\", such as {\"%s\": \"%s\"}, or list \"inputs\" without it",
                schema->columns[similar].name, variable->name, variable->name,
                schema->columns[similar].name);
        if (is_present && !column_mapping_read_binding(mapping, "inputs", variable, nullptr, schema,
                                                       &mapping->bindings[i], error))
            return false;
    }
    return true;
}

static bool bind_constants(column_mapping_t *mapping, const spn_condition_t *given,
                           error_info_t *error)
{
    const spn_model_t *model = mapping->model;
    bool has_column = false;
    for (size_t i = 0; i < model->variable_count; i++) {
        const char *name = model->variables[i].name;
        if (given[i].kind != SPN_CONDITION_NONE && !spn_condition_is_value(&given[i]))
            return fail_invalid_field(
                error, "given",
                "\"given\" of a job must hold a single value for \"%s\", not a range or a set",
                name);
        if (given[i].kind != SPN_CONDITION_NONE)
            mapping->bindings[i] = (spn_column_binding_t){
                .usage = SPN_USAGE_GIVEN, .column = -1, .constant = given[i].values[0]};
        if (mapping->bindings[i].usage != SPN_USAGE_NONE && is_target(mapping, i))
            return fail_invalid_field(error, "targets", "\"%s\" is both evidence and a target",
                                      name);
        has_column |=
            mapping->bindings[i].usage != SPN_USAGE_NONE && mapping->bindings[i].column >= 0;
    }
    return has_column ||
           fail_invalid_field(error, "inputs",
                              "no column of \"%s\" matches an input of the model; map them with "
                              "\"inputs\", such as {\"%s\": \"COLUMN\"}",
                              mapping->catalogue_name, model->variables[0].name);
}

static bool select_default_targets(column_mapping_t *mapping, error_info_t *error)
{
    const spn_model_t *model = mapping->model;
    variable_list_t *targets = &mapping->targets;
    if (targets->count > 0)
        return true;
    for (size_t i = 0; i < model->variable_count; i++)
        if (mapping->bindings[i].usage == SPN_USAGE_NONE && !model->variables[i].is_input)
            targets->indices[targets->count++] = i;
    return targets->count > 0 ||
           fail_invalid_field(
               error, "inputs",
               "every column of the model is evidence; specify \"targets\" or \"inputs\"");
}

/* Returns whether a value in `json`, the evidence or the filter of a request, may have a unit with
 * h. */
static bool may_mention_h(const json_t *json)
{
    char *text = json ? json_dumps(json, JSON_ENCODE_ANY) : nullptr;
    bool has_h = text && (strstr(text, "/h") || strstr(text, " h") || strstr(text, "littleh"));
    free(text);
    return has_h;
}

bool column_mapping_open(column_mapping_t *mapping, job_t *job, json_reader_t *reader,
                         bool binds_all_columns, error_info_t *error)
{
    mapping->model_name = json_read_required_string(reader, "model");
    mapping->catalogue_name = json_read_required_string(reader, "catalogue");
    json_read_filter(reader, "filter", &mapping->filter);
    mapping->seed = json_read_seed(reader, 0);
    mapping->has_default_seed = !json_read_value(reader, "seed");
    mapping->filter.unit_context = mapping->unit_context = api_read_unit_context(reader);
    mapping->has_used_h = may_mention_h(json_read_value(reader, "given")) ||
                          may_mention_h(json_read_value(reader, "filter"));
    mapping->execution = job_get_execution(job);
    const json_t *inputs = json_read_value(reader, "inputs");
    json_read_value(reader, "targets");
    if (!json_reader_finish(reader, error))
        return false;
    const resource_t *resource = job_open_input(job, RESOURCE_MODEL, mapping->model_name, error);
    const spn_model_t *model = mapping->model =
        resource ? api_load_model(resource, error) : nullptr;
    mapping->reader =
        model ? job_open_catalogue(job, mapping->catalogue_name, &mapping->filter, error) : nullptr;
    if (!mapping->reader)
        return false;

    mapping->model_id = resource->id;
    const spn_condition_t *given = api_read_evidence(reader, "given", model, &mapping->arena);
    mapping->targets = api_read_variable_list(reader, "targets", model, &mapping->arena);
    mapping->bindings =
        ARENA_NEW_ARRAY(&mapping->arena, spn_column_binding_t, model->variable_count);
    if (binds_all_columns && mapping->targets.count > 0)
        json_reader_reject(reader, "targets", "is valid only in mode \"paint\"");
    if (mapping->arena.failed)
        return fail_no_memory(error);
    if (!json_reader_finish(reader, error) ||
        !(inputs ? read_inputs(mapping, inputs, error)
                 : bind_matching_columns(mapping, given, binds_all_columns, error)) ||
        !bind_constants(mapping, given, error) ||
        !(binds_all_columns || select_default_targets(mapping, error)))
        return false;
    if (!inputs && !binds_all_columns)
        api_unbind_uninformative_columns(model, mapping->targets, mapping->bindings);
    return true;
}

void column_mapping_release(column_mapping_t *mapping)
{
    batch_reader_close(mapping->reader);
    table_filter_release(&mapping->filter);
    arena_release(&mapping->arena);
}
