/* The steps of a point read, which get, multi-get and explain put together. */
#ifndef WINNOW_DB_LOOKUP_H
#define WINNOW_DB_LOOKUP_H

#include "db/db.h"

/* One call's hold on the database. */
typedef struct {
    wn_slot spare;
    winnow_db *db;
    const wn_order *order;
    wn_slot *slot;
    const wn_view *view;
    wn_moment moment;
    wn_bounds bounds;
    unsigned thread;
    wn_tally tally; /* so far; wn_reading_end adds it to the database's counters */
} wn_reading;

/* Unless this fails, end the reading. */
WN_MUST_USE winnow_status wn_reading_begin(wn_reading *reading, winnow_db *db,
                                           const winnow_read *read);
void wn_reading_end(wn_reading *reading);

static inline bool wn_reading_excludes(const wn_reading *reading, winnow_slice key) {
    return wn_below(reading->order, key, reading->bounds) ||
           wn_beyond(reading->order, key, reading->bounds);
}

/* Whether every write up to the reading's moment has been flushed. */
static inline bool wn_sees_only_tables(const wn_reading *reading) {
    return reading->moment.sequence <= reading->view->version->sequence;
}

static inline void wn_prefetch_memtables(const wn_reading *reading, uint64_t hash) {
    if (wn_sees_only_tables(reading))
        return;
    wn_memtable_prefetch(reading->view->active.memtable, hash);
    if (reading->view->sealed.memtable)
        wn_memtable_prefetch(reading->view->sealed.memtable, hash);
}

static inline bool wn_find_in_memtables(const wn_reading *reading, winnow_slice key, uint64_t hash,
                                        wn_entry *entry) {
    const wn_view *view = reading->view;
    uint64_t sequence = reading->moment.sequence;
    if (wn_sees_only_tables(reading))
        return false;
    return wn_memtable_find(view->active.memtable, key, hash, sequence, entry) ||
           (view->sealed.memtable &&
            wn_memtable_find(view->sealed.memtable, key, hash, sequence, entry));
}

static inline void wn_prefetch_filter(const wn_table_ref *ref, uint64_t hash) {
    if (wn_filter_set(ref->filter))
        winnow_filter_prefetch(ref->filter->set, hash);
}

static inline bool wn_filter_rejects(const wn_table_ref *ref, uint64_t hash) {
    return wn_filter_set(ref->filter) && !winnow_filter_contains(ref->filter->set, hash);
}

static inline void wn_count_rejections(wn_reading *reading, wn_table *table, uint64_t count) {
    wn_counters_bump(&table->counters, reading->thread, WN_REJECTED, count);
    reading->tally.of[WN_REJECTED] += count;
}

/* Reads the table for a key that its filter let through, and says in *probe what came of it.
 * `block` is where its index puts the key. *entry is NULL if it has none that is to be seen. */
WN_MUST_USE winnow_status wn_read_table(const wn_reading *reading, const wn_table_ref *ref,
                                        size_t block, winnow_slice key, wn_tally *probe,
                                        const wn_entry **entry);

/* The same, but counted. */
WN_MUST_USE winnow_status wn_find_in_table(wn_reading *reading, const wn_table_ref *ref,
                                           size_t block, winnow_slice key, const wn_entry **entry);

/* Turns the key's newest entry into the caller's answer. `value` may be NULL. */
WN_MUST_USE winnow_status wn_answer(const wn_reading *reading, const wn_entry *entry,
                                    winnow_buffer *value);

#endif
