/* The real file system. Names are resolved from an open directory, so a later chdir by the host
 * does not move the database. */
#include "base/mutex.h"
#include "os/overlap.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

_Static_assert(WN_WORKING_DIR == AT_FDCWD, "handles are passed to the *at calls as they are");

static int outcome(int result) {
    return result < 0 ? errno : 0;
}

/* ---- Sharing the process's descriptors with the host ---- */

/* A host that has closed its standard streams may still print, and a file that took one of their
 * numbers would get the text. So those numbers are given to placeholders, which fail reads and
 * writes just as closed descriptors do. They stay: the host may dup2 over one at any moment, and
 * closing it then would close the host's file. */
static void occupy_standard_streams(void) {
    int placeholder;
    do {
        placeholder = open("/", O_PATH | O_CLOEXEC);
    } while (placeholder >= 0 && placeholder <= STDERR_FILENO);
    if (placeholder >= 0)
        close(placeholder);
}

static struct {
    wn_mutex lock; /* guards the rest */
    int *lock_handles;
    size_t lock_handle_count;
} process = {.lock = WN_MUTEX(WN_PROCESS_LOCK)};

static void lock_process(void) {
    wn_mutex_lock(&process.lock);
}

static void unlock_process(void) {
    wn_mutex_unlock(&process.lock);
}

/* A lock lasts until every copy of its descriptor is closed, a forked child's copies included. */
static void after_fork_in_child(void) {
    while (process.lock_handle_count > 0)
        close(process.lock_handles[--process.lock_handle_count]);
    unlock_process();
}

__attribute__((constructor(101))) static void watch_for_forks(void) {
    pthread_atfork(lock_process, unlock_process, after_fork_in_child);
}

static int open_at(wn_handle dir, const char *name, wn_open_mode mode, wn_handle *opened) {
    static const int flags[] = {
        [WN_OPEN_DIR] = O_RDONLY | O_DIRECTORY,
        [WN_OPEN_READ] = O_RDONLY,
        [WN_OPEN_READ_DIRECT] = O_RDONLY | O_DIRECT,
        [WN_OPEN_WRITE] = O_RDWR,
        [WN_OPEN_CREATE] = O_WRONLY | O_CREAT | O_EXCL,
        [WN_OPEN_CREATE_PRIVATE] = O_WRONLY | O_CREAT | O_EXCL,
        [WN_OPEN_DIR_TO_LOCK] = O_RDONLY | O_DIRECTORY,
        [WN_OPEN_READ_TO_LOCK] = O_RDONLY,
        [WN_OPEN_WRITE_TO_LOCK] = O_RDWR,
    };
    do {
        *opened = openat(dir, name, flags[mode] | O_CLOEXEC, mode == WN_OPEN_CREATE ? 0666 : 0600);
    } while (*opened < 0 && errno == EINTR);
    return outcome(*opened);
}

/* Runs under the process lock, so that no fork comes between opening the handle and listing it. */
static int open_to_lock(wn_handle dir, const char *name, wn_open_mode mode, wn_handle *opened) {
    int *handles = realloc(process.lock_handles, (process.lock_handle_count + 1) * sizeof *handles);
    if (!handles)
        return ENOMEM;
    process.lock_handles = handles;
    int error = open_at(dir, name, mode, opened);
    if (!error)
        handles[process.lock_handle_count++] = *opened;
    return error;
}

static int posix_open(wn_fs *fs, wn_handle dir, const char *name, wn_open_mode mode,
                      wn_handle *opened) {
    (void)fs;
    occupy_standard_streams();
    if (mode != WN_OPEN_DIR_TO_LOCK && mode != WN_OPEN_READ_TO_LOCK &&
        mode != WN_OPEN_WRITE_TO_LOCK)
        return open_at(dir, name, mode, opened);
    lock_process();
    int error = open_to_lock(dir, name, mode, opened);
    unlock_process();
    return error;
}

static int posix_close(wn_fs *fs, wn_handle handle) {
    (void)fs;
    lock_process();
    for (size_t i = 0; i < process.lock_handle_count; i++) {
        if (process.lock_handles[i] == handle)
            process.lock_handles[i] = process.lock_handles[--process.lock_handle_count];
    }
    if (process.lock_handle_count == 0) {
        free(process.lock_handles);
        process.lock_handles = NULL;
    }
    unlock_process();
    int error = outcome(close(handle));
    return error == EINTR ? 0 : error;
}

/* ---- Files ---- */

/* Growing a file past RLIMIT_FSIZE raises SIGXFSZ, which ends the process, and the limit can be
 * lowered at any moment. So every write asks first. glibc's getrlimit goes through prlimit, which
 * takes twice as long as the plain system call. */
static bool exceeds_size_limit(uint64_t size) {
    struct rlimit limit;
#if defined(SYS_getrlimit) && defined(__LP64__)
    return syscall(SYS_getrlimit, RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur;
#else
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur;
#endif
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
    if (exceeds_size_limit(offset + size))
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

/* It asks for no times. Once they have been seen, Linux gives the next write a fresh one, and the
 * sync that follows takes half as long again. */
static int posix_stat(wn_fs *fs, wn_handle handle, const char *name, wn_stat *stat) {
    (void)fs;
    const unsigned wanted =
        STATX_TYPE | STATX_MODE | STATX_NLINK | STATX_UID | STATX_GID | STATX_INO | STATX_SIZE;
    struct statx found;
    if (statx(handle, name ? name : "", name ? 0 : AT_EMPTY_PATH, wanted, &found) < 0)
        return errno;
    *stat = (wn_stat){.size = found.stx_size,
                      .inode = found.stx_ino,
                      .links = found.stx_nlink,
                      .is_file = S_ISREG(found.stx_mode),
                      .access = {found.stx_mode & ALLPERMS, found.stx_uid, found.stx_gid}};
    stat->has_acl = !name && S_ISDIR(found.stx_mode) &&
                    fgetxattr(handle, "system.posix_acl_access", NULL, 0) > 0;
    return 0;
}

static int posix_set_access(wn_fs *fs, wn_handle handle, wn_access access) {
    (void)fs;
    mode_t mode = access.mode;
    if (fchown(handle, access.owner, access.group) < 0 &&
        fchown(handle, (uid_t)-1, access.group) < 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    return outcome(fchmod(handle, mode));
}

static int posix_truncate(wn_fs *fs, wn_handle file, uint64_t size) {
    wn_stat now = {0};
    if (exceeds_size_limit(size) && (posix_stat(fs, file, NULL, &now) != 0 || size > now.size))
        return EFBIG;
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

static wn_room posix_room(wn_fs *fs, wn_handle dir) {
    (void)fs;
    wn_room room = {UINT64_MAX, UINT64_MAX};
    struct statvfs disk;
    struct rlimit limit;
    if (fstatvfs(dir, &disk) == 0 && disk.f_blocks > 0)
        room.free_bytes = (uint64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        room.largest_file = limit.rlim_cur;
    return room;
}

wn_fs *wn_posix_fs(void) {
    static wn_fs posix = {
        .open = posix_open,
        .close = posix_close,
        .read = posix_read,
        .read_together = wn_posix_read_together,
        .write = posix_write,
        .stat = posix_stat,
        .set_access = posix_set_access,
        .truncate = posix_truncate,
        .sync = posix_sync,
        .lock = posix_lock,
        .make_dir = posix_make_dir,
        .remove_dir = posix_remove_dir,
        .remove = posix_remove,
        .rename = posix_rename,
        .link = posix_link,
        .list = posix_list,
        .room = posix_room,
    };
    return &posix;
}
