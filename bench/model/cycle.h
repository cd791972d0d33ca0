/* The cycle of a growing tree.
 *
 * The number of runs rises and falls during a load. Level 0 fills and is merged away, a tiered
 * tree's runs are the digit sum of its flushes in base size_ratio, and a leveled tree gains a
 * level. All of this repeats each time the data grows size_ratio-fold. So the cost of a tree of N
 * keys is its mean cost while it grows from N / size_ratio keys to N. */
#ifndef WINNOW_BENCH_MODEL_CYCLE_H
#define WINNOW_BENCH_MODEL_CYCLE_H

#include "common/command.h"

enum {
    MAX_MOMENTS = 100,
    MEMTABLE_ENTRY_OVERHEAD = 55 /* about what a memtable adds to a key and its value */
};

/* A load of distinct keys in random order, cut into equal flushes. */
typedef struct {
    const char *compaction; /* as the option names it */
    uint64_t size_ratio, level0_trigger, memtable_size, table_size;
    uint64_t flushes;
} load_shape;

/* Takes all but `flushes` from -o, or else from the engine's defaults. */
load_shape load_shape_from_options(const invocation *call);

/* How many flushes a load needs, if no memtable is to fill before its flush. */
uint64_t flushes_for(uint64_t keys, size_t entry_bytes, uint64_t memtable_size);

bool is_tiered(const load_shape *shape);

/* The flushes that come before the last cycle. */
uint64_t flushes_before_cycle(const load_shape *shape);

/* Chooses the flushes after which to measure, in rising order, and returns how many. That is
 * `wanted`, unless the cycle has fewer. The last is the end of the load. */
size_t cycle_moments(const load_shape *shape, size_t wanted, uint64_t seed,
                     uint64_t moments[MAX_MOMENTS]);

#endif
