#include "api/event_stream.h"

#include "api/authorization.h"
#include "common/system/clock.h"
#include "common/text/json.h"

#include <xxhash.h>

/* An SSE comment at this interval keeps proxies from closing the stream, and detects a disconnected
 * client. */
constexpr double HEARTBEAT_SECONDS = 15;

struct event_stream {
    api_describe_fn describe;
    uint64_t previous_state_hash;
    double last_send_time;
};

/* Appends an event if `state` has changed, or else a heartbeat if one is due. Releases `state`. */
static void append_event(struct event_stream *stream, json_t *state, buffer_t *output)
{
    buffer_append_text(output, "data: ");
    buffer_append_json(output, state);
    buffer_append_text(output, "\n\n");
    json_decref(state);
    uint64_t hash = XXH3_64bits(output->data, output->size);
    double now = get_monotonic_time();
    if (hash == stream->previous_state_hash) {
        buffer_release(output);
        if (now < stream->last_send_time + HEARTBEAT_SECONDS)
            return;
        buffer_append_text(output, ":\n\n");
    }
    stream->previous_state_hash = hash;
    stream->last_send_time = now;
}

static bool write_next_event(http_request_t *request, buffer_t *output)
{
    request_context_t *context = request->state;
    struct event_stream *stream = context->event_stream;
    /* Use a temporary arena, so that allocations do not accumulate over the life of the stream. */
    arena_t request_arena = request->arena;
    request->arena = (arena_t){};
    error_info_t error;
    bool is_final = false;
    json_t *state = request_context_authorize(context, &error)
                        ? stream->describe(context, &is_final, &error)
                        : nullptr;
    request_context_release(context);
    arena_release(&request->arena);
    request->arena = request_arena;
    bool is_open = state && !is_final;
    if (state)
        append_event(stream, state, output);
    return is_open;
}

bool api_send_event_stream(request_context_t *context, api_describe_fn describe,
                           error_info_t *error)
{
    if (api_defer_to_worker(context))
        return true;
    context->event_stream = ARENA_NEW_ARRAY(&context->request->arena, struct event_stream, 1);
    if (!context->event_stream)
        return fail_no_memory(error);
    context->event_stream->describe = describe;
    bool is_final = false;
    json_t *state = describe(context, &is_final, error);
    if (!state)
        return false;
    buffer_t first_event = {};
    append_event(context->event_stream, state, &first_event);
    bool ok = http_send_stream(context->request, "text/event-stream", &first_event,
                               is_final ? nullptr : write_next_event, error);
    http_add_header(context->request, "Cache-Control", "no-store");
    http_add_header(context->request, "X-Accel-Buffering", "no");
    return ok;
}
