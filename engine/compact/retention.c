#include "compact/retention.h"

uint64_t wn_first_witness(wn_snapshot_list snapshots, uint64_t sequence) {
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

static bool may_lie_beneath(const wn_retention *retention, winnow_slice key) {
    for (size_t i = 0; i < retention->beneath_count; i++) {
        if (wn_run_find(retention->beneath[i].run, key))
            return true;
    }
    return false;
}

bool wn_retention_keeps(wn_retention *retention, const wn_entry *entry) {
    uint64_t sequence = wn_entry_sequence(entry);
    if (sequence > retention->sequence)
        return false;

    uint64_t witness = wn_first_witness(retention->snapshots, sequence);
    bool overwritten = witness == retention->witness;
    retention->witness = witness;
    if (overwritten)
        return false;

    if (retention->ranges) {
        uint64_t deleted_at = wn_ranges_cover(retention->ranges, retention->order, entry->key);
        if (deleted_at > sequence && deleted_at <= witness)
            return false;
    }
    /* A tombstone is needed as long as there may be an older entry for it to hide. */
    return wn_entry_kind(entry) != WN_TOMBSTONE ||
           sequence > wn_oldest_reader(retention->snapshots) ||
           may_lie_beneath(retention, entry->key);
}
