/* An open SSTable: an immutable file of sorted entries, with its index in memory. Thread-safe. */
#ifndef WINNOW_SSTABLE_TABLE_H
#define WINNOW_SSTABLE_TABLE_H

#include "base/bytes.h"
#include "base/fences.h"
#include "cache/cache.h"
#include "sstable/counters.h"
#include "sstable/format.h"

/* What a database's tables share. It must outlive them. */
typedef struct {
    const wn_dir *dir;
    const wn_order *order;
    wn_descriptor_pool *files;
    wn_logger logger;
    wn_cache *cache; /* may be NULL */
    bool unordered;  /* `order` is not the tables' own, so no key may be looked up */
} wn_table_env;

WN_MUST_USE static inline winnow_status wn_check_ordered(const wn_table_env *env) {
    if (!env->unordered)
        return WINNOW_OK;
    return wn_fail(WINNOW_INVALID, "%s was opened without its comparator, so keys cannot be found",
                   env->dir->path);
}

/* What rewriting a table would do about the range deletes up to `sequence`. */
typedef struct {
    uint64_t sequence;
    uint64_t steps; /* that would be applied */
    uint64_t dead_bytes;
} wn_rewrite_gain;

/* The dead bytes that a table holds, or hides in older runs. See compaction/victims.c. */
typedef struct {
    uint64_t large_bytes, largest_block; /* of the blocks that are one large value */
    uint64_t dead_within, dead_in_older_runs;
    bool measured;   /* the first two are set */
    bool considered; /* for a survey, which sets the other two */
} wn_estimate;

/* What has happened to a table. Readers write to it, so it keeps to cache lines of its own. */
typedef struct {
    wn_counters counters;
    _Atomic uint64_t seeks;      /* by users' cursors, since it was opened */
    _Atomic uint64_t seek_reads; /* those that had to read the file */
    _Atomic uint64_t
        dead_steps;         /* that cursors have taken over its tombstones and what they hide */
    atomic_bool unreadable; /* a read has failed here, so optional work leaves it alone */

    /* Probes for absent keys, with exponential decay. Weighs this table in the filter budget. */
    _Atomic double probe_weight;
    uint64_t weighed_probes; /* how many it has taken in; for the holder of the compaction slot */
    wn_rewrite_gain gain;    /* for that holder too */
    wn_estimate estimate;    /* likewise */
} wn_table_stats;

typedef struct {
    const wn_table_env *env;
    wn_table_meta meta;
    wn_fences index;
    wn_integers offsets; /* where each block's frame starts, and where the last one ends */
    _Atomic uint8_t *maybe_cached; /* a bit for each block: see reader.c */
    winnow_buffer property_bytes;
    wn_table_stats stats;
    wn_refs refs;
    wn_pooled_file file;
} wn_table;

WN_MUST_USE winnow_status wn_table_open(const wn_table_env *env, uint64_t number, wn_table **table);
wn_table *wn_table_retain(wn_table *table);
void wn_table_release(wn_table *table);

static inline uint64_t wn_block_offset(const wn_table *table, size_t block) {
    return wn_integers_get(&table->offsets, block);
}

/* The size of the frames of the blocks [first, end). */
static inline uint64_t wn_blocks_size(const wn_table *table, size_t first, size_t end) {
    return wn_block_offset(table, end) - wn_block_offset(table, first);
}

/* Reads `size` bytes from where a block's frame starts. */
WN_MUST_USE winnow_status wn_table_read(wn_table *table, size_t block, size_t size,
                                        winnow_buffer *scratch, winnow_slice *bytes);

/* Reads the frames of the blocks [first, end) in one call. */
WN_MUST_USE winnow_status wn_table_read_frames(wn_table *table, size_t first, size_t end,
                                               winnow_buffer *scratch, winnow_slice *frames);

/* Fails with a message that names the file and the block. */
winnow_status wn_table_fail_block(wn_table *table, size_t block);

/* About how many of the table's bytes lie within the bounds, to the nearest block. */
uint64_t wn_table_bytes_within(const wn_table *table, wn_bounds bounds);

/* The same for [smallest, largest], counting the block of `largest` in. */
uint64_t wn_table_bytes_between(const wn_table *table, winnow_slice smallest, winnow_slice largest);

size_t wn_table_memory(const wn_table *table);

#endif
