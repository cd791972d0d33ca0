#include "cache/cache.h"

#include "base/bytes.h"
#include "base/mutex.h"

#include <stdlib.h>

enum {
    MAX_SHARDS = 64,
    SMALLEST_SHARD = 1 << 20,
    FIRST_BUCKETS = 16,
    SIZE_STEP = 128,
    PASSES_PER_EARLY_HIT = 12,
};

struct wn_cached {
    wn_block_id id;
    wn_cached *next_in_bucket;
    wn_cached *next_in_queue;
    wn_refs refs;
    uint32_t size, memory; /* of the bytes; of the whole allocation */
    uint32_t arrival;      /* the shard's `lookups` then */
    bool used;             /* since the clock last passed */
    uint8_t bytes[];
};

typedef struct {
    wn_cached *blocks;
    uint32_t present;   /* a bit for each of those blocks, so that a miss need not visit them */
    uint32_t last_miss; /* part of the hash of a block that was lately not found here */
} bucket;

typedef struct {
    _Alignas(WN_CACHE_LINE) wn_mutex lock;
    bucket *buckets;
    size_t bucket_count; /* a power of two, no less than `count` */
    size_t count;
    uint64_t memory;
    uint64_t dice;
    uint32_t lookups; /* wraps round */
    size_t passes;    /* for blocks to get in at their first miss */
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
        made->shards[made->shard_count] = (shard){.lock = WN_MUTEX(WN_CACHE_SHARD_LOCK),
                                                  .buckets = buckets,
                                                  .bucket_count = FIRST_BUCKETS};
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
    if (home->last_miss == 0 || part->dice >> 63)
        home->last_miss = mark;
    return again;
}

/* A hit is early if it is the first, and came too soon to be chance. */
static void note_hit(shard *part, wn_cached *block) {
    if (!block->used && part->lookups - block->arrival <= part->count / 8)
        part->passes = wn_min(part->passes + PASSES_PER_EARLY_HIT, part->count / 4 + 1);
    block->used = true;
}

wn_cached *wn_cache_find(wn_cache *cache, wn_block_id id) {
    uint64_t hash = hash_of(id);
    shard *part = shard_of(cache, hash);
    wn_mutex_lock(&part->lock);
    wn_cached *block = bucket_of(part, hash)->present & bit_of(hash) ? *link_to(part, id) : NULL;
    part->lookups++;
    if (block) {
        note_hit(part, block);
        wn_refs_retain(&block->refs);
    }
    wn_mutex_unlock(&part->lock);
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

/* Moves the clock past the oldest block, if that has been used since the clock last came by. */
static bool spare_oldest(shard *part) {
    wn_cached *block = part->oldest;
    if (!block || !block->used)
        return false;
    block->used = false;
    part->oldest = block->next_in_queue;
    enqueue(part, block);
    return true;
}

static bool deserves_place(shard *part, uint64_t hash, bool fits) {
    if (part->passes == 0)
        return missed_before(part, hash) && (fits || !spare_oldest(part));
    part->passes--;
    return true;
}

/* Returns the blocks that left, as a queue, to be freed outside the lock. */
static wn_cached *evict_down_to(shard *part, uint64_t memory) {
    wn_cached *evicted = NULL;
    while (part->memory > memory && part->oldest) {
        if (spare_oldest(part))
            continue;
        wn_cached *block = part->oldest;
        part->oldest = block->next_in_queue;
        remove_from_bucket(part, block);
        part->count--;
        part->memory -= block->memory;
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

/* Takes over the memory of a block that has just left, if it fits. Going through free and malloc
 * is slower, and strands memory whenever another thread had allocated it. */
static wn_cached *allocate(size_t memory, wn_cached *evicted) {
    if (evicted && evicted->memory >= memory && evicted->memory <= memory + memory / 8 &&
        wn_refs_is_last(&evicted->refs)) {
        release_queue(evicted->next_in_queue);
        return evicted;
    }
    release_queue(evicted);
    wn_cached *block = malloc(memory);
    if (block)
        block->memory = (uint32_t)memory;
    return block;
}

wn_cached *wn_cache_admit(wn_cache *cache, wn_block_id id, size_t size, bool in_vain) {
    size_t memory = (sizeof(wn_cached) + size + SIZE_STEP - 1) / SIZE_STEP * SIZE_STEP;
    if (memory > cache->shard_capacity)
        return NULL;
    uint64_t hash = hash_of(id);
    shard *part = shard_of(cache, hash);
    uint64_t room = cache->shard_capacity - memory;
    wn_mutex_lock(&part->lock);
    bool fits = part->memory <= room;
    bool admitted = (fits && !in_vain) || deserves_place(part, hash, fits);
    wn_cached *evicted = admitted ? evict_down_to(part, room) : NULL;
    wn_mutex_unlock(&part->lock);

    wn_cached *block = admitted ? allocate(memory, evicted) : NULL;
    if (block)
        *block = (wn_cached){.id = id, .refs = 1, .size = (uint32_t)size, .memory = block->memory};
    return block;
}

/* Other threads may have taken the room meanwhile, or published the same block. */
void wn_cache_publish(wn_cache *cache, wn_cached *block, const uint8_t *bytes) {
    wn_copy(block->bytes, bytes, block->size);
    shard *part = shard_of(cache, hash_of(block->id));
    wn_cached *unwanted = block;
    wn_mutex_lock(&part->lock);
    if (!*link_to(part, block->id)) {
        unwanted = evict_down_to(part, cache->shard_capacity - block->memory);
        if (++part->count > part->bucket_count)
            double_buckets(part);
        add_to_bucket(part, block);
        enqueue(part, block);
        part->memory += block->memory;
        block->arrival = part->lookups;
    }
    wn_mutex_unlock(&part->lock);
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
        wn_mutex_lock(&cache->shards[i].lock);
        memory += cache->shards[i].memory;
        wn_mutex_unlock(&cache->shards[i].lock);
    }
    return memory;
}
