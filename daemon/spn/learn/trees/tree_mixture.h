/* The deep part of the default learner, for tables with many categorical columns: a mixture whose
 * components are each a junction tree over those columns, times leaves over the others.
 *
 * It is fitted by stochastic EM, which learns each component's tree anew from the rows that are
 * drawn for it. The number of components doubles while the validation score improves. */
#pragma once

#include "spn/learn/ensemble_member.h"

/* `member->circuit` must be a flat mixture that has not seen the validation rows. Fits `trees` to
 * all rows and sets `*weight` to its best share in a blend with that mixture. The weight is 0 if
 * trees do not apply or do not help. Updates `member->score`. */
[[nodiscard]] bool spn_learn_tree_mixture(spn_member_t *member, spn_circuit_t *trees,
                                          double *weight);

/* Sets `blend`, which may be `flat`, to the finalized mixture of `flat` and `trees` in which the
 * latter has `weight`. */
[[nodiscard]] bool spn_blend_circuits(spn_circuit_t *blend, const spn_circuit_t *flat,
                                      const spn_circuit_t *trees, double weight,
                                      error_info_t *error);
