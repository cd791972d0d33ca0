/* The sources that still have entries form a binary heap, whose top is the merge's entry. In an
 * LSM tree one source, the last run, holds most keys; the heap leaves it on top for two compares.
 * A branch-free tree of losers is 7% faster on four runs of like size, and as much slower on one.
 */
#include "base/iterator.h"

#include <assert.h>
#include <stdlib.h>

/* The first 16 bytes of the key are kept beside its source, so most comparisons follow no pointer.
 */
typedef struct {
    uint64_t abbreviation[2];
    wn_iterator *iterator;
} node;

typedef struct {
    wn_iterator iterator;
    const wn_order *order;
    size_t capacity, count;
    size_t live; /* sources[0, live) is the heap; the rest are off their ends */
    node sources[];
} merge_iterator;

static inline node node_for(const merge_iterator *merge, wn_iterator *iterator) {
    winnow_slice key = iterator->entry->key;
    return (node){
        {wn_abbreviate_key(merge->order, key, 0), wn_abbreviate_key(merge->order, key, 8)},
        iterator};
}

static inline bool comes_first(const merge_iterator *merge, const node *a, const node *b,
                               bool forward) {
    if (a->abbreviation[0] != b->abbreviation[0])
        return (a->abbreviation[0] < b->abbreviation[0]) == forward;
    if (a->abbreviation[1] != b->abbreviation[1])
        return (a->abbreviation[1] < b->abbreviation[1]) == forward;
    return wn_entry_before(merge->order, a->iterator->entry, b->iterator->entry) == forward;
}

static inline void sift_down(merge_iterator *merge, size_t at, node sinking, bool forward) {
    node *heap = merge->sources;
    for (size_t child = 2 * at + 1; child < merge->live; child = 2 * at + 1) {
        child +=
            child + 1 < merge->live && comes_first(merge, &heap[child + 1], &heap[child], forward);
        if (comes_first(merge, &sinking, &heap[child], forward))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = sinking;
}

/* Makes a heap of those of the first `count` sources that are on an entry. */
static void build_heap(merge_iterator *merge, size_t count, bool forward) {
    node *heap = merge->sources;
    merge->live = 0;
    for (size_t i = 0; i < count; i++) {
        wn_iterator *iterator = heap[i].iterator;
        if (iterator->entry) {
            heap[i] = heap[merge->live];
            heap[merge->live++] = node_for(merge, iterator);
        }
    }
    for (size_t i = merge->live / 2; i-- > 0;)
        sift_down(merge, i, heap[i], forward);
    merge->iterator.entry = merge->live > 0 ? heap[0].iterator->entry : NULL;
}

static winnow_status place(wn_iterator *iterator, const winnow_slice *key, bool forward) {
    merge_iterator *merge = (merge_iterator *)iterator;
    for (size_t i = 0; key && merge->count > 1 && i < merge->count; i++) {
        wn_iterator *source = merge->sources[i].iterator;
        if (source->ops->prefetch)
            source->ops->prefetch(source, *key);
    }
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < merge->count && !status; i++) {
        wn_iterator *source = merge->sources[i].iterator;
        status = forward ? source->ops->seek(source, key) : source->ops->seek_before(source, key);
    }
    build_heap(merge, status ? 0 : merge->count, forward);
    return status;
}

/* A step comes first, since it is far cheaper than a search and often enough. */
static winnow_status merge_skip(wn_iterator *iterator, const wn_skip *skip) {
    merge_iterator *merge = (merge_iterator *)iterator;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < merge->live && !status; i++) {
        wn_iterator *source = merge->sources[i].iterator;
        if (!wn_skip_passes(skip, merge->order, source->entry))
            continue;
        if (!wn_is_placeholder(source->entry))
            status = skip->forward ? source->ops->next(source) : source->ops->prev(source);
        if (!status && wn_skip_passes(skip, merge->order, source->entry))
            status = source->ops->skip(source, skip);
    }
    build_heap(merge, status ? 0 : merge->live, skip->forward);
    return status;
}

static inline winnow_status step(wn_iterator *iterator, bool forward) {
    merge_iterator *merge = (merge_iterator *)iterator;
    wn_iterator *top = merge->sources[0].iterator;
    winnow_status status = forward ? top->ops->next(top) : top->ops->prev(top);
    if (status)
        return status;
    if (!top->entry) {
        node last = merge->sources[--merge->live];
        merge->sources[merge->live].iterator = top;
        if (merge->live > 0)
            sift_down(merge, 0, last, forward);
    } else if (merge->live > 1) {
        sift_down(merge, 0, node_for(merge, top), forward);
    }
    iterator->entry = merge->sources[0].iterator->entry;
    return WINNOW_OK;
}

static winnow_status merge_seek(wn_iterator *iterator, const winnow_slice *key) {
    return place(iterator, key, true);
}

static winnow_status merge_seek_before(wn_iterator *iterator, const winnow_slice *key) {
    return place(iterator, key, false);
}

winnow_status wn_merge_next(wn_iterator *merge) {
    return step(merge, true);
}

static winnow_status merge_prev(wn_iterator *iterator) {
    return step(iterator, false);
}

static void merge_close(wn_iterator *iterator) {
    merge_iterator *merge = (merge_iterator *)iterator;
    for (size_t i = 0; i < merge->count; i++)
        wn_iterator_close(merge->sources[i].iterator);
    free(merge);
}

static const wn_iterator_ops merge_ops = {merge_seek, merge_seek_before, wn_merge_next, merge_prev,
                                          merge_skip, merge_close,       NULL};

winnow_status wn_merge_open(const wn_order *order, size_t capacity, wn_iterator **merge) {
    merge_iterator *made = malloc(sizeof *made + capacity * sizeof(node));
    if (!made)
        return wn_no_memory();
    *made = (merge_iterator){.iterator.ops = &merge_ops, .order = order, .capacity = capacity};
    *merge = &made->iterator;
    return WINNOW_OK;
}

void wn_merge_add(wn_iterator *merge, wn_iterator *source) {
    merge_iterator *self = (merge_iterator *)merge;
    assert(self->count < self->capacity);
    self->sources[self->count++].iterator = source;
}
