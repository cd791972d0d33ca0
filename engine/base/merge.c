/* The sources that still have entries form a binary heap, whose top is the merge's entry. In an
 * LSM tree one source, the last run, holds most keys; the heap leaves it on top for two compares.
 */
#include "base/merge.h"

#include <assert.h>
#include <stdlib.h>

typedef struct {
    wn_cursor cursor;
    const wn_order *order;
    size_t capacity, count;
    size_t live; /* sources[0, live) is the heap; the rest are off their ends */
    wn_cursor *sources[];
} merge_cursor;

static inline bool comes_first(const merge_cursor *merge, const wn_cursor *a, const wn_cursor *b,
                               bool forward) {
    return wn_entry_before(merge->order, a->entry, b->entry) == forward;
}

static inline void sift_down(merge_cursor *merge, size_t at, bool forward) {
    wn_cursor **heap = merge->sources;
    wn_cursor *sinking = heap[at];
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

static void swap_sources(merge_cursor *merge, size_t a, size_t b) {
    wn_cursor *held = merge->sources[a];
    merge->sources[a] = merge->sources[b];
    merge->sources[b] = held;
}

static winnow_status place(wn_cursor *cursor, const winnow_slice *key, bool forward) {
    merge_cursor *merge = (merge_cursor *)cursor;
    cursor->entry = NULL;
    merge->live = 0;
    for (size_t i = 0; i < merge->count; i++) {
        wn_cursor *source = merge->sources[i];
        winnow_status status =
            forward ? source->moves->seek(source, key) : source->moves->seek_before(source, key);
        if (status)
            return status;
        if (source->entry)
            swap_sources(merge, i, merge->live++);
    }
    for (size_t i = merge->live / 2; i-- > 0;)
        sift_down(merge, i, forward);
    if (merge->live > 0)
        cursor->entry = merge->sources[0]->entry;
    return WINNOW_OK;
}

static inline winnow_status step(wn_cursor *cursor, bool forward) {
    merge_cursor *merge = (merge_cursor *)cursor;
    wn_cursor *top = merge->sources[0];
    winnow_status status = forward ? top->moves->next(top) : top->moves->prev(top);
    if (status)
        return status;
    if (!top->entry)
        swap_sources(merge, 0, --merge->live);
    if (merge->live > 1)
        sift_down(merge, 0, forward);
    cursor->entry = merge->sources[0]->entry;
    return WINNOW_OK;
}

static winnow_status merge_seek(wn_cursor *cursor, const winnow_slice *key) {
    return place(cursor, key, true);
}

static winnow_status merge_seek_before(wn_cursor *cursor, const winnow_slice *key) {
    return place(cursor, key, false);
}

winnow_status wn_merge_next(wn_cursor *merge) {
    return step(merge, true);
}

static winnow_status merge_prev(wn_cursor *cursor) {
    return step(cursor, false);
}

static void merge_close(wn_cursor *cursor) {
    merge_cursor *merge = (merge_cursor *)cursor;
    for (size_t i = 0; i < merge->count; i++)
        wn_cursor_close(merge->sources[i]);
    free(merge);
}

static const wn_cursor_moves merge_moves = {merge_seek, merge_seek_before, wn_merge_next,
                                            merge_prev, merge_close};

winnow_status wn_merge_open(const wn_order *order, size_t capacity, wn_cursor **merge) {
    merge_cursor *made = malloc(sizeof *made + capacity * sizeof(wn_cursor *));
    if (!made)
        return wn_no_memory();
    *made = (merge_cursor){.cursor.moves = &merge_moves, .order = order, .capacity = capacity};
    *merge = &made->cursor;
    return WINNOW_OK;
}

void wn_merge_add(wn_cursor *merge, wn_cursor *source) {
    merge_cursor *self = (merge_cursor *)merge;
    assert(self->count < self->capacity);
    self->sources[self->count++] = source;
}
