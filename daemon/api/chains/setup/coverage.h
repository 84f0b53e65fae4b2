/* The footprint, the radial selection and the completeness that a chain used. */
#pragma once

#include "api/chains/setup/setup.h"
#include "api/request_context.h"
#include "field/slab.h"

/* GET /v1/chains/C/footprint and /selection. */
[[nodiscard]] bool chain_handle_footprint(request_context_t *context, error_info_t *error);
[[nodiscard]] bool chain_handle_selection(request_context_t *context, error_info_t *error);

/* The completeness of one tracer sample of a stored chain. */
typedef struct {
    const resource_t *chain;
    size_t sample_index;
} chain_completeness_t;

/* Returns a reader that borrows `completeness`. A periodic box has 1 in every cell. */
slab_reader_t chain_get_completeness_slabs(const chain_completeness_t *completeness);
