#include "field/clustering/points.h"

#include "field/survey/tracers.h"

double point_set_sum_weights(const point_set_t *points, int power)
{
    if (!points->weights)
        return (double)points->count;
    double sum = 0;
    for (size_t i = 0; i < points->count; i++)
        sum += (double)points->weights[i] * (power == 2 ? points->weights[i] : 1);
    return sum;
}

void point_set_expand_bounds(const point_set_t *points, double low[3], double high[3])
{
    const tracer_set_t tracers = {.count = points->count, .positions = points->positions};
    tracers_expand_bounding_box(&tracers, low, high);
}
