/* The intermediate form of other tools' circuits: a spn_circuit_t with numbered variables and no
 * spn_variable_t array. Each leaf is a SPN_NODE_UNIVARIATE over untransformed values, with a family
 * from univariate_leaf.h or one of those below. */
#pragma once

#include "spn/circuit/circuit.h"
#include "spn/circuit/univariate_leaf.h"

constexpr uint32_t SPN_INTERCHANGE_GAUSSIAN = 100;    /* parameters: mean, sd */
constexpr uint32_t SPN_INTERCHANGE_CATEGORICAL = 101; /* parameters: (value, probability) pairs */

/* Returns the index of the new leaf. */
uint32_t spn_interchange_add_leaf(spn_circuit_t *interchange, uint32_t family, uint32_t variable,
                                  const double *parameters, size_t parameter_count);

/* Returns whether the categorical `leaf` has exactly the values 0 and 1. */
bool spn_interchange_is_bernoulli(const spn_circuit_t *interchange, const spn_node_t *leaf);
