/* Caches a model's prepared posterior in the stored chain, so that a resumed chain or another Slurm
 * task does not prepare it again. The record is optional: without it the posterior is recomputed.
 */
#pragma once

#include "checkpoint/storage.h"
#include "field/chain/chain.h"

/* Calls chain_restore if the posterior is stored. Otherwise calls chain_prepare and, if the model
 * can serialize its posterior, stores it; a full disk or quota only skips that step. Call
 * chain_release even on failure. */
[[nodiscard]] bool checkpoint_restore_or_prepare(const checkpoint_storage_t *storage,
                                                 chain_t *chain, const chain_model_t *model,
                                                 const chain_input_t *input,
                                                 const execution_context_t *execution,
                                                 error_info_t *error);

/* Deletes the stored posterior of `chain` to free space. Returns false if nothing was deleted. */
bool checkpoint_discard_posterior(const checkpoint_storage_t *storage, const chain_t *chain);
