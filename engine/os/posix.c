/* The real file system. Names are resolved from an open directory, so a later chdir by the host
 * does not move the database. */
#include "os/fs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

_Static_assert(WN_WORKING_DIR == AT_FDCWD, "handles are passed to the *at calls as they are");

static int outcome(int result) {
    return result < 0 ? errno : 0;
}

/* A write past RLIMIT_FSIZE raises SIGXFSZ, so it must never reach the kernel. Asking at every
 * write would double its cost; the limit is read when a file is opened for writing. */
static _Atomic uint64_t file_size_limit;

static uint64_t read_file_size_limit(void) {
    struct rlimit limit;
    uint64_t bytes = getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
    atomic_store_explicit(&file_size_limit, bytes, memory_order_relaxed);
    return bytes;
}

static int posix_open(wn_fs *fs, wn_handle dir, const char *name, wn_open_mode mode,
                      wn_handle *opened) {
    static const int flags[] = {
        [WN_OPEN_DIR] = O_RDONLY | O_DIRECTORY,          [WN_OPEN_READ] = O_RDONLY,
        [WN_OPEN_READ_DIRECT] = O_RDONLY | O_DIRECT,     [WN_OPEN_WRITE] = O_WRONLY,
        [WN_OPEN_CREATE] = O_WRONLY | O_CREAT | O_TRUNC, [WN_OPEN_LOCK] = O_RDWR | O_CREAT,
    };
    (void)fs;
    if (flags[mode] & O_WRONLY)
        read_file_size_limit();
    do {
        *opened = openat(dir, name, flags[mode] | O_CLOEXEC, 0666);
    } while (*opened < 0 && errno == EINTR);
    return outcome(*opened);
}

static int posix_close(wn_fs *fs, wn_handle handle) {
    (void)fs;
    int error = outcome(close(handle));
    return error == EINTR ? 0 : error;
}

static int posix_read(wn_fs *fs, wn_handle file, uint64_t offset, void *data, size_t size,
                      size_t *done) {
    (void)fs;
    ssize_t count;
    do {
        count = pread(file, data, size, (off_t)offset);
    } while (count < 0 && errno == EINTR);
    if (count < 0)
        return errno;
    *done = (size_t)count;
    return 0;
}

static int posix_write(wn_fs *fs, wn_handle file, uint64_t offset, const void *data, size_t size) {
    (void)fs;
    if (offset + size > atomic_load_explicit(&file_size_limit, memory_order_relaxed) &&
        offset + size > read_file_size_limit())
        return EFBIG;
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(file, (const char *)data + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (count == 0)
            return ENOSPC;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

static int posix_size(wn_fs *fs, wn_handle file, uint64_t *size) {
    (void)fs;
    struct stat status;
    if (fstat(file, &status) < 0)
        return errno;
    *size = (uint64_t)status.st_size;
    return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

static int posix_truncate(wn_fs *fs, wn_handle file, uint64_t size) {
    (void)fs;
    int error;
    do {
        error = outcome(ftruncate(file, (off_t)size));
    } while (error == EINTR);
    return error;
}

static int posix_sync(wn_fs *fs, wn_handle handle) {
    (void)fs;
    return outcome(fdatasync(handle));
}

/* Open-file-description locks: the classic kind vanish when any descriptor of the file closes. */
static int posix_lock(wn_fs *fs, wn_handle file, wn_lock_mode mode, uint64_t first,
                      uint64_t count) {
    static const short types[] = {[WN_LOCK_SHARED] = F_RDLCK,
                                  [WN_LOCK_EXCLUSIVE] = F_WRLCK,
                                  [WN_LOCK_RELEASE] = F_UNLCK,
                                  [WN_LOCK_TEST] = F_WRLCK};
    (void)fs;
    struct flock lock = {.l_type = types[mode],
                         .l_whence = SEEK_SET,
                         .l_start = (off_t)first,
                         .l_len = (off_t)count};
    if (fcntl(file, mode == WN_LOCK_TEST ? F_OFD_GETLK : F_OFD_SETLK, &lock) < 0)
        return errno == EACCES ? EAGAIN : errno;
    return mode == WN_LOCK_TEST && lock.l_type != F_UNLCK ? EAGAIN : 0;
}

static int posix_make_dir(wn_fs *fs, wn_handle dir, const char *path) {
    (void)fs;
    return outcome(mkdirat(dir, path, 0777));
}

static int posix_remove_dir(wn_fs *fs, wn_handle dir, const char *path) {
    (void)fs;
    return outcome(unlinkat(dir, path, AT_REMOVEDIR));
}

static int posix_remove(wn_fs *fs, wn_handle dir, const char *name) {
    (void)fs;
    return outcome(unlinkat(dir, name, 0));
}

static int posix_rename(wn_fs *fs, wn_handle from_dir, const char *from, wn_handle to_dir,
                        const char *to) {
    (void)fs;
    return outcome(renameat(from_dir, from, to_dir, to));
}

static int posix_link(wn_fs *fs, wn_handle from_dir, const char *from, wn_handle to_dir,
                      const char *to) {
    (void)fs;
    return outcome(linkat(from_dir, from, to_dir, to, AT_SYMLINK_FOLLOW));
}

static int posix_list(wn_fs *fs, wn_handle dir, void (*visit)(void *context, const char *name),
                      void *context) {
    wn_handle own; /* a listing moves its descriptor's position, and closes it */
    int error = posix_open(fs, dir, ".", WN_OPEN_DIR, &own);
    if (error)
        return error;
    DIR *listing = fdopendir(own);
    if (!listing) {
        error = errno;
        close(own);
        return error;
    }
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            break;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            visit(context, entry->d_name);
    }
    error = errno;
    closedir(listing);
    return error;
}

wn_fs *wn_posix_fs(void) {
    static wn_fs posix = {
        .open = posix_open,
        .close = posix_close,
        .read = posix_read,
        .write = posix_write,
        .size = posix_size,
        .truncate = posix_truncate,
        .sync = posix_sync,
        .lock = posix_lock,
        .make_dir = posix_make_dir,
        .remove_dir = posix_remove_dir,
        .remove = posix_remove,
        .rename = posix_rename,
        .link = posix_link,
        .list = posix_list,
    };
    return &posix;
}
