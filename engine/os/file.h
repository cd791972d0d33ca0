/* Directories and files on a wn_fs, with statuses whose messages name the file. */
#ifndef WINNOW_OS_FILE_H
#define WINNOW_OS_FILE_H

#include "base/bytes.h"
#include "os/fs.h"
#include "os/names.h"

/* Zeroed, it is closed. */
typedef struct {
    wn_fs *fs;
    wn_handle handle;
    char *path; /* for messages only */
} wn_dir;

/* With `create`, makes the directory (but not its parents) if it is missing. */
WN_MUST_USE winnow_status wn_dir_open(wn_dir *dir, wn_fs *fs, const char *path, bool create);
void wn_dir_close(wn_dir *dir);

WN_MUST_USE winnow_status wn_dir_sync(const wn_dir *dir);

/* Makes the directory's own name durable. */
WN_MUST_USE winnow_status wn_dir_sync_parent(const wn_dir *dir);

WN_MUST_USE winnow_status wn_dir_rename(const wn_dir *dir, wn_name from, wn_name to);

/* For files that nothing needs. One that stays behind is found again at the next open. */
void wn_dir_discard(const wn_dir *dir, wn_name name);

typedef struct {
    wn_file_type type;
    uint64_t number;
} wn_listed_file;

typedef struct {
    wn_listed_file *files; /* winnow's own, by number; free() them */
    size_t count;
    char foreign[64]; /* the start of one other name, or ""; lost+found is overlooked */
    bool leveldb;     /* the directory looks like LevelDB's or RocksDB's */
} wn_listing;

WN_MUST_USE winnow_status wn_dir_list(const wn_dir *dir, wn_listing *listing);
bool wn_listing_has(const wn_listing *listing, wn_file_type type);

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
    bool direct;
} wn_file;

/* The engine opens only files that it knows must exist, so a missing one is WINNOW_CORRUPT. */
WN_MUST_USE winnow_status wn_file_open(wn_file *file, const wn_dir *dir, wn_name name,
                                       wn_open_mode mode);

/* For a file whose contents no longer matter, or were synced. */
void wn_file_close(wn_file *file);

/* Ends a file that was being written, syncing first if asked. Closes it even on failure. */
WN_MUST_USE winnow_status wn_file_finish(wn_file *file, bool sync);

/* Reads up to `size` bytes, fewer only at the end of the file. *bytes points into `scratch`. */
WN_MUST_USE winnow_status wn_file_read_some(const wn_file *file, uint64_t offset, size_t size,
                                            winnow_buffer *scratch, winnow_slice *bytes);

/* The same, but a file that ends early is damaged. */
WN_MUST_USE winnow_status wn_file_read(const wn_file *file, uint64_t offset, size_t size,
                                       winnow_buffer *scratch, winnow_slice *bytes);

WN_MUST_USE winnow_status wn_file_write(const wn_file *file, uint64_t offset, winnow_slice bytes);
WN_MUST_USE winnow_status wn_file_size(const wn_file *file, uint64_t *size);
WN_MUST_USE winnow_status wn_file_truncate(const wn_file *file, uint64_t size);
WN_MUST_USE winnow_status wn_file_sync(const wn_file *file);

#endif
