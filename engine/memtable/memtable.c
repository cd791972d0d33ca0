#include "memtable/memtable.h"

#include "memtable/batch.h"

#include <stdlib.h>

/* The filter is this share of the memtable: about 20 bits a key for 100-byte values. */
enum {
    FILTER_SHARE = 64,
    MAX_FILTER_BYTES = 16 << 20
};

static _Atomic uint64_t *filter_word(const wn_memtable *memtable, uint64_t hash) {
    return &memtable->filter[(hash >> 32) * memtable->filter_words >> 32];
}

static uint64_t filter_bits(uint64_t hash) {
    const uint64_t one = 1;
    return one << (hash & 63) | one << (hash >> 6 & 63) | one << (hash >> 12 & 63) |
           one << (hash >> 18 & 63);
}

static void count_memory(wn_memtable *memtable) {
    size_t memory = memtable->tree.nodes.used + memtable->tree.records.used +
                    memtable->filter_words * sizeof(uint64_t);
    atomic_store_explicit(&memtable->memory, memory, memory_order_relaxed);
}

winnow_status wn_memtable_new(const wn_order *order, uint64_t expected_size,
                              wn_memtable **memtable) {
    wn_memtable *made = calloc(1, sizeof *made);
    if (!made)
        return wn_no_memory();
    atomic_init(&made->refs, 1);
    made->first_expiry = WINNOW_NEVER;
    winnow_status status = wn_btree_init(&made->tree, order);
    if (!status && wn_can_hash(order)) {
        made->filter_words = wn_min(expected_size / FILTER_SHARE, MAX_FILTER_BYTES) / 8 + 1;
        made->filter = calloc(made->filter_words, sizeof *made->filter);
        if (!made->filter)
            status = wn_no_memory();
    }
    if (status) {
        wn_memtable_release(made);
        return status;
    }
    count_memory(made);
    *memtable = made;
    return WINNOW_OK;
}

wn_memtable *wn_memtable_retain(wn_memtable *memtable) {
    if (memtable)
        wn_refs_retain(&memtable->refs);
    return memtable;
}

void wn_memtable_release(wn_memtable *memtable) {
    if (!memtable || !wn_refs_release(&memtable->refs))
        return;
    wn_btree_deinit(&memtable->tree);
    free((void *)memtable->filter);
    free(memtable);
}

/* Reads the next few puts and deletes, and starts to fetch all that inserting them will touch. */
static void prepare_group(wn_insertion *insertion) {
    wn_memtable *memtable = insertion->memtable;
    size_t count = 0;
    for (wn_write write; count < WN_INSERT_GROUP && wn_batch_next(&insertion->rest, &write);
         insertion->next_sequence++) {
        insertion->has_range_deletes |= write.is_range;
        if (!write.is_range)
            insertion->entries[count++] =
                (wn_entry){write.key, write.value, wn_tag(insertion->next_sequence, write.kind)};
    }
    for (size_t i = 0; memtable->filter && i < count; i++) {
        insertion->hashes[i] = wn_hash_key(memtable->tree.order, insertion->entries[i].key);
        wn_memtable_prefetch(memtable, insertion->hashes[i]);
    }
    wn_btree_find_leaves(&memtable->tree, insertion->entries, count);
    insertion->count = count;
}

static winnow_status insert_group(const wn_insertion *insertion) {
    wn_memtable *memtable = insertion->memtable;
    for (size_t i = 0; i < insertion->count; i++) {
        const wn_entry *entry = &insertion->entries[i];
        if (wn_entry_kind(entry) == WN_EXPIRING) {
            memtable->expiring_bytes += entry->key.size + entry->value.size;
            memtable->first_expiry = wn_min(memtable->first_expiry, wn_entry_expiry(entry));
        }
        if (memtable->filter) {
            _Atomic uint64_t *word = filter_word(memtable, insertion->hashes[i]);
            uint64_t bits = atomic_load_explicit(word, memory_order_relaxed);
            atomic_store_explicit(word, bits | filter_bits(insertion->hashes[i]),
                                  memory_order_relaxed);
        }
    }
    return wn_btree_insert(&memtable->tree, insertion->entries, insertion->count);
}

static winnow_status add_range_deletes(const wn_insertion *insertion,
                                       wn_range_tombstones **range_tombstones) {
    wn_decoder in = wn_decoder_over(insertion->batch);
    winnow_status status = WINNOW_OK;
    uint64_t sequence = insertion->first_sequence;
    for (wn_write write; !status && wn_batch_next(&in, &write); sequence++) {
        if (write.is_range)
            status = wn_range_tombstones_add(range_tombstones, insertion->memtable->tree.order,
                                             wn_write_bounds(&write), sequence);
    }
    return status;
}

void wn_insertion_begin(wn_insertion *insertion, wn_memtable *memtable, uint64_t sequence,
                        winnow_slice batch) {
    insertion->memtable = memtable;
    insertion->batch = batch;
    insertion->rest = wn_decoder_over(batch);
    insertion->first_sequence = insertion->next_sequence = sequence;
    insertion->has_range_deletes = false;
    prepare_group(insertion);
}

winnow_status wn_insertion_finish(wn_insertion *insertion, wn_range_tombstones **range_tombstones,
                                  uint64_t *count) {
    winnow_status status = insert_group(insertion);
    while (!status && wn_decoder_left(&insertion->rest) > 0) {
        prepare_group(insertion);
        status = insert_group(insertion);
    }
    if (!status && insertion->has_range_deletes)
        status = add_range_deletes(insertion, range_tombstones);
    count_memory(insertion->memtable);
    *count = insertion->next_sequence - insertion->first_sequence;
    return insertion->rest.failed ? WINNOW_CORRUPT : status;
}

winnow_status wn_memtable_apply(wn_memtable *memtable, wn_range_tombstones **range_tombstones,
                                uint64_t sequence, winnow_slice batch, uint64_t *count) {
    wn_insertion insertion;
    wn_insertion_begin(&insertion, memtable, sequence, batch);
    return wn_insertion_finish(&insertion, range_tombstones, count);
}

void wn_memtable_prefetch(const wn_memtable *memtable, uint64_t hash) {
    if (memtable->filter)
        __builtin_prefetch((const void *)filter_word(memtable, hash));
}

bool wn_memtable_find(wn_memtable *memtable, winnow_slice key, uint64_t hash, uint64_t sequence,
                      wn_entry *entry) {
    if (memtable->filter && filter_bits(hash) & ~atomic_load_explicit(filter_word(memtable, hash),
                                                                      memory_order_relaxed))
        return false;
    wn_entry target = {.key = key, .tag = wn_tag(sequence + 1, 0) - 1};
    wn_btree_enter(&memtable->tree);
    wn_place place = wn_btree_locate(&memtable->tree, &target);
    const wn_packed *next =
        place.rank < place.count ? wn_place_entry(&place, place.rank) : place.upper;
    wn_btree_leave(&memtable->tree);
    if (!next)
        return false;
    *entry = wn_packed_entry(next);
    return wn_compare(memtable->tree.order, entry->key, key) == 0;
}
