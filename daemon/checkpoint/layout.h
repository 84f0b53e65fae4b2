/* Writes the layout of a stored chain: the JSON object of its constant properties. */
#pragma once

#include "checkpoint/stored_chain.h"

/* Stores the layout unless one exists, so an extended chain keeps its original `thinning`. The
 * members of the object `provenance` are copied into it. */
[[nodiscard]] bool checkpoint_save_layout(const checkpoint_storage_t *storage, const chain_t *chain,
                                          size_t replica_count, chain_thinning_t thinning,
                                          const json_t *provenance, error_info_t *error);

/* Completes a layout of release 0.1. Call it before `chain` makes another draw. */
[[nodiscard]] bool checkpoint_upgrade_layout(stored_chain_t *chain, error_info_t *error);

/* Fails with ERROR_CONFLICT if the stored layout belongs to another revision of `model`. */
[[nodiscard]] bool checkpoint_require_revision(const checkpoint_storage_t *storage,
                                               const chain_model_t *model, error_info_t *error);
