/* The default learner: a mixture of full-covariance Gaussians, grown by splitting components.
 *
 * Each round samples a component for every row, fits a split of each component to its rows, applies
 * the splits with the highest gain, and runs EM on the mixture. It stops when the validation score
 * no longer improves. Covariances shrink towards the pooled covariance, which regularises small
 * components and preserves exact relations. With many variables, a component is a product of leaves
 * over clusters of correlated variables. With many categorical variables, the result is blended
 * with a mixture of junction trees (trees/tree_mixture.h). */
#pragma once

#include "spn/learn/ensemble_member.h"

[[nodiscard]] bool spn_learn_gaussian_mixture(spn_member_t *member);
