#include "os/reserve.h"

#include <stdlib.h>

enum {
    SMALLEST_PART = 4096
};

void wn_reserve_init(wn_reserve *reserve, const wn_dir *dir) {
    *reserve = (wn_reserve){.dir = dir, .lock = WN_MUTEX(WN_RESERVE_LOCK)};
}

/* Zeros would take no room on a file system that compresses. The file is not synced: the kernel
 * sets its blocks aside at the write, and one that a power cut shortens is made again. */
static winnow_status write_noise(const wn_dir *dir, wn_name name, uint64_t size) {
    size_t count = size / sizeof(uint64_t);
    uint64_t *words = malloc(size);
    if (!words)
        return wn_no_memory();
    for (uint64_t i = 0, state = size; i < count; i++)
        words[i] = state = state * 6364136223846793005U + 1442695040888963407U;
    winnow_status status = wn_write_draft(dir, name, wn_slice(words, count * sizeof *words), false);
    free(words);
    return status ? status : wn_dir_publish(dir, name);
}

winnow_status wn_reserve_fill(wn_reserve *reserve, uint64_t size) {
    wn_name name = wn_file_name(WN_FILE_RESERVE, 0);
    wn_stat stat;
    wn_mutex_lock(&reserve->lock);
    bool present = wn_dir_stat(reserve->dir, name, &stat) == WINNOW_OK;
    /* A file that has a second link would free nothing. */
    bool will_do = present && stat.links == 1 && stat.size > size / 2 && stat.size < 2 * size;
    winnow_status status = will_do ? WINNOW_OK : write_noise(reserve->dir, name, size);
    bool spent = wn_is_out_of_space(status) && (!present || atomic_load(&reserve->spent));
    /* Part of it is better than none, and another program may soon take what is left. */
    for (uint64_t part = size / 2; spent && !present && part >= SMALLEST_PART; part /= 2)
        present = write_noise(reserve->dir, name, part) == WINNOW_OK;
    atomic_store(&reserve->spent, spent);
    wn_mutex_unlock(&reserve->lock);
    return spent ? status : WINNOW_OK;
}

bool wn_reserve_spend(wn_reserve *reserve) {
    const wn_dir *dir = reserve->dir;
    wn_mutex_lock(&reserve->lock);
    int error = dir->fs->remove(dir->fs, dir->handle, wn_file_name(WN_FILE_RESERVE, 0).text);
    atomic_store(&reserve->spent, true);
    wn_mutex_unlock(&reserve->lock);
    return !error;
}
