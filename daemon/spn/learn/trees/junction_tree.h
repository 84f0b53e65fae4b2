/* A thin junction tree over categorical variables, learnt greedily and compiled to a circuit.
 *
 * As in a Chow-Liu tree, each variable attaches to the earlier one that predicts it best. It may
 * also depend on up to two of that one's own parents, if the BIC allows. The circuit then has one
 * sum per variable and state of its parents, and its depth follows the chains of dependence. */
#pragma once

#include "spn/learn/ensemble_member.h"

constexpr size_t SPN_MAX_TREE_STATES = 24;

/* Fits a tree over `variables` to `rows`, which may repeat, and adds it to `circuit`. Appends to
 * `factors` the nodes whose product is that tree, and increases `*factor_count`. Each variable must
 * be categorical, with 2 to SPN_MAX_TREE_STATES levels. */
[[nodiscard]] bool spn_add_junction_tree(spn_circuit_t *circuit, const spn_training_data_t *data,
                                         const uint32_t *variables, size_t variable_count,
                                         const uint32_t *rows, size_t row_count, uint32_t *factors,
                                         size_t *factor_count, error_info_t *error);
