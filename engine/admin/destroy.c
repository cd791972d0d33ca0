/* Destroy removes winnow's files, and nothing else. */
#include "admin/database_dir.h"

#include <errno.h>

/* The manifest goes first, so that a database which is half gone never opens. Filters are next,
 * since it may take their tables to show whose they are. The lock file goes last. */
enum {
    LAST_ROUND = 3
};

static int round_of(wn_file_type type) {
    switch (type) {
    case WN_FILE_MANIFEST:
        return 0;
    case WN_FILE_FILTER:
        return 1;
    case WN_FILE_LOCK:
        return LAST_ROUND;
    default:
        return 2;
    }
}

static winnow_status remove_files(wn_database_dir *directory) {
    /* With the manifest, a file that has lost its magic number is still known to be ours. */
    winnow_status status = wn_manifest_read(&directory->dir, &directory->manifest);
    if (status)
        wn_manifest_deinit(&directory->manifest);
    if (!status || status == WINNOW_CORRUPT || status == WINNOW_UNSUPPORTED)
        status = wn_database_dir_list(directory);
    for (int round = 0; round <= LAST_ROUND && !status; round++) {
        for (size_t i = 0; i < directory->listing.count && !status; i++) {
            const wn_listed_file *file = &directory->listing.files[i];
            if (round_of(file->type) == round && (file->ours || file->type == WN_FILE_MANIFEST))
                status = wn_dir_remove(&directory->dir, file->name);
        }
        if (!status)
            status = wn_dir_sync(&directory->dir);
    }
    return status;
}

static bool is_missing(wn_fs *fs, const char *path) {
    wn_handle handle;
    int error = wn_descriptor_open(fs, WN_WORKING_DIR, path, WN_OPEN_DIR, &handle);
    if (!error)
        (void)wn_descriptor_close(fs, handle);
    return error == ENOENT;
}

winnow_status winnow_destroy(const char *dir, const winnow_options *options) {
    wn_database_dir directory;
    winnow_status status = wn_database_dir_init(&directory, dir, options);
    wn_fs *fs = directory.options.config.fs;
    if (!status)
        status = wn_database_dir_take_over(&directory);
    else if (status == WINNOW_IO && is_missing(fs, dir))
        status = WINNOW_NOT_FOUND;
    if (!status)
        status = remove_files(&directory);
    wn_database_dir_deinit(&directory);
    if (status && status != WINNOW_NOT_FOUND)
        return status;
    /* It may hold other files, be a mount point, or lie where we may not write. */
    (void)fs->remove_dir(fs, WN_WORKING_DIR, dir);
    return WINNOW_OK;
}
