#include "field/chain/progress.h"

#include "common/macros.h"

static const char *get_stage(const chain_history_t *histories, size_t replica_count)
{
    const char *stage = "sampling";
    for (size_t i = 0; i < replica_count; i++) {
        const table_t *trace = histories[i].trace;
        if (trace->row_count > 0 &&
            trace->columns[CHAIN_TRACE_BURN_IN].integers[trace->row_count - 1])
            return "burn-in";
        if (chain_trace_count_draws(trace) == 0)
            stage = "warm-up";
    }
    return stage;
}

static size_t count_remaining_iterations(const table_t *trace, size_t expected_warmup,
                                         size_t target_draw_count)
{
    size_t draw_count = chain_trace_count_draws(trace);
    size_t remaining_warmup =
        draw_count ? 0 : expected_warmup - MIN(trace->row_count, expected_warmup);
    return remaining_warmup + target_draw_count - MIN(draw_count, target_draw_count);
}

chain_progress_t chain_estimate_progress(const chain_history_t *histories, size_t replica_count,
                                         size_t expected_warmup, size_t target_draw_count)
{
    double total_completed = 0;
    double total_remaining = 0;
    double remaining_seconds = NAN;
    for (size_t i = 0; i < replica_count; i++) {
        const table_t *trace = histories[i].trace;
        double completed = (double)trace->row_count;
        double remaining =
            (double)count_remaining_iterations(trace, expected_warmup, target_draw_count);
        total_completed += completed;
        total_remaining += remaining;
        if (completed > 0)
            remaining_seconds =
                fmax(remaining_seconds, histories[i].seconds * remaining / completed);
    }
    return (chain_progress_t){.stage = get_stage(histories, replica_count),
                              .fraction = total_completed / (total_completed + total_remaining),
                              .remaining_seconds = remaining_seconds};
}
