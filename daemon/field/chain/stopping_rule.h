/* Decides how many draws a chain makes. With a target effective sample size (ESS), the chain is
 * tested at a fixed geometric sequence of draw counts, so the final count does not depend on
 * timing or on restarts. */
#pragma once

#include "field/chain/convergence.h"

typedef struct {
    size_t target_draw_count; /* per replica, at the next test; initially the requested count */
    size_t max_draw_count;
    double target_ess; /* 0 for a fixed number of draws */
} chain_stopping_rule_t;

/* Advances rule->target_draw_count past the tests that a replica with `draw_count` draws must have
 * failed. Call it for each replica when a chain resumes. */
void chain_restore_stopping_rule(chain_stopping_rule_t *rule, size_t draw_count);

/* Returns whether the chain has converged, and every monitored quantity and sampled parameter has
 * an ESS of at least rule->target_ess. Returns true if there is no target. */
bool chain_has_reached_target(const chain_stopping_rule_t *rule, const chain_summary_t *summary);

/* Call when every replica has reached rule->target_draw_count. `summary` covers `draw_count` draws
 * per replica. Increases target_draw_count and returns true, unless the target ESS or
 * max_draw_count has been reached, or a monitored quantity is constant. */
bool chain_apply_stopping_rule(chain_stopping_rule_t *rule, const chain_summary_t *summary,
                               size_t draw_count);
