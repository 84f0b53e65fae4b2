#include "spn/formats/graphviz.h"

#include "spn/formats/node_list.h"

/* Writes control characters as visible hexadecimal escapes, so that a terminal never sees them. */
static void append_escaped(buffer_t *text, const char *name)
{
    for (const unsigned char *byte = (const unsigned char *)name; *byte; byte++) {
        bool is_c1_control = byte[0] == 0xc2 && byte[1] >= 0x80 && byte[1] < 0xa0;
        byte += is_c1_control;
        if (is_c1_control || *byte < 0x20 || *byte == 0x7f)
            buffer_printf(text, "\\\\x%02x", *byte);
        else if (*byte == '&')
            buffer_append_text(text, "&amp;");
        else
            buffer_printf(text, "%s%c", *byte == '"' || *byte == '\\' ? "\\" : "", *byte);
    }
}

bool spn_write_graphviz(const spn_model_t *model, buffer_t *bytes, error_info_t *error)
{
    const spn_circuit_t *circuit = &model->circuit;
    buffer_append_text(bytes, "digraph circuit {\n");
    for (size_t node_index = circuit->node_count; node_index-- > 0;) {
        const spn_node_t *node = &circuit->nodes[node_index];
        const uint32_t *edges = spn_get_edges(circuit, node);
        if (spn_node_is_leaf(node)) {
            buffer_printf(bytes, "  n%zu [shape=box, label=\"%s", node_index,
                          spn_get_node_type_name(node));
            for (size_t i = 0; i < node->edge_count; i++) {
                buffer_append_text(bytes, "\\n");
                append_escaped(bytes, model->variables[edges[i]].name);
            }
            buffer_append_text(bytes, "\"];\n");
            continue;
        }
        buffer_printf(bytes, "  n%zu [shape=circle, label=\"%s\"];\n", node_index,
                      node->kind == SPN_NODE_SUM ? "+" : "×");
        for (size_t i = 0; i < node->edge_count; i++) {
            buffer_printf(bytes, "  n%zu -> n%u", node_index, edges[i]);
            if (node->kind == SPN_NODE_SUM)
                buffer_printf(bytes, " [label=\"%.3g\"]", spn_get_parameters(circuit, node)[i]);
            buffer_append_text(bytes, ";\n");
        }
    }
    buffer_append_text(bytes, "}\n");
    return !bytes->failed || fail_no_memory(error);
}
