/* A checkpoint is made as a reader in another process would see the database: pin a manifest, link
 * the immutable files that it names, and copy its logs up to their last whole batch. It needs no
 * comparator and holds up no writer. The manifest comes last, so half a checkpoint never opens. */
#include "db/db.h"
#include "os/lock.h"

#include <stdlib.h>

#define COPY_SIZE WN_MIB
#define WHOLE_FILE UINT64_MAX

static winnow_status copy_bytes(const wn_file *from, const wn_file *to, uint64_t size) {
    winnow_buffer scratch = {0};
    winnow_status status = size == WHOLE_FILE ? wn_file_size(from, &size) : WINNOW_OK;
    for (uint64_t offset = 0; offset < size && !status; offset += COPY_SIZE) {
        winnow_slice bytes;
        status = wn_file_read(from, offset, wn_min(size - offset, COPY_SIZE), &scratch, &bytes);
        if (!status)
            status = wn_file_write(to, offset, bytes);
    }
    winnow_buffer_free(&scratch);
    return status;
}

static winnow_status copy_file(const wn_dir *from, const wn_dir *to, wn_name name, uint64_t size) {
    wn_file source;
    wn_file copy = {0};
    winnow_status status = wn_file_open(&source, from, name, WN_OPEN_READ);
    if (!status)
        status = wn_file_open(&copy, to, name, WN_OPEN_CREATE);
    if (!status)
        status = copy_bytes(&source, &copy, size);
    if (!status)
        status = wn_file_finish(&copy, true);
    wn_file_close(&copy);
    wn_file_close(&source);
    return status;
}

static winnow_status share_file(const wn_dir *from, const wn_dir *to, wn_name name) {
    if (from->fs->link(from->fs, from->handle, name.text, to->handle, name.text) == 0)
        return WINNOW_OK;
    return copy_file(from, to, name, WHOLE_FILE);
}

static winnow_status copy_image(const wn_dir *from, const wn_dir *to, const wn_image *image) {
    wn_manifest manifest = image->manifest;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < manifest.log_count && !status; i++) {
        manifest.logs[i].durable_size = image->replay.ends[i];
        status = copy_file(from, to, wn_file_name(WN_FILE_LOG, manifest.logs[i].number),
                           image->replay.ends[i]);
    }
    for (size_t i = 0; i < manifest.table_count && !status; i++) {
        uint64_t number = manifest.tables[i].number;
        wn_name filter = wn_file_name(WN_FILE_FILTER, number);
        if (share_file(from, to, filter) != WINNOW_OK)
            wn_dir_discard(to, filter); /* it will be rebuilt */
        status = share_file(from, to, wn_file_name(WN_FILE_TABLE, number));
    }
    if (!status && manifest.ranges_number > 0)
        status = share_file(from, to, wn_file_name(WN_FILE_RANGES, manifest.ranges_number));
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
