/* What lookups did, counted. docs/reports.md defines each count. */
#ifndef WINNOW_SSTABLE_COUNTERS_H
#define WINNOW_SSTABLE_COUNTERS_H

#include "base/bytes.h"

#include <stdatomic.h>

/* The manifest stores them by these numbers. A probe ends in exactly one of the first five. */
typedef enum {
    WN_REJECTED,
    WN_FALSE_POSITIVES,
    WN_TRUE_POSITIVES,
    WN_UNFILTERED_FOUND,
    WN_UNFILTERED_WASTED,
    WN_CACHE_HITS,
    WN_FILE_READS,
    WN_LOOKUPS, /* for a whole database only */
    WN_COUNT_KINDS,
} wn_count;

typedef struct {
    uint64_t of[WN_COUNT_KINDS];
} wn_tally;

void wn_tally_add(wn_tally *sum, const wn_tally *more);
uint64_t wn_tally_probes(const wn_tally *tally);

/* Probes for keys that were not there, and those among them that cost a block. */
uint64_t wn_tally_absent(const wn_tally *tally);
uint64_t wn_tally_wasted(const wn_tally *tally);

enum {
    WN_STRIPES = 8, /* that threads share, by their numbers */
    WN_PRIVATE_STRIPES = 4
};

/* A tally that many threads add to. Each keeps to one stripe, so few cache lines travel. The first
 * stripes are private: each has one writer at a time, and so needs no atomic addition. That saves a
 * seventh of the time of an absent key. */
typedef struct {
    _Alignas(
        WN_CACHE_LINE) _Atomic uint64_t stripes[WN_PRIVATE_STRIPES + WN_STRIPES][WN_COUNT_KINDS];
} wn_counters;

static inline unsigned wn_shared_stripe(unsigned thread) {
    return WN_PRIVATE_STRIPES + thread % WN_STRIPES;
}

static inline void wn_counters_bump(wn_counters *counters, unsigned stripe, wn_count count,
                                    uint64_t by) {
    _Atomic uint64_t *counter = &counters->stripes[stripe][count];
    if (stripe < WN_PRIVATE_STRIPES)
        atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + by,
                              memory_order_relaxed);
    else
        atomic_fetch_add_explicit(counter, by, memory_order_relaxed);
}

static inline void wn_counters_add(wn_counters *counters, unsigned stripe, const wn_tally *tally) {
#pragma GCC unroll 8
    for (wn_count count = 0; count < WN_COUNT_KINDS; count++) {
        if (tally->of[count] > 0)
            wn_counters_bump(counters, stripe, count, tally->of[count]);
    }
}

wn_tally wn_counters_read(const wn_counters *counters);

#endif
