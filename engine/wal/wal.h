/* The write-ahead log (WAL): its live files, and how much of them is on the disk.
 *
 * Each memtable has a WAL file. Beside the current one there is always one other: that of the
 * immutable memtable, until its flush ends, and then a spare that the flush made. So going on to
 * the next file waits for no sync.
 *
 * Syncs use group commit. The first writer that wants one leads it, outside the lock. Writers that
 * arrive meanwhile wait, and one of them then leads a single sync for them all.
 *
 * One thread at a time appends, pads, trims or rotates. Any number may sync. */
#ifndef WINNOW_WAL_WAL_H
#define WINNOW_WAL_WAL_H

#include "base/bytes.h"
#include "base/mutex.h"
#include "wal/record.h"

typedef struct {
    wn_refs refs;
    wn_file file;
    uint64_t number, inode;
    _Atomic uint64_t size; /* where the next record goes */
    uint64_t padded_to;    /* for the thread that appends */
} wn_wal_file;

/* A new, empty file, synced. Its name is durable after the directory's next sync. */
WN_MUST_USE winnow_status wn_wal_file_create(const wn_dir *dir, uint64_t number,
                                             wn_wal_file **wal_file);

/* Goes on with a file whose records end at `size`. */
WN_MUST_USE winnow_status wn_wal_file_reopen(const wn_dir *dir, uint64_t number, uint64_t size,
                                             wn_wal_file **wal_file);
void wn_wal_file_release(wn_wal_file *wal_file);

typedef struct {
    _Atomic uint64_t written, synced; /* the last write in a file, and the last on the disk */
    _Atomic uint64_t syncs;

    wn_mutex lock; /* guards the rest; the thread that appends reads `current` without it */
    pthread_cond_t sync_ended;
    wn_wal_file *previous, *current, *spare;
    uint64_t previous_sequence; /* the last write in `previous` */
    bool syncing;
    wn_failure broken; /* a sync failed, and no later one of these files can be believed */
} wn_wal;

void wn_wal_init(wn_wal *wal);
void wn_wal_deinit(wn_wal *wal);

/* Starts afresh with these files, which it retains. All up to `sequence` is on the disk. */
void wn_wal_reset(wn_wal *wal, wn_wal_file *current, wn_wal_file *spare, uint64_t sequence);

/* The current file becomes the previous one, and appends go to the spare. */
void wn_wal_rotate(wn_wal *wal);

/* The previous file's writes are in tables now, and this is the next spare. */
void wn_wal_flushed(wn_wal *wal, wn_wal_file *spare);

/* Writes `size` zeros ahead once the last ones are used up. A sync is about twice as fast when it
 * need not also record a longer file. */
void wn_wal_pad(wn_wal *wal, size_t size);

/* Appends a batch whose first write has `sequence`; an empty one records how much is synced. After
 * a failure, *intact says whether the file is durably as it was, and so may be appended to. */
WN_MUST_USE winnow_status wn_wal_append(wn_wal *wal, uint64_t sequence, winnow_slice batch,
                                        bool *intact);

/* Returns once all up to `sequence` is on the disk. */
WN_MUST_USE winnow_status wn_wal_sync(wn_wal *wal, uint64_t sequence);

/* WINNOW_IO if someone has removed or replaced a live file. Every sync ends with this check. */
WN_MUST_USE winnow_status wn_wal_check(wn_wal *wal);

/* Cuts the current file back to its last record, and syncs. */
WN_MUST_USE winnow_status wn_wal_trim(wn_wal *wal);

uint64_t wn_wal_bytes(wn_wal *wal);

#endif
