/* readamp --seeks: the reads that range filters, and RocksDB's prefix filter, save a cursor. */
#ifndef WINNOW_BENCH_READAMP_SEEKS_H
#define WINNOW_BENCH_READAMP_SEEKS_H

#include "readamp/plan.h"

extern const flag seek_flags[];

typedef struct {
    uint64_t count; /* of each operation, over all the moments; 0 without --seeks */
    double bits[MAX_LIST];
    size_t bits_count;
    size_t prefix; /* the bytes of an absent key that make a range */
} seek_plan;

/* Dies on anything wrong. */
seek_plan seek_plan_of(const plan *made);

/* Loads a tree for each size of filter and each peer, and adds the result's "seeks". */
void seeks_measure(const plan *made, const seek_plan *seeks, json_t *result);

#endif
