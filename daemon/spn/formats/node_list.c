#include "spn/formats/node_list.h"

#include "common/text/json.h"
#include "spn/circuit/univariate_leaf.h"

const char *spn_get_node_type_name(const spn_node_t *node)
{
    if (node->kind == SPN_NODE_UNIVARIATE)
        return SPN_FAMILIES[node->family].name;
    if (node->kind == SPN_NODE_GAUSSIAN)
        return node->latent_count ? "Gaussian" : "Categorical";
    return node->kind == SPN_NODE_SUM ? "sum" : "product";
}

/* Returns the median of each variable of a Gaussian `leaf`, with null for a discrete variable. */
static json_t *encode_leaf_medians(const spn_circuit_t *circuit, const spn_node_t *leaf)
{
    json_t *medians = json_array();
    for (size_t position = 0; position < leaf->edge_count; position++) {
        const spn_variable_t *variable =
            &circuit->variables[spn_get_edges(circuit, leaf)[position]];
        json_append_element(
            &medians,
            json_create_number(
                position < leaf->latent_count
                    ? spn_decode_value(variable, spn_get_parameters(circuit, leaf)[position])
                    : NAN));
    }
    return medians;
}

bool spn_write_node_list(const spn_model_t *model, buffer_t *bytes, error_info_t *error)
{
    const spn_circuit_t *circuit = &model->circuit;
    buffer_printf(bytes, "{\"root\":%u,\"nodes\":[", spn_circuit_get_root(circuit));
    for (size_t node_index = 0; node_index < circuit->node_count; node_index++) {
        const spn_node_t *node = &circuit->nodes[node_index];
        json_t *edges = json_array();
        for (size_t i = 0; i < node->edge_count; i++) {
            uint32_t edge = spn_get_edges(circuit, node)[i];
            json_append_element(&edges, spn_node_is_leaf(node)
                                            ? json_create_string(model->variables[edge].name)
                                            : json_integer(edge));
        }
        json_t *json = json_pack("{ss so}", "kind", spn_get_node_type_name(node),
                                 spn_node_is_leaf(node) ? "scope" : "children", edges);
        if (node->kind == SPN_NODE_SUM)
            json_set_member(
                &json, "weights",
                json_create_number_array(spn_get_parameters(circuit, node), node->edge_count));
        if (node->kind == SPN_NODE_GAUSSIAN)
            json_set_member(&json, "centre", encode_leaf_medians(circuit, node));
        if (!json)
            return fail_no_memory(error);
        buffer_append(bytes, ",", node_index > 0);
        buffer_append_json(bytes, json);
        json_decref(json);
    }
    buffer_append_text(bytes, "]}\n");
    return !bytes->failed || fail_no_memory(error);
}
