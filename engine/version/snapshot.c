#include "version/snapshot.h"

#include <stdlib.h>

void wn_read_snapshot_retain(wn_read_snapshot *snapshot) {
    for (size_t i = 0; i < WN_RANGE_TOMBSTONE_SOURCES; i++)
        wn_range_tombstones_retain(snapshot->range_tombstones[i]);
}

void wn_read_snapshot_release(wn_read_snapshot *snapshot) {
    for (size_t i = 0; i < WN_RANGE_TOMBSTONE_SOURCES; i++)
        wn_range_tombstones_release(snapshot->range_tombstones[i]);
}

size_t wn_snapshots_count(wn_snapshots *snapshots) {
    wn_mutex_lock(&snapshots->lock);
    size_t count = snapshots->count;
    wn_mutex_unlock(&snapshots->lock);
    return count;
}

static size_t unshared_memory(const wn_range_tombstones *held, const wn_read_snapshot *newer) {
    for (const wn_range_tombstones *layer = held; layer; layer = layer->older) {
        for (size_t i = 0; i < WN_RANGE_TOMBSTONE_SOURCES; i++) {
            if (wn_range_tombstones_has(newer->range_tombstones[i], layer))
                return held->memory - layer->memory;
        }
    }
    return wn_range_tombstones_memory(held);
}

/* A layer that has been replaced never comes back, so only neighbours need comparing. */
size_t wn_snapshots_memory(wn_snapshots *snapshots, const wn_read_snapshot *present) {
    size_t memory = 0;
    wn_mutex_lock(&snapshots->lock);
    for (const winnow_snapshot *each = snapshots->newest; each; each = each->older) {
        for (size_t i = 0; i < WN_RANGE_TOMBSTONE_SOURCES; i++)
            memory += unshared_memory(each->sees.range_tombstones[i],
                                      each->newer ? &each->newer->sees : present);
    }
    wn_mutex_unlock(&snapshots->lock);
    return memory;
}

void wn_snapshots_begin_job(wn_snapshots *snapshots) {
    wn_mutex_lock(&snapshots->lock);
    snapshots->jobs++;
    wn_mutex_unlock(&snapshots->lock);
}

void wn_snapshots_end_job(wn_snapshots *snapshots) {
    wn_mutex_lock(&snapshots->lock);
    if (--snapshots->jobs == 0)
        snapshots->judged_time = 0;
    wn_mutex_unlock(&snapshots->lock);
}

winnow_status wn_snapshots_list(wn_snapshots *snapshots, wn_snapshot_list *list) {
    wn_mutex_lock(&snapshots->lock);
    size_t at = snapshots->count;
    *list = (wn_snapshot_list){calloc(at + 1, sizeof(uint64_t)), at, snapshots->clock()};
    for (winnow_snapshot *next = snapshots->newest; next && list->sequences; next = next->older) {
        list->sequences[--at] = next->sees.sequence;
        list->time = wn_min(list->time, next->sees.time);
    }
    snapshots->judged_time = wn_max(snapshots->judged_time, list->time);
    wn_mutex_unlock(&snapshots->lock);
    return list->sequences ? WINNOW_OK : wn_no_memory();
}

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

winnow_snapshot *wn_snapshot_retain(const winnow_snapshot *snapshot) {
    winnow_snapshot *shared = (winnow_snapshot *)snapshot;
    if (shared)
        wn_refs_retain(&shared->refs);
    return shared;
}

void wn_snapshot_release(winnow_snapshot *snapshot) {
    if (!snapshot || !wn_refs_release(&snapshot->refs))
        return;
    wn_range_tombstones_release(snapshot->dead_ranges);
    free(snapshot);
}

void winnow_snapshot_close(winnow_snapshot *snapshot) {
    if (!snapshot)
        return;
    wn_snapshots *list = snapshot->list;
    wn_mutex_lock(&list->lock);
    if (snapshot->older)
        snapshot->older->newer = snapshot->newer;
    if (snapshot->newer)
        snapshot->newer->older = snapshot->older;
    else
        list->newest = snapshot->older;
    list->count--;
    wn_mutex_unlock(&list->lock);
    wn_read_snapshot_release(&snapshot->sees);
    wn_snapshot_release(snapshot);
}
