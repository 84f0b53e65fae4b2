#include "api/models/queries/spread.h"

#include "common/text/json.h"
#include "spn/circuit/model.h"

#include <gsl/gsl_cblas.h>

static json_t *describe_standard_deviation(const json_t *const *samples, size_t sample_count)
{
    double values[SPN_MAX_REPLICAS];
    size_t count = 0;
    double mean = 0;
    for (size_t i = 0; i < sample_count; i++)
        if (json_is_number(samples[i]))
            values[count++] = json_number_value(samples[i]);
    if (2 * count < sample_count || count < 2)
        return json_null();
    for (size_t i = 0; i < count; i++)
        mean += (values[i] - values[0]) / (double)count;
    mean += values[0];
    for (size_t i = 0; i < count; i++)
        values[i] -= mean;
    return json_create_number(cblas_dnrm2((int)count, values, 1) / sqrt((double)count - 1));
}

json_t *api_describe_spread(const json_t *shape, const json_t *const *samples, size_t sample_count)
{
    if (!json_is_object(shape) && !json_is_array(shape))
        return json_is_number(shape) ? describe_standard_deviation(samples, sample_count)
                                     : json_null();
    const json_t *children[SPN_MAX_REPLICAS];
    json_t *result = json_is_array(shape) ? json_array() : json_object();
    for (size_t index = 0; index < json_array_size(shape); index++) {
        for (size_t i = 0; i < sample_count; i++)
            children[i] = json_array_get(samples[i], index);
        json_append_element(
            &result, api_describe_spread(json_array_get(shape, index), children, sample_count));
    }
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach ((json_t *)shape, key, value) {
        for (size_t i = 0; i < sample_count; i++)
            children[i] = json_object_get(samples[i], key);
        if (!json_is_string(value))
            json_set_member(&result, key, api_describe_spread(value, children, sample_count));
    }
    return result;
}
