#include "cache/cache.h"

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
    NEW_PERCENT =
        10, /* of the small queue. Without it, gets of every key in turn flush the cache. */

    /* With 144-byte items, the items and the ghosts then fill half of the index each. */
    INDEX_PERCENT = 10,
    BUCKET_ENTRIES = 16,
    SMALLEST_ITEM = 96, /* any item takes this much, or the items would overflow the index */

    LOAD_STEP = 1 << 10,

    LARGE_ITEM = 1 << 10,
    /* The doorkeeper remembers about as many misses as the small queue has room for blocks. */
    BYTES_PER_MISS = 4096 * 100 / SMALL_QUEUE_PERCENT,
    FEWEST_MISSES = 16,
    MOST_MISSES = 1 << 20,
};

/* Items start at multiples of its size, so a header never wraps round the end of a ring. */
typedef struct {
    uint64_t hash;
    uint32_t size; /* of the contents */
    uint32_t name_size : 30, hits : 2;
} header;

/* A position's bytes are at that position modulo the size. */
typedef struct {
    uint8_t *bytes;
    uint64_t size, head, tail;
} ring;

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
} shard;

struct wn_cache {
    size_t shard_count; /* a power of two */
    uint64_t shard_capacity;
    atomic_bool full;         /* some shard has begun to evict */
    _Atomic uint16_t *misses; /* the doorkeeper: tags, each until another takes its place */
    size_t miss_count;
    shard shards[];
};

/* ---- Rings ---- */

static header *header_at(const ring *fifo, uint64_t position) {
    return (header *)(fifo->bytes + position % fifo->size);
}

static uint64_t round_down(uint64_t size) {
    return size / sizeof(header) * sizeof(header);
}

static uint64_t footprint(uint64_t name_size, uint64_t size) {
    return wn_max(round_down(2 * sizeof(header) + name_size + size - 1), SMALLEST_ITEM);
}

static uint64_t footprint_of(const header *item) {
    return footprint(item->name_size, item->size);
}

static uint64_t room_in(const ring *fifo) {
    return fifo->size - (fifo->tail - fifo->head);
}

/* Some bytes of a ring. The second piece is what wraps round. */
typedef struct {
    uint8_t *first, *second;
    size_t first_size, second_size;
} pieces;

/* The `size` bytes that lie `skip` bytes into an item. */
static pieces pieces_of(const ring *fifo, const header *item, size_t skip, size_t size) {
    size_t offset = (size_t)((const uint8_t *)item - fifo->bytes) + skip;
    offset -= offset >= fifo->size ? fifo->size : 0;
    size_t first_size = wn_min(size, fifo->size - offset);
    return (pieces){fifo->bytes + offset, fifo->bytes, first_size, size - first_size};
}

/* When an item goes round a full ring, the bytes overlap their new place from above. */
static void store(ring *fifo, const header *item, size_t skip, winnow_slice bytes) {
    pieces place = pieces_of(fifo, item, skip, bytes.size);
    if (place.first_size > 0)
        memmove(place.first, bytes.data, place.first_size);
    if (place.second_size > 0)
        memmove(place.second, wn_bytes(bytes) + place.first_size, place.second_size);
}

/* In steps, since glibc copies a whole block with `rep movsb`, which takes a third longer on AMD.
 */
static void load(uint8_t *into, const uint8_t *from, size_t size) {
    for (size_t at = 0; at < size; at += LOAD_STEP)
        memmove(into + at, from + at, wn_min(size - at, LOAD_STEP));
}

static bool has_key(const ring *fifo, const header *item, wn_cache_key key) {
    if (item->hash != key.hash || item->name_size != key.name.size)
        return false;
    pieces name = pieces_of(fifo, item, sizeof *item, key.name.size);
    return key.name.size == 0 ||
           (memcmp(name.first, key.name.data, name.first_size) == 0 &&
            (name.second_size == 0 ||
             memcmp(name.second, wn_bytes(key.name) + name.first_size, name.second_size) == 0));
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

/* A ghost lasts until as much has left the small queue as the main queue holds. */
static lookup look_up(const shard *part, wn_cache_key key) {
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
            __builtin_prefetch((uint8_t *)item + WN_CACHE_LINE);
            __builtin_prefetch((uint8_t *)item + (size_t)2 * WN_CACHE_LINE);
            if (has_key(fifo, item, key))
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

/* Moves the item at the head of a queue to the tail of the main queue, which has room. */
static void requeue(shard *part, queue which, header *item, unsigned hits) {
    const ring *from = &part->queues[which];
    ring *to = &part->queues[MAIN];
    uint64_t *bucket = bucket_of(part, item->hash);
    uint64_t old = entry_for(item->hash, which, from->head);
    for (size_t i = 0; i < BUCKET_ENTRIES; i++) {
        if (bucket[i] != old)
            continue;
        bucket[i] = entry_for(item->hash, MAIN, to->tail);
        item->hits = hits & MAX_HITS;
        pieces all = pieces_of(from, item, 0, footprint_of(item));
        const header *moved = header_at(to, to->tail);
        store(to, moved, 0, wn_slice(all.first, all.first_size));
        store(to, moved, all.first_size, wn_slice(all.second, all.second_size));
        to->tail += all.first_size + all.second_size;
        return;
    }
}

static void make_room_in_main(shard *part, uint64_t size) {
    ring *fifo = &part->queues[MAIN];
    while (room_in(fifo) < size) {
        header *item = header_at(fifo, fifo->head);
        uint64_t taken = footprint_of(item);
        if (item->hits > 0)
            requeue(part, MAIN, item, item->hits - 1U);
        fifo->head += taken;
    }
}

static void make_room_in_small(shard *part, uint64_t size) {
    ring *fifo = &part->queues[SMALL];
    while (room_in(fifo) < size) {
        header *item = header_at(fifo, fifo->head);
        uint64_t taken = footprint_of(item);
        if (item->hits > 0) {
            make_room_in_main(part, taken);
            requeue(part, SMALL, item, 0);
        }
        fifo->head += taken;
    }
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
    return part->queues[SMALL].bytes != NULL;
}

/* Nothing has been evicted yet, so the items lie in order from the start of the ring. */
static bool grow(shard *part, uint64_t capacity) {
    uint64_t size = capacity;
    while (size / GROWTH > wn_max(part->size, FIRST_SIZE))
        size /= GROWTH;
    ring *fifo = &part->queues[MAIN];
    uint64_t ring_size = main_size(size);
    assert(ring_size > 0); /* a cache too small for any item never comes here */
    uint64_t *index = wn_alloc_lines(index_size(buckets_for(size)));
    uint8_t *bytes = index ? realloc(fifo->bytes, ring_size) : NULL;
    if (!bytes) {
        free(index);
        return false;
    }
    free(part->index);
    part->index = index;
    part->bucket_count = buckets_for(size);
    part->size = size;
    *fifo = (ring){bytes, ring_size, ring_size, ring_size + (fifo->tail - fifo->head)};
    for (uint64_t at = fifo->head; at < fifo->tail; at += footprint_of(header_at(fifo, at))) {
        uint64_t hash = header_at(fifo, at)->hash;
        *spare_entry(part, hash) = entry_for(hash, MAIN, at);
    }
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
        uint64_t small = small_size(part->size);
        assert(small > 0);
        part->queues[SMALL] = (ring){malloc(small), small, small, small};
        atomic_store_explicit(&cache->full, true, memory_order_relaxed);
        return is_full(part);
    }
    return true;
}

static void empty(shard *part) {
    free(part->index);
    free(part->queues[MAIN].bytes);
    free(part->queues[SMALL].bytes);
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
    for (size_t i = 0; i < cache->shard_count; i++)
        empty(&cache->shards[i]);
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

bool wn_cache_find(wn_cache *cache, wn_cache_key key, bool peek, winnow_buffer *contents) {
    shard *part = shard_of(cache, key.hash);
    wn_mutex_lock(&part->lock);
    lookup found = look_up(part, key);
    header *item = found.item;
    bool hit = item && wn_buffer_reserve(contents, item->size) == WINNOW_OK;
    if (hit) {
        const ring *fifo = &part->queues[queue_of(*found.entry)];
        pieces stored = pieces_of(fifo, item, sizeof *item + key.name.size, item->size);
        load(contents->data, stored.first, stored.first_size);
        wn_copy((uint8_t *)contents->data + stored.first_size, stored.second, stored.second_size);
        contents->size = item->size;
        if (!peek && item->hits < MAX_HITS && !is_new(part, *found.entry, item))
            item->hits++;
    }
    wn_mutex_unlock(&part->lock);
    return hit;
}

bool wn_cache_holds(wn_cache *cache, wn_cache_key key) {
    shard *part = shard_of(cache, key.hash);
    wn_mutex_lock(&part->lock);
    bool held = look_up(part, key).item != NULL;
    wn_mutex_unlock(&part->lock);
    return held;
}

bool wn_cache_admits(wn_cache *cache, wn_cache_key key, size_t size, bool useful) {
    if (size <= LARGE_ITEM)
        return true;
    if (size > cache->shard_capacity)
        return false;
    if (useful && !atomic_load_explicit(&cache->full, memory_order_relaxed))
        return true;
    _Atomic uint16_t *last = &cache->misses[(key.hash >> 32) * cache->miss_count >> 32];
    return atomic_exchange_explicit(last, tag_of(key.hash), memory_order_relaxed) ==
           tag_of(key.hash);
}

void wn_cache_insert(wn_cache *cache, wn_cache_key key, winnow_slice first, winnow_slice second) {
    uint64_t size = first.size + second.size;
    uint64_t taken = footprint(key.name.size, size);
    if (size > UINT32_MAX || taken > main_size(cache->shard_capacity))
        return;
    shard *part = shard_of(cache, key.hash);
    wn_mutex_lock(&part->lock);
    if (wn_max(part->queues[MAIN].tail, part->queues[SMALL].tail) > POSITION_LIMIT / 2)
        empty(part); /* after a petabyte */
    bool has_memory = take_memory(cache, part, taken);
    lookup found = look_up(part, key); /* another thread may have missed it too, and been first */
    if (has_memory && !found.item) {
        queue which =
            found.entry || !is_full(part) || taken > part->queues[SMALL].size ? MAIN : SMALL;
        (which == MAIN ? make_room_in_main : make_room_in_small)(part, taken);
        ring *fifo = &part->queues[which];
        header *item = header_at(fifo, fifo->tail);
        *item = (header){key.hash, (uint32_t)size, .name_size = key.name.size & 0x3fffffff};
        store(fifo, item, sizeof *item, key.name);
        store(fifo, item, sizeof *item + key.name.size, first);
        store(fifo, item, sizeof *item + key.name.size + first.size, second);
        *(found.entry ? found.entry : spare_entry(part, key.hash)) =
            entry_for(key.hash, which, fifo->tail);
        fifo->tail += taken;
        __builtin_prefetch(header_at(fifo, fifo->head)); /* for the next eviction */
    }
    wn_mutex_unlock(&part->lock);
}

uint64_t wn_cache_memory(wn_cache *cache) {
    uint64_t memory = 0;
    for (size_t i = 0; cache && i < cache->shard_count; i++) {
        shard *part = &cache->shards[i];
        wn_mutex_lock(&part->lock);
        memory += index_size(part->bucket_count);
        for (const ring *fifo = part->queues; fifo < part->queues + 2; fifo++)
            memory += fifo->tail - fifo->head;
        wn_mutex_unlock(&part->lock);
    }
    return memory;
}
