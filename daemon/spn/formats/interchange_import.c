#include "spn/formats/interchange_import.h"

#include "spn/query/marginal/quantile.h"
#include "spn/query/posterior.h"

/* The maximum deviation from 1 of a sum of probabilities that were rounded for printing. */
static constexpr double NORMALIZATION_TOLERANCE = 1e-3;
/* The valid range of a variable excludes this probability in each tail. */
static constexpr double TAIL_PROBABILITY = 1e-6;

typedef struct {
    spn_circuit_t *interchange;
    spn_model_t *model;
    int variable_map[SPN_MAX_VARIABLES]; /* [interchange variable]: the model's index plus 1, or 0
                                          */
} interchange_importer_t;

/* Leaves `values` unchanged if their sum is not within NORMALIZATION_TOLERANCE of 1.
 * spn_circuit_validate then rejects them. */
static void normalize_probabilities(double *values, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    for (size_t i = 0; fabs(total - 1) < NORMALIZATION_TOLERANCE && i < count; i++)
        values[i] /= total;
}

/* SPFlow's histograms are not always normalised. */
static void normalize_histogram(double *parameters, size_t count)
{
    double total =
        SPN_FAMILIES[SPN_FAMILY_HISTOGRAM].compute_partial_moment(parameters, count, 0, INFINITY);
    for (size_t i = count / 2 + 1; i < count; i++)
        parameters[i] /= total;
}

static bool add_level(spn_variable_t *variable, double value, arena_t *arena, error_info_t *error)
{
    if (!variable->levels)
        variable->levels = ARENA_NEW_ARRAY(arena, double, SPN_MAX_LEVELS);
    double *levels = (double *)variable->levels;
    if (!levels)
        return fail_no_memory(error);
    if (spn_find_level(variable, value) >= 0)
        return true;
    if (variable->level_count == SPN_MAX_LEVELS || !isfinite(value))
        return fail_invalid_input(
            error, "variable %s must have at most %d categories, all finite; cannot add %g",
            variable->name, (int)SPN_MAX_LEVELS, value);
    size_t index = variable->level_count++;
    for (; index > 0 && levels[index - 1] > value; index--)
        levels[index] = levels[index - 1];
    levels[index] = value;
    return true;
}

static bool infer_variable_from_leaf(interchange_importer_t *importer, const spn_node_t *leaf,
                                     error_info_t *error)
{
    uint32_t variable_index = spn_get_edges(importer->interchange, leaf)[0];
    spn_variable_t *variable =
        &importer->model->variables[importer->variable_map[variable_index] - 1];
    bool is_new = !*variable->name;
    spn_scale_t scale =
        leaf->family == SPN_INTERCHANGE_CATEGORICAL ? SPN_SCALE_NONE : SPN_SCALE_LINEAR;
    bool is_integer = leaf->family < SPN_FAMILY_COUNT && SPN_FAMILIES[leaf->family].is_integer;
    if (!is_new && (variable->scale != scale || variable->is_integer != is_integer))
        return fail_invalid_input(error,
                                  "variable V%u mixes leaf types; its leaves must be all "
                                  "categorical, all counts or all continuous",
                                  variable_index);
    if (is_new) {
        variable->name = arena_printf(&importer->model->arena, "V%u", variable_index);
        variable->scale = scale;
        variable->is_integer = is_integer;
        variable->lower = is_integer ? 0 : -INFINITY;
        variable->type = is_integer || scale == SPN_SCALE_NONE ? COLUMN_INTEGER : COLUMN_REAL;
    }
    bool ok = variable->name || fail_no_memory(error);
    for (size_t i = 0; ok && scale == SPN_SCALE_NONE && i < leaf->parameter_count; i += 2) {
        double value = spn_get_parameters(importer->interchange, leaf)[i];
        variable->type = value == floor(value) ? variable->type : COLUMN_REAL;
        ok = add_level(variable, value, &importer->model->arena, error);
    }
    return ok;
}

static void import_categorical(spn_circuit_t *circuit, uint32_t variable_index, const double *pairs,
                               size_t count)
{
    const spn_variable_t *variable = &circuit->variables[variable_index];
    double probabilities[SPN_MAX_LEVELS] = {};
    for (size_t i = 0; i < count; i += 2)
        probabilities[spn_find_level(variable, pairs[i])] += pairs[i + 1];
    normalize_probabilities(probabilities, variable->level_count);
    spn_node_t shape = {.kind = SPN_NODE_GAUSSIAN,
                        .edge_count = 1,
                        .parameter_count =
                            spn_count_gaussian_parameters(circuit, &variable_index, 1)};
    spn_circuit_add_node(circuit, shape, &variable_index, probabilities);
}

static void import_node(const interchange_importer_t *importer, const spn_node_t *node)
{
    spn_circuit_t *circuit = &importer->model->circuit;
    const uint32_t *edges = spn_get_edges(importer->interchange, node);
    double *parameters = spn_get_parameters(importer->interchange, node);
    if (!spn_node_is_leaf(node)) {
        normalize_probabilities(parameters, node->parameter_count);
        spn_circuit_add_node(circuit, *node, edges, parameters);
        return;
    }
    uint32_t variable = importer->variable_map[edges[0]] - 1;
    if (node->family == SPN_INTERCHANGE_CATEGORICAL) {
        import_categorical(circuit, variable, parameters, node->parameter_count);
    } else if (node->family == SPN_INTERCHANGE_GAUSSIAN) {
        spn_node_t shape = {
            .kind = SPN_NODE_GAUSSIAN, .latent_count = 1, .edge_count = 1, .parameter_count = 2};
        spn_circuit_add_node(circuit, shape, &variable,
                             (double[]){parameters[0], parameters[1] * fabs(parameters[1])});
    } else {
        if (node->family == SPN_FAMILY_HISTOGRAM)
            normalize_histogram(parameters, node->parameter_count);
        spn_circuit_add_node(circuit, *node, &variable, parameters);
    }
}

/* Sets the valid range of each variable from its marginal quantiles, since the training data are
 * unavailable. */
static bool compute_valid_ranges(spn_model_t *model, error_info_t *error)
{
    arena_t arena = {};
    const spn_condition_t *empty_evidence =
        ARENA_NEW_ARRAY(&arena, spn_condition_t, model->variable_count);
    spn_posterior_t posterior = {};
    spn_marginal_t marginal = {};
    bool ok = (empty_evidence || fail_no_memory(error)) &&
              spn_condition_on_evidence(&posterior, model, empty_evidence, error);
    for (size_t i = 0; ok && i < model->variable_count; i++) {
        spn_variable_t *variable = &model->variables[i];
        ok = spn_compute_marginal(&posterior, i, &marginal, error);
        if (ok) {
            variable->continuous_min = variable->valid_min =
                spn_compute_quantile(&marginal, TAIL_PROBABILITY);
            variable->valid_max = spn_compute_quantile(&marginal, 1 - TAIL_PROBABILITY);
        }
    }
    spn_marginal_release(&marginal);
    spn_posterior_release(&posterior);
    arena_release(&arena);
    return ok;
}

static bool import_circuit(interchange_importer_t *importer, error_info_t *error)
{
    const spn_circuit_t *interchange = importer->interchange;
    const spn_node_t *end = interchange->nodes + interchange->node_count;
    if (spn_circuit_has_failed(interchange))
        return fail_no_memory(error);
    for (const spn_node_t *node = interchange->nodes; node < end; node++) {
        if (spn_node_is_leaf(node) && spn_get_edges(interchange, node)[0] >= SPN_MAX_VARIABLES)
            return fail_with_code(error, ERROR_TOO_LARGE,
                                  "a leaf's variable index exceeds the maximum of %d: it is %u",
                                  (int)SPN_MAX_VARIABLES - 1, spn_get_edges(interchange, node)[0]);
        if (spn_node_is_leaf(node))
            importer->variable_map[spn_get_edges(interchange, node)[0]] = 1;
    }
    int variable_count = 0;
    for (size_t i = 0; i < SPN_MAX_VARIABLES; i++)
        importer->variable_map[i] = importer->variable_map[i] ? ++variable_count : 0;
    importer->model = spn_model_create(variable_count, error);
    bool ok = importer->model != nullptr;
    for (const spn_node_t *node = interchange->nodes; ok && node < end; node++)
        ok = !spn_node_is_leaf(node) || infer_variable_from_leaf(importer, node, error);
    for (const spn_node_t *node = interchange->nodes; ok && node < end; node++)
        import_node(importer, node);
    return ok && spn_model_finalize(importer->model, error) &&
           compute_valid_ranges(importer->model, error);
}

spn_model_t *spn_import_interchange(spn_circuit_t *interchange, error_info_t *error)
{
    interchange_importer_t importer = {.interchange = interchange};
    if (import_circuit(&importer, error))
        return importer.model;
    spn_model_destroy(importer.model);
    return nullptr;
}
