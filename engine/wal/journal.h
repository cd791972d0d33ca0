/* The live WALs, and how much of them is on the disk.
 *
 * Beside the current WAL there is always one other: the previous memtable's, until its flush ends,
 * and then a spare that the flush made. So going on to the next WAL waits for nothing. One thread
 * at a time appends or rotates; any number sync. */
#ifndef WINNOW_WAL_JOURNAL_H
#define WINNOW_WAL_JOURNAL_H

#include "wal/writer.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t sync_ended;
    wn_wal_file *previous, *current, *spare;
    uint64_t previous_sequence;       /* the last write in `previous` */
    _Atomic uint64_t written, synced; /* the last write in a WAL, and the last on the disk */
    _Atomic uint64_t syncs;
    bool syncing;
    wn_failure broken; /* a sync failed, and no later one of these files can be believed */
} wn_wal;

void wn_wal_init(wn_wal *wal);
void wn_wal_deinit(wn_wal *wal);

/* Starts afresh with these WALs, which it retains. All up to `sequence` is on the disk. */
void wn_wal_reset(wn_wal *wal, wn_wal_file *current, wn_wal_file *spare, uint64_t sequence);

/* Seals the current WAL, and goes on in the spare. */
void wn_wal_rotate(wn_wal *wal);

/* The previous WAL's writes are in tables now, and this is the next spare. */
void wn_wal_flushed(wn_wal *wal, wn_wal_file *spare);

/* Appends a batch whose first write has `sequence`; an empty one records how much is synced. After
 * a failure, *intact says whether the WAL is durably as it was, and so may be appended to. */
WN_MUST_USE winnow_status wn_wal_append(wn_wal *wal, uint64_t sequence, winnow_slice batch,
                                        bool *intact);

/* All up to `sequence` has been appended. */
static inline void wn_wal_advance(wn_wal *wal, uint64_t sequence) {
    atomic_store_explicit(&wal->written, sequence, memory_order_release);
}

/* Returns once all up to `sequence` is on the disk. Callers that wait together share a sync. */
WN_MUST_USE winnow_status wn_wal_sync(wn_wal *wal, uint64_t sequence);

/* WINNOW_IO if someone has removed or replaced a live WAL. Every sync ends with this check. */
WN_MUST_USE winnow_status wn_wal_check(wn_wal *wal);

/* Whether the WAL of this number is one of the live ones. */
bool wn_wal_holds(wn_wal *wal, uint64_t number);

/* Cuts the current WAL back to its last record, and syncs. For the thread that appends. */
WN_MUST_USE winnow_status wn_wal_trim(wn_wal *wal);

uint64_t wn_wal_bytes(wn_wal *wal);

#endif
