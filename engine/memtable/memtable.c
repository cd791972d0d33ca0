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

static winnow_status add_group(wn_memtable *memtable, const wn_entry *entries, size_t count) {
    uint64_t hashes[WN_INSERT_GROUP];
    size_t hashed = memtable->filter ? count : 0;
    for (size_t i = 0; i < hashed; i++) {
        hashes[i] = wn_hash_key(memtable->tree.order, entries[i].key);
        wn_memtable_prefetch(memtable, hashes[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (wn_entry_kind(&entries[i]) != WN_EXPIRING)
            continue;
        memtable->expiring_bytes += entries[i].key.size + entries[i].value.size;
        memtable->first_expiry = wn_min(memtable->first_expiry, wn_entry_expiry(&entries[i]));
    }
    winnow_status status = wn_btree_insert(&memtable->tree, entries, count);
    for (size_t i = 0; i < hashed; i++) {
        _Atomic uint64_t *word = filter_word(memtable, hashes[i]);
        uint64_t bits = atomic_load_explicit(word, memory_order_relaxed) | filter_bits(hashes[i]);
        atomic_store_explicit(word, bits, memory_order_relaxed);
    }
    return status;
}

winnow_status wn_memtable_apply(wn_memtable *memtable, wn_range_tombstones **range_tombstones,
                                uint64_t sequence, winnow_slice batch, uint64_t *count) {
    wn_decoder in = wn_decoder_over(batch);
    winnow_status status = WINNOW_OK;
    wn_entry group[WN_INSERT_GROUP];
    size_t grouped = 0;
    uint64_t next = sequence;
    for (wn_write write; !status && wn_batch_next(&in, &write); next++) {
        if (write.is_range)
            status = wn_range_tombstones_add(range_tombstones, memtable->tree.order,
                                             wn_write_bounds(&write), next);
        else
            group[grouped++] = (wn_entry){write.key, write.value, wn_tag(next, write.kind)};
        if (!status && (grouped == WN_INSERT_GROUP || wn_decoder_left(&in) == 0)) {
            status = add_group(memtable, group, grouped);
            grouped = 0;
        }
    }
    count_memory(memtable);
    *count = next - sequence;
    return in.failed ? WINNOW_CORRUPT : status;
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
