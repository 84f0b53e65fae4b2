#include "spn/formats/spflow.h"

#include "common/array.h"
#include "common/macros.h"
#include "common/text/number.h"
#include "common/text/suggestion.h"
#include "spn/formats/interchange_export.h"
#include "spn/formats/interchange_import.h"
#include "table/unicode.h"

#include <ctype.h>
#include <string.h>

static constexpr size_t MAX_NESTING_DEPTH = 1000;
static constexpr size_t MAX_ARGUMENTS = 3;
/* The text is a tree, so a shared node is written once per parent. */
static constexpr size_t MAX_TEXT_BYTES = 256 << 20;
/* Used only in this file, and converted to SPN_INTERCHANGE_CATEGORICAL. */
static constexpr uint32_t FAMILY_BERNOULLI = 102;

typedef ARRAY(double) spflow_argument_t;

static const struct {
    const char *name;
    uint32_t family;
    const char *keys[MAX_ARGUMENTS]; /* "" for a positional argument */
} LEAF_TYPES[] = {
    {"Gaussian", SPN_INTERCHANGE_GAUSSIAN, {"mean", "stdev"}},
    {"LogNormal", SPN_FAMILY_LOG_NORMAL, {"mean", "stdev"}},
    {"Gamma", SPN_FAMILY_GAMMA, {"alpha", "beta"}},
    {"Poisson", SPN_FAMILY_POISSON, {"mean"}},
    {"Bernoulli", FAMILY_BERNOULLI, {"p"}},
    {"Categorical", SPN_INTERCHANGE_CATEGORICAL, {"p"}},
    {"Histogram", SPN_FAMILY_HISTOGRAM, {"", "", ""}},
};

typedef struct {
    const char *start, *next;
    spn_circuit_t circuit;
    spflow_argument_t arguments[MAX_ARGUMENTS];
    error_info_t *error;
} spflow_parser_t;

/* Skips white space, and consumes the next character if it is `expected`. Never consumes NUL. */
static bool accept_character(spflow_parser_t *parser, char expected)
{
    parser->next += strspn(parser->next, " \t\r\n");
    bool matches = *parser->next == expected;
    parser->next += matches && expected;
    return matches;
}

static bool expect_character(spflow_parser_t *parser, char expected)
{
    return accept_character(parser, expected) ||
           fail_invalid_input(parser->error, "expected \"%c\"", expected);
}

static bool read_number(spflow_parser_t *parser, double *value)
{
    accept_character(parser, '\0');
    const char *text = parser->next;
    size_t length = strspn(text, "+-");
    length += strspn(text + length, "0123456789.");
    if (length > 0 && tolower((unsigned char)text[length]) == 'e')
        length += 1 + strspn(text + length + 1, "+-0123456789");
    if (!number_parse_real(text, length, value))
        return fail_invalid_input(parser->error, "expected a number");
    parser->next += length;
    return true;
}

static void read_word(spflow_parser_t *parser, char *word, size_t size)
{
    size_t length = 0;
    for (accept_character(parser, '\0');
         isalpha((unsigned char)*parser->next) && length + 1 < size;)
        word[length++] = *parser->next++;
    word[length] = '\0';
}

static bool read_values(spflow_parser_t *parser, spflow_argument_t *values)
{
    bool is_list = accept_character(parser, '[');
    do {
        double value = 0;
        if (!read_number(parser, &value))
            return false;
        ARRAY_PUSH(values, value);
    } while (is_list && accept_character(parser, ','));
    return (!is_list || expect_character(parser, ']')) &&
           (!values->failed || fail_no_memory(parser->error));
}

static bool read_arguments(spflow_parser_t *parser, const char *const *keys)
{
    for (size_t i = 0; i < MAX_ARGUMENTS; i++)
        parser->arguments[i].count = 0;
    for (size_t argument_index = 0; argument_index < MAX_ARGUMENTS && keys[argument_index];
         argument_index++) {
        char key[16];
        if (argument_index > 0 && !expect_character(parser, ';'))
            return false;
        read_word(parser, key, sizeof key);
        size_t i = 0;
        while (i < MAX_ARGUMENTS &&
               !(keys[i] && strcmp(keys[i], key) == 0 && !parser->arguments[i].count))
            i++;
        if (i == MAX_ARGUMENTS)
            return fail_invalid_input(parser->error, "unknown or repeated leaf parameter \"%s\"",
                                      key);
        if ((*key && !expect_character(parser, '=')) || !read_values(parser, &parser->arguments[i]))
            return false;
    }
    return expect_character(parser, ')');
}

/* SPFlow represents a bin of a discrete column by its lower edge, and ends the last at that value
 * plus 1. It represents a bin of a continuous column by its midpoint. */
static bool is_discrete_histogram(const spflow_parser_t *parser)
{
    const spflow_argument_t *edges = &parser->arguments[0];
    const spflow_argument_t *points = &parser->arguments[2];
    bool is_discrete = points->count == parser->arguments[1].count &&
                       points->count + 1 == edges->count && points->count <= SPN_MAX_LEVELS;
    for (size_t i = 0; is_discrete && i < points->count; i++)
        is_discrete = points->items[i] == edges->items[i];
    return is_discrete && points->count > 0 &&
           edges->items[points->count] == points->items[points->count - 1] + 1;
}

/* Replaces the first argument by the (value, probability) pairs of a discrete histogram. */
static bool convert_discrete_histogram(spflow_parser_t *parser)
{
    spflow_argument_t *pairs = &parser->arguments[0];
    const spflow_argument_t *densities = &parser->arguments[1];
    double total = 0;
    for (size_t i = 0; i < densities->count; i++)
        total += densities->items[i];
    pairs->count = 0;
    for (size_t i = 0; i < densities->count; i++) {
        ARRAY_PUSH(pairs, parser->arguments[2].items[i]);
        ARRAY_PUSH(pairs, densities->items[i] / total);
    }
    return !pairs->failed || fail_no_memory(parser->error);
}

/* Replaces the first argument by the parameters of an interchange leaf of `family`. */
static bool merge_arguments(spflow_parser_t *parser, uint32_t family)
{
    spflow_argument_t *first = &parser->arguments[0];
    spflow_argument_t *second = &parser->arguments[1];
    bool has_valid_count = family == SPN_FAMILY_HISTOGRAM ? first->count == second->count + 1
                                                          : first->count == 1 && second->count <= 1;
    if (!has_valid_count && family != SPN_INTERCHANGE_CATEGORICAL)
        return fail_invalid_input(
            parser->error,
            "invalid leaf parameters: the first two arguments have %zu and %zu values",
            first->count, second->count);
    if (family == FAMILY_BERNOULLI) {
        ARRAY_PUSH(second, 0);
        ARRAY_PUSH(second, 1 - first->items[0]);
    }
    if (family == SPN_INTERCHANGE_CATEGORICAL || family == FAMILY_BERNOULLI) {
        for (size_t i = 0; i < first->count; i++) {
            ARRAY_PUSH(second, (double)i + (family == FAMILY_BERNOULLI));
            ARRAY_PUSH(second, first->items[i]);
        }
        first->count = 0;
    }
    for (size_t i = 0; i < second->count; i++)
        ARRAY_PUSH(first, second->items[i]);
    return !(first->failed || second->failed) || fail_no_memory(parser->error);
}

static bool read_leaf(spflow_parser_t *parser, uint32_t *node)
{
    char name[32];
    double variable = 0;
    read_word(parser, name, sizeof name);
    if (!*name)
        return fail_invalid_input(parser->error, "expected a leaf or \"(\"");
    int kind = LOOKUP_NAME(LEAF_TYPES, name, "leaf", parser->error);
    if (kind < 0 || !expect_character(parser, '(') || !expect_character(parser, 'V') ||
        !read_number(parser, &variable))
        return false;
    if (!(variable >= 0 && variable == floor(variable)))
        return fail_invalid_input(
            parser->error, "expected a non-negative integer after \"V\", found %g", variable);
    uint32_t family = LEAF_TYPES[kind].family;
    if (!expect_character(parser, '|') || !read_arguments(parser, LEAF_TYPES[kind].keys))
        return false;
    bool is_discrete = family == SPN_FAMILY_HISTOGRAM && is_discrete_histogram(parser);
    if (!(is_discrete ? convert_discrete_histogram(parser) : merge_arguments(parser, family)))
        return false;
    *node = spn_interchange_add_leaf(
        &parser->circuit,
        is_discrete || family == FAMILY_BERNOULLI ? SPN_INTERCHANGE_CATEGORICAL : family,
        (uint32_t)fmin(variable, SPN_MAX_VARIABLES), parser->arguments[0].items,
        parser->arguments[0].count);
    return true;
}

static bool read_sum(spflow_parser_t *parser, size_t depth, uint32_t *node);

static bool read_product(spflow_parser_t *parser, size_t depth, uint32_t *node)
{
    ARRAY(uint32_t) factors = {};
    bool ok = true;
    do {
        ok = accept_character(parser, '(')
                 ? read_sum(parser, depth + 1, node) && expect_character(parser, ')')
                 : read_leaf(parser, node);
        ARRAY_PUSH(&factors, *node);
    } while (ok && accept_character(parser, '*'));
    ok = ok && (!factors.failed || fail_no_memory(parser->error));
    if (ok)
        *node = spn_circuit_add_product(&parser->circuit, factors.items, factors.count);
    ARRAY_RELEASE(&factors);
    return ok;
}

static bool read_sum(spflow_parser_t *parser, size_t depth, uint32_t *node)
{
    if (depth > MAX_NESTING_DEPTH)
        return fail_with_code(parser->error, ERROR_TOO_LARGE,
                              "parentheses exceed the maximum nesting depth of %zu",
                              MAX_NESTING_DEPTH);
    accept_character(parser, '\0');
    if (*parser->next == '(' || isalpha((unsigned char)*parser->next))
        return read_product(parser, depth, node);
    ARRAY(uint32_t) children = {};
    ARRAY(double) weights = {};
    bool ok = true;
    do {
        double weight = 0;
        ok = read_number(parser, &weight) && expect_character(parser, '*') &&
             read_product(parser, depth, node);
        ARRAY_PUSH(&children, *node);
        ARRAY_PUSH(&weights, weight);
    } while (ok && accept_character(parser, '+'));
    ok = ok && (!(children.failed || weights.failed) || fail_no_memory(parser->error));
    if (ok)
        *node =
            spn_circuit_add_sum(&parser->circuit, children.items, weights.items, children.count);
    ARRAY_RELEASE(&children);
    ARRAY_RELEASE(&weights);
    return ok;
}

spn_model_t *spn_read_spflow(const void *bytes, size_t size, error_info_t *error)
{
    spflow_parser_t parser = {.start = bytes, .next = bytes, .error = error};
    parser.next += text_get_bom_length(bytes, size);
    uint32_t root = 0;
    bool ok = read_sum(&parser, 0, &root) &&
              ((accept_character(&parser, '\0') && parser.next == parser.start + size) ||
               fail_invalid_input(error, "expected the end of the file"));
    if (!ok)
        error_add_context(error, "SPFlow text, at byte %td", parser.next - parser.start + 1);
    spn_model_t *model = ok ? spn_import_interchange(&parser.circuit, error) : nullptr;
    for (size_t i = 0; i < MAX_ARGUMENTS; i++)
        ARRAY_RELEASE(&parser.arguments[i]);
    spn_circuit_release(&parser.circuit);
    return model;
}

/* Writes `value` in fixed notation with a decimal point, as SPFlow's grammar requires of a
 * weight. */
static void write_number(buffer_t *text, const char *prefix, double value)
{
    int decimals = value == 0 ? 1 : 16 - (int)floor(log10(fabs(value)));
    buffer_printf(text, "%s%.*f", prefix, MAX(decimals, 1), value);
}

static void write_list(buffer_t *text, const char *prefix, const double *values, size_t count)
{
    buffer_append_text(text, prefix);
    for (size_t i = 0; i < count; i++)
        write_number(text, i ? "," : "[", values[i]);
    buffer_append_text(text, "]");
}

SPN_NOINLINE static void write_leaf(const spn_circuit_t *interchange, const spn_node_t *leaf,
                                    buffer_t *text)
{
    const double *parameters = spn_get_parameters(interchange, leaf);
    size_t count = leaf->parameter_count;
    bool is_bernoulli = leaf->family == SPN_INTERCHANGE_CATEGORICAL &&
                        spn_interchange_is_bernoulli(interchange, leaf);
    size_t kind = 0;
    while (LEAF_TYPES[kind].family != (is_bernoulli ? FAMILY_BERNOULLI : leaf->family))
        kind++;
    buffer_printf(text, "%s(V%u|", LEAF_TYPES[kind].name, spn_get_edges(interchange, leaf)[0]);
    if (is_bernoulli) {
        write_number(text, "p=", parameters[3]);
    } else if (leaf->family == SPN_INTERCHANGE_CATEGORICAL) {
        double probabilities[SPN_MAX_LEVELS] = {};
        for (size_t i = 0; i < count; i += 2)
            probabilities[(size_t)parameters[i]] = parameters[i + 1];
        write_list(text, "p=", probabilities, (size_t)parameters[count - 2] + 1);
    } else if (leaf->family == SPN_FAMILY_HISTOGRAM) {
        write_list(text, "", parameters, count / 2 + 1);
        write_list(text, ";", parameters + count / 2 + 1, count / 2);
        for (size_t i = 0; i < count / 2; i++)
            write_number(text, i ? "," : ";[", (parameters[i] + parameters[i + 1]) / 2);
        buffer_append_text(text, "]");
    } else {
        for (size_t i = 0; i < count; i++) {
            buffer_printf(text, "%s%s", i ? ";" : "", LEAF_TYPES[kind].keys[i]);
            write_number(text, "=", parameters[i]);
        }
    }
    buffer_append_text(text, ")");
}

static void write_node(const spn_circuit_t *interchange, uint32_t node_index, buffer_t *text)
{
    const spn_node_t *node = &interchange->nodes[node_index];
    if (spn_node_is_leaf(node)) {
        write_leaf(interchange, node, text);
        return;
    }
    bool is_sum = node->kind == SPN_NODE_SUM && node->edge_count > 1;
    for (size_t i = 0; i < node->edge_count && text->size < MAX_TEXT_BYTES && !text->failed; i++) {
        buffer_append_text(text, i == 0 ? "(" : is_sum ? " + " : " * ");
        if (is_sum)
            write_number(text, "", spn_get_parameters(interchange, node)[i]);
        buffer_append_text(text, is_sum ? "*(" : "");
        write_node(interchange, spn_get_edges(interchange, node)[i], text);
        buffer_append_text(text, is_sum ? ")" : "");
    }
    buffer_append_text(text, ")");
}

bool spn_write_spflow(const spn_model_t *model, buffer_t *bytes, error_info_t *error)
{
    spn_circuit_t interchange = {};
    bool ok = spn_export_interchange(model, &interchange, error);
    if (ok)
        write_node(&interchange, spn_circuit_get_root(&interchange), bytes);
    spn_circuit_release(&interchange);
    if (ok && bytes->size >= MAX_TEXT_BYTES)
        return fail_with_code(error, ERROR_TOO_LARGE,
                              "the circuit, expanded to a tree, exceeds the limit of %zu MiB",
                              MAX_TEXT_BYTES >> 20);
    return ok && (!bytes->failed || fail_no_memory(error));
}
