/* The warnings that follow from a chain's current status. Unlike its job's warnings, they are
 * recomputed, and disappear when an extension resolves them. */
#pragma once

#include "field/chain/stopping_rule.h"
#include "store/records/job_record.h"

/* Returns the member "warnings" of a status: the problems to report if the chain stops with
 * `summary`, which covers `draw_count` draws per replica. */
json_t *chain_describe_stop_warnings(const chain_stopping_rule_t *rule,
                                     const chain_summary_t *summary, size_t draw_count);

/* `description` is a layout or a status. */
bool chain_has_unconverged_preparation(const json_t *description);

/* Replaces the member "warnings" of `*description` by those that follow from record->status. The
 * ones about convergence are omitted while the job is active. Frees and clears `*description` on
 * failure. */
void chain_set_status_warnings(json_t **description, const job_record_t *record);
