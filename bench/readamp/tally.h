/* Replays lookups on a tree, checks the answers, and counts what they cost. */
#ifndef WINNOW_BENCH_READAMP_TALLY_H
#define WINNOW_BENCH_READAMP_TALLY_H

#include "readamp/tree.h"
#include "support/histogram.h"

/* A figure at the latest moment, and its extremes over all of them. NAN where it is undefined. */
typedef struct {
    double latest, least, most;
} extremes;

/* The sums behind one row. Start it zeroed. */
typedef struct {
    counters all, absent;
    counters distinct;      /* the first lookup of each key at each moment */
    uint64_t distinct_keys; /* over all the moments */
    uint64_t false_negatives;
    uint64_t kernel_reads, device_bytes;
    bool kernel_silent; /* it keeps no count */
    histogram latency;
    double predicted_false_positives; /* among the first lookups */
    uint64_t replays;
    tree_facts facts; /* summed over the replays */
    tree_facts latest_facts;
    extremes runs, reads_per_absent, reads_per_present;
    json_t *tables; /* after the last replay, if asked for */
} tally;

/* Adds one replay of an arranged list. `keys` gives the right values, or is NULL if they are not
 * known. A wrong answer ends the program, but for a false negative, which is counted. */
void tally_replay(tally *sums, tree *under_test, const lookup_list *lookups, const key_set *keys,
                  bool keep_tables);

#endif
