/* What lookups and writes cost in a tree that is never built, after Monkey (Dayan, Athanassoulis
 * and Idreos 2017). The sizes of the runs follow from the compaction rules, and an absent key
 * wastes the sum of their filters' rates. docs/bench.md gives the assumptions. */
#ifndef WINNOW_BENCH_MODEL_MODEL_H
#define WINNOW_BENCH_MODEL_MODEL_H

#include "model/cycle.h"

#include <winnow/filter.h>

/* Round figures for the time of a filter probe, and of one block read from each kind of device. */
#define MODEL_PROBE_NS 100.0
#define MODEL_DISK_READ_NS 8e6
#define MODEL_NVME_READ_NS 8e4
#define MODEL_MEMORY_READ_NS 100.0

typedef struct {
    load_shape shape; /* leveled or tiered */
    uint64_t keys;
    double stored_entry_bytes; /* what a key and its value take in a table */
    winnow_filter_kind kind;
    double bits_per_key; /* 0: no filters */
    bool by_size;        /* or else uniform */
} model_tree;

/* Means over the tree's last cycle, with no cache. */
typedef struct {
    double runs, reads_per_absent, reads_per_absent_min, reads_per_absent_max;
    double probes_per_present, reads_per_present;
    double writes_per_entry; /* by flushes and compactions, since the load began */
} model_costs;

model_costs model_costs_of(const model_tree *tree);

/* For values that compress by half, as generated ones do. */
double model_entry_bytes(const invocation *call, size_t key_size, size_t value_size);

#endif
