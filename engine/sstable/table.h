/* An open table: an immutable file of sorted entries, with its index in memory. Thread-safe. */
#ifndef WINNOW_SSTABLE_TABLE_H
#define WINNOW_SSTABLE_TABLE_H

#include "base/fences.h"
#include "base/refs.h"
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

typedef struct {
    wn_counters counters;
    const wn_table_env *env;
    uint64_t number, size, digest;
    wn_properties properties;
    wn_fences index;
    uint64_t *offsets; /* where each block's frame starts, and where the last one ends */
    winnow_buffer property_bytes;

    /* The database's notes on the table. */
    uint64_t first_generation;   /* of the manifests that name it */
    _Atomic double probe_weight; /* its absent-key probes, the older the less */
    uint64_t weighed_probes;     /* how many of them `probe_weight` has taken in */

    /* Readers write from here on, so it starts a cache line. */
    _Alignas(WN_CACHE_LINE) _Atomic uint64_t seeks; /* by users' iterators, since it was opened */
    _Atomic uint64_t seek_reads;                    /* those that had to read the file */
    atomic_bool unreadable; /* a read has failed here, so optional work leaves the table alone */
    wn_refs refs;
    wn_pooled_file file;
} wn_table;

WN_MUST_USE winnow_status wn_table_open(const wn_table_env *env, uint64_t number, wn_table **table);
wn_table *wn_table_retain(wn_table *table);
void wn_table_release(wn_table *table);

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
