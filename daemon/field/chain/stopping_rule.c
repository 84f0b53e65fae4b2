#include "field/chain/stopping_rule.h"

#include "common/macros.h"

/* The ratio of the draw counts at consecutive tests. */
constexpr double DRAW_COUNT_GROWTH = 1.2;

/* With fewer draws, an ESS of 0 can be a chance sequence of rejections. */
constexpr size_t MIN_STALLED_DRAW_COUNT = 10 * MCMC_MIN_DIAGNOSTIC_DRAWS;

/* Returns false if target_draw_count is already max_draw_count. */
static bool increase_target(chain_stopping_rule_t *rule)
{
    size_t previous_count = rule->target_draw_count;
    rule->target_draw_count =
        MIN((size_t)ceil(DRAW_COUNT_GROWTH * (double)previous_count), rule->max_draw_count);
    return rule->target_draw_count > previous_count;
}

void chain_restore_stopping_rule(chain_stopping_rule_t *rule, size_t draw_count)
{
    while (draw_count > rule->target_draw_count && increase_target(rule))
        continue;
}

bool chain_has_reached_target(const chain_stopping_rule_t *rule, const chain_summary_t *summary)
{
    return rule->target_ess == 0 ||
           (summary->has_converged && summary->overall.min_ess >= rule->target_ess);
}

bool chain_apply_stopping_rule(chain_stopping_rule_t *rule, const chain_summary_t *summary,
                               size_t draw_count)
{
    bool is_stalled = summary->overall.min_ess == 0 && draw_count >= MIN_STALLED_DRAW_COUNT;
    return !chain_has_reached_target(rule, summary) && !is_stalled && increase_target(rule);
}
