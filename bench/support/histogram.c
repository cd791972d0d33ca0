/* Log-linear buckets: a value is filed under its highest seven bits. */
#include "support/histogram.h"

#include <math.h>

enum {
    STEPS = 1 << HISTOGRAM_STEP_BITS
};

static unsigned bucket_of(uint64_t value) {
    if (value < STEPS)
        return (unsigned)value;
    const unsigned shift = 63U - (unsigned)__builtin_clzll(value) - HISTOGRAM_STEP_BITS;
    return shift * STEPS + (unsigned)(value >> shift);
}

static uint64_t largest_in(unsigned bucket) {
    if (bucket < STEPS)
        return bucket;
    const unsigned shift = bucket / STEPS - 1;
    return ((uint64_t)(bucket % STEPS + STEPS + 1) << shift) - 1;
}

void histogram_add(histogram *into, uint64_t value) {
    into->buckets[bucket_of(value)]++;
    into->count++;
    into->sum += value;
    if (value > into->max)
        into->max = value;
}

void histogram_merge(histogram *into, const histogram *from) {
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++)
        into->buckets[bucket] += from->buckets[bucket];
    into->count += from->count;
    into->sum += from->sum;
    if (from->max > into->max)
        into->max = from->max;
}

uint64_t histogram_percentile(const histogram *of, double share) {
    const uint64_t wanted = (uint64_t)fmax(1, ceil(share * (double)of->count));
    uint64_t seen = 0;
    for (unsigned bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += of->buckets[bucket];
        if (seen >= wanted)
            return largest_in(bucket) < of->max ? largest_in(bucket) : of->max;
    }
    return of->max;
}
