/* A checkpoint is made as a reader in another process would see the database: pin a manifest, link
 * the immutable files that it names, and copy its WALs up to their last whole batch. It needs no
 * comparator and holds up no writer. The manifest comes last, so half a checkpoint never opens. */
#include "db/db.h"

#include <errno.h>
#include <stdlib.h>

/* A WAL may have been damaged since the handle read or wrote it, and replay may take that for a
 * torn tail. So the copies are read back, and must reach the handle's last write. */
static winnow_status check_copied_wal(const winnow_db *db, const wn_dir *to,
                                      const wn_manifest *manifest, uint64_t last_sequence) {
    wn_replay replay;
    winnow_status status = wn_manifest_check_wals(to, manifest, &replay);
    if (status ? status != WINNOW_CORRUPT : replay.sequence >= last_sequence)
        return status;
    return wn_fail(WINNOW_CORRUPT, "%s/%s or %s is damaged: it lacks writes that the handle has",
                   db->dir.path, wn_file_name(WN_FILE_WAL, manifest->wals[0].number).text,
                   wn_file_name(WN_FILE_WAL, manifest->wals[1].number).text);
}

/* The copy can do without it, and will rebuild it. */
static void share_filter(const winnow_db *db, const wn_dir *to, uint64_t number) {
    wn_name name = wn_file_name(WN_FILE_FILTER, number);
    winnow_status status = wn_share_file(&db->dir, name, to, name);
    if (wn_error_cause() != ENOENT)
        wn_log_failure(&db->config.logger, status);
}

static winnow_status copy_files(const winnow_db *db, const wn_dir *to, const wn_recovered *source,
                                uint64_t last_sequence) {
    wn_manifest manifest = source->manifest;
    winnow_status status = wn_keep_leveldb_out(to);
    wn_live_file file;
    for (size_t i = 0; wn_manifest_file(&manifest, i, &file) && !status; i++) {
        wn_name name = wn_file_name(file.type, file.number);
        if (file.type == WN_FILE_WAL) {
            manifest.wals[i].durable_size = source->replay.ends[i];
            status = wn_copy_file(&db->dir, name, to, name, source->replay.ends[i]);
        } else {
            status = wn_share_file(&db->dir, name, to, name);
        }
        if (!status && file.type == WN_FILE_TABLE)
            share_filter(db, to, file.number);
    }
    if (!status)
        status = check_copied_wal(db, to, &manifest, last_sequence);
    if (!status)
        status = wn_dir_sync_parent(to);
    return status ? status : wn_manifest_write(to, &manifest, &(bool){false});
}

static winnow_status copy_database(winnow_db *db, const wn_dir *to) {
    uint64_t last_sequence = atomic_load(&db->versions.sequence);
    if (db->config.read_only)
        return copy_files(db, to, &db->recovered, last_sequence);
    wn_lock pin;
    wn_recovered now;
    winnow_status status = wn_pin_manifest(&db->dir, &pin, &now.manifest);
    if (!status)
        status = wn_manifest_check_wals(&db->dir, &now.manifest, &now.replay);
    if (!status)
        status = copy_files(db, to, &now, last_sequence);
    wn_manifest_deinit(&now.manifest);
    wn_unlock(&pin);
    return status;
}

static winnow_status check_empty(const wn_dir *dir) {
    wn_listing listing;
    winnow_status status = wn_dir_list(dir, &listing);
    bool only_lock = listing.count == 1 && wn_listing_find(&listing, WN_FILE_LOCK, 0);
    if (!status && (listing.foreign[0] || (listing.count > 0 && !only_lock)))
        status =
            wn_fail(WINNOW_INVALID, "cannot make a checkpoint in %s: it is not empty", dir->path);
    free(listing.files);
    return status;
}

/* The directory was empty and is locked, so every file in it is the checkpoint's. */
static winnow_status undo(const wn_dir *dir, winnow_status status) {
    wn_failure failure;
    wn_failure_keep(&failure, status);
    wn_listing listing;
    if (wn_dir_list(dir, &listing) == WINNOW_OK) {
        for (size_t i = 0; i < listing.count; i++)
            wn_dir_discard(dir, listing.files[i].name);
        free(listing.files);
    }
    return wn_failure_raise(&failure);
}

winnow_status winnow_checkpoint(winnow_db *db, const char *dir) {
    if (!db || !dir)
        return wn_null_argument();
    wn_dir to;
    wn_lock lock = {0};
    winnow_status status = wn_dir_open(&to, db->dir.fs, dir, true);
    if (!status)
        status = check_empty(&to);
    if (!status)
        status = wn_dir_restrict_like(&to, &db->dir);
    if (!status)
        status = wn_lock_for_writing(&lock, &to);
    if (!status)
        status = check_empty(&to);
    if (!status) {
        status = copy_database(db, &to);
        if (status)
            status = undo(&to, status);
    }
    wn_unlock(&lock);
    wn_dir_close(&to);
    return status;
}
