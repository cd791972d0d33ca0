/* The live logs, and how much of them is on the disk.
 *
 * Beside the current log there is always one other: the sealed memtable's, until its flush ends,
 * and then a spare that the flush made. So going on to the next log waits for nothing. One thread
 * at a time appends or rotates; any number sync. */
#ifndef WINNOW_LOG_JOURNAL_H
#define WINNOW_LOG_JOURNAL_H

#include "log/writer.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t sync_ended;
    wn_log *sealed, *current, *spare;
    uint64_t sealed_sequence;         /* the last write in `sealed` */
    _Atomic uint64_t written, synced; /* the last write in a log, and the last on the disk */
    _Atomic uint64_t syncs;
    bool syncing;
    wn_failure broken; /* a sync failed, and no later one of these files can be believed */
} wn_journal;

void wn_journal_init(wn_journal *journal);
void wn_journal_deinit(wn_journal *journal);

/* Starts afresh with these logs, which it retains. All up to `sequence` is on the disk. */
void wn_journal_reset(wn_journal *journal, wn_log *current, wn_log *spare, uint64_t sequence);

/* Seals the current log, and goes on in the spare. */
void wn_journal_rotate(wn_journal *journal);

/* The sealed log's writes are in tables now, and this is the next spare. */
void wn_journal_flushed(wn_journal *journal, wn_log *spare);

/* Appends a batch whose first write has `sequence`; an empty one records how much is synced. After
 * a failure, *intact says whether the log is durably as it was, and so may be appended to. */
WN_MUST_USE winnow_status wn_journal_append(wn_journal *journal, uint64_t sequence,
                                            winnow_slice batch, bool *intact);

/* All up to `sequence` has been appended. */
static inline void wn_journal_advance(wn_journal *journal, uint64_t sequence) {
    atomic_store_explicit(&journal->written, sequence, memory_order_release);
}

/* Returns once all up to `sequence` is on the disk. Callers that wait together share a sync. */
WN_MUST_USE winnow_status wn_journal_sync(wn_journal *journal, uint64_t sequence);

/* WINNOW_IO if someone has removed or replaced a live log. Every sync ends with this check. */
WN_MUST_USE winnow_status wn_journal_check(wn_journal *journal);

/* Whether the log of this number is one of the live ones. */
bool wn_journal_holds(wn_journal *journal, uint64_t number);

/* Cuts the current log back to its last record, and syncs. For the thread that appends. */
WN_MUST_USE winnow_status wn_journal_trim(wn_journal *journal);

uint64_t wn_journal_bytes(wn_journal *journal);

#endif
