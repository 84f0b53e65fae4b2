/* BIRTH's prepared posterior, which all replicas of a chain share read-only. The functions that
 * take or return void pointers are entries of chain_model_t. */
#pragma once

#include "field/models/birth/reconstruction/reconstruction.h"

typedef struct {
    mesh_workspace_t workspace;
    birth_context_t birth;
    birth_reconstruction_t reconstruction;
    mcmc_settings_t sampler; /* `integrator` is nullptr unless HMC was requested */
} birth_posterior_t;

/* Initialises `posterior` in its workspace, which the caller has set, without reconstructing. */
void birth_init_posterior(birth_posterior_t *posterior, const chain_input_t *input);

[[nodiscard]] void *birth_prepare_posterior(const chain_input_t *input,
                                            const execution_context_t *execution,
                                            chain_layout_t *layout, error_info_t *error);
void birth_serialize_posterior(void *posterior, serializer_t *serializer);
[[nodiscard]] void *birth_restore_posterior(const chain_input_t *input,
                                            const execution_context_t *execution,
                                            serializer_t *stored, chain_layout_t *layout,
                                            error_info_t *error);
void birth_destroy_posterior(void *posterior);
