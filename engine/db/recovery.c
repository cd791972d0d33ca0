/* Recovery: what an open does about the files that the last writer left behind, and what a write
 * does after a background error.
 *
 * After a clean close, writing goes on in the same WAL. After anything else, what was recovered may
 * not be on the disk even though it could be read, so it is flushed to new files first. If there is
 * no room for that, the database opens all the same, and takes deletes into the old WALs.
 *
 * Nothing is deleted that might hold a write which the database lacks. Such a file gets a second
 * name, NAME.set-aside, and stays until the user removes it. */
#include "db/db.h"
#include "os/thread.h"

#include <errno.h>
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

/* ---- After a background error ----
 * Each refused write asks for another flush. A flush costs as much as the memtables hold, so cheap
 * tests come first, and it runs only if its obstacle may be gone. */

/* A file system's account of its room may be stale, so it holds a flush back no longer than this.
 * A full memtable takes a tenth of a second, so futile flushes then cost about 1% of a core. */
#define LONGEST_TRUST (10 * WN_SECOND)

/* The limit that gives this errno value, in bytes; UINT64_MAX if there is no asking for it. */
static uint64_t limit_behind(int cause, wn_room room) {
    if (cause == EFBIG)
        return room.largest_file;
    return cause == ENOSPC ? room.free_bytes : UINT64_MAX;
}

static bool still_lacks_room(winnow_db *db, const wn_flush_attempt *now) {
    const wn_flush_attempt *last = &db->last_flush;
    uint64_t limit = limit_behind(db->flush_failure.cause, last->room);
    /* Tables take less than twice their WAL's bytes, so a higher limit was not the obstacle. */
    bool to_blame = limit / 2 < wn_wal_bytes(&db->wal);
    /* A delete, or a snapshot's end, can leave less to write. */
    bool as_much_to_write = now->sequence == last->sequence && now->snapshots >= last->snapshots;
    return to_blame && as_much_to_write &&
           limit_behind(db->flush_failure.cause, now->room) <= limit &&
           now->time - last->time < LONGEST_TRUST;
}

/* Writes and syncs one sector of a table's draft, which closing removes. */
static winnow_status probe_disk(winnow_db *db) {
    static const uint8_t sector[WN_SECTOR_SIZE];
    wn_file file = {0};
    uint64_t number = wn_dir_take_number(&db->dir, WN_FILE_TABLE, &db->versions.next_file_number);
    winnow_status status = wn_file_create(&file, &db->dir, wn_file_name(WN_FILE_TABLE, number));
    if (!status)
        status = wn_file_write(&file, 0, wn_slice(sector, sizeof sector));
    if (!status)
        status = wn_file_sync(&file);
    wn_file_close(&file);
    return status;
}

static winnow_status find_obstacle(winnow_db *db, const wn_flush_attempt *now) {
    if (still_lacks_room(db, now))
        return wn_failure_raise(&db->flush_failure);
    /* Where the probe finds no space, a flush may yet: it can draw on the reserve. */
    winnow_status status = probe_disk(db);
    return wn_is_out_of_space(status) ? WINNOW_OK : status;
}

winnow_status wn_flush_unless_futile(winnow_db *db, bool everything) {
    wn_read_state *state = wn_version_set_state(&db->versions);
    wn_flush_attempt now = {.sequence = everything ? atomic_load(&db->versions.sequence)
                                                   : state->immutable_sequence,
                            .snapshots = wn_snapshots_count(&db->versions.snapshots),
                            .room = db->dir.fs->room(db->dir.fs, db->dir.handle),
                            .time = wn_now()};
    wn_read_state_release(state);
    winnow_status status = db->flush_failure.status ? find_obstacle(db, &now) : WINNOW_OK;
    if (status)
        return status;
    db->last_flush = now;
    status = wn_flush(&db->compactor, everything);
    wn_failure_keep(&db->flush_failure, status);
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
