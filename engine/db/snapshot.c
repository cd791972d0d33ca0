#include "db/snapshot.h"

#include "db/db.h"

#include <stdlib.h>

void wn_moment_retain(wn_moment *moment) {
    for (size_t i = 0; i < WN_RANGE_SOURCES; i++)
        wn_range_tombstones_retain(moment->range_tombstones[i]);
}

void wn_moment_release(wn_moment *moment) {
    for (size_t i = 0; i < WN_RANGE_SOURCES; i++)
        wn_range_tombstones_release(moment->range_tombstones[i]);
}

uint64_t wn_moment_cover(const wn_moment *moment, const wn_order *order, winnow_slice key) {
    uint64_t deleted_at = 0;
    for (size_t i = 0; i < WN_RANGE_SOURCES && deleted_at == 0; i++)
        deleted_at = wn_range_tombstones_cover(moment->range_tombstones[i], order, key);
    return deleted_at;
}

void wn_snapshots_init(wn_snapshots *snapshots) {
    pthread_mutex_init(&snapshots->lock, NULL);
}

void wn_snapshots_deinit(wn_snapshots *snapshots) {
    pthread_mutex_destroy(&snapshots->lock);
}

size_t wn_snapshots_count(wn_snapshots *snapshots) {
    pthread_mutex_lock(&snapshots->lock);
    size_t count = snapshots->count;
    pthread_mutex_unlock(&snapshots->lock);
    return count;
}

winnow_status wn_snapshots_list(wn_snapshots *snapshots, wn_snapshot_list *list) {
    pthread_mutex_lock(&snapshots->lock);
    size_t at = snapshots->count;
    *list = (wn_snapshot_list){calloc(at + 1, sizeof(uint64_t)), at};
    for (winnow_snapshot *next = snapshots->newest; next && list->sequences; next = next->older)
        list->sequences[--at] = next->moment.sequence;
    pthread_mutex_unlock(&snapshots->lock);
    return list->sequences ? WINNOW_OK : wn_no_memory();
}

winnow_status winnow_snapshot_open(winnow_db *db, winnow_snapshot **snapshot) {
    if (!db || !snapshot)
        return wn_null_argument();
    winnow_snapshot *opened = *snapshot = malloc(sizeof *opened);
    if (!opened)
        return wn_no_memory();
    wn_snapshots *list = &db->snapshots;
    pthread_mutex_lock(&list->lock);
    uint64_t sequence = atomic_load(&db->views.sequence);
    wn_view *view = wn_views_current(&db->views);
    *opened = (winnow_snapshot){wn_present(view, sequence), list, list->newest, NULL};
    if (list->newest)
        list->newest->newer = opened;
    list->newest = opened;
    list->count++;
    pthread_mutex_unlock(&list->lock);
    wn_moment_retain(&opened->moment);
    wn_view_release(view);
    return WINNOW_OK;
}

void winnow_snapshot_close(winnow_snapshot *snapshot) {
    if (!snapshot)
        return;
    wn_snapshots *list = snapshot->list;
    pthread_mutex_lock(&list->lock);
    if (snapshot->older)
        snapshot->older->newer = snapshot->newer;
    if (snapshot->newer)
        snapshot->newer->older = snapshot->older;
    else
        list->newest = snapshot->older;
    list->count--;
    pthread_mutex_unlock(&list->lock);
    wn_moment_release(&snapshot->moment);
    free(snapshot);
}
