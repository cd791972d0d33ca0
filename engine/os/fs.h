/* The file system, as the engine sees it. Every file access goes through one of these, so tests
 * can cut the power or fail any call. The engine itself uses the wrappers in os/file.h.
 *
 * Calls return 0 or an errno value, and may come from any thread. */
#ifndef WINNOW_OS_FS_H
#define WINNOW_OS_FS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An open file or directory. */
typedef int wn_handle;

/* As a directory: the one that a user's relative paths start from. */
enum {
    WN_WORKING_DIR = -100
};

typedef enum {
    WN_OPEN_DIR,
    WN_OPEN_READ,
    WN_OPEN_READ_DIRECT,    /* past the page cache; EINVAL where that cannot be done */
    WN_OPEN_WRITE,          /* an existing file, for reading too */
    WN_OPEN_CREATE,         /* a new file, with the process's default rights; EEXIST if taken */
    WN_OPEN_CREATE_PRIVATE, /* the same, but only its owner may use it until set_access */
    /* Like _DIR, _READ and _WRITE, for a handle that will hold locks. A child that the host forks
     * does not inherit it, so the locks end with this process. */
    WN_OPEN_DIR_TO_LOCK,
    WN_OPEN_READ_TO_LOCK,
    WN_OPEN_WRITE_TO_LOCK,
} wn_open_mode;

/* Who may use a file. */
typedef struct {
    uint32_t mode, owner, group;
} wn_access;

typedef struct {
    uint64_t size, inode, links;
    bool is_file;
    bool has_acl; /* of an open directory: its mode then overstates what its group may do */
    wn_access access;
} wn_stat;

typedef enum {
    WN_LOCK_SHARED,
    WN_LOCK_EXCLUSIVE,
    WN_LOCK_RELEASE,
    WN_LOCK_TEST, /* takes nothing: fails if another handle holds any of the bytes */
} wn_lock_mode;

/* What this process may still write, quotas apart. UINT64_MAX for no limit, or none known. */
typedef struct {
    uint64_t free_bytes, largest_file;
} wn_room;

/* One of several reads that are made together. */
typedef struct {
    wn_handle file;
    uint64_t offset;
    void *data;
    size_t size;
    size_t done; /* starts as 0, and stays so if the read fails */
} wn_read;

typedef struct wn_fs wn_fs;
struct wn_fs {
    /* With WN_OPEN_DIR, `name` may be a path, or ".." for the directory's parent. */
    int (*open)(wn_fs *fs, wn_handle dir, const char *name, wn_open_mode mode, wn_handle *opened);
    /* The handle is gone even when this fails. */
    int (*close)(wn_fs *fs, wn_handle handle);

    /* May be short; *done is 0 only at the end of the file. */
    int (*read)(wn_fs *fs, wn_handle file, uint64_t offset, void *data, size_t size, size_t *done);
    /* Overlaps the reads, and returns when all have ended. `direct` is how the files were opened.
     */
    void (*read_together)(wn_fs *fs, wn_read *reads, size_t count, bool direct);
    /* Writes everything, or fails having written any part. */
    int (*write)(wn_fs *fs, wn_handle file, uint64_t offset, const void *data, size_t size);
    /* Describes `name` in a directory or, if that is NULL, the handle's own file. */
    int (*stat)(wn_fs *fs, wn_handle handle, const char *name, wn_stat *stat);
    /* Sets the mode, and the owner and group as far as the process may. A group that cannot be
     * changed gets no more rights than others do. */
    int (*set_access)(wn_fs *fs, wn_handle handle, wn_access access);
    int (*truncate)(wn_fs *fs, wn_handle file, uint64_t size);
    /* Makes durable a file's bytes and size (but not its name), or a directory's entries. */
    int (*sync)(wn_fs *fs, wn_handle handle);
    /* Never waits: EAGAIN on a conflict. Locks belong to the handle. A `count` of 0 has no end. */
    int (*lock)(wn_fs *fs, wn_handle file, wn_lock_mode mode, uint64_t first, uint64_t count);

    int (*make_dir)(wn_fs *fs, wn_handle dir, const char *path);
    int (*remove_dir)(wn_fs *fs, wn_handle dir, const char *path);
    int (*remove)(wn_fs *fs, wn_handle dir, const char *name);
    /* Atomic; replaces `to`. */
    int (*rename)(wn_fs *fs, wn_handle from_dir, const char *from, wn_handle to_dir,
                  const char *to);
    int (*link)(wn_fs *fs, wn_handle from_dir, const char *from, wn_handle to_dir, const char *to);
    /* Visits every name but "." and "..". `visit` must not call the file system. */
    int (*list)(wn_fs *fs, wn_handle dir, void (*visit)(void *context, const char *name),
                void *context);
    /* Cannot fail. */
    wn_room (*room)(wn_fs *fs, wn_handle dir);
};

wn_fs *wn_posix_fs(void);

#endif
