/* An array of saturating counters, for the counting and spectral kinds.
 *
 * A cell is a counter of shape.widths.width bits: 4, 8, 16 or 32. They fill little-endian words
 * from the low end. A counter that reaches its largest value has lost count, so it sticks there;
 * lowering it could bring it to 0 while keys still need it. */
#ifndef WINNOW_FILTER_COUNTERS_H
#define WINNOW_FILTER_COUNTERS_H

#include "bloom.h"

static inline uint64_t counter_limit(const winnow_filter *filter) {
    return low_bits(UINT64_MAX, filter->shape.widths.width);
}

/* A relaxed load, so that a probe may run beside the adds of a shared filter. */
static inline uint64_t counter_get(const winnow_filter *filter, uint64_t cell) {
    uint64_t bit = cell * filter->shape.widths.width;
    uint64_t word = __atomic_load_n((const uint64_t *)filter->data + bit / 64, __ATOMIC_RELAXED);
    return (little_endian(word) >> (bit % 64)) & counter_limit(filter);
}

void winnow_counter_raise(winnow_filter *filter, uint64_t cell, uint64_t by);

/* By one, unless it is 0 or stuck. */
void winnow_counter_lower(winnow_filter *filter, uint64_t cell);

/* A kind's `plan` and `accept`, for counters of `width` bits. */
bool winnow_counters_plan(filter_shape *shape, uint64_t keys, unsigned width);
bool winnow_counters_accept(filter_shape *shape, unsigned width);

void winnow_counters_prefetch(const winnow_filter *filter, uint64_t hash);
double winnow_counters_fill(const winnow_filter *filter);

/* Adds the other filter's counters to this one's. Leaves the count of keys alone. */
void winnow_counters_add_all(winnow_filter *filter, const winnow_filter *other);

#endif
