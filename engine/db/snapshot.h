/* A moment in the database's history, and the list of those that are being kept. */
#ifndef WINNOW_DB_SNAPSHOT_H
#define WINNOW_DB_SNAPSHOT_H

#include "compaction/retention.h"
#include "db/view.h"

enum {
    WN_RANGE_SOURCES = 3
};

/* Writes up to `sequence` are seen, less what these range deletes, newest first, hide. */
typedef struct {
    uint64_t sequence;
    wn_range_tombstones *range_tombstones[WN_RANGE_SOURCES];
} wn_moment;

/* The present. Read `sequence` from the views *before* taking the view: then the view has all
 * those writes' range deletes, and if it is newer still, its own sequence number makes up for
 * what its compactions dropped. The range tombstones are borrowed from the view. */
static inline wn_moment wn_present(const wn_view *view, uint64_t sequence) {
    return (wn_moment){wn_max(sequence, view->sequence),
                       {view->active.range_tombstones, view->sealed.range_tombstones,
                        view->version->range_tombstones}};
}

void wn_moment_retain(wn_moment *moment);
void wn_moment_release(wn_moment *moment);

static inline bool wn_moment_has_ranges(const wn_moment *moment) {
    return moment->range_tombstones[0] || moment->range_tombstones[1] ||
           moment->range_tombstones[2];
}

/* The sequence number of the newest range delete over the key, or 0. */
uint64_t wn_moment_cover(const wn_moment *moment, const wn_order *order, winnow_slice key);

/* Whether the newest entry of a key leaves the key present. */
static inline bool wn_moment_shows(const wn_moment *moment, const wn_order *order,
                                   const wn_entry *entry) {
    return wn_entry_kind(entry) == WN_VALUE &&
           (!wn_moment_has_ranges(moment) ||
            wn_moment_cover(moment, order, entry->key) < wn_entry_sequence(entry));
}

typedef struct {
    pthread_mutex_t lock;
    winnow_snapshot *newest;
    size_t count;
} wn_snapshots;

struct winnow_snapshot {
    wn_moment moment;
    wn_snapshots *list;
    winnow_snapshot *older, *newer;
};

void wn_snapshots_init(wn_snapshots *snapshots);
void wn_snapshots_deinit(wn_snapshots *snapshots);
size_t wn_snapshots_count(wn_snapshots *snapshots);

/* Call it after taking the entries to be judged: any later snapshot then sees them as the present
 * does. free() the sequences. */
WN_MUST_USE winnow_status wn_snapshots_list(wn_snapshots *snapshots, wn_snapshot_list *list);

#endif
