/* Walks one table's entries. A short walk goes through the cache, like a get. One that keeps
 * going reads ahead in growing steps and passes the cache by, so it pushes out no hot block. A very
 * long one has its blocks prefetched (sstable/prefetch.h). */
#ifndef WINNOW_SSTABLE_ITERATOR_H
#define WINNOW_SSTABLE_ITERATOR_H

#include "base/iterator.h"
#include "sstable/prefetch.h"
#include "sstable/reader.h"
#include "sstable/window.h"

typedef struct {
    size_t read_ahead;       /* the most bytes to read at once */
    bool whole;              /* all will be read: read ahead from the start */
    bool keys_only;          /* the bytes of values will not be read */
    bool placeholders;       /* stop at a placeholder (base/entry.h) before reading a large value */
    bool prefetch;           /* a very long walk may use a background thread; needs `reads` */
    _Atomic uint64_t *reads; /* counts file reads; may be NULL */
    /* If set, a run puts off the seeks that its range filters allow, and counts those never made.
     */
    _Atomic uint64_t *skips;
    /* If set, a run's iterator is left here when it closes, and the next one takes its buffers. */
    _Atomic(wn_iterator *) *spare;
} wn_scan;

/* How far to read ahead when this many iterators are open together. */
size_t wn_read_ahead_for(size_t iterators);

/* Start it zeroed, with `scan` set. The moves are those of wn_iterator. */
typedef struct {
    wn_scan scan;
    wn_table *table;
    const wn_entry *entry;
    wn_block_reader reader;
    bool on_placeholder; /* for the block `reader.block`, which the next step reads */
    size_t streak;       /* blocks walked; the owner zeroes it when a new walk begins */
    size_t unbroken;     /* those since its last leap */
    wn_window ahead;
    wn_prefetcher *prefetcher; /* NULL until a walk is very long */
} wn_table_iterator;

/* A seek may move the iterator to another table. */
WN_MUST_USE winnow_status wn_table_seek(wn_table_iterator *iterator, wn_table *table,
                                        const winnow_slice *key);
WN_MUST_USE winnow_status wn_table_seek_before(wn_table_iterator *iterator, wn_table *table,
                                               const winnow_slice *key);

/* From an entry, goes on to the first that is not before `target`; or back to the last whose key is
 * less than the target's. */
WN_MUST_USE winnow_status wn_table_skip(wn_table_iterator *iterator, const wn_entry *target,
                                        bool forward);

/* Goes on to the neighbouring block, once the reader's has no more. */
WN_MUST_USE winnow_status wn_table_leave_block(wn_table_iterator *iterator, bool forward);

WN_MUST_USE static inline winnow_status wn_table_next(wn_table_iterator *iterator) {
    return wn_block_next(&iterator->reader.entries) ? WINNOW_OK
                                                    : wn_table_leave_block(iterator, true);
}

WN_MUST_USE static inline winnow_status wn_table_prev(wn_table_iterator *iterator) {
    return wn_block_prev(&iterator->reader.entries) ? WINNOW_OK
                                                    : wn_table_leave_block(iterator, false);
}

/* Lets go of its table and zeroes `scan`, but keeps its buffers for another walk. */
void wn_table_iterator_reset(wn_table_iterator *iterator);
size_t wn_table_iterator_memory(const wn_table_iterator *iterator);
void wn_table_iterator_deinit(wn_table_iterator *iterator);

#endif
