/* The disk space that a database keeps back for the day the disk is full. */
#include "version/version_set.h"

#include <stdlib.h>

/* Zeros would take no room on a file system that compresses. The file is not synced: the kernel
 * sets its blocks aside at the write, and one that a power cut shortens is grown again. */
static winnow_status write_noise(const wn_file *file, uint64_t from, uint64_t to) {
    size_t count = (to - from) / sizeof(uint64_t) + 1;
    uint64_t *words = malloc(count * sizeof *words);
    if (!words)
        return wn_no_memory();
    for (uint64_t i = 0, state = to; i < count; i++)
        words[i] = state = state * 6364136223846793005U + 1442695040888963407U;
    winnow_status status = wn_file_write(file, from, wn_slice(words, to - from));
    free(words);
    return status;
}

static winnow_status resize(const wn_dir *dir, uint64_t from, uint64_t to) {
    wn_name name = wn_file_name(WN_FILE_RESERVE, 0);
    wn_file file = {0};
    winnow_status status = wn_create_if_missing(dir, name);
    if (!status)
        status = wn_file_open(&file, dir, name, WN_OPEN_WRITE);
    if (!status)
        status = to < from ? wn_file_truncate(&file, to) : write_noise(&file, from, to);
    wn_file_close(&file);
    return status;
}

/* 64 KiB is a few blocks for each small file that a flush makes. The part that grows with the data
 * covers the manifest, and tens of thousands of deletes. */
static uint64_t wanted_size(wn_version_set *set) {
    wn_version *version = wn_version_set_version(set);
    uint64_t bytes = version->totals.bytes;
    wn_version_release(version);
    return wn_min(64 * WN_KIB, 8 * set->config->memtable_size) + wn_min(bytes / 256, 4 * WN_MIB);
}

winnow_status wn_reserve_fill(wn_version_set *set) {
    const wn_dir *dir = set->tables->dir;
    wn_name name = wn_file_name(WN_FILE_RESERVE, 0);
    uint64_t size = wanted_size(set);
    wn_stat now;
    wn_mutex_lock(&set->reserve_lock);
    if (wn_dir_stat(dir, name, &now) != WINNOW_OK || now.links > 1) {
        wn_dir_discard(dir, name); /* if it is linked, it is also a copy's reserve */
        now.size = 0;
    }
    bool will_do = now.size >= size - size / 8 && now.size <= 2 * size;
    winnow_status status = will_do ? WINNOW_OK : resize(dir, now.size, size);
    bool full = wn_is_out_of_space(status);
    atomic_store(&set->reserve_spent, full);
    wn_mutex_unlock(&set->reserve_lock);
    return full ? status : WINNOW_OK;
}

/* The last resort. The filters in memory still serve, and the next open rebuilds the files. */
static bool remove_filter_files(wn_version_set *set, uint64_t wanted) {
    const wn_dir *dir = set->tables->dir;
    wn_version *version = wn_version_set_version(set);
    uint64_t freed = 0;
    for (wn_table_walk at = {0}; freed < wanted && wn_version_next_table(version, &at);) {
        wn_name name = wn_file_name(WN_FILE_FILTER, at.ref.table->meta.number);
        wn_stat stat;
        if (!wn_dir_stat(dir, name, &stat) && stat.links == 1 && !wn_dir_remove(dir, name))
            freed += stat.size;
    }
    wn_version_release(version);
    return freed > 0;
}

bool wn_reserve_spend(wn_version_set *set, bool all) {
    const wn_dir *dir = set->tables->dir;
    wn_failure before;
    wn_failure_keep(&before, WINNOW_IO);
    uint64_t half = wanted_size(set) / 2;
    uint64_t kept = all ? 0 : half;
    wn_stat now;
    wn_mutex_lock(&set->reserve_lock);
    bool freed = wn_dir_stat(dir, wn_file_name(WN_FILE_RESERVE, 0), &now) == WINNOW_OK &&
                 now.size > kept && resize(dir, now.size, kept) == WINNOW_OK;
    atomic_store(&set->reserve_spent, true);
    wn_mutex_unlock(&set->reserve_lock);
    freed = freed || (all && remove_filter_files(set, half));
    (void)wn_failure_raise(&before);
    return freed;
}
