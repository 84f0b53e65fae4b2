/* The keys and records of a stored chain.
 *
 *   layout                     JSON: the constant properties, from the mesh to the outputs' names
 *   fit                        JSON, optional: the latest tests of fit, and their warnings
 *   posterior[-REVISION]       record, optional: the model's prepared state
 *   replica/R/history          record: the elapsed time and the trace
 *   replica/R/state            record: the model's and the sampler's state
 *   replica/R/moments/OUTPUT   record: the running moments
 *   replica/R/sample/C/OUTPUT  record: candidate C, as numbered in checkpoint/thinning.h
 *
 * A replica's history, state and moments are written atomically, after its samples. */
#pragma once

#include "checkpoint/record.h"

#define CHECKPOINT_LAYOUT_KEY "layout"
#define CHECKPOINT_FIT_KEY "fit"

typedef struct {
    char text[128];
} checkpoint_key_t;

checkpoint_key_t checkpoint_make_posterior_key(int model_revision);
checkpoint_key_t checkpoint_make_history_key(size_t replica_index);
checkpoint_key_t checkpoint_make_state_key(size_t replica_index);
checkpoint_key_t checkpoint_make_moments_key(size_t replica_index, const char *output_name);
checkpoint_key_t checkpoint_make_sample_key(size_t replica_index, size_t candidate,
                                            const char *output_name);

typedef struct {
    float *values;
    size_t length;
} checkpoint_floats_t;

/* The checkpoint_serialize_fn of a chain_history_t, a chain_replica_t, a chain_moments_t and a
 * checkpoint_floats_t. */
void checkpoint_serialize_history(void *object, serializer_t *serializer);
void checkpoint_serialize_state(void *object, serializer_t *serializer);
void checkpoint_serialize_moments(void *object, serializer_t *serializer);
void checkpoint_serialize_floats(void *object, serializer_t *serializer);
