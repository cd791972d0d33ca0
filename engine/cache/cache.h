/* The block cache: decoded blocks, by table and position, within a budget of bytes. Thread-safe.
 *
 * Once it is full, a block gets in on its second recent miss, or on its first if hits have paid for
 * that. So a cache that is doing well takes what comes, while a flood of blocks that are read once
 * costs no copies and pushes little out. The clock algorithm chooses the block that leaves. Tables
 * are never numbered twice, so the blocks of a deleted one simply age out. */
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

/* A block to be released, or NULL. On a miss, *wanted says whether to insert the block. */
wn_cached *wn_cache_find(wn_cache *cache, wn_block_id id, bool *wanted);

/* Copies the bytes in, if there is memory for them. */
void wn_cache_insert(wn_cache *cache, wn_block_id id, winnow_slice bytes);

winnow_slice wn_cached_bytes(const wn_cached *block);
void wn_cached_release(wn_cached *block);

uint64_t wn_cache_memory(wn_cache *cache);

#endif
