/* An insert-only B+tree of entries, for one writer and any number of readers, without locks.
 *
 * A skip list costs a cache miss at nearly every hop. Here a node holds 15 records, and beside
 * each a four-byte piece of its key, so a search reads a few whole nodes and hardly any keys.
 *
 * Readers need no lock because nothing that they can see ever changes, except for a few
 * words that change atomically. A node's slots are filled once, in arrival order; its `ranks` word
 * says how they sort, and storing it publishes an insert. A full node is not split in place: two
 * copies replace it, by a store to its parent's child pointer. A reader sees every entry that was
 * inserted before it began, and perhaps some later ones. The replaced node is used again if no
 * reader is in the tree at that moment, and otherwise left for the arena to free. */
#ifndef WINNOW_MEMTABLE_BTREE_H
#define WINNOW_MEMTABLE_BTREE_H

#include "base/arena.h"
#include "base/entry.h"

#include <stdatomic.h>

typedef struct wn_node wn_node;

/* An entry, packed: tag (u64) | key size (varint) | value size (varint) | key | value. */
typedef struct wn_packed wn_packed;

typedef struct {
    const wn_order *order;
    _Atomic(wn_node *) root;
    atomic_size_t readers;
    wn_arena nodes, records; /* from here on, the writer's */
    wn_node *spare_leaves, *spare_inner_nodes;
    struct wn_paths *paths; /* too large for a host's stack */
} wn_btree;

/* Deinit the tree even after a failure. */
WN_MUST_USE winnow_status wn_btree_init(wn_btree *tree, const wn_order *order);
void wn_btree_deinit(wn_btree *tree);

enum {
    WN_INSERT_GROUP = 16
};

/* Inserting takes two steps, for the same entries: up to WN_INSERT_GROUP, each newer than all
 * before it. The first changes nothing. It finds their leaves and starts to fetch them. The entries
 * go down together, a level at a time, so that their cache misses overlap. The second copies them
 * in. After a failure, some may be in place. */
void wn_btree_find_leaves(wn_btree *tree, const wn_entry *entries, size_t count);
WN_MUST_USE winnow_status wn_btree_insert(wn_btree *tree, const wn_entry *entries, size_t count);

/* A reader finds and uses places only between these two. Entries stay valid afterwards. */
static inline void wn_btree_enter(wn_btree *tree) {
    atomic_fetch_add_explicit(&tree->readers, 1, memory_order_acquire);
}

static inline void wn_btree_leave(wn_btree *tree) {
    atomic_fetch_sub_explicit(&tree->readers, 1, memory_order_release);
}

/* A place between two entries, in one leaf as it was when the place was found. */
typedef struct {
    const wn_node *leaf;
    uint64_t ranks;
    unsigned rank, count;   /* `rank` of the leaf's `count` entries come before the place */
    const wn_packed *upper; /* the first entry of the next leaf, or NULL */
} wn_place;

/* The place just before the first entry that does not sort before `target`. Its rank is 0 only at
 * the very start. */
wn_place wn_btree_locate(const wn_btree *tree, const wn_entry *target);
wn_place wn_btree_start(const wn_btree *tree);
wn_place wn_btree_end(const wn_btree *tree);

/* Passes the leaves beside `edge` that have no entry newer than `sequence`, in logarithmic time.
 * Returns the first entry after them or, going backward, the first in them; NULL at the tree's end;
 * `edge` itself if there are none. */
const wn_packed *wn_btree_pass(const wn_btree *tree, const wn_packed *edge, uint64_t sequence,
                               bool forward);

/* The leaf's entry of that rank. */
const wn_packed *wn_place_entry(const wn_place *place, unsigned rank);

static inline wn_entry wn_packed_entry(const wn_packed *packed) {
    const uint8_t *bytes = (const uint8_t *)packed;
    wn_decoder sizes = {bytes + sizeof(uint64_t), bytes + sizeof(uint64_t) + WN_MAX_VARINT, false};
    size_t key_size = wn_decode_varint(&sizes);
    size_t value_size = wn_decode_varint(&sizes);
    return (wn_entry){{sizes.at, key_size}, {sizes.at + key_size, value_size}, wn_load64(bytes)};
}

#endif
