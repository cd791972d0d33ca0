/* Appending to one log. One thread appends at a time; another may sync `file` meanwhile. */
#ifndef WINNOW_LOG_WRITER_H
#define WINNOW_LOG_WRITER_H

#include "base/refs.h"
#include "log/record.h"

typedef struct {
    wn_refs refs;
    wn_file file;
    uint64_t number, inode;
    _Atomic uint64_t size; /* where the next record goes; any thread may read it */
    uint64_t padded_to;
} wn_log;

/* A new, empty log, synced. Its name is durable after the directory's next sync. */
WN_MUST_USE winnow_status wn_log_create(const wn_dir *dir, uint64_t number, wn_log **log);

/* Goes on with a log whose records end at `size`. */
WN_MUST_USE winnow_status wn_log_reopen(const wn_dir *dir, uint64_t number, uint64_t size,
                                        wn_log **log);

wn_log *wn_log_retain(wn_log *log);
void wn_log_release(wn_log *log);

/* Hands the record to the kernel. After a failure, part of it may be in the file: trim the log
 * before appending again. */
WN_MUST_USE winnow_status wn_log_append(wn_log *log, const wn_record *record);

/* Writes `size` zeros ahead once the last ones are used up. A sync is about twice as fast
 * when it need not also record a longer file. */
void wn_log_pad(wn_log *log, size_t size);

/* WINNOW_IO unless the directory still has this file, whole, under its name. Writes to a file that
 * someone has deleted succeed, and so do syncs. */
WN_MUST_USE winnow_status wn_log_check_in_place(const wn_log *log);

/* Cuts off whatever follows the last record. The cut is durable after the next sync. */
WN_MUST_USE winnow_status wn_log_trim(wn_log *log);

#endif
