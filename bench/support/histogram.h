/* A latency histogram, exact to 1 part in 64 at any size. Start it zeroed. It holds no pointer,
 * so it can cross a pipe or lie in shared memory. */
#ifndef WINNOW_BENCH_SUPPORT_HISTOGRAM_H
#define WINNOW_BENCH_SUPPORT_HISTOGRAM_H

#include <stdint.h>

enum {
    HISTOGRAM_STEP_BITS = 6, /* each power of two is cut into 64 steps */
    HISTOGRAM_BUCKETS = (64 - HISTOGRAM_STEP_BITS + 1) << HISTOGRAM_STEP_BITS
};

typedef struct {
    uint64_t count, sum, max;
    uint64_t buckets[HISTOGRAM_BUCKETS];
} histogram;

void histogram_add(histogram *into, uint64_t value);
void histogram_merge(histogram *into, const histogram *from);

/* The value that `share` (0 to 1) of the samples do not exceed; 0 if there are none. */
uint64_t histogram_percentile(const histogram *of, double share);

#endif
