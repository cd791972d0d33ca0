#include "version/files.h"

#include <stdlib.h>

static int by_number(const void *left, const void *right) {
    uint64_t a = ((const wn_tracked_file *)left)->file.number;
    uint64_t b = ((const wn_tracked_file *)right)->file.number;
    return (a > b) - (a < b);
}

static const wn_tracked_file *find(const wn_file_list *list, const wn_tracked_file *file) {
    return list->count > 0 ? bsearch(file, list->files, list->count, sizeof *file, by_number)
                           : NULL;
}

winnow_status wn_file_list_of(const wn_manifest *manifest, const wn_file_list *earlier,
                              wn_file_list *list) {
    *list =
        (wn_file_list){calloc(manifest->table_count + WN_LIVE_WALS + 1, sizeof *list->files), 0};
    if (!list->files)
        return wn_no_memory();
    for (wn_tracked_file file = {0}; wn_manifest_file(manifest, list->count, &file.file);) {
        const wn_tracked_file *known = earlier ? find(earlier, &file) : NULL;
        file.first_generation = known     ? known->first_generation
                                : earlier ? manifest->generation
                                          : 1;
        list->files[list->count++] = file;
    }
    qsort(list->files, list->count, sizeof *list->files, by_number);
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
