/* The write path. Under one lock, a batch goes into the WAL, then into the memtable, and then its
 * sequence numbers are shown to readers. Syncing happens outside the lock, so writers share it. */
#ifndef WINNOW_DB_COMMIT_H
#define WINNOW_DB_COMMIT_H

#include "db/throttle.h"
#include "db/view.h"
#include "memtable/batch.h"

typedef struct {
    pthread_mutex_t lock;
    wn_unflushed active;
    uint64_t active_since; /* the last write before the active memtable's first */
    winnow_batch single;   /* for a put or delete on its own */
    wn_throttle throttle;
    bool last_put_had_no_room;
    bool may_reclaim; /* something was deleted since space was last reclaimed */
} wn_commit;

void wn_commit_init(wn_commit *commit);
void wn_commit_deinit(wn_commit *commit);

/* Takes up the active memtable of the current view, after an open or a recovery. */
void wn_commit_adopt_view(winnow_db *db);

/* If `status` says that the disk is full, and deletes can make room, flushes everything and returns
 * WINNOW_OK. Otherwise returns `status`. */
WN_MUST_USE winnow_status wn_commit_reclaim_after(winnow_db *db, winnow_status status);

/* WINNOW_OK if the database takes writes, after recovering it if need be. */
WN_MUST_USE winnow_status wn_commit_ready(winnow_db *db);

#endif
