#include "api/models/storage.h"

#include "api/core/resources.h"
#include "api/models/variables.h"
#include "api/response.h"
#include "spn/formats/native.h"

static void *load_model_object(const resource_t *resource, size_t *byte_count, error_info_t *error)
{
    buffer_t contents = {};
    spn_model_t *model = nullptr;
    if (resource_read_blob(resource, MODEL_BLOB_KEY, &contents, error))
        model = spn_model_deserialize(contents.data, contents.size, error);
    buffer_release(&contents);
    *byte_count = model ? 2 * spn_model_count_bytes(model) : 0; /* doubled for the factor cache */
    return model;
}

static void destroy_model_object(void *model)
{
    spn_model_destroy(model);
}

const spn_model_t *api_load_model(const resource_t *resource, error_info_t *error)
{
    static const resource_loader_t LOADER = {load_model_object, destroy_model_object};
    const spn_model_t *model = resource_get_cached_object(resource);
    return model ? model : resource_load_object(resource, &LOADER, error);
}

json_t *api_serialize_model(spn_model_t *model, json_t *provenance, buffer_t *bytes,
                            error_info_t *error)
{
    buffer_t text = {};
    if (provenance)
        buffer_append_json(&text, provenance);
    const char *provenance_text =
        provenance && !text.failed ? arena_strdup(&model->arena, text.data) : nullptr;
    buffer_release(&text);
    spn_circuit_size_t size;
    json_t *summary = nullptr;
    model->provenance = provenance_text ? provenance_text : "";
    if (provenance_text && spn_circuit_compute_size(&model->circuit, &size, error) &&
        spn_model_serialize(model, bytes, error))
        summary = json_pack(
            "{sO? sO? sO? sI sI sI sI sI sI sI}", "learner", json_object_get(provenance, "learner"),
            "catalogue", json_object_get(provenance, "catalogue"), "rows",
            json_object_get(provenance, "rows"), "column_count", (json_int_t)model->variable_count,
            "nodes", (json_int_t)model->circuit.node_count, "sums", (json_int_t)size.sum_count,
            "products", (json_int_t)size.product_count, "leaves", (json_int_t)size.leaf_count,
            "edges", (json_int_t)size.edge_count, "depth", (json_int_t)size.depth);
    json_decref(provenance);
    if (!summary)
        error_set_no_memory(error);
    return summary;
}

static json_t *describe_variable(const spn_variable_t *variable)
{
    static const char *const SCALES[] = {nullptr, "linear", "log", "asinh"};
    json_t *levels = api_describe_levels(variable);
    json_t *column = json_pack(
        "{so so ss ss ss? sb so so so so}", "name", json_create_string(variable->name), "unit",
        json_create_string(variable->unit), "type", column_get_type_name(variable->type), "kind",
        spn_get_variable_kind_name(variable), "scale", SCALES[variable->scale], "input",
        variable->is_input, "min", json_create_number(variable->valid_min), "max",
        json_create_number(variable->valid_max), "median",
        json_create_number(variable->percentiles[SPN_PERCENTILE_COUNT / 2]),
        variable->scale == SPN_SCALE_NONE ? "categories" : "point_masses", levels);
    if (variable->scale != SPN_SCALE_NONE) {
        json_set_member(&column, "continuum_min",
                        json_create_number(spn_get_continuous_min(variable)));
        json_set_member(&column, "lower_bound", json_create_number(variable->lower));
        json_set_member(&column, "upper_bound", json_create_number(variable->upper));
    }
    if (!isnan(variable->binary_threshold))
        json_set_member(&column, "cut", json_create_number(variable->binary_threshold));
    return column;
}

json_t *api_describe_model(const request_context_t *context, const resource_t *resource,
                           const spn_model_t *model)
{
    json_t *columns = json_array();
    json_t *inputs = json_array();
    json_t *collinear_names = json_array();
    for (const spn_variable_t *variable = model->variables;
         variable < model->variables + model->variable_count; variable++) {
        json_append_element(&columns, describe_variable(variable));
        if (variable->is_input)
            json_append_element(&inputs, json_create_string(variable->name));
    }
    for (size_t i = 0; i < model->collinear_set.count; i++)
        json_append_element(
            &collinear_names,
            json_create_string(model->variables[model->collinear_set.variables[i]].name));
    json_t *provenance = json_loads(model->provenance, 0, nullptr);
    json_t *description = api_describe_resource(context, resource);
    json_set_member(&description, "columns", columns);
    json_set_member(&description, "inputs", inputs);
    json_set_member(&description, "tied", collinear_names);
    json_set_member(&description, "provenance", provenance ? provenance : json_null());
    return description;
}

bool handle_model_get(request_context_t *context, error_info_t *error)
{
    const spn_model_t *model = api_load_model(context->resource, error);
    return model && api_send_json(context, 200,
                                  api_describe_model(context, context->resource, model), error);
}
