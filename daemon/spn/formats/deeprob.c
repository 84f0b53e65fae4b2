#include "spn/formats/deeprob.h"

#include "common/text/json.h"
#include "common/text/suggestion.h"
#include "spn/formats/interchange_export.h"
#include "spn/formats/interchange_import.h"

#include <stdlib.h>
#include <string.h>

static constexpr size_t MAX_DEPTH = 1000;

/* A node's `state` is 0 if it is unvisited, STATE_VISITING while its children are visited, and then
 * its circuit index plus STATE_FIRST_INDEX. */
static constexpr size_t STATE_VISITING = 1;
static constexpr size_t STATE_FIRST_INDEX = 2;

typedef struct {
    const json_t *json;
    size_t state;
    size_t child_count;
    uint32_t *children; /* [position]: the child's id plus 1, or 0 if unset */
} deeprob_node_t;

typedef struct {
    size_t node_count;
    deeprob_node_t *nodes; /* [id] */
    spn_circuit_t circuit;
    arena_t arena;
} deeprob_graph_t;

static double get_number_member(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static bool read_index(const json_t *object, const char *key, size_t limit, size_t *index,
                       error_info_t *error)
{
    const json_t *value = json_object_get(object, key);
    *index = json_integer_value(value);
    if (!json_is_integer(value))
        return fail_invalid_input(error,
                                  "\"%s\" of a node or link must be an integer in [0, %zu), but is "
                                  "missing or has another type",
                                  key, limit);
    return *index < limit ||
           fail_invalid_input(
               error,
               "\"%s\" of a node or link must be an integer in [0, %zu), not %" JSON_INTEGER_FORMAT,
               key, limit, json_integer_value(value));
}

static bool read_links(deeprob_graph_t *graph, const json_t *links, error_info_t *error)
{
    for (size_t pass = 0; pass < 2; pass++) { /* pass 0 counts the children; pass 1 stores them */
        for (size_t i = 0; i < json_array_size(links); i++) {
            const json_t *link = json_array_get(links, i);
            size_t child = 0;
            size_t parent = 0;
            size_t position = 0;
            if (!read_index(link, "source", graph->node_count, &child, error) ||
                !read_index(link, "target", graph->node_count, &parent, error))
                return false;
            deeprob_node_t *source_node = &graph->nodes[parent];
            source_node->child_count += pass == 0;
            if (pass == 0)
                continue;
            if (!source_node->children)
                source_node->children =
                    ARENA_NEW_ARRAY(&graph->arena, uint32_t, source_node->child_count);
            if (!source_node->children)
                return fail_no_memory(error);
            if (!read_index(link, "idx", source_node->child_count, &position, error))
                return false;
            if (source_node->children[position])
                return fail_invalid_input(error, "node %zu has two children at position %zu",
                                          parent, position);
            source_node->children[position] = child + 1;
        }
    }
    return true;
}

/* Writes element i of `list` to values[i * stride]. A non-numeric element becomes NaN, which
 * validation rejects. */
static void read_numbers(const json_t *list, double *values, size_t stride)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        values[i * stride] = json_is_number(item) ? json_number_value(item) : NAN;
    }
}

SPN_NOINLINE static bool add_leaf(deeprob_graph_t *graph, const json_t *json,
                                  const char *class_name, uint32_t *node, error_info_t *error)
{
    static const char *const CLASSES[] = {"Gaussian", "Bernoulli", "Uniform", "Categorical"};
    static const uint32_t FAMILIES[] = {SPN_INTERCHANGE_GAUSSIAN, SPN_INTERCHANGE_CATEGORICAL,
                                        SPN_FAMILY_HISTOGRAM, SPN_INTERCHANGE_CATEGORICAL};
    int kind = LOOKUP_NAME(CLASSES, class_name, "leaf", error);
    const json_t *scope = json_object_get(json, "scope");
    json_int_t variable = json_integer_value(json_array_get(scope, 0));
    if (kind < 0)
        return false;
    if (json_array_size(scope) != 1 || !json_is_integer(json_array_get(scope, 0)) || variable < 0)
        return fail_invalid_input(
            error,
            "\"scope\" of a leaf must hold exactly one non-negative integer; it has %zu elements",
            json_array_size(scope));
    const json_t *parameters = json_object_get(json, "params");
    const json_t *categories = json_object_get(parameters, "categories");
    size_t category_count = json_array_size(categories);
    bool is_categorical = strcmp(class_name, "Categorical") == 0;
    if (is_categorical &&
        (category_count == 0 || category_count > SPN_MAX_LEVELS ||
         category_count != json_array_size(json_object_get(parameters, "probabilities"))))
        return fail_invalid_input(error,
                                  "a categorical leaf must have 1 to %d categories and as many "
                                  "probabilities; it has %zu categories and %zu probabilities",
                                  (int)SPN_MAX_LEVELS, category_count,
                                  json_array_size(json_object_get(parameters, "probabilities")));
    double start = get_number_member(parameters, "start");
    double fixed_parameters[][4] = {
        {get_number_member(parameters, "mean"), get_number_member(parameters, "stddev")},
        {0, 1 - get_number_member(parameters, "p"), 1, get_number_member(parameters, "p")},
        {start, start + get_number_member(parameters, "width"), 1}};
    double pairs[2 * SPN_MAX_LEVELS];
    if (is_categorical) {
        read_numbers(categories, pairs, 2);
        read_numbers(json_object_get(parameters, "probabilities"), pairs + 1, 2);
    }
    size_t parameter_counts[] = {2, 4, 3, 2 * category_count};
    *node = spn_interchange_add_leaf(&graph->circuit, FAMILIES[kind],
                                     variable < SPN_MAX_VARIABLES ? variable : SPN_MAX_VARIABLES,
                                     is_categorical ? pairs : fixed_parameters[kind],
                                     parameter_counts[kind]);
    return true;
}

static bool visit_node(deeprob_graph_t *graph, size_t id, size_t depth, uint32_t *node,
                       error_info_t *error)
{
    deeprob_node_t *source_node = &graph->nodes[id];
    *node = source_node->state - STATE_FIRST_INDEX;
    if (source_node->state >= STATE_FIRST_INDEX)
        return true;
    if (source_node->state == STATE_VISITING)
        return fail_invalid_input(error, "node %zu is part of a cycle", id);
    if (depth > MAX_DEPTH)
        return fail_invalid_input(error, "node %zu exceeds the maximum depth of %zu", id,
                                  MAX_DEPTH);
    source_node->state = STATE_VISITING;
    for (size_t i = 0; i < source_node->child_count; i++)
        if (!visit_node(graph, source_node->children[i] - 1, depth + 1, &source_node->children[i],
                        error))
            return false;
    const char *class_name = json_string_value(json_object_get(source_node->json, "class"));
    const json_t *weights_json = json_object_get(source_node->json, "weights");
    if (!class_name)
        return fail_invalid_input(error, "node %zu has no \"class\" string", id);
    if (strcmp(class_name, "Sum") == 0 || strcmp(class_name, "Product") == 0) {
        spn_node_t shape = {.kind = class_name[0] == 'S' ? SPN_NODE_SUM : SPN_NODE_PRODUCT,
                            .edge_count = source_node->child_count,
                            .parameter_count = json_array_size(weights_json)};
        double *weights = ARENA_NEW_ARRAY(&graph->arena, double, shape.parameter_count);
        if (!weights)
            return fail_no_memory(error);
        read_numbers(weights_json, weights, 1);
        *node = spn_circuit_add_node(&graph->circuit, shape, source_node->children, weights);
    } else if (!add_leaf(graph, source_node->json, class_name, node, error)) {
        return false;
    }
    source_node->state = *node + STATE_FIRST_INDEX;
    return true;
}

static bool read_graph(deeprob_graph_t *graph, const json_t *document, error_info_t *error)
{
    const json_t *nodes = json_object_get(document, "nodes");
    const json_t *links = json_object_get(document, "links");
    graph->node_count = json_array_size(nodes);
    if (graph->node_count == 0)
        return fail_invalid_input(error, "\"nodes\" is missing or empty");
    graph->nodes = ARENA_NEW_ARRAY(&graph->arena, deeprob_node_t, graph->node_count);
    if (!graph->nodes)
        return fail_no_memory(error);
    for (size_t i = 0, id = 0; i < graph->node_count; i++) {
        if (!read_index(json_array_get(nodes, i), "id", graph->node_count, &id, error))
            return false;
        graph->nodes[id].json = json_array_get(nodes, i);
    }
    uint32_t root = 0;
    return read_links(graph, links ? links : json_object_get(document, "edges"), error) &&
           visit_node(graph, 0, 0, &root, error);
}

spn_model_t *spn_read_deeprob(const void *bytes, size_t size, error_info_t *error)
{
    json_error_t json_error;
    json_t *document = json_loadb(bytes, size, 0, &json_error);
    deeprob_graph_t graph = {};
    bool ok = document ? read_graph(&graph, document, error)
                       : fail_invalid_input(error, "line %d: %s", json_error.line, json_error.text);
    if (!ok)
        error_add_context(error, "DeeProb JSON");
    json_decref(document);
    spn_model_t *model = ok ? spn_import_interchange(&graph.circuit, error) : nullptr;
    spn_circuit_release(&graph.circuit);
    arena_release(&graph.arena);
    return model;
}

/* DeeProb-kit rejects a Gaussian whose sd is 1e-5 or less, so narrower leaves are widened. */
static constexpr double MIN_EXPORTED_SD = 1.001e-5;

static json_t *encode_leaf(const spn_circuit_t *interchange, const spn_node_t *leaf)
{
    const double *parameters = spn_get_parameters(interchange, leaf);
    if (leaf->family == SPN_INTERCHANGE_GAUSSIAN)
        return json_pack("{ss s{sf sf}}", "class", "Gaussian", "params", "mean", parameters[0],
                         "stddev", fmax(parameters[1], MIN_EXPORTED_SD));
    if (leaf->family == SPN_FAMILY_HISTOGRAM)
        return json_pack("{ss s{sf sf}}", "class", "Uniform", "params", "start", parameters[0],
                         "width", parameters[1] - parameters[0]);
    if (spn_interchange_is_bernoulli(interchange, leaf))
        return json_pack("{ss s{sf}}", "class", "Bernoulli", "params", "p", parameters[3]);
    json_t *categories = json_array();
    json_t *probabilities = json_array();
    for (size_t i = 0; i < leaf->parameter_count; i += 2) {
        json_append_element(&categories, json_integer((json_int_t)parameters[i]));
        json_append_element(&probabilities, json_create_number(parameters[i + 1]));
    }
    return json_pack("{ss s{so so}}", "class", "Categorical", "params", "categories", categories,
                     "probabilities", probabilities);
}

/* Appends a node to `nodes` and its edges to `links`. Its children must precede it, since its scope
 * is the union of their scopes. Ids descend, so that the root has id 0. */
static void encode_node(const spn_circuit_t *interchange, size_t node_index, json_t **nodes,
                        json_t **links)
{
    const spn_node_t *node = &interchange->nodes[node_index];
    const uint32_t *children = spn_get_edges(interchange, node);
    json_int_t root_index = spn_circuit_get_root(interchange);
    json_t *json = spn_node_is_leaf(node)
                       ? encode_leaf(interchange, node)
                       : json_pack("{ss}", "class", node->kind == SPN_NODE_SUM ? "Sum" : "Product");
    json_t *scope = spn_node_is_leaf(node) ? json_pack("[i]", children[0]) : json_array();
    for (size_t i = 0; !spn_node_is_leaf(node) && i < node->edge_count; i++) {
        json_t *child_scope = json_object_get(json_array_get(*nodes, children[i]), "scope");
        if ((i == 0 || node->kind == SPN_NODE_PRODUCT) &&
            json_array_extend(scope, child_scope) != 0)
            json_append_element(&scope, nullptr);
        json_append_element(links, json_pack("{si sI sI}", "idx", (int)i, "source",
                                             root_index - children[i], "target",
                                             root_index - (json_int_t)node_index));
    }
    if (node->kind == SPN_NODE_SUM)
        json_set_member(
            &json, "weights",
            json_create_number_array(spn_get_parameters(interchange, node), node->edge_count));
    json_set_member(&json, "scope", scope);
    json_set_member(&json, "id", json_integer(root_index - (json_int_t)node_index));
    json_append_element(nodes, json);
}

bool spn_write_deeprob(const spn_model_t *model, buffer_t *bytes, error_info_t *error)
{
    spn_circuit_t interchange = {};
    bool ok = spn_export_interchange(model, &interchange, error);
    json_t *nodes = json_array();
    json_t *links = json_array();
    for (size_t i = 0; ok && i < interchange.node_count; i++) {
        const spn_node_t *node = &interchange.nodes[i];
        bool is_uniform = node->family == SPN_FAMILY_HISTOGRAM && node->parameter_count == 3;
        if (spn_node_is_leaf(node) && node->family < SPN_FAMILY_COUNT && !is_uniform)
            ok = fail_invalid_input(error,
                                    "DeeProb does not support the %s leaf of column \"%s\"; train "
                                    "that column with \"kind\": \"real\"",
                                    SPN_FAMILIES[node->family].name,
                                    model->variables[spn_get_edges(&interchange, node)[0]].name);
        else
            encode_node(&interchange, i, &nodes, &links);
    }
    spn_circuit_release(&interchange);
    /* NetworkX renamed "links" to "edges". Each version ignores the other key. */
    json_t *document = json_pack("{sb sb s{} so sO so}", "directed", 1, "multigraph", 0, "graph",
                                 "nodes", nodes, "links", links, "edges", links);
    if (ok && document)
        buffer_append_json(bytes, document);
    ok = ok && ((document && !bytes->failed) || fail_no_memory(error));
    json_decref(document);
    return ok;
}
