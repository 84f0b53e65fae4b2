#include "checkpoint/format.h"

#include "field/chain/chain.h"
#include "field/chain/progress.h"

#include <stdarg.h>
#include <stdio.h>

PRINTF_LIKE(1) static checkpoint_key_t format_key(const char *format, ...)
{
    checkpoint_key_t key;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(key.text, sizeof key.text, format, arguments);
    va_end(arguments);
    return key;
}

checkpoint_key_t checkpoint_make_posterior_key(int model_revision)
{
    return model_revision ? format_key("posterior-%d", model_revision) : format_key("posterior");
}

checkpoint_key_t checkpoint_make_history_key(size_t replica_index)
{
    return format_key("replica/%zu/history", replica_index);
}

checkpoint_key_t checkpoint_make_state_key(size_t replica_index)
{
    return format_key("replica/%zu/state", replica_index);
}

checkpoint_key_t checkpoint_make_moments_key(size_t replica_index, const char *output_name)
{
    return format_key("replica/%zu/moments/%s", replica_index, output_name);
}

checkpoint_key_t checkpoint_make_sample_key(size_t replica_index, size_t candidate,
                                            const char *output_name)
{
    return format_key("replica/%zu/sample/%zu/%s", replica_index, candidate, output_name);
}

void checkpoint_serialize_history(void *object, serializer_t *serializer)
{
    chain_history_t *history = object;
    serialize_value(serializer, history->seconds);
    chain_trace_serialize(history->trace, serializer);
}

void checkpoint_serialize_state(void *object, serializer_t *serializer)
{
    chain_replica_serialize_state(object, serializer);
}

void checkpoint_serialize_moments(void *object, serializer_t *serializer)
{
    chain_serialize_moments(object, serializer);
}

void checkpoint_serialize_floats(void *object, serializer_t *serializer)
{
    const checkpoint_floats_t *array = object;
    serialize_array(serializer, array->values, array->length);
}
