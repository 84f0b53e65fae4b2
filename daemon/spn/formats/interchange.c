#include "spn/formats/interchange.h"

uint32_t spn_interchange_add_leaf(spn_circuit_t *interchange, uint32_t family, uint32_t variable,
                                  const double *parameters, size_t parameter_count)
{
    spn_node_t leaf = {.kind = SPN_NODE_UNIVARIATE,
                       .family = family,
                       .edge_count = 1,
                       .parameter_count = parameter_count};
    return spn_circuit_add_node(interchange, leaf, &variable, parameters);
}

bool spn_interchange_is_bernoulli(const spn_circuit_t *interchange, const spn_node_t *leaf)
{
    const double *pairs = spn_get_parameters(interchange, leaf);
    return leaf->parameter_count == 4 && pairs[0] == 0 && pairs[2] == 1;
}
