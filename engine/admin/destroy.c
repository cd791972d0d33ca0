/* Destroy removes winnow's files by name, and nothing else. The manifest goes first, so a database
 * that is half gone never opens; the lock file goes last. */
#include "admin/site.h"

#include <errno.h>

static winnow_status remove_files(const wn_site *site) {
    winnow_status status = wn_site_remove(site, WN_FILE_MANIFEST, 0);
    if (!status)
        status = wn_dir_sync(&site->dir);
    for (size_t i = 0; i < site->listing.count && !status; i++) {
        wn_listed_file file = site->listing.files[i];
        if (file.type != WN_FILE_MANIFEST && file.type != WN_FILE_LOCK)
            status = wn_site_remove(site, file.type, file.number);
    }
    if (!status)
        status = wn_site_remove(site, WN_FILE_LOCK, 0);
    return status ? status : wn_dir_sync(&site->dir);
}

static bool is_missing(wn_fs *fs, const char *path) {
    wn_handle handle;
    int error = fs->open(fs, WN_WORKING_DIR, path, WN_OPEN_DIR, &handle);
    if (!error)
        (void)fs->close(fs, handle);
    return error == ENOENT;
}

winnow_status winnow_destroy(const char *dir, const winnow_options *options) {
    wn_site site;
    winnow_status status = wn_site_init(&site, dir, options);
    wn_fs *fs = site.options.fs;
    if (!status)
        status = wn_site_take_over(&site);
    else if (status == WINNOW_IO && is_missing(fs, dir))
        status = WINNOW_NOT_FOUND;
    if (!status)
        status = remove_files(&site);
    wn_site_deinit(&site);
    if (status && status != WINNOW_NOT_FOUND)
        return status;
    /* It may hold other files, be a mount point, or lie where we may not write. */
    (void)fs->remove_dir(fs, WN_WORKING_DIR, dir);
    return WINNOW_OK;
}
