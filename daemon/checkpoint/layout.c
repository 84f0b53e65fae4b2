#include "checkpoint/layout.h"

#include "checkpoint/format.h"
#include "common/text/json.h"

static json_t *describe_outputs(const chain_layout_t *layout)
{
    json_t *outputs = json_array();
    for (size_t i = 0; i < layout->output_count; i++) {
        const chain_output_t *output = &layout->outputs[i];
        json_t *entry = json_pack("{ss ss ss}", "name", output->name, "unit", output->unit,
                                  "description", output->description);
        if (output->length)
            json_set_member(&entry, "length", json_integer((json_int_t)output->length));
        json_append_element(&outputs, entry);
    }
    return outputs;
}

static json_t *describe_k_bins(const chain_monitor_t *monitor)
{
    json_t *bins = json_array();
    for (size_t i = 0; i < monitor->k_bins->count; i++)
        json_append_element(&bins, json_pack("{sf sI sf}", "k", monitor->k_bins->mean_k[i], "modes",
                                             (json_int_t)monitor->k_bins->mode_counts[i], "prior",
                                             monitor->prior_power[i]));
    return bins;
}

static json_t *describe_fitted_parameters(const chain_layout_t *layout)
{
    json_t *parameters = json_object();
    for (size_t i = 0; i < layout->fitted_parameter_count; i++)
        json_set_member(&parameters, layout->fitted_parameters[i].name,
                        json_create_number(layout->fitted_parameters[i].value));
    return parameters;
}

static json_t *describe_first_block(chain_thinning_t thinning)
{
    return json_pack("[II]", (json_int_t)thinning.block_size, (json_int_t)thinning.stride);
}

static json_t *describe_layout(const chain_t *chain, size_t replica_count,
                               chain_thinning_t thinning, const json_t *provenance)
{
    const mesh_t *mesh = &chain->layout.mesh;
    json_t *layout = json_pack(
        "{si s[III] so sI sI sI}", "format", CHECKPOINT_FORMAT_VERSION, "mesh",
        (json_int_t)mesh->shape[0], (json_int_t)mesh->shape[1], (json_int_t)mesh->shape[2], "size",
        json_create_number_array(mesh->box_size, 3), "replicas", (json_int_t)replica_count,
        "samples", (json_int_t)thinning.draw_count, "keep", (json_int_t)thinning.keep_count);
    json_set_member(&layout, "first_block", describe_first_block(thinning));
    json_set_member(&layout, "revision", json_integer(chain->model->revision));
    json_set_member(&layout, "outputs", describe_outputs(&chain->layout));
    json_set_member(&layout, "bands", describe_k_bins(&chain->monitor));
    json_set_member(&layout, "fitted", describe_fitted_parameters(&chain->layout));
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)provenance, key, value)
        json_set_member(&layout, key, json_incref(value));
    return layout;
}

bool checkpoint_save_layout(const checkpoint_storage_t *storage, const chain_t *chain,
                            size_t replica_count, chain_thinning_t thinning,
                            const json_t *provenance, error_info_t *error)
{
    json_t *layout;
    bool ok = checkpoint_read_json(storage, CHECKPOINT_LAYOUT_KEY, &layout, error);
    if (ok && !layout) {
        layout = describe_layout(chain, replica_count, thinning, provenance);
        ok = checkpoint_write_json(storage, CHECKPOINT_LAYOUT_KEY, layout, error);
    }
    json_decref(layout);
    return ok;
}

bool checkpoint_upgrade_layout(stored_chain_t *chain, error_info_t *error)
{
    if (json_object_get(chain->layout, "first_block"))
        return true;
    json_set_member(&chain->layout, "first_block", describe_first_block(chain->thinning));
    return checkpoint_write_json(&chain->storage, CHECKPOINT_LAYOUT_KEY, chain->layout, error);
}

bool checkpoint_require_revision(const checkpoint_storage_t *storage, const chain_model_t *model,
                                 error_info_t *error)
{
    json_t *layout;
    if (!checkpoint_read_json(storage, CHECKPOINT_LAYOUT_KEY, &layout, error))
        return false;
    json_int_t revision =
        layout ? json_integer_value(json_object_get(layout, "revision")) : model->revision;
    json_decref(layout);
    return revision == model->revision ||
           fail_with_code(error, ERROR_CONFLICT,
                          "the chain has draws of revision %lld of its model, and this release "
                          "samples revision %d, which is another posterior. Its results stay "
                          "readable, but it cannot continue; submit its \"request\" again, under "
                          "another name or with \"replace\"",
                          revision, model->revision);
}
