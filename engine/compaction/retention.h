/* Which entries someone can still see. Snapshots cut a key's history into stripes; in each stripe
 * only the newest entry can be seen, by the snapshot that ends the stripe or by the present. */
#ifndef WINNOW_COMPACTION_RETENTION_H
#define WINNOW_COMPACTION_RETENTION_H

#include "version/version.h"

/* The sequence numbers of the open snapshots, oldest first. */
typedef struct {
    uint64_t *sequences;
    size_t count;
} wn_snapshot_list;

/* The oldest reader that sees a write at `sequence`: a snapshot, or WN_MAX_SEQUENCE for the
 * present. */
uint64_t wn_earliest_snapshot(wn_snapshot_list snapshots, uint64_t sequence);

static inline uint64_t wn_oldest_reader(wn_snapshot_list snapshots) {
    return wn_earliest_snapshot(snapshots, 0);
}

typedef struct {
    const wn_order *order;
    wn_snapshot_list snapshots;
    uint64_t sequence; /* newer entries belong to a batch that failed */
    const wn_range_tombstones
        *range_tombstones;            /* every range delete up to `sequence` that still matters */
    const wn_leveled_run *older_runs; /* the runs that are older than all the entries */
    size_t older_run_count;
    uint64_t earliest_snapshot; /* of the key's last entry, or 0 before its first; the caller resets
                                   it */
} wn_retention;

/* Judges each entry in turn, in order. */
bool wn_retention_keeps(wn_retention *retention, const wn_entry *entry);

/* The applied_sequence of a table that holds only what was kept. */
static inline uint64_t wn_retention_swept(const wn_retention *retention) {
    return wn_min(retention->sequence, wn_oldest_reader(retention->snapshots));
}

#endif
