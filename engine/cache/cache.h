/* The block cache: decoded blocks, by table and position, within a budget of bytes. Thread-safe.
 * Tables are never numbered twice, so the blocks of a deleted one age out.
 *
 * The policy is S3-FIFO (Yang and others, SOSP 2023). A new block joins a small queue. At its end,
 * one that was hit twice moves to the main queue. Any other is evicted and leaves its id in a ghost
 * queue, and joins the main queue if it returns. There a block goes round again for each hit.
 *
 * We add one rule, a throttle, since copying in every miss made uniform gets 20 to 30% slower. In a
 * full cache, each hit in the small queue pays for three new blocks, and one miss in 32 enters
 * free. The other misses go straight to the ghost queue.
 *
 * Simulated hit rates (a block per key, room for a tenth of them, starting empty) on the orm-busy
 * and web07 traces (Jens Wilke, headissue GmbH, CC BY 4.0) and Zipf 0.99 over 100,000 keys:
 *     LRU       88.0%  55.7%  71.8%        S3-FIFO            88.9%  58.1%  76.8%
 *     TinyLFU   77.6%  51.6%  75.3%        with the throttle  89.0%  55.8%  77.0% */
#ifndef WINNOW_CACHE_CACHE_H
#define WINNOW_CACHE_CACHE_H

#include "base/bytes.h"

typedef struct wn_cache wn_cache;
typedef struct wn_cached wn_cached;

typedef struct {
    uint64_t table, block;
} wn_block_id;

WN_MUST_USE winnow_status wn_cache_new(uint64_t capacity, wn_cache **cache);
void wn_cache_free(wn_cache *cache);

/* Returns the block, to be released, or NULL. A `peek` leaves the cache as it is. */
wn_cached *wn_cache_find(wn_cache *cache, wn_block_id id, bool peek);

/* Call this once after a miss. It says whether the block is worth decompressing and inserting. */
bool wn_cache_admits(wn_cache *cache, wn_block_id id, size_t size);

/* Copies in a block that was admitted. Does nothing if memory has run out. */
void wn_cache_insert(wn_cache *cache, wn_block_id id, winnow_slice bytes);

winnow_slice wn_cached_bytes(const wn_cached *block);
void wn_cached_release(wn_cached *block);

uint64_t wn_cache_memory(wn_cache *cache);

#endif
