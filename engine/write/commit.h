/* The commit path. Under the commit lock, a batch goes into the WAL, then into the memtable, and
 * then its sequence numbers are shown to readers. A synced write waits for the disk outside the
 * lock, so that writers share a sync (group commit). */
#ifndef WINNOW_WRITE_COMMIT_H
#define WINNOW_WRITE_COMMIT_H

#include "memtable/batch.h"
#include "write/expectations.h"
#include "write/stall.h"

typedef struct {
    wn_version_set *versions;
    wn_read_path *reads; /* for expectations */
    wn_scheduler *scheduler;
    wn_metrics *metrics;

    wn_mutex lock; /* guards the rest */
    wn_stall stall;
    winnow_batch single; /* for a put or delete on its own */
    bool last_put_had_no_room;
    bool may_reclaim; /* something was deleted since space was last reclaimed */
} wn_commit;

/* It takes the version set and the metrics from `reads`. */
void wn_commit_init(wn_commit *commit, wn_read_path *reads, wn_scheduler *scheduler);
void wn_commit_deinit(wn_commit *commit);

/* Commits `batch` or, if that is NULL, the single `write`. */
WN_MUST_USE winnow_status wn_commit_write(wn_commit *commit, const winnow_batch *batch,
                                          const wn_write *write, bool sync);

/* winnow.h has the contracts. */
WN_MUST_USE winnow_status wn_commit_sync(wn_commit *commit);
WN_MUST_USE winnow_status wn_commit_flush(wn_commit *commit);
WN_MUST_USE winnow_status wn_commit_settle(wn_commit *commit);

/* For an idle database: starts a flush if keys in the memtable have begun to expire, since only a
 * table gives their space back. It never waits, so a background job may call it. */
void wn_commit_flush_expired(wn_commit *commit);

/* WINNOW_OK if the database takes writes, after recovering it if need be. */
WN_MUST_USE winnow_status wn_commit_ready(wn_commit *commit);

/* WINNOW_INVALID if a bound is no key, or `from` is after `to`. */
WN_MUST_USE winnow_status wn_check_range(const wn_order *order, wn_bounds bounds);

/* Checks each range delete of a batch, and says whether they newly cover enough whole tables to be
 * worth an early flush. */
WN_MUST_USE winnow_status wn_check_range_deletes(wn_version_set *versions,
                                                 const winnow_batch *batch, bool *frees_tables);

#endif
