/* The one interface for walking entries in order. Memtables and runs offer it, and a merge of
 * iterators is an iterator. It shows every entry: old versions and tombstones too.
 *
 * An iterator goes one way at a time: `next` follows `seek`, and `prev` follows `seek_before`. */
#ifndef WINNOW_BASE_ITERATOR_H
#define WINNOW_BASE_ITERATOR_H

#include "base/entry.h"

typedef struct wn_iterator wn_iterator;

/* A stretch of entries that the reader does not want: those on the way to `target` whose sequence
 * numbers are at most `newest`. */
typedef struct {
    const wn_entry *target; /* forward, those before it; backward, it and those after; NULL: all */
    uint64_t newest;
    bool forward;
} wn_skip;

/* For a placeholder, only its source can tell. */
static inline bool wn_skip_passes(const wn_skip *skip, const wn_order *order,
                                  const wn_entry *entry) {
    return entry && (wn_entry_sequence(entry) <= skip->newest || wn_is_placeholder(entry)) &&
           (!skip->target || wn_entry_before(order, entry, skip->target) == skip->forward);
}

/* Moving off the end is WINNOW_OK. After an error, only a seek or close may follow. */
typedef struct {
    /* To the first entry whose key is at least `key`; NULL: the first of all. */
    winnow_status (*seek)(wn_iterator *iterator, const winnow_slice *key);
    /* To the last entry whose key is less than `key`; NULL: the last of all. */
    winnow_status (*seek_before)(wn_iterator *iterator, const winnow_slice *key);
    winnow_status (*next)(wn_iterator *iterator);
    winnow_status (*prev)(wn_iterator *iterator);
    /* From an entry of the stretch, goes on over as many as it cheaply can; over all of them if
     * `newest` is WN_MAX_SEQUENCE. */
    winnow_status (*skip)(wn_iterator *iterator, const wn_skip *skip);
    void (*close)(wn_iterator *iterator);
    /* Optional. Has the processor start to fetch what a seek to the key will need. */
    void (*prefetch)(wn_iterator *iterator, winnow_slice key);
} wn_iterator_ops;

struct wn_iterator {
    const wn_iterator_ops *ops;
    const wn_entry *entry; /* NULL off the end; valid until the next move */
};

static inline void wn_iterator_close(wn_iterator *iterator) {
    if (iterator)
        iterator->ops->close(iterator);
}

/* ---- The merging iterator: the entries of several others, in order ---- */

/* An empty merge with room for `capacity` sources. */
WN_MUST_USE winnow_status wn_merge_open(const wn_order *order, size_t capacity,
                                        wn_iterator **merge);

/* The merge takes `source` over, and closes it. Seek before the next step. */
void wn_merge_add(wn_iterator *merge, wn_iterator *source);

/* The merge's `next`, without the indirect call. */
WN_MUST_USE winnow_status wn_merge_next(wn_iterator *merge);

#endif
