/* A sum-product network: the representation that the learners, the importers and the queries share.
 *
 * Nodes are in topological order, children first, and the last node is the root. Each node owns a
 * range of `edges` and a range of `parameters`:
 *
 *     kind        edges          parameters
 *     sum         children       one weight per child
 *     product     children       none
 *     Gaussian    variables      mean[d], covariance[d][d], state probabilities
 *     univariate  one variable   those of the family (univariate_leaf.h)
 *
 * A Gaussian leaf lists first the d variables that have a continuous part, and models their
 * latents jointly. Each of its variables with several states has one probability per state,
 * independent of the rest of the leaf. With d = 0 it is a Bernoulli or categorical leaf. */
#pragma once

#include "common/arena.h"
#include "common/array.h"
#include "spn/circuit/variable.h"

/* Model files store these values. */
typedef enum : uint32_t {
    SPN_NODE_SUM = 0,
    SPN_NODE_PRODUCT = 1,
    SPN_NODE_GAUSSIAN = 2,
    SPN_NODE_UNIVARIATE = 3,
} spn_node_kind_t;

constexpr int SPN_MAX_LEAF_LATENTS = 40;
constexpr int SPN_MAX_VARIABLES = 2000;
constexpr int SPN_MAX_EDGES = 4'000'000;

typedef struct {
    spn_node_kind_t kind;
    uint32_t family;       /* of a univariate leaf */
    uint32_t latent_count; /* d */
    uint32_t first_edge, edge_count;
    uint32_t first_parameter, parameter_count;
} spn_node_t;

/* Marks a function with large local arrays that a recursive function calls. If it were inlined,
 * the arrays would be on the stack once per level of the circuit. */
#define SPN_NOINLINE __attribute__((noinline))

/* An occurrence of a variable in a leaf. */
typedef struct {
    uint32_t node;
    uint32_t position; /* among the leaf's edges */
} spn_occurrence_t;

/* Call spn_circuit_init, add nodes, and call spn_circuit_finalize, which reports any allocation
 * failure. */
typedef struct {
    const spn_variable_t *variables; /* borrowed */
    size_t variable_count;
    size_t node_count, edge_count, parameter_count;
    spn_node_t *nodes;
    uint32_t *edges;
    double *parameters;

    /* Set by spn_circuit_finalize. */
    double *log_parameters;     /* by parameter; set only for weights and probabilities */
    uint32_t *first_state;      /* by edge of a Gaussian leaf: index of its state probabilities */
    uint32_t *first_occurrence; /* by variable, plus the end: index into `occurrences` */
    spn_occurrence_t *occurrences;
    bool has_univariate_leaves;

    /* These own the memory of `nodes`, `edges` and `parameters`. */
    ARRAY(spn_node_t) node_storage;
    ARRAY(uint32_t) edge_storage;
    ARRAY(double) parameter_storage;
    arena_t arena;
} spn_circuit_t;

spn_circuit_t spn_circuit_init(const spn_variable_t *variables, size_t variable_count);
void spn_circuit_release(spn_circuit_t *circuit);

/* These return the index of the new node. spn_circuit_add_node accepts unaligned `edges` and
 * `parameters`, and nullptr for zeros. */
uint32_t spn_circuit_add_node(spn_circuit_t *circuit, spn_node_t node, const void *edges,
                              const void *parameters);
uint32_t spn_circuit_add_sum(spn_circuit_t *circuit, const uint32_t *children,
                             const double *weights, size_t child_count);
uint32_t spn_circuit_add_product(spn_circuit_t *circuit, const uint32_t *children,
                                 size_t child_count);

/* Adds a standard Gaussian leaf with uniform state probabilities. `variables` may be in any
 * order. */
uint32_t spn_circuit_add_gaussian(spn_circuit_t *circuit, const uint32_t *variables,
                                  size_t variable_count);

/* Copies the nodes of `source` that `node` reaches. Shared nodes stay shared. */
uint32_t spn_circuit_copy_subtree(spn_circuit_t *circuit, const spn_circuit_t *source,
                                  uint32_t node);

/* Returns whether an allocation has failed. */
bool spn_circuit_has_failed(const spn_circuit_t *circuit);
[[nodiscard]] bool spn_circuit_finalize(spn_circuit_t *circuit, error_info_t *error);

/* Recomputes `log_parameters`. Call it after changing `parameters`. */
void spn_circuit_update_logs(spn_circuit_t *circuit);

size_t spn_circuit_count_bytes(const spn_circuit_t *circuit);

typedef struct {
    size_t sum_count, product_count, leaf_count, edge_count, depth;
} spn_circuit_size_t;

[[nodiscard]] bool spn_circuit_compute_size(const spn_circuit_t *circuit, spn_circuit_size_t *size,
                                            error_info_t *error);

/* Returns the number of parameters of a Gaussian leaf over `variables`. */
size_t spn_count_gaussian_parameters(const spn_circuit_t *circuit, const uint32_t *variables,
                                     size_t variable_count);

static inline uint32_t spn_circuit_get_root(const spn_circuit_t *circuit)
{
    return circuit->node_count - 1;
}

static inline bool spn_node_is_leaf(const spn_node_t *node)
{
    return node->kind >= SPN_NODE_GAUSSIAN;
}

/* Returns whether `node` is a Gaussian leaf with a variable that has several states. */
static inline bool spn_leaf_has_states(const spn_node_t *node)
{
    return node->kind == SPN_NODE_GAUSSIAN &&
           node->parameter_count > node->latent_count * (node->latent_count + 1);
}

static inline const uint32_t *spn_get_edges(const spn_circuit_t *circuit, const spn_node_t *node)
{
    return circuit->edges + node->first_edge;
}

static inline double *spn_get_parameters(const spn_circuit_t *circuit, const spn_node_t *node)
{
    return circuit->parameters + node->first_parameter;
}

/* Returns the probability of `state` for the variable at `edge` of a Gaussian leaf. */
static inline double spn_get_state_probability(const spn_circuit_t *circuit, size_t edge,
                                               size_t state)
{
    if (spn_count_states(&circuit->variables[circuit->edges[edge]]) == 1)
        return 1;
    return circuit->parameters[circuit->first_state[edge] + state];
}
