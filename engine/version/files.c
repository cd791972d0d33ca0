#include "version/files.h"

#include <stdlib.h>

static const wn_tracked_file *find(const wn_file_list *list, const wn_tracked_file *file) {
    return list->count > 0
               ? bsearch(file, list->files, list->count, sizeof *file, wn_compare_numbers)
               : NULL;
}

winnow_status wn_file_list_of(const wn_manifest *manifest, const wn_file_list *earlier,
                              wn_file_list *list) {
    size_t most = WN_LIVE_WALS + manifest->range_file_count + manifest->table_count;
    *list = (wn_file_list){calloc(most, sizeof *list->files), 0};
    if (!list->files)
        return wn_no_memory();
    for (wn_tracked_file file = {0}; wn_manifest_file(manifest, list->count, &file.file);) {
        const wn_tracked_file *known = earlier ? find(earlier, &file) : NULL;
        file.first_generation = known     ? known->first_generation
                                : earlier ? manifest->generation
                                          : 1;
        list->files[list->count++] = file;
    }
    qsort(list->files, list->count, sizeof *list->files, wn_compare_numbers);
    return WINNOW_OK;
}

static size_t count_of(const wn_obsolete_files *obsolete) {
    return obsolete->files.size / sizeof(wn_tracked_file);
}

void wn_obsolete_files_deinit(wn_obsolete_files *obsolete) {
    wn_tracked_file *files = obsolete->files.data;
    for (size_t i = 0; i < count_of(obsolete); i++)
        wn_table_release(files[i].file.table);
    winnow_buffer_free(&obsolete->files);
}

void wn_obsolete_files_add(wn_obsolete_files *obsolete, wn_tracked_file file) {
    wn_mutex_lock(&obsolete->lock);
    if (wn_buffer_append(&obsolete->files, &file, sizeof file) == WINNOW_OK && file.file.table)
        wn_table_retain(file.file.table);
    wn_mutex_unlock(&obsolete->lock);
}

void wn_obsolete_files_add_all(wn_obsolete_files *obsolete, const wn_file_list *from,
                               const wn_file_list *kept, uint64_t last_generation) {
    for (size_t i = 0; i < from->count; i++) {
        wn_tracked_file file = from->files[i];
        file.last_generation = last_generation;
        if (!find(kept, &file))
            wn_obsolete_files_add(obsolete, file);
    }
}

bool wn_files_purge(wn_obsolete_files *obsolete, const wn_dir *dir, const wn_lock *lock,
                    uint64_t durable_generation) {
    wn_mutex_lock(&obsolete->lock);
    wn_tracked_file *files = obsolete->files.data;
    size_t kept = 0;
    for (size_t i = 0; i < count_of(obsolete); i++) {
        wn_live_file file = files[i].file;
        if (files[i].last_generation >= durable_generation ||
            (file.table && !wn_refs_is_last(&file.table->refs)) ||
            wn_lock_is_pinned(lock, file.number, files[i].first_generation,
                              files[i].last_generation)) {
            files[kept++] = files[i];
            continue;
        }
        wn_table_release(file.table);
        if (file.type == WN_FILE_TABLE)
            wn_dir_discard(dir, wn_file_name(WN_FILE_FILTER, file.number));
        wn_dir_discard(dir, wn_file_name(file.type, file.number));
    }
    obsolete->files.size = kept * sizeof *files;
    wn_mutex_unlock(&obsolete->lock);
    return kept > 0;
}

/* ---- Finding ---- */

static void mark(wn_listing *listing, wn_file_type type, uint64_t number) {
    wn_listed_file *file = wn_listing_find(listing, type, number);
    if (file)
        file->named = true;
}

winnow_status wn_manifest_list_files(const wn_dir *dir, const wn_manifest *manifest,
                                     wn_listing *listing) {
    winnow_status status = wn_dir_list(dir, listing);
    if (manifest->generation > 0)
        mark(listing, WN_FILE_MANIFEST, 0);
    wn_live_file file;
    for (size_t i = 0; wn_manifest_file(manifest, i, &file); i++) {
        mark(listing, file.type, file.number);
        if (file.type == WN_FILE_TABLE)
            mark(listing, WN_FILE_FILTER, file.number);
    }
    return status ? status : wn_listing_identify(dir, listing);
}

/* WINNOW_OK if the WAL starts with a sound record, else WINNOW_NOT_FOUND. */
static winnow_status find_first_record(const wn_dir *dir, uint64_t number) {
    wn_wal_reader reader;
    wn_record record;
    winnow_status status = wn_wal_reader_open(&reader, dir, number);
    if (!status)
        status = wn_wal_read(&reader, &(uint64_t){WN_WAL_START}, &record);
    wn_wal_reader_close(&reader);
    return status == WINNOW_CORRUPT ? WINNOW_NOT_FOUND : status;
}

/* A WAL takes its first record only after a manifest that names it is on the disk. */
winnow_status wn_manifest_check_current(const wn_dir *dir, const wn_manifest *manifest,
                                        const wn_listing *listing) {
    for (size_t i = 0; i < listing->count; i++) {
        const wn_listed_file *file = &listing->files[i];
        if (file->type != WN_FILE_WAL || !file->ours || file->number < manifest->next_file_number)
            continue;
        winnow_status status = find_first_record(dir, file->number);
        if (status == WINNOW_NOT_FOUND)
            continue;
        wn_manifest now = {0}; /* a live writer may have replaced it since it was read */
        if (!status)
            status = wn_manifest_read(dir, &now);
        if (!status && now.generation == manifest->generation)
            status = wn_fail(WINNOW_CORRUPT, "%s/MANIFEST is out of date: %s holds later writes",
                             dir->path, file->name.text);
        wn_manifest_deinit(&now);
        return status;
    }
    return WINNOW_OK;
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
