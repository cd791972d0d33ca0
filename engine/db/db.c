#include "db/db.h"

#include "os/thread.h"

#include <stdlib.h>

winnow_db *wn_db_new(const winnow_options *options) {
    winnow_db *db = wn_alloc_lines(sizeof *db);
    if (!db)
        return NULL;
    db->options = wn_options_or_defaults(options);
    db->tables = (wn_table_env){.dir = &db->dir,
                                .order = &db->options.order,
                                .files = &db->files,
                                .logger = db->options.logger};
    db->fork_depth = wn_fork_depth();
    wn_reserve_init(&db->reserve, &db->dir);
    pthread_mutex_init(&db->options_lock, NULL);
    wn_views_init(&db->views);
    wn_commit_init(&db->commit);
    wn_wal_init(&db->wal);
    wn_snapshots_init(&db->snapshots);
    wn_catalog_init(&db->catalog);
    wn_work_init(&db->work);
    return db;
}

void wn_db_free(winnow_db *db) {
    wn_work_deinit(&db->work);
    wn_catalog_deinit(&db->catalog);
    wn_snapshots_deinit(&db->snapshots);
    wn_wal_deinit(&db->wal);
    wn_commit_deinit(&db->commit);
    wn_views_deinit(&db->views);
    wn_manifest_deinit(&db->opened.manifest);
    wn_cache_free(db->tables.cache);
    wn_descriptor_pool_deinit(&db->files);
    wn_reserve_deinit(&db->reserve);
    wn_unlock(&db->lock);
    wn_dir_close(&db->dir);
    pthread_mutex_destroy(&db->options_lock);
    free(db);
}

winnow_options wn_db_options(winnow_db *db) {
    pthread_mutex_lock(&db->options_lock);
    winnow_options options = db->options;
    pthread_mutex_unlock(&db->options_lock);
    return options;
}

wn_budget wn_db_budget(winnow_db *db) {
    winnow_options options = wn_db_options(db);
    return wn_options_budget(&options);
}

wn_version *wn_db_version(winnow_db *db) {
    wn_view *view = wn_views_current(&db->views);
    wn_version *version = wn_version_retain(view->version);
    wn_view_release(view);
    return version;
}

winnow_status wn_db_check_ordered(const winnow_db *db) {
    if (!db->tables.unordered)
        return WINNOW_OK;
    return wn_fail(WINNOW_INVALID, "%s was opened without its comparator, so keys cannot be found",
                   db->dir.path);
}

winnow_status wn_db_check_process(const winnow_db *db) {
    if (db->fork_depth == wn_fork_depth())
        return WINNOW_OK;
    return wn_fail(WINNOW_INVALID, "%s was opened before a fork, and belongs to the parent",
                   db->dir.path);
}

/* 64 KiB is a few blocks for each small file that a flush makes. The part that grows with the data
 * covers the manifest, and tens of thousands of deletes. */
winnow_status wn_db_fill_reserve(winnow_db *db) {
    wn_version *version = wn_db_version(db);
    uint64_t size = wn_min(64 * WN_KIB, 8 * db->options.of[WN_OPTION_MEMTABLE_SIZE]) +
                    wn_min(version->totals.bytes / 256, 4 * WN_MIB);
    wn_version_release(version);
    return wn_reserve_fill(&db->reserve, size);
}

static winnow_status explain_no_manifest(const wn_dir *dir, const wn_listing *listing) {
    if (wn_listing_is_leveldb(listing))
        return wn_fail(WINNOW_INVALID, "%s holds a LevelDB or RocksDB database, not winnow's",
                       dir->path);
    const char *foreign = listing->foreign;
    for (size_t i = 0; i < listing->count; i++) {
        const wn_listed_file *file = &listing->files[i];
        if (file->number > 0 && file->ours)
            return wn_fail(WINNOW_CORRUPT, "%s/MANIFEST is missing", dir->path);
        if (file->number > 0)
            foreign = file->name.text;
    }
    if (*foreign)
        return wn_fail(WINNOW_INVALID,
                       "%s is not a winnow database and is not empty: it holds '%s'", dir->path,
                       foreign);
    return wn_fail(WINNOW_NOT_FOUND, "there is no database in %s", dir->path);
}

winnow_status wn_find_manifest(const wn_dir *dir, wn_manifest *manifest) {
    winnow_status status = wn_manifest_read(dir, manifest);
    if (status != WINNOW_CORRUPT)
        return status;
    wn_manifest_deinit(manifest);
    wn_listing listing;
    status = wn_manifest_list_files(dir, manifest, &listing);
    /* If it is listed, it is damaged, or another process has only just created it. */
    if (!status)
        status = wn_listing_find(&listing, WN_FILE_MANIFEST, 0)
                     ? wn_manifest_read(dir, manifest)
                     : explain_no_manifest(dir, &listing);
    free(listing.files);
    return status;
}

winnow_status wn_pin_manifest(const wn_dir *dir, wn_lock *lock, wn_manifest *manifest) {
    *manifest = (wn_manifest){0};
    wn_listing listing = {0};
    winnow_status status = wn_lock_for_reading(lock, dir);
    if (!status)
        status = wn_find_manifest(dir, manifest);
    if (!status) {
        wn_lock_keep_only(lock, manifest->generation, manifest->next_file_number);
        status = wn_manifest_list_files(dir, manifest, &listing);
    }
    if (!status)
        status = wn_manifest_check_current(dir, manifest, &listing);
    free(listing.files);
    return status == WINNOW_NOT_FOUND ? WINNOW_IO : status;
}
