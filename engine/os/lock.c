#include "os/lock.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    WRITER_BYTE = 0,
    FIRST_GENERATION = 1,
    TO_THE_END = 0,
    /* Of the directory. Linux has no higher process id. */
    STATS_BYTE = 1,
    FIRST_PID_BYTE = 2,
    PID_LIMIT = 1 << 22
};

#define FIRST_FILE_BYTE (WN_MAX_FILE_NUMBER + 1)

static int set_lock(const wn_file *file, wn_lock_mode mode, uint64_t first, uint64_t count) {
    return file->dir->fs->lock(file->dir->fs, file->handle, mode, first, count);
}

static bool is_held(const wn_dir *dir, uint64_t first, uint64_t count) {
    return dir->fs->lock(dir->fs, dir->handle, WN_LOCK_TEST, first, count) == EAGAIN;
}

/* A lock that belongs to a handle has no process id, hence the search for the byte. */
uint32_t wn_lock_writer_pid(const wn_dir *dir) {
    if (!is_held(dir, FIRST_PID_BYTE, PID_LIMIT))
        return 0;
    uint32_t pid = 0;
    for (uint32_t half = PID_LIMIT / 2; half > 0; half /= 2)
        pid += is_held(dir, FIRST_PID_BYTE + pid, half) ? 0 : half;
    return is_held(dir, FIRST_PID_BYTE + pid, 1) ? pid : 0; /* it may have ended meanwhile */
}

static winnow_status checked(const wn_file *file, int error) {
    const wn_dir *dir = file->dir;
    if (error != EAGAIN)
        return error ? wn_fail_io(dir, file->name.text, "lock", error) : WINNOW_OK;
    uint32_t pid = wn_lock_writer_pid(dir);
    if (pid == 0)
        return wn_fail(WINNOW_LOCKED, "%s is locked: another handle has it open for writing",
                       dir->path);
    return wn_fail(WINNOW_LOCKED,
                   "%s is locked: another handle has it open for writing (pid %" PRIu32 ")",
                   dir->path, pid);
}

/* Closing is not enough: a child that the host has just spawned may share the descriptor. */
static void unlock_and_close(wn_file *file) {
    if (file->dir)
        (void)set_lock(file, WN_LOCK_RELEASE, 0, TO_THE_END);
    wn_file_close(file);
}

static winnow_status lock_file(wn_file *file, const wn_dir *dir) {
    wn_name name = wn_file_name(WN_FILE_LOCK, 0);
    winnow_status status = wn_create_if_missing(dir, name);
    if (!status)
        status = wn_file_open(file, dir, name, WN_OPEN_WRITE_TO_LOCK);
    return status ? status : checked(file, set_lock(file, WN_LOCK_EXCLUSIVE, WRITER_BYTE, 1));
}

/* A directory cannot be opened for writing, and so takes only shared locks. The writer takes one,
 * and then looks for another's. Where directories cannot be locked, the file has to do. */
static winnow_status lock_directory(wn_file *file, const wn_dir *dir) {
    winnow_status status = wn_file_open(file, dir, (wn_name){"."}, WN_OPEN_DIR_TO_LOCK);
    if (!status && set_lock(file, WN_LOCK_SHARED, WRITER_BYTE, 1) == 0 &&
        set_lock(file, WN_LOCK_TEST, WRITER_BYTE, 1) == EAGAIN)
        return checked(file, EAGAIN);
    return status;
}

/* A copy that was made with hard links shares the lock file, and would be locked with this one. */
static winnow_status unshare_lock_file(wn_file *file, const wn_dir *dir) {
    wn_stat stat;
    winnow_status status = wn_file_stat(file, &stat);
    if (status || stat.links < 2 || set_lock(file, WN_LOCK_TEST, FIRST_GENERATION, TO_THE_END) != 0)
        return status;
    status = wn_dir_remove(dir, file->name);
    unlock_and_close(file);
    return status ? status : lock_file(file, dir);
}

winnow_status wn_lock_for_writing(wn_lock *lock, const wn_dir *dir) {
    *lock = (wn_lock){0};
    winnow_status status = lock_file(&lock->file, dir);
    if (!status)
        status = lock_directory(&lock->directory, dir);
    if (!status)
        status = unshare_lock_file(&lock->file, dir);
    if (!status) /* only messages need it */
        (void)set_lock(&lock->directory, WN_LOCK_SHARED, FIRST_PID_BYTE + (uint64_t)getpid(), 1);
    return status;
}

winnow_status wn_lock_out_readers(const wn_lock *lock) {
    int error = set_lock(&lock->file, WN_LOCK_EXCLUSIVE, 0, TO_THE_END);
    if (error == EAGAIN)
        return wn_fail(WINNOW_LOCKED, "%s is locked: another handle has it open for reading",
                       lock->file.dir->path);
    return checked(&lock->file, error);
}

winnow_status wn_lock_for_reading(wn_lock *lock, const wn_dir *dir) {
    *lock = (wn_lock){0};
    wn_file *file = &lock->file;
    winnow_status status =
        wn_file_open(file, dir, wn_file_name(WN_FILE_LOCK, 0), WN_OPEN_READ_TO_LOCK);
    if (status)
        return status == WINNOW_CORRUPT ? WINNOW_OK : status;
    return checked(file, set_lock(file, WN_LOCK_SHARED, FIRST_GENERATION, TO_THE_END));
}

bool wn_lock_has_writer(const wn_lock *lock) {
    return lock->file.dir && set_lock(&lock->file, WN_LOCK_TEST, WRITER_BYTE, 1) == EAGAIN;
}

winnow_status wn_lock_vouch_for_stats(const wn_lock *lock, bool good) {
    const wn_file *directory = &lock->directory;
    return checked(directory,
                   set_lock(directory, good ? WN_LOCK_SHARED : WN_LOCK_RELEASE, STATS_BYTE, 1));
}

bool wn_lock_stats_are_vouched_for(const wn_dir *dir) {
    return is_held(dir, STATS_BYTE, 1);
}

void wn_lock_keep_only(const wn_lock *lock, uint64_t generation, uint64_t next_file_number) {
    const wn_file *file = &lock->file;
    if (!file->dir)
        return;
    /* If these fail, more stays pinned than needs to be. */
    (void)set_lock(file, WN_LOCK_RELEASE, 0, generation);
    (void)set_lock(file, WN_LOCK_RELEASE, generation + 1, FIRST_FILE_BYTE - generation - 1);
    (void)set_lock(file, WN_LOCK_RELEASE, FIRST_FILE_BYTE + next_file_number, TO_THE_END);
}

bool wn_lock_is_pinned(const wn_lock *lock, uint64_t number, uint64_t first, uint64_t last) {
    return first <= last && set_lock(&lock->file, WN_LOCK_TEST, first, last - first + 1) != 0 &&
           set_lock(&lock->file, WN_LOCK_TEST, FIRST_FILE_BYTE + number, 1) != 0;
}

void wn_unlock(wn_lock *lock) {
    unlock_and_close(&lock->directory);
    unlock_and_close(&lock->file);
}
