/* A checkpoint is made as a reader in another process would see the database: pin a manifest, link
 * the immutable files that it names, and copy its logs up to their last whole batch. It needs no
 * comparator and holds up no writer. The manifest comes last, so half a checkpoint never opens. */
#include "admin/copy.h"
#include "db/db.h"
#include "os/lock.h"

#include <stdlib.h>

static winnow_status copy_image(const wn_dir *from, const wn_dir *to, const wn_image *image) {
    wn_manifest manifest = image->manifest;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < manifest.log_count && !status; i++) {
        manifest.logs[i].durable_size = image->replay.ends[i];
        status = wn_copy_file(from, to, wn_file_name(WN_FILE_LOG, manifest.logs[i].number),
                              image->replay.ends[i]);
    }
    for (size_t i = 0; i < manifest.table_count && !status; i++) {
        uint64_t number = manifest.tables[i].number;
        wn_name filter = wn_file_name(WN_FILE_FILTER, number);
        if (wn_share_file(from, to, filter) != WINNOW_OK)
            wn_dir_discard(to, filter); /* it will be rebuilt */
        status = wn_share_file(from, to, wn_file_name(WN_FILE_TABLE, number));
    }
    if (!status && manifest.ranges_number > 0)
        status = wn_share_file(from, to, wn_file_name(WN_FILE_RANGES, manifest.ranges_number));
    if (!status)
        status = wn_dir_sync_parent(to);
    bool in_doubt;
    return status ? status : wn_manifest_write(to, &manifest, &in_doubt);
}

static winnow_status copy_database(winnow_db *db, const wn_dir *to) {
    if (db->options.of[WN_OPTION_READ_ONLY])
        return copy_image(&db->dir, to, &db->opened);
    wn_file pin;
    wn_image now;
    const wn_manifest *manifest = &now.manifest;
    winnow_status status = wn_pin_manifest(&db->dir, &pin, &now.manifest);
    if (!status)
        status = wn_log_replay(&db->dir, manifest->logs, manifest->log_count, manifest->sequence,
                               wn_batch_count, NULL, &now.replay);
    if (!status)
        status = copy_image(&db->dir, to, &now);
    wn_manifest_deinit(&now.manifest);
    wn_unlock(&pin);
    return status;
}

static winnow_status check_empty(const wn_dir *dir) {
    wn_listing listing;
    winnow_status status = wn_dir_list(dir, &listing);
    bool only_lock = listing.count == 1 && wn_listing_has(&listing, WN_FILE_LOCK);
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
            wn_dir_discard(dir, wn_file_name(listing.files[i].type, listing.files[i].number));
        free(listing.files);
    }
    return wn_failure_raise(&failure);
}

winnow_status winnow_checkpoint(winnow_db *db, const char *dir) {
    if (!db || !dir)
        return wn_null_argument();
    wn_dir to;
    wn_file lock = {0};
    winnow_status status = wn_dir_open(&to, db->dir.fs, dir, true);
    if (!status)
        status = check_empty(&to);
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
