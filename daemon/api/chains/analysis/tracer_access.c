#include "api/chains/analysis/tracer_access.h"

#include <stdio.h>
#include <string.h>

/* Returns the reference as the chain's owner wrote it, or nullptr if it was not recorded. */
static const char *get_catalogue_reference(const stored_chain_t *chain, size_t population)
{
    const json_t *samples = json_object_get(json_object_get(chain->layout, "setup"), "tracers");
    /* A layout with no revision does not name the catalogue of each sample in a list. */
    if (json_array_size(samples) > 1 && !json_object_get(chain->layout, "revision"))
        return nullptr;
    const json_t *own = json_object_get(json_array_get(samples, population), "catalogue");
    return json_string_value(own ? own : json_object_get(chain->layout, "catalogue"));
}

static bool can_read_catalogue(const request_context_t *context, const char *reference)
{
    store_t *store = context->api->store;
    store_user_t owner;
    if (!reference || !store_find_user(store, context->resource->owner_id, &owner))
        return false;
    char qualified[2 * STORE_NAME_SIZE];
    snprintf(qualified, sizeof qualified, "%s:%s", owner.name, reference);
    error_info_t ignored_error;
    const resource_t *catalogue =
        resource_open(store, context->user.id, RESOURCE_CATALOGUE,
                      strchr(reference, ':') ? reference : qualified, &ignored_error);
    /* A catalogue that is newer than the chain has only the name of the one that it read. */
    bool is_readable = catalogue && catalogue->created <= context->resource->created;
    resource_close(catalogue);
    return is_readable;
}

bool chain_check_tracer_access(const request_context_t *context, const stored_chain_t *chain,
                               size_t population, error_info_t *error)
{
    return context->user.id == context->resource->owner_id ||
           can_read_catalogue(context, get_catalogue_reference(chain, population)) ||
           fail_with_code(error, ERROR_FORBIDDEN,
                          "the tracers of chain \"%s\" are rows of a catalogue that is not shared "
                          "with you, or has been replaced or deleted; its owner can share it",
                          context->resource->name);
}
