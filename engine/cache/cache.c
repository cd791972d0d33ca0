#include "cache/cache.h"

#include "base/coding.h"
#include "base/mutex.h"

#include <assert.h>
#include <stdlib.h>

enum {
    MAX_SHARDS = 256,
    SMALLEST_SHARD = 1 << 20, /* so that a small queue has room for about 25 blocks */
    /* A shard's memory grows by this factor, so what it leaves to the allocator is little. */
    GROWTH = 8,
    FIRST_SIZE = 16 << 10,

    SMALL_QUEUE_PERCENT = 10, /* these two are the paper's */
    MAX_HITS = 3,
    /* An item is new while it is in the newest so much of the small queue. See is_new. Without
     * that, gets of every key in turn flush the cache. */
    NEW_PERCENT = 10,

    /* With 144-byte items, the items and the ghosts then fill half of the index each. */
    INDEX_PERCENT = 10,
    BUCKET_ENTRIES = 16,
    SMALLEST_ITEM = 96, /* any item takes this much, or the items would overflow the index */

    /* So much of an item is fetched along with its header: a usual row, or a usual block. In a
     * block that has gone cold, each hop of a search and each value would otherwise be a miss. */
    COPY_PREFETCH = 192,
    PIN_PREFETCH = 4096,

    LARGEST_ITEM = (1 << 29) - 1,
    MOST_PINS_PASSED = 16, /* for one insert, which otherwise gives up */

    LARGE_ITEM = 1 << 10,
    /* The doorkeeper remembers about as many misses as the small queue has room for blocks. */
    BYTES_PER_MISS = 4096 * 100 / SMALL_QUEUE_PERCENT,
    FEWEST_MISSES = 16,
    MOST_MISSES = 1 << 20,
};

/* Items start at multiples of its size, so there is always room for one that marks padding. */
typedef struct wn_cache_item {
    uint64_t hash;
    uint32_t size : 29; /* of the contents */
    uint32_t hits : 2, is_padding : 1;
    uint16_t name_size;
    _Atomic uint16_t pins; /* taken under the lock, and released without it */
} header;

/* A position's bytes are at that position modulo the size. No item wraps round the end. */
typedef struct {
    struct ring_memory *memory;
    uint64_t size, head, tail;
} ring;

typedef struct ring_memory {
    ring next; /* in the shard's list of abandoned rings */
    header items[];
} ring_memory;

typedef enum {
    MAIN,
    SMALL
} queue;

/* An S3-FIFO cache of its own. While it fills, it has only a main queue and evicts nothing. */
typedef struct {
    _Alignas(WN_CACHE_LINE) wn_mutex lock; /* guards the rest, and the items */
    _Atomic(uint64_t *) index;             /* a prefetch reads these two without the lock */
    _Atomic uint64_t bucket_count;
    uint64_t size; /* its share of the capacity so far */
    ring queues[2];
    ring abandoned; /* the first of those that were replaced, and still have a pinned item */
} shard;

struct wn_cache {
    size_t shard_count; /* a power of two */
    uint64_t shard_capacity;
    atomic_bool evicting;     /* some shard has begun to evict */
    _Atomic uint16_t *misses; /* the doorkeeper: tags, each until another takes its place */
    size_t miss_count;
    shard shards[];
};

/* ---- Rings ---- */

static header *header_at(const ring *fifo, uint64_t position) {
    return &fifo->memory->items[position % fifo->size / sizeof(header)];
}

static uint8_t *name_of(header *item) {
    return (uint8_t *)(item + 1);
}

static winnow_slice contents_of(header *item) {
    return wn_slice(name_of(item) + item->name_size, item->size);
}

static uint64_t round_down(uint64_t size) {
    return size / sizeof(header) * sizeof(header);
}

static uint64_t footprint(uint64_t name_size, uint64_t size) {
    return wn_max(round_down(2 * sizeof(header) + name_size + size - 1), SMALLEST_ITEM);
}

static uint64_t footprint_of(const header *item) {
    return item->is_padding ? item->size : footprint(item->name_size, item->size);
}

static uint64_t room_in(const ring *fifo) {
    return fifo->size - (fifo->tail - fifo->head);
}

static bool is_pinned(const header *item) {
    return atomic_load_explicit(&item->pins, memory_order_acquire) > 0;
}

static void pad(ring *fifo, uint64_t size) {
    if (size > 0)
        *header_at(fifo, fifo->tail) = (header){.size = size & LARGEST_ITEM, .is_padding = true};
    fifo->tail += size;
}

/* Copies an item, but not its pins, to the tail. Its old and new places may overlap. */
static void append(ring *fifo, header *item, unsigned hits) {
    header copy = {item->hash, item->size, hits & MAX_HITS, false, item->name_size, 0};
    header *place = header_at(fifo, fifo->tail);
    memmove(name_of(place), name_of(item), (size_t)copy.name_size + copy.size);
    *place = copy;
    fifo->tail += footprint_of(place);
}

/* ---- The index ----
 * The tag, the shard and the bucket each take their own bits of a hash. An entry is
 *
 *     tag (16 bits) | position, in headers (47 bits) | queue (1 bit)
 *
 * No queue starts at position 0, so a zeroed entry reads as that of an evicted item. */

#define POSITION_LIMIT (sizeof(header) << 47)

static uint16_t tag_of(uint64_t hash) {
    return (uint16_t)hash;
}

static shard *shard_of(wn_cache *cache, uint64_t hash) {
    return &cache->shards[hash >> 16 & (cache->shard_count - 1)];
}

static size_t bucket_start(const shard *part, uint64_t hash) {
    return ((hash >> 32) * part->bucket_count >> 32) * BUCKET_ENTRIES;
}

static uint64_t *bucket_of(const shard *part, uint64_t hash) {
    return part->index + bucket_start(part, hash);
}

static uint64_t entry_for(uint64_t hash, queue which, uint64_t position) {
    return (uint64_t)tag_of(hash) << 48 | position / sizeof(header) << 1 | which;
}

static queue queue_of(uint64_t entry) {
    return entry & 1 ? SMALL : MAIN;
}

static uint64_t position_of(uint64_t entry) {
    return (entry >> 1) * sizeof(header) % POSITION_LIMIT;
}

typedef struct {
    header *item;    /* NULL if there is none */
    uint64_t *entry; /* the item's, or else its ghost's, or else NULL */
} lookup;

/* Out of line, or the unrolled search would have 16 copies of it. */
__attribute__((noinline)) static bool has_key(header *item, wn_cache_key key, size_t prefetched) {
    wn_prefetch_bytes(item, prefetched);
    return item->hash == key.hash &&
           wn_same_bytes(wn_slice(name_of(item), item->name_size), key.name);
}

/* A ghost lasts until as much has left the small queue as the main queue holds. */
static lookup look_up(const shard *part, wn_cache_key key, size_t prefetched) {
    lookup found = {0};
    if (!part->index)
        return found;
    uint64_t *bucket = bucket_of(part, key.hash);
    __builtin_prefetch(bucket + BUCKET_ENTRIES - 1);
#pragma GCC unroll 16
    for (size_t i = 0; i < BUCKET_ENTRIES; i++) {
        if (__builtin_expect(bucket[i] >> 48 != tag_of(key.hash), 1))
            continue;
        const ring *fifo = &part->queues[queue_of(bucket[i])];
        uint64_t position = position_of(bucket[i]);
        if (position >= fifo->head) {
            header *item = header_at(fifo, position);
            if (has_key(item, key, prefetched))
                return (lookup){item, &bucket[i]};
        } else if (queue_of(bucket[i]) == SMALL &&
                   fifo->head - position <= part->queues[MAIN].size) {
            found.entry = &bucket[i];
        }
    }
    return found;
}

/* The entry that is missed least: one that has left the main queue, else the oldest of the small
 * queue, which is nearly always a ghost. An item that loses its entry is as good as evicted. */
static uint64_t *spare_entry(const shard *part, uint64_t hash) {
    uint64_t *bucket = bucket_of(part, hash);
    size_t oldest = hash % BUCKET_ENTRIES;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < BUCKET_ENTRIES; i++) {
        uint64_t position = position_of(bucket[i]);
        uint64_t in_main = position < part->queues[MAIN].head ? 0 : UINT64_MAX;
        uint64_t worth = queue_of(bucket[i]) == SMALL ? position : in_main;
        oldest = worth < least ? i : oldest;
        least = wn_min(worth, least);
    }
    return &bucket[oldest];
}

/* ---- S3-FIFO ---- */

/* Hits that follow a miss at once, as when a block's keys are read in turn, say nothing of later
 * use. So they do not count: the correlated references of 2Q (Johnson and Shasha, 1994). */
static bool is_new(const shard *part, uint64_t entry, const header *item) {
    const ring *fifo = &part->queues[SMALL];
    return queue_of(entry) == SMALL &&
           fifo->tail - position_of(entry) - footprint_of(item) < fifo->size * NEW_PERCENT / 100;
}

/* The entry of the item at the head of a queue; NULL if it has lost that, and is no longer found.
 */
static uint64_t *entry_of_head(const shard *part, queue which, const header *item) {
    uint64_t *bucket = bucket_of(part, item->hash);
    uint64_t wanted = entry_for(item->hash, which, part->queues[which].head);
    for (size_t i = 0; i < BUCKET_ENTRIES; i++) {
        if (bucket[i] == wanted)
            return &bucket[i];
    }
    return NULL;
}

/* A pinned item cannot move. Padding out the free space makes it the newest where it lies. */
static void pass_pinned(shard *part, const header *item) {
    ring *fifo = &part->queues[MAIN];
    uint64_t *entry = entry_of_head(part, MAIN, item);
    pad(fifo, room_in(fifo));
    if (entry)
        *entry = entry_for(item->hash, MAIN, fifo->tail);
    fifo->tail += footprint_of(item);
}

/* Evicts until `size` bytes are free at the tail. Returns false if pinned items are in the way. */
static bool make_room(shard *part, queue which, uint64_t size) {
    ring *fifo = &part->queues[which];
    for (unsigned pins_passed = 0; pins_passed < MOST_PINS_PASSED;) {
        uint64_t to_end = fifo->size - fifo->tail % fifo->size;
        if (wn_min(room_in(fifo), to_end) >= size)
            return true;
        if (room_in(fifo) >= to_end) {
            pad(fifo, to_end);
            continue;
        }
        /* The free space now lies just before the head, so the main queue can take its own back. */
        header *item = header_at(fifo, fifo->head);
        uint64_t taken = footprint_of(item);
        if (is_pinned(item)) {
            pass_pinned(part, item);
            pins_passed++;
        } else if (item->hits > 0) {
            uint64_t *entry = entry_of_head(part, which, item);
            if (entry && (which == MAIN || make_room(part, MAIN, taken))) {
                *entry = entry_for(item->hash, MAIN, part->queues[MAIN].tail);
                append(&part->queues[MAIN], item, which == MAIN ? item->hits - 1U : 0);
            }
        }
        fifo->head += taken;
    }
    return false;
}

/* ---- Filling up ---- */

static uint64_t buckets_for(uint64_t size) {
    return size * INDEX_PERCENT / 100 / (BUCKET_ENTRIES * sizeof(uint64_t)) + 1;
}

static uint64_t index_size(uint64_t buckets) {
    return buckets * BUCKET_ENTRIES * sizeof(uint64_t);
}

static uint64_t small_size(uint64_t size) {
    return round_down(size * SMALL_QUEUE_PERCENT / 100);
}

static uint64_t main_size(uint64_t size) {
    return round_down(size - wn_min(size, small_size(size) + index_size(buckets_for(size))));
}

static bool is_full(const shard *part) {
    return part->queues[SMALL].memory != NULL;
}

/* Its memory is NULL if there is none. */
static ring ring_new(uint64_t size) {
    assert(size > 0); /* a cache too small for any item never comes here */
    return (ring){malloc(sizeof(ring_memory) + size), size, size, size};
}

/* Frees the abandoned rings whose pins are gone, and returns the size of the others. A ring's head
 * rests on its first pinned item, so no item is looked at twice. */
static uint64_t free_abandoned(shard *part) {
    uint64_t kept = 0;
    for (ring *old = &part->abandoned; old->memory;) {
        while (old->head < old->tail && !is_pinned(header_at(old, old->head)))
            old->head += footprint_of(header_at(old, old->head));
        ring_memory *memory = old->memory;
        if (old->head < old->tail) {
            kept += old->size;
            old = &memory->next;
        } else {
            *old = memory->next;
            free(memory);
        }
    }
    return kept;
}

static void abandon(shard *part, ring old) {
    if (!old.memory)
        return;
    old.memory->next = part->abandoned;
    part->abandoned = old;
}

static bool grow(shard *part, uint64_t capacity) {
    uint64_t size = capacity;
    while (size / GROWTH > wn_max(part->size, FIRST_SIZE))
        size /= GROWTH;
    ring larger = ring_new(main_size(size));
    uint64_t *index = larger.memory ? wn_alloc_lines(index_size(buckets_for(size))) : NULL;
    if (!index) {
        free(larger.memory);
        return false;
    }
    free(part->index);
    part->index = index;
    part->bucket_count = buckets_for(size);
    part->size = size;
    ring old = part->queues[MAIN];
    ring *fifo = &part->queues[MAIN];
    *fifo = larger;
    for (uint64_t at = old.head; at < old.tail; at += footprint_of(header_at(&old, at))) {
        header *item = header_at(&old, at);
        *spare_entry(part, item->hash) = entry_for(item->hash, MAIN, fifo->tail);
        append(fifo, item, item->hits);
    }
    abandon(part, old);
    return true;
}

/* Takes memory until `size` bytes fit or the shard is full. Returns false if there is none. */
static bool take_memory(wn_cache *cache, shard *part, uint64_t size) {
    while (!is_full(part) && room_in(&part->queues[MAIN]) < size) {
        if (part->size < cache->shard_capacity) {
            if (!grow(part, cache->shard_capacity))
                return false;
            continue;
        }
        part->queues[SMALL] = ring_new(small_size(part->size));
        atomic_store_explicit(&cache->evicting, true, memory_order_relaxed);
        return is_full(part);
    }
    return true;
}

static void empty(shard *part) {
    free(part->index);
    abandon(part, part->queues[MAIN]);
    free(part->queues[SMALL].memory);
    part->index = NULL;
    part->bucket_count = 0;
    part->size = 0;
    part->queues[MAIN] = part->queues[SMALL] = (ring){.head = 1, .tail = 1};
}

/* ---- The cache ---- */

winnow_status wn_cache_new(uint64_t capacity, wn_cache **cache) {
    size_t shards = 1;
    while (shards < MAX_SHARDS && capacity / shards / 2 >= SMALLEST_SHARD)
        shards *= 2;
    size_t miss_count = wn_min(wn_max(capacity / BYTES_PER_MISS, FEWEST_MISSES), MOST_MISSES);
    wn_cache *made = wn_alloc_lines(sizeof *made + shards * sizeof(shard));
    _Atomic uint16_t *misses = made ? calloc(miss_count, sizeof *misses) : NULL;
    if (!misses) {
        free(made);
        return wn_no_memory();
    }
    made->shard_count = shards;
    made->shard_capacity = capacity / shards;
    made->misses = misses;
    made->miss_count = miss_count;
    for (size_t i = 0; i < shards; i++) {
        made->shards[i] = (shard){.lock = WN_MUTEX(WN_CACHE_SHARD_LOCK)};
        empty(&made->shards[i]);
    }
    *cache = made;
    return WINNOW_OK;
}

void wn_cache_free(wn_cache *cache) {
    if (!cache)
        return;
    for (shard *part = cache->shards; part < cache->shards + cache->shard_count; part++) {
        free(part->index);
        free(part->queues[MAIN].memory);
        free(part->queues[SMALL].memory);
        (void)free_abandoned(part);
    }
    free((void *)cache->misses);
    free(cache);
}

/* If the index is being replaced, this fetches from nowhere in particular, which does no harm. */
void wn_cache_prefetch(wn_cache *cache, wn_cache_key key) {
    const shard *part = shard_of(cache, key.hash);
    const uint64_t *index = part->index;
    if (!index)
        return;
    __builtin_prefetch(index + bucket_start(part, key.hash));
    __builtin_prefetch(index + bucket_start(part, key.hash) + BUCKET_ENTRIES - 1);
}

/* With the shard's lock held. */
static lookup find(const shard *part, wn_cache_key key, bool peek, size_t prefetched) {
    lookup found = look_up(part, key, prefetched);
    header *item = found.item;
    if (item && !peek && item->hits < MAX_HITS && !is_new(part, *found.entry, item))
        item->hits++;
    return found;
}

bool wn_cache_find(wn_cache *cache, wn_cache_key key, bool peek, winnow_buffer *contents) {
    shard *part = shard_of(cache, key.hash);
    wn_mutex_lock(&part->lock);
    header *item = find(part, key, peek, COPY_PREFETCH).item;
    bool hit = item && wn_buffer_assign(contents, contents_of(item)) == WINNOW_OK;
    wn_mutex_unlock(&part->lock);
    return hit;
}

/* A few pins could block the small queue, which nearly every new item has to pass. */
bool wn_cache_pin(wn_cache *cache, wn_cache_key key, bool peek, winnow_buffer *copy,
                  wn_cache_pinned *pinned) {
    shard *part = shard_of(cache, key.hash);
    wn_mutex_lock(&part->lock);
    lookup found = find(part, key, peek, PIN_PREFETCH);
    bool hit = found.item != NULL;
    if (hit && queue_of(*found.entry) == MAIN && found.item->pins < UINT16_MAX) {
        atomic_fetch_add_explicit(&found.item->pins, 1, memory_order_relaxed);
        *pinned = (wn_cache_pinned){contents_of(found.item), found.item};
    } else if (hit) {
        hit = wn_buffer_assign(copy, contents_of(found.item)) == WINNOW_OK;
        *pinned = (wn_cache_pinned){wn_buffer_slice(copy), NULL};
    }
    wn_mutex_unlock(&part->lock);
    return hit;
}

void wn_cache_unpin(wn_cache_pinned *pinned) {
    atomic_fetch_sub_explicit(&pinned->item->pins, 1, memory_order_release);
    pinned->item = NULL;
}

bool wn_cache_holds(wn_cache *cache, wn_cache_key key) {
    shard *part = shard_of(cache, key.hash);
    wn_mutex_lock(&part->lock);
    bool held = look_up(part, key, 0).item != NULL;
    wn_mutex_unlock(&part->lock);
    return held;
}

bool wn_cache_admits(wn_cache *cache, wn_cache_key key, size_t size, bool useful) {
    if (size <= LARGE_ITEM)
        return true;
    if (size > cache->shard_capacity)
        return false;
    if (useful && !atomic_load_explicit(&cache->evicting, memory_order_relaxed))
        return true;
    _Atomic uint16_t *last = &cache->misses[(key.hash >> 32) * cache->miss_count >> 32];
    return atomic_exchange_explicit(last, tag_of(key.hash), memory_order_relaxed) ==
           tag_of(key.hash);
}

void wn_cache_insert(wn_cache *cache, wn_cache_key key, winnow_slice first, winnow_slice second) {
    uint64_t size = first.size + second.size;
    uint64_t taken = footprint(key.name.size, size);
    if (key.name.size > UINT16_MAX ||
        taken > wn_min(main_size(cache->shard_capacity), LARGEST_ITEM))
        return;
    shard *part = shard_of(cache, key.hash);
    wn_mutex_lock(&part->lock);
    if (wn_max(part->queues[MAIN].tail, part->queues[SMALL].tail) > POSITION_LIMIT / 2)
        empty(part); /* after a petabyte */
    bool has_memory = take_memory(cache, part, taken);
    (void)free_abandoned(part);
    /* Another thread may have missed it too, and been first. */
    lookup found = look_up(part, key, 0);
    queue which = found.entry || !is_full(part) || taken > part->queues[SMALL].size ? MAIN : SMALL;
    if (has_memory && !found.item && make_room(part, which, taken)) {
        ring *fifo = &part->queues[which];
        header *item = header_at(fifo, fifo->tail);
        *item = (header){key.hash, size & LARGEST_ITEM, .name_size = (uint16_t)key.name.size};
        wn_store_bytes(wn_store_bytes(wn_store_bytes(name_of(item), key.name), first), second);
        *(found.entry ? found.entry : spare_entry(part, key.hash)) =
            entry_for(key.hash, which, fifo->tail);
        fifo->tail += taken;
        wn_prefetch_bytes(header_at(fifo, fifo->tail),
                          COPY_PREFETCH + WN_CACHE_LINE); /* for the next */
        __builtin_prefetch(header_at(fifo, fifo->head));
    }
    wn_mutex_unlock(&part->lock);
}

uint64_t wn_cache_memory(wn_cache *cache) {
    uint64_t memory = 0;
    for (size_t i = 0; cache && i < cache->shard_count; i++) {
        shard *part = &cache->shards[i];
        wn_mutex_lock(&part->lock);
        memory += index_size(part->bucket_count) + free_abandoned(part);
        for (const ring *fifo = part->queues; fifo < part->queues + 2; fifo++)
            memory += fifo->tail - fifo->head;
        wn_mutex_unlock(&part->lock);
    }
    return memory;
}
