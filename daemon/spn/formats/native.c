#include "spn/formats/native.h"

#include "common/macros.h"

#include <string.h>

static constexpr char MAGIC[] = "cosmod-spn";
/* Version 2 appends the section of transfer_training_section to version 1. */
static constexpr uint32_t FORMAT_VERSION = 2;

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "the native format requires a little-endian host");

/* Writes to `output` if it is set, and otherwise reads from `input` into `arena`. One function
 * describes each record for both directions, so the reader and the writer cannot diverge. */
typedef struct {
    buffer_t *output;
    cursor_t input;
    arena_t *arena;
} model_serializer_t;

static bool is_serializer_valid(const model_serializer_t *serializer)
{
    return serializer->output || !(serializer->input.failed || serializer->arena->failed);
}

static void transfer_bytes(model_serializer_t *serializer, void *bytes, size_t size)
{
    if (serializer->output)
        buffer_append(serializer->output, bytes, size);
    else
        cursor_read(&serializer->input, bytes, size);
}

static uint32_t transfer_count(model_serializer_t *serializer, size_t count, size_t limit)
{
    uint32_t stored_count = count;
    transfer_bytes(serializer, &stored_count, sizeof stored_count);
    serializer->input.failed |= stored_count > limit;
    return stored_count > limit ? 0 : stored_count;
}

static const void *transfer_array(model_serializer_t *serializer, const void *items, size_t count,
                                  size_t size)
{
    if (serializer->output) {
        buffer_append(serializer->output, items, count * size);
        return items;
    }
    const void *stored = cursor_advance(&serializer->input, count * size);
    return stored ? arena_copy(serializer->arena, stored, count, size) : nullptr;
}

static const char *transfer_string(model_serializer_t *serializer, const char *text)
{
    size_t size = transfer_count(serializer, text ? strlen(text) + 1 : 0, UINT32_MAX);
    text = transfer_array(serializer, text, size, 1);
    bool is_terminated = text && strnlen(text, size) + 1 == size;
    serializer->input.failed |= !is_terminated;
    return is_terminated ? text : "";
}

static void transfer_levels(model_serializer_t *serializer, spn_variable_t *variable)
{
    size_t count = variable->level_count =
        transfer_count(serializer, variable->level_count, SPN_MAX_LEVELS);
    variable->levels = transfer_array(serializer, variable->levels, count, sizeof(double));
    if (variable->type != COLUMN_TEXT)
        return;
    const char **labels =
        serializer->output ? nullptr : ARENA_NEW_ARRAY(serializer->arena, const char *, count);
    for (size_t i = 0; i < count && is_serializer_valid(serializer); i++) {
        const char *label =
            transfer_string(serializer, serializer->output ? variable->labels[i] : nullptr);
        if (labels)
            labels[i] = label;
    }
    variable->labels = labels;
}

/* Takes `variable` by value, since writing must not modify a shared model. */
static spn_variable_t transfer_variable(model_serializer_t *serializer, spn_variable_t variable)
{
    variable.name = transfer_string(serializer, variable.name);
    variable.unit = transfer_string(serializer, variable.unit);
    variable.type = transfer_count(serializer, variable.type, COLUMN_TEXT);
    variable.scale = transfer_count(serializer, variable.scale, SPN_SCALE_ASINH);
    variable.is_input = transfer_count(serializer, variable.is_input, 1);
    variable.is_ordered = transfer_count(serializer, variable.is_ordered, 1);
    variable.is_integer = transfer_count(serializer, variable.is_integer, 1);
    double *real_members[] = {&variable.binary_threshold,
                              &variable.linear_width,
                              &variable.mean,
                              &variable.sd,
                              &variable.lower,
                              &variable.upper,
                              &variable.lower_asymptote,
                              &variable.upper_asymptote,
                              &variable.ramp_width,
                              &variable.valid_min,
                              &variable.valid_max,
                              &variable.continuous_min};
    for (size_t i = 0; i < ARRAY_SIZE(real_members); i++)
        transfer_bytes(serializer, real_members[i], sizeof(double));
    transfer_bytes(serializer, variable.percentiles, sizeof variable.percentiles);
    transfer_levels(serializer, &variable);
    return variable;
}

static void transfer_collinear_set(model_serializer_t *serializer,
                                   spn_collinear_set_t *collinear_set)
{
    collinear_set->count = transfer_count(serializer, collinear_set->count, SPN_MAX_COLLINEAR);
    transfer_bytes(serializer, collinear_set->variables,
                   collinear_set->count * sizeof *collinear_set->variables);
    for (size_t i = 0; i < collinear_set->count; i++)
        transfer_bytes(serializer, collinear_set->correlations[i],
                       collinear_set->count * sizeof(double));
}

static spn_node_t transfer_node_header(model_serializer_t *serializer, spn_node_t node)
{
    node.kind = transfer_count(serializer, node.kind, SPN_NODE_UNIVARIATE);
    node.family = transfer_count(serializer, node.family, UINT32_MAX);
    node.latent_count = transfer_count(serializer, node.latent_count, SPN_MAX_LEAF_LATENTS);
    node.edge_count = transfer_count(serializer, node.edge_count, SPN_MAX_EDGES);
    node.parameter_count = transfer_count(serializer, node.parameter_count, UINT32_MAX);
    return node;
}

/* Reading requires the variables and the circuit of `model`. Writing leaves `model` unchanged. */
static void transfer_training_section(model_serializer_t *serializer, spn_model_t *model)
{
    for (size_t i = 0; i < model->variable_count; i++) {
        spn_variable_t *variable = &model->variables[i];
        double *real_members[] = {&variable->supported_min, &variable->lower_fill,
                                  &variable->upper_fill,    &variable->observed_fraction,
                                  &variable->selection_min, &variable->selection_max};
        for (size_t j = 0; j < ARRAY_SIZE(real_members); j++)
            transfer_bytes(serializer, real_members[j], sizeof(double));
        transfer_bytes(serializer, &variable->dependence_group, sizeof variable->dependence_group);
    }
    model->order_count = transfer_count(serializer, model->order_count, SPN_MAX_ORDERS);
    model->orders =
        transfer_array(serializer, model->orders, model->order_count, sizeof *model->orders);
    spn_training_summary_t *training = &model->training;
    transfer_bytes(serializer, &training->row_count, sizeof training->row_count);
    training->member_count = transfer_count(serializer, training->member_count, SPN_MAX_MEMBERS);
    transfer_bytes(serializer, training->member_ends,
                   training->member_count * sizeof *training->member_ends);
    training->fingerprint_count =
        transfer_count(serializer, training->fingerprint_count, SPN_MAX_FINGERPRINTS);
    transfer_bytes(serializer, training->fingerprints,
                   training->fingerprint_count * sizeof *training->fingerprints);
    training->replica_count = transfer_count(serializer, training->replica_count, SPN_MAX_REPLICAS);
    training->replicas =
        transfer_array(serializer, training->replicas,
                       training->replica_count * model->circuit.parameter_count, sizeof(double));
}

bool spn_model_serialize(const spn_model_t *model, buffer_t *bytes, error_info_t *error)
{
    const spn_circuit_t *circuit = &model->circuit;
    model_serializer_t serializer = {.output = bytes};
    spn_collinear_set_t collinear_set = model->collinear_set;
    buffer_append(bytes, MAGIC, sizeof MAGIC);
    /* A model without a training record is written as it was read, in version 1. */
    uint32_t version = model->training.row_count > 0 ? FORMAT_VERSION : 1;
    transfer_count(&serializer, version, UINT32_MAX);
    transfer_count(&serializer, model->variable_count, SPN_MAX_VARIABLES);
    transfer_string(&serializer, model->provenance);
    for (size_t i = 0; i < model->variable_count; i++)
        transfer_variable(&serializer, model->variables[i]);
    transfer_collinear_set(&serializer, &collinear_set);
    transfer_count(&serializer, circuit->node_count, SPN_MAX_EDGES);
    for (const spn_node_t *node = circuit->nodes; node < circuit->nodes + circuit->node_count;
         node++) {
        transfer_node_header(&serializer, *node);
        transfer_array(&serializer, spn_get_edges(circuit, node), node->edge_count,
                       sizeof(uint32_t));
        transfer_array(&serializer, spn_get_parameters(circuit, node), node->parameter_count,
                       sizeof(double));
    }
    transfer_count(&serializer, model->has_background, 1);
    spn_model_t shallow_copy = *model;
    if (version > 1)
        transfer_training_section(&serializer, &shallow_copy);
    return !bytes->failed || fail_no_memory(error);
}

static bool read_header(model_serializer_t *serializer, uint32_t *version, error_info_t *error)
{
    const char *magic = cursor_advance(&serializer->input, sizeof MAGIC);
    if (!magic || memcmp(magic, MAGIC, sizeof MAGIC) != 0)
        return fail_invalid_field(error, "format",
                                  "the file lacks the signature of a cosmod model; for another "
                                  "tool's file, set \"format\" to spflow or deeprob");
    *version = transfer_count(serializer, 0, UINT32_MAX);
    return (*version >= 1 && *version <= FORMAT_VERSION) ||
           fail_invalid_input(error, "unsupported model format version %u; expected 1 to %u",
                              *version, FORMAT_VERSION);
}

static bool read_body(model_serializer_t *serializer, uint32_t version, spn_model_t *model,
                      error_info_t *error)
{
    serializer->arena = &model->arena;
    model->provenance = transfer_string(serializer, nullptr);
    for (size_t i = 0; i < model->variable_count; i++)
        model->variables[i] = transfer_variable(serializer, model->variables[i]);
    transfer_collinear_set(serializer, &model->collinear_set);
    size_t node_count = transfer_count(serializer, 0, SPN_MAX_EDGES);
    for (size_t i = 0; i < node_count && is_serializer_valid(serializer); i++) {
        spn_node_t node = transfer_node_header(serializer, (spn_node_t){});
        const void *edges = cursor_advance(&serializer->input, node.edge_count * sizeof(uint32_t));
        const void *parameters =
            cursor_advance(&serializer->input, node.parameter_count * sizeof(double));
        if (is_serializer_valid(serializer))
            spn_circuit_add_node(&model->circuit, node, edges, parameters);
    }
    model->has_background = transfer_count(serializer, 0, 1);
    if (version > 1)
        transfer_training_section(serializer, model);
    if (serializer->input.failed || serializer->input.remaining_size > 0)
        return fail_invalid_input(error,
                                  "the model file is truncated or corrupt: %zu bytes remain unread",
                                  serializer->input.remaining_size);
    return spn_model_finalize(model, error);
}

spn_model_t *spn_model_deserialize(const void *bytes, size_t size, error_info_t *error)
{
    model_serializer_t serializer = {.input = {.next = bytes, .remaining_size = size}};
    uint32_t version = 0;
    if (!read_header(&serializer, &version, error))
        return nullptr;
    spn_model_t *model = spn_model_create(transfer_count(&serializer, 0, SPN_MAX_VARIABLES), error);
    if (model && !read_body(&serializer, version, model, error)) {
        spn_model_destroy(model);
        return nullptr;
    }
    return model;
}
