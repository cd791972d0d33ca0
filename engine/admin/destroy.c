/* Destroy removes winnow's files, and nothing else. */
#include "admin/database_dir.h"

#include <errno.h>

/* The manifest goes first, so that a database which is half gone never opens. Filters are next,
 * since it may take their tables to show whose they are. The lock file goes last. */
enum {
    MANIFEST_ROUND,
    FILTER_ROUND,
    MAIN_ROUND,
    LOCK_ROUND
};

static int round_of(wn_file_type type) {
    return type == WN_FILE_MANIFEST ? MANIFEST_ROUND
           : type == WN_FILE_FILTER ? FILTER_ROUND
           : type == WN_FILE_LOCK   ? LOCK_ROUND
                                    : MAIN_ROUND;
}

static winnow_status remove_files(wn_database_dir *directory) {
    /* With the manifest, a file that has lost its magic number is still known to be ours. */
    winnow_status status = wn_manifest_read(&directory->dir, &directory->manifest);
    if (status)
        wn_manifest_deinit(&directory->manifest);
    if (!status || status == WINNOW_CORRUPT || status == WINNOW_UNSUPPORTED)
        status = wn_database_dir_list(directory);
    for (int round = MANIFEST_ROUND; round <= LOCK_ROUND && !status; round++) {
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

winnow_status winnow_destroy(const char *dir, const winnow_options *options) {
    wn_database_dir directory;
    winnow_status status = wn_database_dir_init(&directory, dir, options);
    wn_fs *fs = directory.options.config.fs;
    if (!status)
        status = wn_database_dir_take_over(&directory);
    else if (status == WINNOW_IO && wn_error_cause() == ENOENT)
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
