#include "table/histogram/order_statistics.h"

#include "common/macros.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

constexpr size_t MAX_COLLECTED_COUNT = 4 << 20;
constexpr int SUBRANGE_BITS = 8;
constexpr size_t SUBRANGE_COUNT = 1 << SUBRANGE_BITS;
/* A range is split only if its values would take over this fraction of the capacity of a pass. */
constexpr size_t SPLIT_DIVISOR = 128;
constexpr uint64_t SIGN_BIT = UINT64_C(1) << 63;

static uint64_t encode_key(double value)
{
    uint64_t bits;
    memcpy(&bits, &(double){value + 0.0}, sizeof bits); /* the sum turns -0 into 0 */
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static double decode_key(uint64_t key)
{
    double value;
    memcpy(&value, &(uint64_t){key & SIGN_BIT ? key ^ SIGN_BIT : ~key}, sizeof value);
    return value;
}

void order_statistics_init(order_statistics_t *self, size_t bin_count, size_t requests_per_bin)
{
    *self = (order_statistics_t){bin_count, requests_per_bin,
                                 .max_collected_count = MAX_COLLECTED_COUNT};
    self->bins = ARENA_NEW_ARRAY(&self->arena, order_range_t, bin_count);
    self->requests = ARENA_NEW_ARRAY(&self->arena, order_request_t, bin_count * requests_per_bin);
    for (size_t i = 0; self->requests && i < bin_count * requests_per_bin; i++)
        self->requests[i].value = NAN;
}

void order_statistics_release(order_statistics_t *self)
{
    arena_release(&self->arena);
    arena_release(&self->collected_values);
}

void order_statistics_set_bin(order_statistics_t *self, size_t bin, size_t count, double min,
                              double max)
{
    self->bins[bin] = (order_range_t){count, encode_key(min), .max_key = encode_key(max)};
}

/* Returns the smallest counted range that holds `*rank`, and makes `*rank` relative to it. */
static order_range_t *find_range(const order_statistics_t *self, size_t bin, size_t *rank)
{
    order_range_t *range = &self->bins[bin];
    while (range->subranges && range->splitting_pass < self->pass)
        for (range = range->subranges; *rank >= range->count; range++)
            *rank -= range->count;
    return range;
}

/* Plans to split `range`, or to collect it if `*capacity` allows, or else defers it. */
static void plan_range(order_statistics_t *self, order_range_t *range, bool allows_split,
                       size_t *capacity)
{
    if (range->subranges || range->collecting_pass == self->pass)
        return;
    if (allows_split && range->count > self->max_collected_count / SPLIT_DIVISOR) {
        range->subranges = ARENA_NEW_ARRAY(&self->arena, order_range_t, SUBRANGE_COUNT);
        range->splitting_pass = self->pass;
    } else if (range->count <= *capacity) {
        *capacity -= range->count;
        range->values = ARENA_NEW_ARRAY(&self->collected_values, double, range->count);
        range->collecting_pass = self->pass;
    }
}

/* Returns the range that request `index` needs, or nullptr if its value is known. */
static order_range_t *find_pending_range(order_statistics_t *self, size_t index)
{
    order_request_t *request = &self->requests[index];
    size_t bin = index / self->requests_per_bin, rank = request->rank;
    if (!isnan(request->value) || self->bins[bin].count == 0)
        return nullptr;
    order_range_t *range = find_range(self, bin, &rank);
    if (range->min_key != range->max_key)
        return range;
    request->value = decode_key(range->min_key);
    return nullptr;
}

bool order_statistics_plan_pass(order_statistics_t *self)
{
    size_t request_count = self->bin_count * self->requests_per_bin;
    size_t pending_value_count = 0, capacity = self->max_collected_count;
    self->pass++;
    order_range_t *previous = nullptr;
    for (size_t i = 0; i < request_count && !self->arena.failed; i++) {
        order_range_t *range = find_pending_range(self, i);
        pending_value_count += range && range != previous ? range->count : 0;
        previous = range;
    }
    for (size_t i = 0; i < request_count && !self->arena.failed; i++) {
        order_range_t *range = find_pending_range(self, i);
        if (range)
            plan_range(self, range, pending_value_count > self->max_collected_count, &capacity);
    }
    self->arena.failed |= self->collected_values.failed;
    return pending_value_count > 0 && !self->arena.failed;
}

void order_statistics_add_value(order_statistics_t *self, size_t bin, double value)
{
    order_range_t *range = &self->bins[bin];
    uint64_t key = encode_key(value);
    while (range->subranges) {
        int shift = MAX(64 - __builtin_clzll(range->max_key - range->min_key) - SUBRANGE_BITS, 0);
        bool is_counting = range->splitting_pass == self->pass;
        range = &range->subranges[(key - range->min_key) >> shift];
        if (is_counting) {
            range->min_key = range->count++ == 0 ? key : MIN(range->min_key, key);
            range->max_key = MAX(range->max_key, key);
        }
    }
    if (range->collecting_pass == self->pass)
        *range->values++ = value;
}

static void select_values(void *context, size_t bin, size_t)
{
    order_statistics_t *self = context;
    order_request_t *requests = self->requests + bin * self->requests_per_bin;
    const order_range_t *partitioned_range = nullptr; /* by the last selection, at this rank */
    size_t partition_rank = 0;
    for (size_t i = 0; self->bins[bin].count > 0 && i < self->requests_per_bin; i++) {
        size_t rank = requests[i].rank;
        const order_range_t *range = find_range(self, bin, &rank);
        if (range->collecting_pass != self->pass)
            continue;
        double *values = range->values - range->count;
        if (range == partitioned_range && rank == partition_rank + 1) {
            requests[i].value = gsl_stats_min(values + rank, 1, range->count - rank);
            continue;
        }
        size_t start = range == partitioned_range && rank >= partition_rank ? partition_rank : 0;
        requests[i].value = gsl_stats_select(values + start, 1, range->count - start, rank - start);
        partitioned_range = range;
        partition_rank = rank;
    }
}

void order_statistics_finish_pass(order_statistics_t *self, const execution_context_t *execution)
{
    parallel_for(execution, self->bin_count, select_values, self);
    arena_release(&self->collected_values);
}
