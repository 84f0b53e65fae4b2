/* Weighted points, the input of the clustering estimators. Lengths are in Mpc/h. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The pair counter packs a point's index and its periodic image into 32 bits. */
constexpr int POINT_INDEX_BITS = 27;
constexpr size_t MAX_POINT_COUNT = (size_t)1 << POINT_INDEX_BITS;

typedef struct {
    size_t count;           /* from 1 to MAX_POINT_COUNT, or 0 for an absent set */
    double (*positions)[3]; /* in [0, box_size) in a periodic box */
    float *weights;         /* nullptr if all are 1 */
    uint16_t *regions;      /* the jackknife region of each point; nullptr if there is one region */
} point_set_t;

/* A catalogue, with the randoms that describe its selection unless it fills a periodic box. */
typedef struct {
    point_set_t data;
    point_set_t randoms;
} clustering_sample_t;

typedef struct {
    clustering_sample_t *first;
    clustering_sample_t *second; /* equal to `first` for an autocorrelation */
    double box_size;             /* 0 unless the box is periodic */
    /* The line of sight points away from the origin. Otherwise it is the z axis. */
    bool is_radial;
} clustering_input_t;

static inline double point_set_get_weight(const point_set_t *points, size_t index)
{
    return points->weights ? points->weights[index] : 1;
}

/* Returns the sum of weight^power, for `power` 1 or 2. */
double point_set_sum_weights(const point_set_t *points, int power);

/* Expands the box from `low` to `high` to contain `points`. */
void point_set_expand_bounds(const point_set_t *points, double low[3], double high[3]);
