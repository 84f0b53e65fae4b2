/* One replica of a lognormal chain: its HMC target, and the adaptation of its mass matrix. */
#pragma once

#include "field/chain/model.h"
#include "field/models/lognormal/hmc_target.h"

/* The state that all replicas share. */
typedef struct {
    lognormal_posterior_t posterior;
    const lognormal_mass_t *mass;
    double growth;            /* s = growth × the output "initial" */
    double count_per_density; /* the cell volume × the count of a tracer of unit weight */
} lognormal_problem_t;

/* Returns an upper bound on the memory of one replica with `mass`, including its sampler. */
size_t lognormal_estimate_replica_bytes(const mesh_t *mesh, const lognormal_mass_t *mass);

/* Members of chain_model_t. `problem` is a lognormal_problem_t. */
[[nodiscard]] void *lognormal_replica_create(const void *problem, uint64_t seed,
                                             mesh_context_t *mesh_context, error_info_t *error);
void lognormal_replica_destroy(void *context);
const float *lognormal_replica_get_output(void *context, size_t output_index, float *scratch);
void lognormal_replica_serialize(void *context, serializer_t *serializer);
extern const chain_hmc_hooks_t LOGNORMAL_HMC_HOOKS;
