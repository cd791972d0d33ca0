/* The cache: named strings of bytes, within a budget. Thread-safe. Tables keep their blocks and
 * rows in it (sstable/reader.h), and it cannot tell one from the other. An item never changes, and
 * no table is numbered twice, so nothing is ever invalidated: what a deleted table left ages out.
 *
 * The policy is S3-FIFO (Yang and others, SOSP 2023). A new item joins a small queue. At its end,
 * one that was hit moves to the main queue. Any other is evicted and leaves a ghost, and joins the
 * main queue if it returns. There an item goes round again for each hit. So what is wanted only
 * once, as in a scan, never gets past the small queue.
 *
 * Each queue is a ring of bytes that holds the items themselves, as in MICA (Lim and others, NSDI
 * 2014). Items of 100 bytes and of 4 KiB then share memory with no allocator to fragment it:
 *
 *     index:  bucket | bucket ...            an entry is a tag of the hash, a queue and a position
 *     queue:  ... evicted | head: item | item ... | tail: free
 *     item:   header | name | contents
 *
 * Positions only grow. So evicting an item just moves the head, and the index entry that now points
 * behind the small queue's head is the ghost. Items move, so a reader takes a copy of a small one,
 * and pins a large one in its place. */
#ifndef WINNOW_CACHE_CACHE_H
#define WINNOW_CACHE_CACHE_H

#include "base/bytes.h"

typedef struct wn_cache wn_cache;

typedef struct {
    winnow_slice name;
    uint64_t hash;
} wn_cache_key;

/* Each owner has names of its own. `name_hash` is the name's wn_hash. The factor is odd, so keys
 * with the same name and hash have the same owner, and that need not be stored. */
static inline wn_cache_key wn_cache_key_of(uint64_t owner, winnow_slice name, uint64_t name_hash) {
    return (wn_cache_key){name, name_hash + owner * 0x9e3779b97f4a7c15U};
}

/* The capacity covers the index too. Memory is taken as it is needed. */
WN_MUST_USE winnow_status wn_cache_new(uint64_t capacity, wn_cache **cache);
void wn_cache_free(wn_cache *cache);

void wn_cache_prefetch(wn_cache *cache, wn_cache_key key);

/* Copies out the item's contents, if it is there and memory allows. A `peek` leaves the cache as it
 * is. */
bool wn_cache_find(wn_cache *cache, wn_cache_key key, bool peek, winnow_buffer *contents);

typedef struct {
    winnow_slice contents;
    struct wn_cache_item *item; /* NULL if the contents were copied after all */
} wn_cache_pinned;

/* Like wn_cache_find, but an item of the main queue is not copied: it stays where it is until it is
 * unpinned. A pin may last long, since eviction goes on round it. If the cache grows meanwhile, the
 * memory that it has outgrown is kept as long, which is at most a seventh of the capacity. */
bool wn_cache_pin(wn_cache *cache, wn_cache_key key, bool peek, winnow_buffer *copy,
                  wn_cache_pinned *pinned);
void wn_cache_unpin(wn_cache_pinned *pinned); /* only if it has an item */

/* A peek that copies nothing. */
bool wn_cache_holds(wn_cache *cache, wn_cache_key key);

/* Whether an item that has just missed is worth making and inserting. A small one always is. A
 * large one costs a copy and the room of many, so it must also have missed lately: the doorkeeper
 * of TinyLFU (Einziger and others, 2017). Until the cache is full, it is enough that it was
 * `useful`. */
bool wn_cache_admits(wn_cache *cache, wn_cache_key key, size_t size, bool useful);

/* Copies in contents that come in two parts. Does nothing if they are there or cannot fit. */
void wn_cache_insert(wn_cache *cache, wn_cache_key key, winnow_slice first, winnow_slice second);

uint64_t wn_cache_memory(wn_cache *cache);

#endif
