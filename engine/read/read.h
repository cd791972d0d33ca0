/* The read path: get, multi-get, explain and the user's cursor. A read takes no lock that a writer,
 * a flush or a compaction holds for long. */
#ifndef WINNOW_READ_READ_H
#define WINNOW_READ_READ_H

#include "base/metrics.h"
#include "version/version_set.h"

/* See read/walk.h. They hold only from `time` on: before it, keys that have since expired were
 * there, even if compaction has left no trace of them. */
typedef struct {
    wn_range_tombstones *ranges;
    uint64_t time;
} wn_dead_ranges;

enum {
    WN_SPARE_ITERATORS = 8
};

/* What all reads share. */
typedef struct {
    wn_version_set *versions;
    wn_metrics *metrics;
    void (*wake_compaction)(void *context); /* called when reads may have paid for one */
    void *context;
    atomic_size_t open_cursors;
    _Atomic uint64_t seeks;
    wn_mutex lock;
    wn_dead_ranges dead; /* guarded by the lock */
    atomic_size_t dead_ranges_memory;
    /* Closed cursors leave their runs' iterators here, since a short scan would otherwise spend a
     * tenth of its time on allocation. Each thread keeps to one stripe. */
    _Alignas(WN_CACHE_LINE) _Atomic(wn_iterator *) spare_iterators[WN_STRIPES][WN_SPARE_ITERATORS];
} wn_read_path;

void wn_read_path_deinit(wn_read_path *path);

/* winnow.h has the contracts. `path` may be NULL, which is an error. */
WN_MUST_USE winnow_status wn_get(wn_read_path *path, const winnow_read *read, winnow_slice key,
                                 winnow_buffer *value);
WN_MUST_USE winnow_status wn_multi_get(wn_read_path *path, const winnow_read *read, size_t count,
                                       const winnow_slice *keys, winnow_buffer *values,
                                       winnow_status *found);
WN_MUST_USE winnow_status wn_explain(wn_read_path *path, const winnow_read *read, winnow_slice key,
                                     winnow_report **report);
WN_MUST_USE winnow_status wn_explain_range(wn_read_path *path, const winnow_read *read,
                                           winnow_report **out);
WN_MUST_USE winnow_status wn_cursor_open(wn_read_path *path, const winnow_read *read,
                                         winnow_cursor **cursor);
WN_MUST_USE winnow_status wn_snapshot_open(wn_read_path *path, winnow_snapshot **snapshot);

/* ---- The steps that they share ---- */

typedef enum {
    WN_TOO_NEW, /* it was written after the reader's snapshot, and an older one may count */
    WN_PRESENT,
    WN_DELETED,
    WN_RANGE_DELETED,
    WN_EXPIRED,
} wn_meaning;

/* The one resolver: what an entry means to a reader that has seen no newer one of its key. */
static inline wn_meaning wn_resolve(const wn_read_snapshot *snapshot, const wn_order *order,
                                    const wn_entry *entry) {
    uint64_t sequence = wn_entry_sequence(entry);
    if (sequence > snapshot->sequence)
        return WN_TOO_NEW;
    if (wn_entry_kind(entry) == WN_TOMBSTONE)
        return WN_DELETED;
    if (wn_read_snapshot_cover(snapshot, order, entry->key) >= sequence)
        return WN_RANGE_DELETED;
    return wn_entry_expiry(entry) > snapshot->time ? WN_PRESENT : WN_EXPIRED;
}

/* One place that a get has looked in. */
typedef struct {
    const wn_table_ref *table; /* NULL for a memtable */
    wn_tally tally;
    const wn_entry *entry; /* the key's, if the get ends here */
} wn_step;

/* One call's hold on the database. */
typedef struct wn_reading wn_reading;
struct wn_reading {
    wn_slot spare;
    wn_version_set *versions;
    const wn_order *order;
    wn_slot *slot;
    const wn_read_state *state;
    wn_read_snapshot snapshot;
    wn_bounds bounds;
    unsigned stripe;       /* of all counters */
    uint64_t first_expiry; /* of the values that it has found */
    wn_tally tally;        /* so far; wn_reading_end adds it to the database's counters */
    /* If set, it hears of each step in place of the counters, and the cache stays as it is. */
    void (*trace)(wn_reading *reading, const wn_step *step);
};

/* Unless this fails, end the reading. */
WN_MUST_USE winnow_status wn_reading_begin(wn_reading *reading, wn_read_path *path,
                                           const winnow_read *read);
void wn_reading_end(wn_reading *reading);

/* A get, once its reading has begun. `value` may be NULL. */
WN_MUST_USE winnow_status wn_look_up(wn_reading *reading, winnow_slice key, winnow_buffer *value);

static inline bool wn_reading_excludes(const wn_reading *reading, winnow_slice key) {
    return wn_below(reading->order, key, reading->bounds) ||
           wn_beyond(reading->order, key, reading->bounds);
}

/* Whether every write up to the reading's snapshot has been flushed. */
static inline bool wn_sees_only_tables(const wn_reading *reading) {
    return reading->snapshot.sequence <= reading->state->version->sequence;
}

static inline void wn_prefetch_memtables(const wn_reading *reading, uint64_t hash) {
    if (wn_sees_only_tables(reading))
        return;
    wn_memtable_prefetch(reading->state->active.memtable, hash);
    if (reading->state->immutable.memtable)
        wn_memtable_prefetch(reading->state->immutable.memtable, hash);
}

static inline bool wn_find_in_memtables(wn_reading *reading, winnow_slice key, uint64_t hash,
                                        wn_entry *entry) {
    if (wn_sees_only_tables(reading) && !reading->trace)
        return false;
    wn_memtable *memtables[] = {reading->state->active.memtable,
                                reading->state->immutable.memtable};
    bool found = false;
    for (size_t i = 0; i < 2 && memtables[i] && !found; i++) {
        found = !wn_sees_only_tables(reading) &&
                wn_memtable_find(memtables[i], key, hash, reading->snapshot.sequence, entry);
        if (reading->trace)
            reading->trace(reading, &(wn_step){.entry = found ? entry : NULL});
    }
    return found;
}

static inline void wn_prefetch_filter(const wn_table_ref *ref, uint64_t hash) {
    if (wn_filter_set(ref->filter))
        winnow_filter_prefetch(ref->filter->set, hash);
}

/* True only if the table surely lacks the key. This is what saves a read. */
static inline bool wn_filter_rejects(const wn_table_ref *ref, uint64_t hash) {
    return wn_filter_set(ref->filter) && !winnow_filter_contains(ref->filter->set, hash);
}

static inline void wn_count_rejections(wn_reading *reading, const wn_table_ref *ref,
                                       uint64_t count) {
    if (reading->trace) {
        reading->trace(reading, &(wn_step){.table = ref, .tally.of[WN_REJECTED] = count});
        return;
    }
    wn_counters_bump(&ref->table->stats.counters, reading->stripe, WN_REJECTED, count);
    reading->tally.of[WN_REJECTED] += count;
}

static inline wn_query wn_query_of(const wn_reading *reading, winnow_slice key, uint64_t hash) {
    return (wn_query){key, reading->snapshot.sequence, .peek = reading->trace != NULL,
                      .hash = hash};
}

/* These two look in the table for a key that its filter let through, and count what came of it.
 * *entry is NULL if it has none that is to be seen. The first returns whether a cached row has
 * settled that. For the second, `block` is where the index puts the key. */
bool wn_find_in_rows(wn_reading *reading, const wn_table_ref *ref, const wn_query *query,
                     const wn_entry **entry);
WN_MUST_USE winnow_status wn_find_in_blocks(wn_reading *reading, const wn_table_ref *ref,
                                            size_t block, const wn_query *query,
                                            const wn_entry **entry);

/* Turns the key's newest entry into the caller's answer. `value` may be NULL. */
WN_MUST_USE winnow_status wn_answer(wn_reading *reading, const wn_entry *entry,
                                    winnow_buffer *value);

#endif
