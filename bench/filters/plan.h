/* What the flags of `winnow-bench filters` ask for. */
#ifndef WINNOW_BENCH_FILTERS_PLAN_H
#define WINNOW_BENCH_FILTERS_PLAN_H

#include "common/command.h"

#include <winnow/filter.h>

#define LARGE_BITS 10.0 /* per key, in every large filter */
#define MOST_LOAD 4     /* --sweep load ends at so many times the keys that a filter is sized for */

typedef enum {
    SWEEP_BITS,
    SWEEP_K,
    SWEEP_LOAD
} sweep;

typedef struct {
    winnow_filter_kind kinds[MAX_LIST];
    size_t count;
} kind_list;

typedef struct {
    sweep sweep;
    uint64_t seed, keys, lookups, value_bits;
    kind_list small, large;
    uint64_t large_bytes, large_keys;
    double bits[MAX_LIST];
    uint64_t key_sizes[MAX_LIST];
    size_t hashes[MAX_LIST]; /* each a hash_function */
    size_t bits_count, key_size_count, hash_count;
} filters_plan;

extern const flag filters_flags[];
extern const char *const sweep_names[];
extern const char *const hash_names[];

/* Dies on a bad flag, or on flags that make no sense together. */
void filters_plan_read(filters_plan *plan, const invocation *call);

#endif
