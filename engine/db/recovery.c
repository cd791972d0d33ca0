/* Recovery: what an open does about the files that the last writer left behind.
 *
 * After a clean close, writing goes on in the same WAL. After anything else, what was recovered may
 * not be on the disk even though it could be read, so it is flushed to new files first. If there is
 * no room for that, the database opens all the same, and takes deletes into the old WALs.
 *
 * Nothing is deleted that might hold a write which the database lacks. Such a file gets a second
 * name, NAME.set-aside, and stays until the user removes it. */
#include "db/db.h"

#include <inttypes.h>
#include <stdlib.h>

static wn_name wal_name(const winnow_db *db, size_t index) {
    return wn_file_name(WN_FILE_WAL, db->recovered.manifest.wals[index].number);
}

/* A reader may only have met a record that a live writer was in the middle of. */
void wn_log_unread_tails(winnow_db *db) {
    bool writing = !db->config.read_only;
    for (size_t i = 0; i < db->recovered.manifest.wal_count; i++) {
        if (db->recovered.replay.unread[i] && (writing || !wn_lock_has_writer(&db->lock)))
            wn_log_event(&db->config.logger, WINNOW_EVENT_ERROR,
                         "%s/%s is unreadable from offset %" PRIu64 ", as after a power cut%s",
                         db->dir.path, wal_name(db, i).text, db->recovered.replay.ends[i],
                         writing ? "; it is set aside" : "");
    }
}

static winnow_status set_aside(const wn_dir *dir, wn_name name) {
    wn_name aside = wn_set_aside_name(name);
    wn_stat original;
    wn_stat earlier;
    winnow_status status = wn_dir_stat(dir, name, &original);
    if (status ||
        (wn_dir_stat(dir, aside, &earlier) == WINNOW_OK && earlier.inode == original.inode))
        return status;
    return wn_share_file(dir, name, dir, aside);
}

/* A table that the manifest does not name is usually the output of a job that was cut short, and
 * repeats what the database has. If it has more, either a power cut took those writes from the WAL,
 * or the manifest is an old copy. */
static winnow_status set_aside_if_newer(winnow_db *db, const wn_listed_file *table) {
    bool newer;
    winnow_status status = wn_table_holds_writes_after(&db->tables, table->number,
                                                       db->recovered.replay.sequence, &newer);
    if (status ? status != WINNOW_CORRUPT && !wn_is_bad_sector(wn_error_cause()) : !newer)
        return status;
    wn_log_event(&db->config.logger, WINNOW_EVENT_ERROR,
                 "%s/%s may hold writes that the manifest lacks; it is set aside", db->dir.path,
                 table->name.text);
    return set_aside(&db->dir, table->name);
}

static winnow_status sort_out_leftovers(winnow_db *db) {
    const wn_manifest *manifest = &db->recovered.manifest;
    wn_listing listing;
    winnow_status status = wn_manifest_list_files(&db->dir, manifest, &listing);
    if (!status)
        status = wn_manifest_check_current(&db->dir, manifest, &listing);
    for (size_t i = 0; i < listing.count && !status; i++) {
        const wn_listed_file *file = &listing.files[i];
        if (file->ours && (file->type == WN_FILE_DRAFT || file->type == WN_FILE_TEMPORARY ||
                           file->type == WN_FILE_STATS))
            wn_dir_discard(&db->dir, file->name);
        else if (file->ours && file->type == WN_FILE_TABLE && !file->named)
            status = set_aside_if_newer(db, file);
    }
    for (size_t i = 0; i < manifest->wal_count && !status; i++) {
        if (db->recovered.replay.unread[i])
            status = set_aside(&db->dir, wal_name(db, i));
    }
    if (!status)
        wn_version_set_adopt_leftovers(&db->versions, &listing);
    free(listing.files);
    return status;
}

/* A WAL with a second link belongs to a copy of the database too, and must stay as it is. */
static bool can_append_to(const winnow_db *db, size_t index) {
    wn_stat stat;
    return index < db->recovered.manifest.wal_count && !db->recovered.replay.unread[index] &&
           wn_dir_stat(&db->dir, wal_name(db, index), &stat) == WINNOW_OK && stat.links == 1;
}

/* Makes the WAL at `current` the one that takes writes. */
static winnow_status reopen_wal(winnow_db *db, size_t current, bool sync) {
    wn_wal_file *wals[WN_LIVE_WALS] = {0};
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < WN_LIVE_WALS && !status; i++) {
        status = wn_wal_file_reopen(&db->dir, db->recovered.manifest.wals[i].number,
                                    db->recovered.replay.ends[i], &wals[i]);
        if (!status && sync)
            status = wn_file_sync(&wals[i]->file);
    }
    if (!status)
        wn_wal_reset(&db->wal, wals[current], wals[1 - current], db->recovered.replay.sequence);
    wn_wal_file_release(wals[0]);
    wn_wal_file_release(wals[1]);
    return status;
}

/* Recovery replaces both WALs before any rotation, so here either may be the current one. */
static winnow_status go_on_without_space(winnow_db *db, winnow_status no_space) {
    wn_failure failure;
    wn_failure_keep(&failure, no_space);
    size_t current = db->recovered.replay.ends[1] > WN_WAL_START || !can_append_to(db, 0);
    if (!can_append_to(db, 1))
        return wn_failure_raise(&failure);
    winnow_status status = wn_dir_sync(&db->dir);
    if (!status)
        status = reopen_wal(db, current, true);
    if (!status)
        wn_scheduler_fail(&db->scheduler, wn_failure_raise(&failure), true, true);
    return status;
}

winnow_status wn_take_over_files(winnow_db *db) {
    winnow_status status = sort_out_leftovers(db);
    if (status)
        return status;
    status = wn_keep_leveldb_out(&db->dir);
    /* A new manifest stores the options, and is surely on the disk, so obsolete files can go. */
    if (!status || wn_is_out_of_space(status))
        status = wn_version_set_save(&db->versions, 0);
    (void)wn_version_set_purge(&db->versions);

    const wn_replay *replay = &db->recovered.replay;
    if (!status && replay->clean && replay->ends[1] == WN_WAL_START && can_append_to(db, 0) &&
        can_append_to(db, 1))
        status = reopen_wal(db, 0, false);
    else if (!status)
        status = wn_flush_unless_futile(db, true);
    if (wn_is_out_of_space(status))
        return go_on_without_space(db, status);
    if (!status) {
        (void)wn_version_set_purge(&db->versions);
        (void)wn_reserve_fill(&db->versions);
    }
    return status;
}

winnow_status wn_recover(void *context, bool short_of_space) {
    winnow_db *db = context;
    /* If this fails, the flush is still worth a try; and a WAL that failed stays refused. */
    if (short_of_space)
        wn_log_failure(&db->config.logger, wn_drop_deleted_tables(&db->compactor));
    wn_failure outcome;
    wn_failure_keep(&outcome, wn_flush_unless_futile(db, true));
    (void)wn_version_set_purge(&db->versions);
    (void)wn_reserve_fill(&db->versions); /* before another program takes the room */
    return wn_failure_raise(&outcome);
}
