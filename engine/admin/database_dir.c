#include "admin/database_dir.h"

#include <stdlib.h>

/* Tables are read one after another, or merged a block at a time. */
enum {
    OPEN_TABLES = 8
};

winnow_status wn_database_dir_init(wn_database_dir *directory, const char *dir,
                                   const winnow_options *options) {
    *directory = (wn_database_dir){.options = wn_options_or_defaults(options)};
    directory->tables = (wn_table_env){.dir = &directory->dir,
                                       .order = &directory->options.config.order,
                                       .files = &directory->files};
    wn_fs *fs = directory->options.config.fs;
    winnow_status status = dir ? wn_dir_open(&directory->dir, fs, dir, false) : wn_null_argument();
    wn_descriptor_pool_init(&directory->files, fs, directory->dir.handle, WN_OPEN_READ,
                            OPEN_TABLES);
    return status;
}

void wn_database_dir_deinit(wn_database_dir *directory) {
    wn_manifest_deinit(&directory->manifest);
    free(directory->listing.files);
    wn_descriptor_pool_deinit(&directory->files);
    wn_unlock(&directory->lock);
    wn_dir_close(&directory->dir);
}

winnow_status wn_database_dir_list(wn_database_dir *directory) {
    free(directory->listing.files);
    directory->listing = (wn_listing){0};
    return wn_manifest_list_files(&directory->dir, &directory->manifest, &directory->listing);
}

/* One file of winnow's makes the directory winnow's. Other programs have an empty LOCK too, so that
 * counts only if it is all there is, as after an interrupted creation or destroy. */
static winnow_status check_ownership(const wn_database_dir *directory) {
    const wn_listing *listing = &directory->listing;
    bool has_data = false;
    for (size_t i = 0; i < listing->count; i++) {
        const wn_listed_file *file = &listing->files[i];
        has_data |= file->type != WN_FILE_LOCK;
        if (file->ours &&
            (file->type != WN_FILE_LOCK || (listing->count == 1 && !*listing->foreign)))
            return WINNOW_OK;
    }
    if (!has_data)
        return wn_fail(WINNOW_NOT_FOUND, "there is no database in %s", directory->dir.path);
    return wn_fail(WINNOW_INVALID, "%s is not a winnow database%s", directory->dir.path,
                   wn_listing_is_leveldb(listing) ? ": it is LevelDB's or RocksDB's" : "");
}

winnow_status wn_database_dir_take_over(wn_database_dir *directory) {
    if (directory->options.config.read_only)
        return wn_fail(WINNOW_INVALID, "cannot change %s with read_only=true", directory->dir.path);
    directory->dir.salvaging = true;
    winnow_status status = wn_database_dir_list(directory);
    if (!status)
        status = check_ownership(directory);
    if (!status)
        status = wn_lock_for_writing(&directory->lock, &directory->dir);
    if (!status)
        status = wn_lock_out_readers(&directory->lock);
    return status ? status : wn_database_dir_list(directory);
}
