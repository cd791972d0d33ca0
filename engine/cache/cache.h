/* The block cache: decoded blocks, by table and position, within a budget of bytes. Thread-safe.
 *
 * Taking a block in costs about as much as reading it from the page cache, so a full cache is
 * choosy. While newcomers are hit again at once, it takes all that come. Otherwise a block needs a
 * second recent miss, and an oldest block that has gone unused. The clock algorithm chooses the
 * block that leaves. Tables are never numbered twice, so the blocks of a deleted one age out. */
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

/* A block to be released, or NULL. */
wn_cached *wn_cache_find(wn_cache *cache, wn_block_id id);

/* Call this after each miss. It gives NULL, or if the block deserves a place, one to publish.
 * A block that was read `in_vain` has to deserve its place even while there is room. */
wn_cached *wn_cache_admit(wn_cache *cache, wn_block_id id, size_t size, bool in_vain);

/* Copies the block's bytes in, for others to find, and releases it. */
void wn_cache_publish(wn_cache *cache, wn_cached *block, const uint8_t *bytes);

winnow_slice wn_cached_bytes(const wn_cached *block);
void wn_cached_release(wn_cached *block);

uint64_t wn_cache_memory(wn_cache *cache);

#endif
