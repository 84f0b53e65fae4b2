/* The trace of a replica: a table with one row per iteration, including warm-up. The leading
 * columns describe the transition, and the others hold the sampled quantities. */
#pragma once

#include "field/chain/model.h"
#include "field/chain/monitor.h"
#include "table/table.h"

/* Column indices. The order is part of the checkpoint format. */
typedef enum : size_t {
    CHAIN_TRACE_WARMUP,
    CHAIN_TRACE_BURN_IN,
    CHAIN_TRACE_ACCEPTED,
    CHAIN_TRACE_DIVERGENT,
    CHAIN_TRACE_GRADIENT_COUNT,
    CHAIN_TRACE_STEP_COUNT,
    CHAIN_TRACE_STEP_SIZE, /* the first real column; those before it are integers */
    CHAIN_TRACE_ENERGY_ERROR,
    CHAIN_TRACE_LOG_POSTERIOR, /* followed by the parameters, then the monitored values */
} chain_trace_column_t;

typedef enum {
    CHAIN_QUANTITY_LOG_POSTERIOR,
    CHAIN_QUANTITY_POWER,
    CHAIN_QUANTITY_CELL,
    CHAIN_QUANTITY_MODE,
    CHAIN_QUANTITY_PARAMETER,
    CHAIN_QUANTITY_KIND_COUNT
} chain_quantity_kind_t;

/* Except for "parameter", each name is also the prefix of its kind's column names. */
extern const char *const CHAIN_QUANTITY_KIND_NAMES[CHAIN_QUANTITY_KIND_COUNT];

[[nodiscard]] table_t *chain_trace_create(const chain_layout_t *layout,
                                          const chain_monitor_t *monitor, error_info_t *error);

/* `monitored_values` come from chain_monitor_measure. */
[[nodiscard]] bool chain_trace_append(table_t *trace, const chain_iteration_t *iteration,
                                      size_t parameter_count, const double *monitored_values,
                                      error_info_t *error);

chain_quantity_kind_t chain_trace_get_quantity_kind(const table_t *trace, size_t column);

/* Returns the number of warm-up rows, which precede the draws. */
size_t chain_trace_count_warmup(const table_t *trace);

static inline size_t chain_trace_count_draws(const table_t *trace)
{
    return trace->row_count - chain_trace_count_warmup(trace);
}

/* Returns the sum of the integer `column` from `first_row` on. */
size_t chain_trace_sum_column(const table_t *trace, chain_trace_column_t column, size_t first_row);

/* Averages over transitions. They are NaN if there are no transitions. */
typedef struct {
    double acceptance;
    double rms_energy_error; /* over the transitions that did not diverge */
    double step_size;
    double step_count;
    size_t divergence_count; /* excludes warm-up */
} chain_transition_stats_t;

/* Pools the draws of `traces`. A trace that has no draws contributes its warm-up instead. */
chain_transition_stats_t chain_trace_average_transitions(const table_t *const *traces,
                                                         size_t trace_count);

/* To read, `trace` must have either the stored columns or no columns. */
void chain_trace_serialize(table_t *trace, serializer_t *serializer);
