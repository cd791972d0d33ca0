/* Walks a memtable leaf by leaf. Leaves have no links, since a split would have to mend them, so
 * the way to a neighbour is a new search from the root. */
#include "base/iterator.h"
#include "memtable/memtable.h"

#include <stdlib.h>

typedef struct {
    wn_iterator iterator;
    wn_btree *tree;
    wn_place place; /* just before the entry */
    wn_entry entry;
} memtable_iterator;

static winnow_status show(memtable_iterator *self) {
    self->entry = wn_packed_entry(wn_place_entry(&self->place, self->place.rank));
    self->iterator.entry = &self->entry;
    return WINNOW_OK;
}

static winnow_status run_off(memtable_iterator *self) {
    self->iterator.entry = NULL;
    return WINNOW_OK;
}

/* Records lie in arrival order, all over memory. Asking for a leaf's at once overlaps the misses.
 */
static void prefetch_records(const wn_place *place, unsigned first, unsigned end) {
    for (unsigned rank = first; rank < end; rank++)
        wn_prefetch_bytes(wn_place_entry(place, rank), (size_t)3 * WN_CACHE_LINE);
}

static wn_place place_after(const wn_btree *tree, wn_entry entry) {
    entry.tag--;
    return wn_btree_locate(tree, &entry);
}

static winnow_status go_to_entry_after(memtable_iterator *self, wn_place place) {
    if (place.rank == place.count) {
        if (!place.upper)
            return run_off(self);
        place = place_after(self->tree, wn_packed_entry(place.upper));
        place.rank--;
    }
    self->place = place;
    prefetch_records(&place, place.rank, place.count);
    return show(self);
}

static winnow_status go_to_entry_before(memtable_iterator *self, wn_place place) {
    if (place.rank == 0)
        return run_off(self);
    prefetch_records(&place, 0, place.rank);
    self->place = place;
    self->place.rank--;
    return show(self);
}

static wn_place place_before_key(const wn_btree *tree, winnow_slice key) {
    return wn_btree_locate(tree, &(wn_entry){.key = key, .tag = UINT64_MAX});
}

static winnow_status memtable_seek(wn_iterator *iterator, const winnow_slice *key) {
    memtable_iterator *self = (memtable_iterator *)iterator;
    return go_to_entry_after(self,
                             key ? place_before_key(self->tree, *key) : wn_btree_start(self->tree));
}

static winnow_status memtable_seek_before(wn_iterator *iterator, const winnow_slice *key) {
    memtable_iterator *self = (memtable_iterator *)iterator;
    return go_to_entry_before(self,
                              key ? place_before_key(self->tree, *key) : wn_btree_end(self->tree));
}

static winnow_status memtable_next(wn_iterator *iterator) {
    memtable_iterator *self = (memtable_iterator *)iterator;
    if (++self->place.rank < self->place.count)
        return show(self);
    if (self->place.upper) {
        /* A leaf caught in the middle of its split reaches past its upper bound. */
        wn_entry upper = wn_packed_entry(self->place.upper);
        if (!wn_entry_before(self->tree->order, &self->entry, &upper))
            return go_to_entry_after(self, place_after(self->tree, self->entry));
    }
    return go_to_entry_after(self, self->place);
}

static winnow_status memtable_prev(wn_iterator *iterator) {
    memtable_iterator *self = (memtable_iterator *)iterator;
    if (self->place.rank == 0)
        return go_to_entry_before(self, wn_btree_locate(self->tree, &self->entry));
    self->place.rank--;
    return show(self);
}

static winnow_status memtable_skip(wn_iterator *iterator, const wn_skip *skip) {
    memtable_iterator *self = (memtable_iterator *)iterator;
    const wn_packed *start = wn_place_entry(&self->place, self->place.rank);
    const wn_packed *edge = skip->newest == WN_MAX_SEQUENCE
                                ? NULL
                                : wn_btree_pass(self->tree, start, skip->newest, skip->forward);
    if (edge == start)
        return WINNOW_OK;
    const wn_entry *stop = skip->target;
    wn_entry reached;
    if (edge) {
        reached = wn_packed_entry(edge);
        if (!stop || wn_entry_before(self->tree->order, &reached, stop) == skip->forward)
            stop = &reached;
    }
    if (!stop)
        return run_off(self);
    wn_place place = wn_btree_locate(self->tree, stop);
    return skip->forward ? go_to_entry_after(self, place) : go_to_entry_before(self, place);
}

static void memtable_close(wn_iterator *iterator) {
    wn_btree_leave(((memtable_iterator *)iterator)->tree);
    free(iterator);
}

winnow_status wn_memtable_iterator_open(wn_memtable *memtable, wn_iterator **iterator) {
    static const wn_iterator_ops ops = {memtable_seek, memtable_seek_before, memtable_next,
                                        memtable_prev, memtable_skip,        memtable_close,
                                        NULL};
    memtable_iterator *self = malloc(sizeof *self);
    if (!self)
        return wn_no_memory();
    *self = (memtable_iterator){.iterator.ops = &ops, .tree = &memtable->tree};
    wn_btree_enter(self->tree);
    *iterator = &self->iterator;
    return WINNOW_OK;
}

winnow_status wn_merge_add_memtable(wn_iterator *merge, wn_memtable *memtable) {
    wn_iterator *source = NULL;
    winnow_status status = memtable ? wn_memtable_iterator_open(memtable, &source) : WINNOW_OK;
    if (source)
        wn_merge_add(merge, source);
    return status;
}
