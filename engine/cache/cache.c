#include "cache/cache.h"

#include "base/bytes.h"
#include "base/mutex.h"

#include <stdlib.h>

enum {
    MAX_SHARDS = 64,
    SMALLEST_SHARD = 1 << 20, /* so that a small queue has room for about 25 blocks */
    BYTES_PER_BUCKET = 2048,  /* two buckets for each block of the usual size */
    MAX_BUCKETS = 1 << 18,    /* in a shard; a cache of over 32 GiB has longer chains instead */
    SIZE_STEP = 128,          /* allocations are rounded up, so that they fit other blocks too */

    SMALL_QUEUE_PERCENT = 10, /* these three are the paper's */
    HITS_TO_ENTER_MAIN = 2,
    MAX_HITS = 3,

    /* The throttle counts in misses. With a reward of 2 copies, web07 hits less often than LRU. */
    COPY_PRICE = 32,
    HIT_REWARD = 3 * COPY_PRICE,
    MAX_CREDIT = 256 * COPY_PRICE, /* about enough to refill the smallest shard */
};

struct wn_cached {
    wn_block_id id;
    wn_cached *next_in_bucket, *next_in_queue;
    wn_refs refs;          /* the cache's, and one for each reader */
    uint32_t size, memory; /* of the bytes; of the whole allocation */
    uint8_t hits;
    bool in_main;
    uint8_t bytes[];
};

typedef struct {
    wn_cached *oldest, *newest;
    uint64_t memory;
} queue;

/* As in the paper, the ghost queue is stored in the hash table. A ghost is a fingerprint with a
 * serial number, and has left the queue once enough newer ones have been numbered. */
typedef struct {
    wn_cached *blocks;
    uint16_t present; /* the bit_of each of them, so that most misses need not follow the chain */
    uint16_t ghost;   /* 0 for none */
    uint32_t ghost_serial;
} bucket;

/* An S3-FIFO cache of its own. The lock guards the rest, and the blocks' links and hits. */
typedef struct {
    _Alignas(WN_CACHE_LINE) wn_mutex lock;
    bucket *buckets;
    uint32_t bucket_count, block_count;
    uint32_t ghost_serial;     /* of the newest ghost; wraps round */
    uint64_t capacity, credit; /* in bytes; the throttle's, in misses */
    queue small, main;
} shard;

struct wn_cache {
    size_t shard_count; /* a power of two */
    shard shards[];
};

winnow_status wn_cache_new(uint64_t capacity, wn_cache **cache) {
    size_t shards = 1;
    while (shards < MAX_SHARDS && capacity / shards / 2 >= SMALLEST_SHARD)
        shards *= 2;
    size_t each = wn_min(capacity / shards / BYTES_PER_BUCKET + 1, MAX_BUCKETS);
    wn_cache *made = wn_alloc_lines(sizeof *made + shards * sizeof(shard));
    bucket *buckets = made ? calloc(shards * each, sizeof *buckets) : NULL;
    if (!buckets) {
        free(made);
        return wn_no_memory();
    }
    made->shard_count = shards;
    for (size_t i = 0; i < shards; i++)
        made->shards[i] = (shard){.lock = WN_MUTEX(WN_CACHE_SHARD_LOCK),
                                  .buckets = buckets + i * each,
                                  .bucket_count = (uint32_t)each,
                                  .capacity = capacity / shards};
    *cache = made;
    return WINNOW_OK;
}

/* The shard, the bucket, the bit and the fingerprint each take their own bits of this. */
static uint64_t hash_of(wn_block_id id) {
    uint64_t mixed = (id.table * 0x9e3779b97f4a7c15U + id.block) * 0xbf58476d1ce4e5b9U;
    return (mixed ^ mixed >> 32) * 0x94d049bb133111ebU;
}

static shard *shard_of(wn_cache *cache, wn_block_id id) {
    return &cache->shards[hash_of(id) >> 58 & (cache->shard_count - 1)];
}

static bucket *bucket_of(const shard *part, wn_block_id id) {
    return &part->buckets[(hash_of(id) >> 22 & UINT32_MAX) * part->bucket_count >> 32];
}

static uint16_t bit_of(wn_block_id id) {
    return (uint16_t)(1U << (hash_of(id) >> 54 & 15));
}

static uint16_t fingerprint_of(wn_block_id id) {
    return (uint16_t)(hash_of(id) >> 12 | 1);
}

static wn_cached *look_up(const bucket *home, wn_block_id id) {
    wn_cached *block = home->present & bit_of(id) ? home->blocks : NULL;
    while (block && (block->id.block != id.block || block->id.table != id.table))
        block = block->next_in_bucket;
    return block;
}

static void push(queue *fifo, wn_cached *block) {
    block->next_in_queue = NULL;
    *(fifo->oldest ? &fifo->newest->next_in_queue : &fifo->oldest) = block;
    fifo->newest = block;
    fifo->memory += block->memory;
}

static wn_cached *pop(queue *fifo) {
    wn_cached *block = fifo->oldest;
    fifo->oldest = block->next_in_queue;
    fifo->memory -= block->memory;
    return block;
}

/* The ghost queue is as long as the main queue of a full cache. */
static bool has_ghost(const shard *part, const bucket *home) {
    uint64_t length = (uint64_t)part->block_count * (100 - SMALL_QUEUE_PERCENT) / 100;
    return home->ghost && part->ghost_serial - home->ghost_serial <= length;
}

static bool is_ghost(const shard *part, wn_block_id id) {
    const bucket *home = bucket_of(part, id);
    return home->ghost == fingerprint_of(id) && has_ghost(part, home);
}

/* A bucket keeps its ghost, or two blocks that are read in turn could keep each other out. */
static void add_ghost(shard *part, wn_block_id id) {
    bucket *home = bucket_of(part, id);
    part->ghost_serial++;
    if (!has_ghost(part, home))
        *home = (bucket){home->blocks, home->present, fingerprint_of(id), part->ghost_serial};
}

/* The heart of S3-FIFO. Takes a block off the queues, which must not both be empty. */
static wn_cached *choose_victim(shard *part) {
    for (;;) {
        bool small_is_full = part->small.memory > part->capacity * SMALL_QUEUE_PERCENT / 100;
        wn_cached *block = pop(small_is_full || !part->main.oldest ? &part->small : &part->main);
        if (block->hits < (block->in_main ? 1 : HITS_TO_ENTER_MAIN))
            return block;
        block->hits = block->in_main ? (uint8_t)(block->hits - 1) : 0;
        block->in_main = true;
        push(&part->main, block);
    }
}

/* The caller gets the cache's reference to the block. */
static wn_cached *evict(shard *part) {
    wn_cached *block = choose_victim(part);
    if (!block->in_main)
        add_ghost(part, block->id);
    bucket *home = bucket_of(part, block->id);
    wn_cached **link = &home->blocks;
    while (*link != block)
        link = &(*link)->next_in_bucket;
    *link = block->next_in_bucket;
    if (!home->blocks)
        home->present = 0;
    part->block_count--;
    return block;
}

static uint64_t memory_of(const shard *part) {
    return part->small.memory + part->main.memory;
}

static size_t memory_for(size_t size) {
    return (sizeof(wn_cached) + size + SIZE_STEP - 1) / SIZE_STEP * SIZE_STEP;
}

/* Evicts until `memory` fits, and allocates it. It reuses an evicted block if it can: going through
 * free and malloc is slower, and strands memory whenever another thread had allocated it. */
static wn_cached *make_room(shard *part, size_t memory) {
    while (memory_of(part) + memory > part->capacity) {
        wn_cached *old = evict(part);
        if (old->memory >= memory && old->memory <= memory + memory / 8 &&
            wn_refs_is_last(&old->refs))
            return old;
        wn_cached_release(old);
    }
    wn_cached *block = malloc(memory);
    if (block)
        block->memory = (uint32_t)memory;
    return block;
}

wn_cached *wn_cache_find(wn_cache *cache, wn_block_id id, bool peek) {
    shard *part = shard_of(cache, id);
    wn_mutex_lock(&part->lock);
    wn_cached *block = look_up(bucket_of(part, id), id);
    if (block)
        wn_refs_retain(&block->refs);
    if (block && !peek && block->hits < MAX_HITS) {
        block->hits++;
        if (!block->in_main)
            part->credit = wn_min(part->credit + HIT_REWARD, MAX_CREDIT);
    }
    wn_mutex_unlock(&part->lock);
    return block;
}

bool wn_cache_admits(wn_cache *cache, wn_block_id id, size_t size) {
    shard *part = shard_of(cache, id);
    if (memory_for(size) > part->capacity)
        return false;
    wn_mutex_lock(&part->lock);
    bool exempt = memory_of(part) + memory_for(size) <= part->capacity || is_ghost(part, id);
    bool paid = !exempt && ++part->credit >= COPY_PRICE;
    if (paid)
        part->credit -= COPY_PRICE;
    else if (!exempt)
        add_ghost(part, id);
    wn_mutex_unlock(&part->lock);
    return exempt || paid;
}

void wn_cache_insert(wn_cache *cache, wn_block_id id, winnow_slice bytes) {
    shard *part = shard_of(cache, id);
    bucket *home = bucket_of(part, id);
    wn_mutex_lock(&part->lock);
    bool was_ghost = is_ghost(part, id);
    home->ghost = was_ghost ? 0 : home->ghost;
    /* Another thread may have missed the same block, and inserted it first. */
    wn_cached *block = look_up(home, id) ? NULL : make_room(part, memory_for(bytes.size));
    if (block) {
        *block = (wn_cached){id,
                             home->blocks,
                             .refs = 1,
                             .size = (uint32_t)bytes.size,
                             .memory = block->memory,
                             .in_main = was_ghost};
        wn_copy(block->bytes, bytes.data, bytes.size);
        home->blocks = block;
        home->present |= bit_of(id);
        part->block_count++;
        push(was_ghost ? &part->main : &part->small, block);
    }
    wn_mutex_unlock(&part->lock);
}

winnow_slice wn_cached_bytes(const wn_cached *block) {
    return wn_slice(block->bytes, block->size);
}

void wn_cached_release(wn_cached *block) {
    if (block && wn_refs_release(&block->refs))
        free(block);
}

uint64_t wn_cache_memory(wn_cache *cache) {
    uint64_t memory = 0;
    for (size_t i = 0; cache && i < cache->shard_count; i++) {
        wn_mutex_lock(&cache->shards[i].lock);
        memory += memory_of(&cache->shards[i]);
        wn_mutex_unlock(&cache->shards[i].lock);
    }
    return memory;
}

void wn_cache_free(wn_cache *cache) {
    for (size_t i = 0; cache && i < cache->shard_count; i++) {
        while (cache->shards[i].block_count > 0)
            wn_cached_release(evict(&cache->shards[i]));
    }
    free(cache ? cache->shards[0].buckets : NULL); /* one allocation for all shards */
    free(cache);
}
