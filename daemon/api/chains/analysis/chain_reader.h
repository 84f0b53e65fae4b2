/* A stored chain of any model, opened with its survey for analysing its fields. */
#pragma once

#include "api/chains/results.h"
#include "api/chains/setup/setup.h"
#include "field/analysis/field_interpolation.h"
#include "field/analysis/sample_reader.h"

extern const char *const CHAIN_VELOCITY_OUTPUTS[3];

/* Initialise to zero, and close whether or not chain_reader_open succeeded. */
typedef struct {
    stored_chain_t chain;
    chain_setup_t setup;
    arena_t arena;
    size_t array_count;
    float *arrays[3 * INTERPOLATOR_MAX_FIELDS]; /* loaded statistics */
    const char *sampled_output;                 /* see chain_reader_open_samples */
} chain_reader_t;

[[nodiscard]] bool chain_reader_open(chain_reader_t *reader, const resource_t *resource,
                                     error_info_t *error);
void chain_reader_close(chain_reader_t *reader);

/* Opens the chain that the route names, calls `handler` with it, and closes it. */
typedef bool (*chain_reader_handler_fn)(request_context_t *context, chain_reader_t *reader,
                                        error_info_t *error);
[[nodiscard]] bool chain_reader_handle_request(request_context_t *context,
                                               chain_reader_handler_fn handler,
                                               error_info_t *error);

bool chain_reader_has_output(const chain_reader_t *reader, const char *name);

/* Sets `output` to the description of the output `name`, which must be a field on the mesh.
 * `parameter` is the query parameter that supplied `name`, for the error. */
[[nodiscard]] bool chain_reader_find_field(const chain_reader_t *reader, const char *name,
                                           const char *parameter, chain_output_t *output,
                                           error_info_t *error);

/* Returns a statistic of `output` over all draws. `reader` owns the array. */
[[nodiscard]] float *chain_reader_load_statistic(chain_reader_t *reader, const char *output,
                                                 chain_statistic_t statistic, error_info_t *error);

/* Likewise for the velocity's three components. */
[[nodiscard]] bool chain_reader_load_velocity_statistic(chain_reader_t *reader,
                                                        chain_statistic_t statistic,
                                                        const float *components[3],
                                                        error_info_t *error);

/* Returns a reader of the kept samples of `output`, valid until the next call with `reader`. */
field_sample_reader_t chain_reader_open_samples(chain_reader_t *reader, const char *output);

/* Initialises `interpolator` with no fields, and finishes `request`. `request` may give the
 * position columns as "tracers" does; the default is the format of the chain's own tracers, whose
 * frame also applies to other sky columns. */
[[nodiscard]] bool chain_reader_init_interpolator(chain_reader_t *reader, json_reader_t *request,
                                                  field_interpolator_t *interpolator,
                                                  error_info_t *error);

/* Sets interpolator->velocity to the posterior mean, if the rows are in redshift space and the
 * chain has velocity outputs. */
[[nodiscard]] bool chain_reader_load_velocity(chain_reader_t *reader,
                                              field_interpolator_t *interpolator,
                                              error_info_t *error);
