/* The sources that still have entries form a binary heap, whose top is the merge's entry. In an
 * LSM tree one source, the last run, holds most keys; the heap leaves it on top for two compares.
 */
#include "base/iterator.h"

#include <assert.h>
#include <stdlib.h>

typedef struct {
    wn_iterator iterator;
    const wn_order *order;
    size_t capacity, count;
    size_t live; /* sources[0, live) is the heap; the rest are off their ends */
    wn_iterator *sources[];
} merge_iterator;

static inline bool comes_first(const merge_iterator *merge, const wn_iterator *a,
                               const wn_iterator *b, bool forward) {
    return wn_entry_before(merge->order, a->entry, b->entry) == forward;
}

static inline void sift_down(merge_iterator *merge, size_t at, bool forward) {
    wn_iterator **heap = merge->sources;
    wn_iterator *sinking = heap[at];
    for (size_t child = 2 * at + 1; child < merge->live; child = 2 * at + 1) {
        if (child + 1 < merge->live && comes_first(merge, heap[child + 1], heap[child], forward))
            child++;
        if (comes_first(merge, sinking, heap[child], forward))
            break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = sinking;
}

static void swap_sources(merge_iterator *merge, size_t a, size_t b) {
    wn_iterator *held = merge->sources[a];
    merge->sources[a] = merge->sources[b];
    merge->sources[b] = held;
}

/* Makes a heap of those of the first `count` sources that are on an entry. */
static void build_heap(merge_iterator *merge, size_t count, bool forward) {
    merge->live = 0;
    for (size_t i = 0; i < count; i++) {
        if (merge->sources[i]->entry)
            swap_sources(merge, i, merge->live++);
    }
    for (size_t i = merge->live / 2; i-- > 0;)
        sift_down(merge, i, forward);
    merge->iterator.entry = merge->live > 0 ? merge->sources[0]->entry : NULL;
}

static winnow_status place(wn_iterator *iterator, const winnow_slice *key, bool forward) {
    merge_iterator *merge = (merge_iterator *)iterator;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < merge->count && !status; i++) {
        wn_iterator *source = merge->sources[i];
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
        wn_iterator *source = merge->sources[i];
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
    wn_iterator *top = merge->sources[0];
    winnow_status status = forward ? top->ops->next(top) : top->ops->prev(top);
    if (status)
        return status;
    if (!top->entry)
        swap_sources(merge, 0, --merge->live);
    if (merge->live > 1)
        sift_down(merge, 0, forward);
    iterator->entry = merge->sources[0]->entry;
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
        wn_iterator_close(merge->sources[i]);
    free(merge);
}

static const wn_iterator_ops merge_ops = {merge_seek, merge_seek_before, wn_merge_next,
                                          merge_prev, merge_skip,        merge_close};

winnow_status wn_merge_open(const wn_order *order, size_t capacity, wn_iterator **merge) {
    merge_iterator *made = malloc(sizeof *made + capacity * sizeof(wn_iterator *));
    if (!made)
        return wn_no_memory();
    *made = (merge_iterator){.iterator.ops = &merge_ops, .order = order, .capacity = capacity};
    *merge = &made->iterator;
    return WINNOW_OK;
}

void wn_merge_add(wn_iterator *merge, wn_iterator *source) {
    merge_iterator *self = (merge_iterator *)merge;
    assert(self->count < self->capacity);
    self->sources[self->count++] = source;
}
