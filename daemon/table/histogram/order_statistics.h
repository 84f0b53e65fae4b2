/* Exact order statistics of the values in each bin, in bounded memory. The values are read in
 * several passes. A pass either collects the values of a range that holds a requested rank, or
 * counts them in subranges so that a later pass collects fewer.
 *
 *     while (order_statistics_plan_pass(&self)) {
 *         for each value: order_statistics_add_value(&self, bin, value);
 *         order_statistics_finish_pass(&self, execution);
 *     }
 */
#pragma once

#include "common/arena.h"
#include "compute/execution.h"

/* The values of one bin from `min_key` to `max_key`. A key is an integer in the order of values. */
typedef struct order_range {
    size_t count;
    uint64_t min_key, max_key;
    struct order_range *subranges;
    double *values;           /* the end of the collected values, in pass `collecting_pass` */
    uint32_t collecting_pass; /* 0 for none, as for `splitting_pass` */
    uint32_t splitting_pass;
} order_range_t;

typedef struct {
    size_t rank;  /* from 0, within the bin */
    double value; /* NaN until it is found */
} order_request_t;

/* Release it with order_statistics_release. An allocation failure sets `arena.failed`. */
typedef struct {
    size_t bin_count;
    size_t requests_per_bin;
    size_t max_collected_count; /* in one pass */
    order_request_t *requests;  /* of bin 0, then of bin 1, ...; the caller sets each `rank` */
    order_range_t *bins;
    uint32_t pass;
    arena_t arena;
    arena_t collected_values;
} order_statistics_t;

void order_statistics_init(order_statistics_t *self, size_t bin_count, size_t requests_per_bin);
void order_statistics_release(order_statistics_t *self);

/* Declares that `bin` has `count` finite values, from `min` to `max`. */
void order_statistics_set_bin(order_statistics_t *self, size_t bin, size_t count, double min,
                              double max);

/* Returns false if every request has its value, or an allocation has failed. */
bool order_statistics_plan_pass(order_statistics_t *self);
void order_statistics_add_value(order_statistics_t *self, size_t bin, double value);
void order_statistics_finish_pass(order_statistics_t *self, const execution_context_t *execution);
