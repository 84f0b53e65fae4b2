#include "api/transfer/response_cache.h"

#include "api/core/preconditions.h"

#include <string.h>
#include <xxhash.h>

constexpr size_t CACHE_SLOT_COUNT = 512;
constexpr size_t MAX_ENTRY_BYTES = 4000;

typedef struct {
    pthread_mutex_t lock;
    const api_route_t *route;
    int64_t version_tag;
    size_t request_size;
    buffer_t bytes; /* the request's body, and then the response's */
} cache_slot_t;

struct response_cache {
    cache_slot_t slots[CACHE_SLOT_COUNT];
};

response_cache_t *response_cache_create(void)
{
    response_cache_t *cache = malloc(sizeof *cache);
    for (size_t i = 0; cache && i < CACHE_SLOT_COUNT; i++)
        cache->slots[i] = (cache_slot_t){.lock = PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

void response_cache_destroy(response_cache_t *cache)
{
    for (size_t i = 0; cache && i < CACHE_SLOT_COUNT; i++)
        buffer_release(&cache->slots[i].bytes);
    free(cache);
}

/* Returns the request's slot, locked, or nullptr if the request cannot be cached. */
static cache_slot_t *lock_slot(const request_context_t *context, size_t response_size)
{
    const buffer_t *body = &context->request->body;
    if (!context->route->cacheable || body->size + response_size > MAX_ENTRY_BYTES ||
        context->request->parameter_count > 0 || context->resource->is_damaged ||
        api_has_preconditions(context))
        return nullptr;
    uint64_t hash =
        XXH3_64bits_withSeed(body->data, body->size, (uint64_t)context->resource->version_tag);
    cache_slot_t *slot = &context->api->responses->slots[hash % CACHE_SLOT_COUNT];
    pthread_mutex_lock(&slot->lock);
    return slot;
}

bool response_cache_find(const request_context_t *context, buffer_t *text)
{
    const buffer_t *body = &context->request->body;
    cache_slot_t *slot = lock_slot(context, 0);
    if (!slot)
        return false;
    bool is_found = slot->route == context->route &&
                    slot->version_tag == context->resource->version_tag &&
                    slot->request_size == body->size &&
                    memcmp(slot->bytes.data, buffer_get_text(body), body->size) == 0;
    if (is_found)
        buffer_append(text, slot->bytes.data + body->size, slot->bytes.size - body->size);
    pthread_mutex_unlock(&slot->lock);
    return is_found;
}

void response_cache_add(const request_context_t *context, const buffer_t *text)
{
    const buffer_t *body = &context->request->body;
    /* Warnings are also sent as headers, which an entry does not have. */
    cache_slot_t *slot =
        text->failed || context->warnings.count > 0 ? nullptr : lock_slot(context, text->size);
    if (!slot)
        return;
    buffer_clear(&slot->bytes);
    buffer_append(&slot->bytes, buffer_get_text(body), body->size);
    buffer_append(&slot->bytes, text->data, text->size);
    slot->route = slot->bytes.failed ? nullptr : context->route;
    slot->version_tag = context->resource->version_tag;
    slot->request_size = body->size;
    pthread_mutex_unlock(&slot->lock);
}
