#include "api/chains/results.h"

bool chain_handle_with_stored(request_context_t *context, chain_handler_fn handler,
                              error_info_t *error)
{
    stored_chain_t chain;
    bool ok = stored_chain_open_resource(&chain, context->resource, error) &&
              handler(context, &chain, error);
    stored_chain_close(&chain);
    return ok;
}

size_t chain_parse_replica_parameter(json_reader_t *query, const stored_chain_t *chain)
{
    int64_t index = json_read_integer(query, "replica", -1, 0, (int64_t)chain->replica_count - 1);
    return index < 0 ? CHAIN_ALL_REPLICAS : (size_t)index;
}
