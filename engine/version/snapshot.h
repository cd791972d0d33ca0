/* What one read sees of the database's history, and the snapshots that users keep open. */
#ifndef WINNOW_VERSION_SNAPSHOT_H
#define WINNOW_VERSION_SNAPSHOT_H

#include "base/expiry.h"
#include "base/mutex.h"
#include "base/range_tombstones.h"

enum {
    WN_RANGE_TOMBSTONE_SOURCES = 3 /* the two memtables, and the version */
};

/* A reader sees the writes up to `sequence`, less what these range tombstones hide, and what has
 * expired by `time`. */
typedef struct {
    uint64_t sequence;
    wn_range_tombstones *range_tombstones[WN_RANGE_TOMBSTONE_SOURCES]; /* newest first */
    uint64_t time;
} wn_read_snapshot;

void wn_read_snapshot_retain(wn_read_snapshot *snapshot);
void wn_read_snapshot_release(wn_read_snapshot *snapshot);

/* The sequence number of the newest range tombstone over the key, or 0. */
static inline uint64_t wn_read_snapshot_cover(const wn_read_snapshot *snapshot,
                                              const wn_order *order, winnow_slice key) {
    uint64_t deleted_at = 0;
    for (size_t i = 0; i < WN_RANGE_TOMBSTONE_SOURCES && deleted_at == 0; i++) {
        if (snapshot->range_tombstones[i])
            deleted_at = wn_range_tombstones_cover(snapshot->range_tombstones[i], order, key);
    }
    return deleted_at;
}

typedef struct {
    wn_mutex lock; /* guards the rest, and the links */
    winnow_snapshot *newest;
    size_t count;
    wn_clock *clock;
    size_t jobs;          /* that may be dropping expired entries */
    uint64_t judged_time; /* the latest time by which those jobs judge expiry */
} wn_snapshots;

struct winnow_snapshot {
    wn_read_snapshot sees;
    wn_snapshots *list;
    winnow_snapshot *older, *newer;
    wn_refs refs;
    wn_range_tombstones *dead_ranges; /* see read/walk.h; guarded by the read path's lock */
};

/* Keeps its dead ranges for a cursor, which may outlive it. Both accept NULL. */
winnow_snapshot *wn_snapshot_retain(const winnow_snapshot *snapshot);
void wn_snapshot_release(winnow_snapshot *snapshot);

size_t wn_snapshots_count(wn_snapshots *snapshots);

/* The memory of the range tombstones that only snapshots still hold. */
size_t wn_snapshots_memory(wn_snapshots *snapshots, const wn_read_snapshot *present);

/* The sequence numbers of the open snapshots, oldest first. */
typedef struct {
    uint64_t *sequences;
    size_t count;
    /* The earliest of their times and the clock's: no reader sees what had expired by then. */
    uint64_t time;
} wn_snapshot_list;

/* These bracket a flush or a compaction, until its result is installed. No snapshot that opens in
 * between gets an earlier time than the job's, even if the clock has stepped back. */
void wn_snapshots_begin_job(wn_snapshots *snapshots);
void wn_snapshots_end_job(wn_snapshots *snapshots);

/* Call it within a job, after taking the entries to be judged: any later snapshot then sees them as
 * the present does. free() the sequences. */
WN_MUST_USE winnow_status wn_snapshots_list(wn_snapshots *snapshots, wn_snapshot_list *list);

/* The earliest snapshot that can see a write at `sequence`; WN_MAX_SEQUENCE if only the present
 * can. For sequence 0, that is the oldest reader of all. */
uint64_t wn_earliest_snapshot(wn_snapshot_list snapshots, uint64_t sequence);

#endif
