#include "cache/cache.h"

#include "base/refs.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    MAX_SHARDS = 64,
    SMALLEST_SHARD = 1 << 20,
    USUAL_BLOCK = 4 << 10,
    FIRST_BUCKETS = 16,
    HITS_PER_NEWCOMER = 4,
};

struct wn_cached {
    wn_block_id id;
    wn_cached *next_in_bucket;
    wn_cached *next_in_queue;
    wn_refs refs;
    uint32_t size;
    bool used; /* since the clock last passed */
    uint8_t bytes[];
};

typedef struct {
    wn_cached *blocks;
    uint32_t present;   /* a bit for each of those blocks, so that a miss need not visit them */
    uint32_t last_miss; /* part of the hash of a block that was lately not found here */
} bucket;

typedef struct {
    _Alignas(WN_CACHE_LINE) pthread_mutex_t lock;
    bucket *buckets;
    size_t bucket_count; /* a power of two, no less than `count` */
    size_t count;
    uint64_t memory;
    uint64_t dice;
    size_t credit; /* hits not yet spent on newcomers; at most enough for an eighth of the blocks */
    wn_cached *oldest, *newest;
} shard;

struct wn_cache {
    uint64_t shard_capacity;
    size_t shard_count; /* a power of two */
    shard shards[];
};

static uint64_t hash_of(wn_block_id id) {
    uint64_t mixed = (id.table * 0x9e3779b97f4a7c15U + id.block) * 0xbf58476d1ce4e5b9U;
    return (mixed ^ mixed >> 32) * 0x94d049bb133111ebU;
}

static shard *shard_of(wn_cache *cache, uint64_t hash) {
    return &cache->shards[hash >> 58 & (cache->shard_count - 1)];
}

static bucket *bucket_of(const shard *part, uint64_t hash) {
    return &part->buckets[hash >> 32 & (part->bucket_count - 1)];
}

static uint32_t bit_of(uint64_t hash) {
    return 1U << (hash >> 53 & 31);
}

/* The link that points, or would point, to the block. */
static wn_cached **link_to(const shard *part, wn_block_id id) {
    wn_cached **link = &bucket_of(part, hash_of(id))->blocks;
    while (*link && ((*link)->id.block != id.block || (*link)->id.table != id.table))
        link = &(*link)->next_in_bucket;
    return link;
}

winnow_status wn_cache_new(uint64_t capacity, wn_cache **cache) {
    size_t shard_count = 1;
    while (shard_count < MAX_SHARDS && capacity / shard_count / 2 >= SMALLEST_SHARD)
        shard_count *= 2;
    wn_cache *made = wn_alloc_lines(sizeof *made + shard_count * sizeof(shard));
    if (!made)
        return wn_no_memory();
    made->shard_capacity = capacity / shard_count;
    for (; made->shard_count < shard_count; made->shard_count++) {
        bucket *buckets = calloc(FIRST_BUCKETS, sizeof *buckets);
        if (!buckets) {
            wn_cache_free(made);
            return wn_no_memory();
        }
        made->shards[made->shard_count] = (shard){
            .lock = PTHREAD_MUTEX_INITIALIZER, .buckets = buckets, .bucket_count = FIRST_BUCKETS};
    }
    *cache = made;
    return WINNOW_OK;
}

static void release_queue(wn_cached *block) {
    while (block) {
        wn_cached *next = block->next_in_queue;
        wn_cached_release(block);
        block = next;
    }
}

void wn_cache_free(wn_cache *cache) {
    for (size_t i = 0; cache && i < cache->shard_count; i++) {
        release_queue(cache->shards[i].oldest);
        free(cache->shards[i].buckets);
        pthread_mutex_destroy(&cache->shards[i].lock);
    }
    free(cache);
}

/* Notes a miss, half of the time: if every miss replaced the last, two blocks that are read in turn
 * could keep each other out for ever. */
static bool missed_before(shard *part, uint64_t hash) {
    bucket *home = bucket_of(part, hash);
    uint32_t mark = (uint32_t)(hash >> 16) | 1;
    bool again = home->last_miss == mark;
    part->dice = part->dice * 6364136223846793005U + 1;
    if (again || home->last_miss == 0 || part->dice >> 63)
        home->last_miss = again ? 0 : mark;
    return again;
}

static bool spend_credit(shard *part) {
    if (part->credit < HITS_PER_NEWCOMER)
        return false;
    part->credit -= HITS_PER_NEWCOMER;
    return true;
}

wn_cached *wn_cache_find(wn_cache *cache, wn_block_id id, bool *wanted) {
    uint64_t hash = hash_of(id);
    shard *part = shard_of(cache, hash);
    pthread_mutex_lock(&part->lock);
    wn_cached *block = bucket_of(part, hash)->present & bit_of(hash) ? *link_to(part, id) : NULL;
    if (block) {
        block->used = true;
        part->credit += part->credit < part->count * HITS_PER_NEWCOMER / 8;
        wn_refs_retain(&block->refs);
    } else {
        *wanted = part->memory + (uint64_t)2 * USUAL_BLOCK <= cache->shard_capacity ||
                  missed_before(part, hash) || spend_credit(part);
    }
    pthread_mutex_unlock(&part->lock);
    return block;
}

static void enqueue(shard *part, wn_cached *block) {
    block->next_in_queue = NULL;
    if (part->oldest)
        part->newest->next_in_queue = block;
    else
        part->oldest = block;
    part->newest = block;
}

static void add_to_bucket(shard *part, wn_cached *block) {
    uint64_t hash = hash_of(block->id);
    bucket *home = bucket_of(part, hash);
    block->next_in_bucket = home->blocks;
    home->blocks = block;
    home->present |= bit_of(hash);
}

static void remove_from_bucket(shard *part, const wn_cached *block) {
    *link_to(part, block->id) = block->next_in_bucket;
    bucket *home = bucket_of(part, hash_of(block->id));
    home->present = 0;
    for (const wn_cached *other = home->blocks; other; other = other->next_in_bucket)
        home->present |= bit_of(hash_of(other->id));
}

/* Returns the blocks that left, as a queue, to be freed outside the lock. */
static wn_cached *evict_down_to(shard *part, uint64_t memory) {
    wn_cached *evicted = NULL;
    while (part->memory > memory && part->oldest) {
        wn_cached *block = part->oldest;
        part->oldest = block->next_in_queue;
        if (block->used) {
            block->used = false;
            enqueue(part, block);
            continue;
        }
        remove_from_bucket(part, block);
        part->count--;
        part->memory -= sizeof *block + block->size;
        block->next_in_queue = evicted;
        evicted = block;
    }
    return evicted;
}

/* Without memory for more buckets, the chains just get longer. */
static void double_buckets(shard *part) {
    bucket *buckets = calloc(2 * part->bucket_count, sizeof *buckets);
    if (!buckets)
        return;
    free(part->buckets);
    part->buckets = buckets;
    part->bucket_count *= 2;
    for (wn_cached *block = part->oldest; block; block = block->next_in_queue)
        add_to_bucket(part, block);
}

void wn_cache_insert(wn_cache *cache, wn_block_id id, winnow_slice bytes) {
    size_t memory = sizeof(wn_cached) + bytes.size;
    wn_cached *block = memory <= cache->shard_capacity ? malloc(memory) : NULL;
    if (!block)
        return;
    *block = (wn_cached){.id = id, .refs = 1, .size = (uint32_t)bytes.size};
    wn_copy(block->bytes, bytes.data, bytes.size);

    shard *part = shard_of(cache, hash_of(id));
    wn_cached *unwanted = block;
    pthread_mutex_lock(&part->lock);
    if (!*link_to(part, id)) {
        unwanted = evict_down_to(part, cache->shard_capacity - memory);
        if (++part->count > part->bucket_count)
            double_buckets(part);
        add_to_bucket(part, block);
        enqueue(part, block);
        part->memory += memory;
    }
    pthread_mutex_unlock(&part->lock);
    release_queue(unwanted);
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
        pthread_mutex_lock(&cache->shards[i].lock);
        memory += cache->shards[i].memory;
        pthread_mutex_unlock(&cache->shards[i].lock);
    }
    return memory;
}
