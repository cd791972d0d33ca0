/* Closing puts every write on the disk and records the WAL's length, so that the next open can tell
 * any damage to it from a torn write. It flushes only a long WAL. */
#include "db/db.h"

/* Every later open would replay the WAL. This much takes a few milliseconds, about as long as the
 * syncs of a flush. Less is left in the WAL, so that brief processes do not each make a table. */
#define LONGEST_WAL_KEPT WN_MIB

static winnow_status record_clean_close(winnow_db *db) {
    wn_budget_weigh(&db->budget);
    winnow_status status = wn_version_set_save(&db->versions, atomic_load(&db->wal.current->size));
    return wn_is_out_of_space(status) ? WINNOW_OK : status; /* the writes are on the disk */
}

/* After a failure the WAL cannot be trusted, so its writes go to tables. If there is no room for
 * that, syncing the WAL is still worth a try, and is enough if room was all that lacked. */
static winnow_status rescue_writes(winnow_db *db) {
    bool out_of_space = db->scheduler.error.out_of_space;
    db->flush_failure.status = WINNOW_OK; /* the last chance is worth a real try */
    winnow_status status = wn_recover(db, out_of_space);
    if (!status)
        return WINNOW_OK;
    bool wal_will_do = out_of_space && wn_is_out_of_space(status);
    wn_failure failure;
    wn_failure_keep(&failure, status);
    status = wn_wal_trim(&db->wal);
    return status || wal_will_do ? status : wn_failure_raise(&failure);
}

/* If someone has removed a WAL file, a flush saves its writes. A failed sync is always reported. */
static winnow_status save_writes(winnow_db *db) {
    if (db->scheduler.error.failed || wn_wal_check(&db->wal) != WINNOW_OK)
        return rescue_writes(db);
    /* If this fails, the WAL still has the writes. */
    if (wn_wal_bytes(&db->wal) > LONGEST_WAL_KEPT)
        wn_log_failure(&db->config.logger, wn_flush(&db->compactor, true));
    winnow_status status = wn_wal_trim(&db->wal);
    return status ? status : record_clean_close(db);
}

static winnow_status stop_writing(winnow_db *db) {
    wn_failure outcome;
    wn_failure_keep(&outcome, wn_scheduler_stop(&db->scheduler));
    wn_stop_publishing(db);
    if (db->scheduler.error.out_of_space)
        outcome.status = WINNOW_OK; /* it lost nothing, and save_writes now tries again */
    winnow_status status = save_writes(db);
    if (!status)
        status = wn_version_set_check_files(&db->versions);
    if (status)
        wn_failure_keep(&outcome, status);
    (void)wn_version_set_purge(&db->versions);
    (void)wn_reserve_fill(&db->versions);
    return wn_failure_raise(&outcome);
}

winnow_status winnow_close(winnow_db *db) {
    winnow_status status = db ? wn_db_check_process(db) : WINNOW_OK;
    if (!db || status)
        return status;
    size_t cursors = atomic_load(&db->reads.open_cursors);
    size_t snapshots = wn_snapshots_count(&db->versions.snapshots);
    if (cursors > 0 || snapshots > 0)
        return wn_fail(WINNOW_INVALID, "cannot close %s: %zu cursors and %zu snapshots are open",
                       db->dir.path, cursors, snapshots);
    status = db->config.read_only ? WINNOW_OK : stop_writing(db);
    wn_db_free(db);
    return status;
}
