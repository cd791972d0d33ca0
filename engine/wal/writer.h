/* Appending to one WAL. One thread appends at a time; another may sync `file` meanwhile. */
#ifndef WINNOW_WAL_WRITER_H
#define WINNOW_WAL_WRITER_H

#include "base/refs.h"
#include "wal/record.h"

typedef struct {
    wn_refs refs;
    wn_file file;
    uint64_t number, inode;
    _Atomic uint64_t size; /* where the next record goes; any thread may read it */
    uint64_t padded_to;
} wn_wal_file;

/* A new, empty WAL, synced. Its name is durable after the directory's next sync. */
WN_MUST_USE winnow_status wn_wal_file_create(const wn_dir *dir, uint64_t number, wn_wal_file **log);

/* Goes on with a WAL whose records end at `size`. */
WN_MUST_USE winnow_status wn_wal_file_reopen(const wn_dir *dir, uint64_t number, uint64_t size,
                                             wn_wal_file **log);

wn_wal_file *wn_wal_file_retain(wn_wal_file *log);
void wn_wal_file_release(wn_wal_file *log);

/* Hands the record to the kernel. After a failure, part of it may be in the file: trim the WAL
 * before appending again. */
WN_MUST_USE winnow_status wn_wal_file_append(wn_wal_file *log, const wn_record *record);

/* Writes `size` zeros ahead once the last ones are used up. A sync is about twice as fast
 * when it need not also record a longer file. */
void wn_wal_file_pad(wn_wal_file *log, size_t size);

/* WINNOW_IO unless the directory still has this file, whole, under its name. Writes to a file that
 * someone has deleted succeed, and so do syncs. */
WN_MUST_USE winnow_status wn_wal_file_check_in_place(const wn_wal_file *log);

/* Cuts off whatever follows the last record. The cut is durable after the next sync. */
WN_MUST_USE winnow_status wn_wal_file_trim(wn_wal_file *log);

#endif
