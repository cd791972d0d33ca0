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
    winnow_status status = wn_wal_replay(to, manifest->wals, manifest->wal_count,
                                         manifest->sequence, wn_batch_count, NULL, &replay);
    if (status ? status != WINNOW_CORRUPT : replay.sequence >= last_sequence)
        return status;
    return wn_fail(WINNOW_CORRUPT, "%s/%s or %s is damaged: it lacks writes that the handle has",
                   db->dir.path, wn_file_name(WN_FILE_WAL, manifest->wals[0].number).text,
                   wn_file_name(WN_FILE_WAL, manifest->wals[1].number).text);
}

static winnow_status share(const winnow_db *db, const wn_dir *to, wn_file_type type,
                           uint64_t number) {
    wn_name name = wn_file_name(type, number);
    return wn_share_file(&db->dir, name, to, name);
}

static winnow_status copy_image(const winnow_db *db, const wn_dir *to, const wn_image *image,
                                uint64_t last_sequence) {
    wn_manifest manifest = image->manifest;
    winnow_status status = wn_keep_leveldb_out(to);
    for (size_t i = 0; i < manifest.wal_count && !status; i++) {
        wn_name name = wn_file_name(WN_FILE_WAL, manifest.wals[i].number);
        manifest.wals[i].durable_size = image->replay.ends[i];
        status = wn_copy_file(&db->dir, name, to, name, image->replay.ends[i]);
    }
    if (!status)
        status = check_copied_wal(db, to, &manifest, last_sequence);
    for (size_t i = 0; i < manifest.table_count && !status; i++) {
        status = share(db, to, WN_FILE_FILTER, manifest.tables[i].number);
        if (status && wn_error_cause() != ENOENT)
            wn_log_failure(&db->options.logger, status); /* the copy will rebuild it */
        status = share(db, to, WN_FILE_TABLE, manifest.tables[i].number);
    }
    if (!status && manifest.range_file > 0)
        status = share(db, to, WN_FILE_RANGES, manifest.range_file);
    if (!status)
        status = wn_dir_sync_parent(to);
    bool in_doubt;
    return status ? status : wn_manifest_write(to, &manifest, &in_doubt);
}

static winnow_status copy_database(winnow_db *db, const wn_dir *to) {
    uint64_t last_sequence = atomic_load(&db->views.sequence);
    if (db->options.of[WN_OPTION_READ_ONLY])
        return copy_image(db, to, &db->opened, last_sequence);
    wn_lock pin;
    wn_image now;
    const wn_manifest *manifest = &now.manifest;
    winnow_status status = wn_pin_manifest(&db->dir, &pin, &now.manifest);
    if (!status)
        status = wn_wal_replay(&db->dir, manifest->wals, manifest->wal_count, manifest->sequence,
                               wn_batch_count, NULL, &now.replay);
    if (!status)
        status = copy_image(db, to, &now, last_sequence);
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
