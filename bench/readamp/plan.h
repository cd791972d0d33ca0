/* What the flags ask for: which trees to build, and what to measure on each. */
#ifndef WINNOW_BENCH_READAMP_PLAN_H
#define WINNOW_BENCH_READAMP_PLAN_H

#include "engines/engine.h"
#include "model/cycle.h"
#include "readamp/recording.h"

extern const flag plan_flags[];

/* The options that readamp sets for itself, and refuses. Ended by NULL. */
extern const char *const OPTIONS_FOR_OPENING[];

/* Where a row's filters come from. */
typedef enum {
    FILTERS_OFF,
    FILTERS_REBUILT,    /* in memory, for the frozen tree */
    FILTERS_MAINTAINED, /* as the engine kept them up during a load of their own */
    FILTERS_STORED      /* as found in a user's database */
} filter_origin;

typedef struct {
    filter_origin origin;
    const char *kind, *allocation;
    double bits;
} filter_choice;

extern const filter_choice NO_FILTER;

typedef struct {
    const invocation *call;
    const char *progress_prefix; /* starts each line of progress */
    uint64_t seed;
    bool yardstick;

    const char *db; /* a user's database, or NULL to build trees */
    key_set keys;
    const engine *peers[MAX_LIST];
    size_t peer_count;
    bool with_winnow;
    uint64_t runs[MAX_LIST]; /* the one value 0: as compaction leaves them */
    size_t run_count;
    bool maintained;                      /* winnow too gets one load for each filter */
    load_shape shape;                     /* of every load but those of --runs */
    uint64_t moment_flushes[MAX_MOMENTS]; /* after which it is measured; the last is its end */
    size_t moments;
    bool direct_io;

    recording trace; /* of --lookups-from; empty when lookups are drawn */
    size_t lookups;  /* for a row, over all the moments */
    size_t warm_up;  /* at each moment */
    lookup_distribution distribution;
    double absent_percents[MAX_LIST], hot_at_percents[MAX_LIST];
    size_t absent_count, hot_at_count;

    uint64_t cache_sizes[MAX_LIST];
    size_t cache_count;
    filter_choice *filters; /* every kind, allocation and size asked for */
    size_t filter_count;
    double featured_bits; /* the size that the summary and the map show */

    /* For the trees of --seeks alone. */
    const char *range_filter_bits; /* winnow's */
    size_t filtered_prefix;        /* the bytes of a key that RocksDB's filter holds */
} plan;

/* Reads the flags and the files they name. Dies on anything wrong. */
void plan_init(plan *made, const invocation *call);
void plan_deinit(plan *made);

/* `runs` is one of made->runs. */
load_shape plan_load_shape(const plan *made, uint64_t runs);

/* Adds the result's "workload". */
void plan_describe(const plan *made, json_t *result);

bool learns_from_reads(const filter_choice *filter);

#endif
