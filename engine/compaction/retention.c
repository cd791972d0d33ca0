#include "compaction/retention.h"

uint64_t wn_earliest_snapshot(wn_snapshot_list snapshots, uint64_t sequence) {
    size_t low = 0;
    size_t high = snapshots.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (snapshots.sequences[middle] < sequence)
            low = middle + 1;
        else
            high = middle;
    }
    return low < snapshots.count ? snapshots.sequences[low] : WN_MAX_SEQUENCE;
}

static bool may_be_in_older_runs(const wn_retention *retention, winnow_slice key) {
    for (size_t i = 0; i < retention->older_run_count; i++) {
        if (wn_run_find(retention->older_runs[i].run, key))
            return true;
    }
    return false;
}

bool wn_retention_keeps(wn_retention *retention, const wn_entry *entry) {
    uint64_t sequence = wn_entry_sequence(entry);
    if (sequence > retention->sequence)
        return false;

    uint64_t earliest_snapshot = wn_earliest_snapshot(retention->snapshots, sequence);
    bool overwritten = earliest_snapshot == retention->earliest_snapshot;
    retention->earliest_snapshot = earliest_snapshot;
    if (overwritten)
        return false;

    if (retention->range_tombstones) {
        uint64_t deleted_at =
            wn_range_tombstones_cover(retention->range_tombstones, retention->order, entry->key);
        if (deleted_at > sequence && deleted_at <= earliest_snapshot)
            return false;
    }
    /* A tombstone is needed as long as there may be an older entry for it to hide. */
    return wn_entry_kind(entry) != WN_TOMBSTONE ||
           sequence > wn_oldest_reader(retention->snapshots) ||
           may_be_in_older_runs(retention, entry->key);
}
