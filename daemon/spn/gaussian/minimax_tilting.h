/* Botev's minimax exponential tilting of the proposal for a truncated multivariate normal. */
#pragma once

#include "spn/gaussian/truncated_mvn.h"

/* Sets `mvn->log_weight_bound`, and `tilt` and `saddle` of each step. */
void spn_mvn_solve_tilting(spn_truncated_mvn_t *mvn);
