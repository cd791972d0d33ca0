#include "os/lock.h"

#include <errno.h>

enum {
    WRITER_BYTE = 0,
    FIRST_GENERATION = 1,
    TO_THE_END = 0
};

#define FIRST_FILE_BYTE (WN_MAX_FILE_NUMBER + 1)

static int set_lock(const wn_file *lock, wn_lock_mode mode, uint64_t first, uint64_t count) {
    return lock->dir->fs->lock(lock->dir->fs, lock->handle, mode, first, count);
}

static winnow_status take(wn_file *lock, wn_lock_mode mode, uint64_t first, uint64_t count) {
    const wn_dir *dir = lock->dir;
    int error = set_lock(lock, mode, first, count);
    if (!error)
        return WINNOW_OK;
    wn_file_close(lock);
    if (error == EAGAIN)
        return wn_fail(WINNOW_LOCKED, "%s is locked: another handle has it open for writing",
                       dir->path);
    return wn_fail_io(dir, lock->name.text, "lock", error);
}

winnow_status wn_lock_for_writing(wn_file *lock, const wn_dir *dir) {
    winnow_status status = wn_file_open(lock, dir, wn_file_name(WN_FILE_LOCK, 0), WN_OPEN_LOCK);
    return status ? status : take(lock, WN_LOCK_EXCLUSIVE, WRITER_BYTE, 1);
}

winnow_status wn_lock_for_reading(wn_file *lock, const wn_dir *dir) {
    winnow_status status = wn_file_open(lock, dir, wn_file_name(WN_FILE_LOCK, 0), WN_OPEN_READ);
    if (status == WINNOW_CORRUPT)
        return WINNOW_OK;
    return status ? status : take(lock, WN_LOCK_SHARED, FIRST_GENERATION, TO_THE_END);
}

void wn_lock_keep_only(const wn_file *lock, uint64_t generation, uint64_t next_file_number) {
    if (!lock->dir)
        return;
    /* If these fail, more stays pinned than needs to be. */
    (void)set_lock(lock, WN_LOCK_RELEASE, 0, generation);
    (void)set_lock(lock, WN_LOCK_RELEASE, generation + 1, FIRST_FILE_BYTE - generation - 1);
    (void)set_lock(lock, WN_LOCK_RELEASE, FIRST_FILE_BYTE + next_file_number, TO_THE_END);
}

bool wn_lock_is_pinned(const wn_file *lock, uint64_t number, uint64_t first, uint64_t last) {
    return first <= last && set_lock(lock, WN_LOCK_TEST, first, last - first + 1) != 0 &&
           set_lock(lock, WN_LOCK_TEST, FIRST_FILE_BYTE + number, 1) != 0;
}

void wn_unlock(wn_file *lock) {
    /* Closing is not enough: a child that the host forked shares the descriptor, and its locks. */
    if (lock->dir)
        (void)set_lock(lock, WN_LOCK_RELEASE, 0, TO_THE_END);
    wn_file_close(lock);
}
