/* Directories and files on a wn_fs, with statuses whose messages name the file.
 *
 * A new file is written under a draft name, and gets its own name only when it is complete. So what
 * a crash leaves unfinished can be told, by its name alone, from the files of other programs. */
#ifndef WINNOW_OS_FILE_H
#define WINNOW_OS_FILE_H

#include "base/bytes.h"
#include "os/descriptors.h"
#include "os/names.h"

/* Zeroed, it is closed. */
typedef struct {
    wn_fs *fs;
    wn_handle handle;
    char *path;       /* for messages only */
    wn_access access; /* of new files; a mode of 0 leaves theirs to the umask */
    bool salvaging;   /* an unreadable sector reads as garbage, for checksums to find */
} wn_dir;

/* With `create`, makes the directory (but not its parents) if it is missing. New files will have
 * the manifest's mode and owner; or the directory's owner, if there is no manifest or it is root's.
 */
WN_MUST_USE winnow_status wn_dir_open(wn_dir *dir, wn_fs *fs, const char *path, bool create);
void wn_dir_close(wn_dir *dir);

/* For a directory that will hold copies of `source`'s files: makes it and them no more readable
 * than the originals, and gives them the same owner unless the directory has one other than root.
 */
WN_MUST_USE winnow_status wn_dir_restrict_like(wn_dir *dir, const wn_dir *source);

WN_MUST_USE winnow_status wn_dir_sync(const wn_dir *dir);

/* Makes the directory's own name durable. */
WN_MUST_USE winnow_status wn_dir_sync_parent(const wn_dir *dir);

/* Takes the next number that no file of this type has, not even another program's. */
uint64_t wn_dir_take_number(const wn_dir *dir, wn_file_type type, _Atomic uint64_t *next);

/* WINNOW_CORRUPT if there is no such file. */
WN_MUST_USE winnow_status wn_dir_stat(const wn_dir *dir, wn_name name, wn_stat *stat);

/* Gives a finished draft its own name, in place of any file that has it. */
WN_MUST_USE winnow_status wn_dir_publish(const wn_dir *dir, wn_name name);

/* A missing file is no error. */
WN_MUST_USE winnow_status wn_dir_remove(const wn_dir *dir, wn_name name);

/* For files that nothing needs. One that stays behind is found again at the next open. */
void wn_dir_discard(const wn_dir *dir, wn_name name);

/* Fails with "cannot ACTION DIR/NAME: the system's reason". `name` may be NULL. */
winnow_status wn_fail_io(const wn_dir *dir, const char *name, const char *action, int error);

/* Fails with "DIR/NAME is damaged: WHAT". */
#define wn_fail_damaged(dir, name, what)                                                           \
    wn_fail(WINNOW_CORRUPT, "%s/%s is damaged: %s", (dir)->path, (name).text, (what))

/* Zeroed, it is closed. Its directory must outlive it. */
typedef struct {
    const wn_dir *dir;
    wn_handle handle;
    wn_name name;
    bool direct, is_draft;
} wn_file;

/* The engine opens only files that it knows must exist, so a missing one is WINNOW_CORRUPT, with
 * ENOENT as its cause. */
WN_MUST_USE winnow_status wn_file_open(wn_file *file, const wn_dir *dir, wn_name name,
                                       wn_open_mode mode);

/* Starts the draft of a new file. */
WN_MUST_USE winnow_status wn_file_create(wn_file *file, const wn_dir *dir, wn_name name);

/* Closes a draft, syncing it first if asked, for wn_dir_publish. A failure removes it. */
WN_MUST_USE winnow_status wn_file_finish(wn_file *file, bool sync);

/* Removes a draft that was not finished. */
void wn_file_close(wn_file *file);

/* Creates, writes and finishes a draft. */
WN_MUST_USE winnow_status wn_write_draft(const wn_dir *dir, wn_name name, winnow_slice bytes,
                                         bool sync);

/* Makes an empty file unless there is one. Needs no draft, and replaces nothing. */
WN_MUST_USE winnow_status wn_create_if_missing(const wn_dir *dir, wn_name name);

/* Copies the first `size` bytes of a file, and syncs the copy. */
WN_MUST_USE winnow_status wn_copy_file(const wn_dir *from, wn_name name, const wn_dir *to,
                                       wn_name new_name, uint64_t size);

/* For a file that will not change: a hard link where possible, else a copy. */
WN_MUST_USE winnow_status wn_share_file(const wn_dir *from, wn_name name, const wn_dir *to,
                                        wn_name new_name);

/* Reads up to `size` bytes, fewer only at the end of the file. *bytes points into `scratch`. */
WN_MUST_USE winnow_status wn_file_read_some(const wn_file *file, uint64_t offset, size_t size,
                                            winnow_buffer *scratch, winnow_slice *bytes);

/* The same, but a file that ends early is damaged. */
WN_MUST_USE winnow_status wn_file_read(const wn_file *file, uint64_t offset, size_t size,
                                       winnow_buffer *scratch, winnow_slice *bytes);

WN_MUST_USE winnow_status wn_file_write(const wn_file *file, uint64_t offset, winnow_slice bytes);
WN_MUST_USE winnow_status wn_file_stat(const wn_file *file, wn_stat *stat);
WN_MUST_USE winnow_status wn_file_size(const wn_file *file, uint64_t *size);
WN_MUST_USE winnow_status wn_file_truncate(const wn_file *file, uint64_t size);
WN_MUST_USE winnow_status wn_file_sync(const wn_file *file);

/* A file that has a descriptor only while it is being read, or has been lately. */
typedef struct {
    wn_file file;
    wn_pooled_descriptor descriptor;
} wn_pooled_file;

void wn_pooled_file_init(wn_pooled_file *pooled, const wn_dir *dir, wn_descriptor_pool *pool,
                         wn_name name);
void wn_pooled_file_deinit(wn_pooled_file *pooled);

/* Between these two, pooled->file is open. Hold one file at a time, briefly, and open no other. */
WN_MUST_USE winnow_status wn_pooled_file_acquire(wn_pooled_file *pooled);
void wn_pooled_file_release(wn_pooled_file *pooled);

enum {
    WN_MOST_READS_TOGETHER = 64
};

typedef struct {
    wn_pooled_file *file;
    uint64_t offset;
    winnow_slice bytes; /* the caller sets the size; the data stays NULL unless all of it is read */
} wn_extent;

/* Reads extents of one directory's files into `scratch`, overlapping the waits. It reports no
 * failure: the caller reads what is left by itself, and learns the reason then. */
void wn_pooled_files_read(wn_extent *extents, size_t count, winnow_buffer *scratch);

/* The unit in which a disk writes, loses or fails to read data. */
enum {
    WN_SECTOR_SIZE = 512
};

/* Whether drivers and checksumming file systems give this errno value for data that is gone. */
bool wn_is_bad_sector(int error);

#endif
