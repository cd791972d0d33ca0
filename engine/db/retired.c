#include "db/retired.h"

void wn_retired_init(wn_retired *retired) {
    pthread_mutex_init(&retired->lock, NULL);
}

static size_t count_of(const wn_retired *retired) {
    return retired->files.size / sizeof(wn_retired_file);
}

void wn_retired_deinit(wn_retired *retired) {
    wn_retired_file *files = retired->files.data;
    for (size_t i = 0; i < count_of(retired); i++)
        wn_table_release(files[i].table);
    winnow_buffer_free(&retired->files);
    pthread_mutex_destroy(&retired->lock);
}

void wn_retire(wn_retired *retired, wn_retired_file file) {
    pthread_mutex_lock(&retired->lock);
    if (wn_buffer_append(&retired->files, &file, sizeof file) == WINNOW_OK && file.table)
        wn_table_retain(file.table);
    pthread_mutex_unlock(&retired->lock);
}

static bool is_needed(const wn_retired_file *file, const wn_lock *lock, uint64_t durable_generation,
                      wn_wal *wal) {
    return file->last_generation >= durable_generation ||
           (file->type == WN_FILE_WAL && wn_wal_holds(wal, file->number)) ||
           (file->table && atomic_load(&file->table->refs) > 1) ||
           wn_lock_is_pinned(lock, file->number, wn_max(file->first_generation, 1),
                             file->last_generation);
}

bool wn_retired_sweep(wn_retired *retired, const wn_lock *lock, uint64_t durable_generation,
                      wn_wal *wal) {
    pthread_mutex_lock(&retired->lock);
    wn_retired_file *files = retired->files.data;
    size_t kept = 0;
    for (size_t i = 0; i < count_of(retired); i++) {
        if (is_needed(&files[i], lock, durable_generation, wal)) {
            files[kept++] = files[i];
            continue;
        }
        wn_table_release(files[i].table);
        if (files[i].type == WN_FILE_TABLE)
            wn_dir_discard(lock->file.dir, wn_file_name(WN_FILE_FILTER, files[i].number));
        wn_dir_discard(lock->file.dir, wn_file_name(files[i].type, files[i].number));
    }
    retired->files.size = kept * sizeof *files;
    pthread_mutex_unlock(&retired->lock);
    return kept > 0;
}
