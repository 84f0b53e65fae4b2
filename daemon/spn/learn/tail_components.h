/* Components for the rare end of a table, such as its clusters.
 *
 * A dozen rows cannot justify a split by likelihood, so they would be left to the extrapolation of
 * a broad component. They dominate every sum of masses, however, so they get their own. */
#pragma once

#include "spn/learn/ensemble_member.h"

/* Runs EM on `member->circuit`, a flat mixture, with all rows. If they have a long tail along their
 * principal axis, first adds components for its last rows. */
[[nodiscard]] bool spn_refit_with_tail_components(spn_member_t *member, size_t iteration_count);
