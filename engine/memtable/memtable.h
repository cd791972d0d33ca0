/* The newest writes, sorted in memory. One thread writes at a time; any number read meanwhile. */
#ifndef WINNOW_MEMTABLE_MEMTABLE_H
#define WINNOW_MEMTABLE_MEMTABLE_H

#include "base/iterator.h"
#include "base/range_tombstones.h"
#include "memtable/btree.h"

typedef struct {
    wn_refs refs;
    /* A Bloom filter whose blocks are single words. Most gets want a key that is not here. */
    _Atomic uint64_t *filter;
    size_t filter_words;
    wn_btree tree;
    atomic_size_t memory;
    uint64_t expiring_bytes, first_expiry; /* for the thread that writes */
} wn_memtable;

/* `expected_size` only sizes the filter. */
WN_MUST_USE winnow_status wn_memtable_new(const wn_order *order, uint64_t expected_size,
                                          wn_memtable **memtable);
wn_memtable *wn_memtable_retain(wn_memtable *memtable);
void wn_memtable_release(wn_memtable *memtable);

/* Applies a batch whose first write has `sequence`, and counts its writes. Range deletes go to
 * *range_tombstones. After a failure some writes may be in place, so their numbers must never be
 * shown to this memtable's readers. WINNOW_CORRUPT, without a message, for a malformed batch. */
WN_MUST_USE winnow_status wn_memtable_apply(wn_memtable *memtable,
                                            wn_range_tombstones **range_tombstones,
                                            uint64_t sequence, winnow_slice batch, uint64_t *count);

/* wn_memtable_apply in two steps. The first changes nothing, and has the processor start to fetch
 * the memory that the second will need. A commit writes the WAL in between, which hides the wait.
 * The memtable must not be written to meanwhile. An insertion need not be finished. */
typedef struct {
    wn_memtable *memtable;
    winnow_slice batch;
    wn_decoder rest;
    uint64_t first_sequence, next_sequence;
    bool has_range_deletes;
    size_t count; /* of the entries that have been read from the batch, and go in next */
    wn_entry entries[WN_INSERT_GROUP];
    uint64_t hashes[WN_INSERT_GROUP];
} wn_insertion;

void wn_insertion_begin(wn_insertion *insertion, wn_memtable *memtable, uint64_t sequence,
                        winnow_slice batch);
WN_MUST_USE winnow_status wn_insertion_finish(wn_insertion *insertion,
                                              wn_range_tombstones **range_tombstones,
                                              uint64_t *count);

/* `hash` is wn_hash_key's. */
void wn_memtable_prefetch(const wn_memtable *memtable, uint64_t hash);

/* Finds the key's newest entry that is not newer than `sequence`. */
bool wn_memtable_find(wn_memtable *memtable, winnow_slice key, uint64_t hash, uint64_t sequence,
                      wn_entry *entry);

static inline size_t wn_memtable_memory(const wn_memtable *memtable) {
    return memtable ? atomic_load_explicit(&memtable->memory, memory_order_relaxed) : 0;
}

/* The memtable must outlive the iterator. */
WN_MUST_USE winnow_status wn_memtable_iterator_open(wn_memtable *memtable, wn_iterator **iterator);

/* Adds one to a merge, unless `memtable` is NULL. */
WN_MUST_USE winnow_status wn_merge_add_memtable(wn_iterator *merge, wn_memtable *memtable);

#endif
