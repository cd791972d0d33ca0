/* Closing puts every write on the disk and records the log's length, so that the next open can
 * tell any damage to it from a torn write. It does not flush. */
#include "db/db.h"
#include "db/jobs.h"

static winnow_status record_clean_close(winnow_db *db) {
    winnow_status status = wn_journal_trim(&db->journal);
    if (status)
        return status;
    wn_version *version = wn_db_version(db);
    wn_update_heat(db, version);
    wn_version_release(version);
    return wn_catalog_change(
        db, &(wn_change){.closed_log_size = atomic_load(&db->journal.current->size)});
}

/* After a failure the logs cannot be trusted, so their writes go to tables. If there is no room
 * for that, syncing the logs is still worth a try. */
static winnow_status rescue_writes(winnow_db *db) {
    winnow_status status = wn_flush(db, true);
    if (!status)
        return WINNOW_OK;
    wn_failure failure;
    wn_failure_keep(&failure, status);
    status = wn_journal_sync(&db->journal, atomic_load(&db->views.sequence));
    return status ? status : wn_failure_raise(&failure);
}

static winnow_status stop_writing(winnow_db *db) {
    wn_failure unreported;
    wn_failure_keep(&unreported, wn_work_stop(db));
    winnow_status status =
        atomic_load(&db->work.failed) ? rescue_writes(db) : record_clean_close(db);
    (void)wn_catalog_sweep(db);
    return status ? status : wn_failure_raise(&unreported);
}

winnow_status winnow_close(winnow_db *db) {
    if (!db)
        return WINNOW_OK;
    size_t cursors = atomic_load(&db->cursor_count);
    size_t snapshots = wn_snapshots_count(&db->snapshots);
    if (cursors > 0 || snapshots > 0)
        return wn_fail(WINNOW_INVALID, "cannot close %s: %zu cursors and %zu snapshots are open",
                       db->dir.path, cursors, snapshots);
    winnow_status status = db->options.of[WN_OPTION_READ_ONLY] ? WINNOW_OK : stop_writing(db);
    wn_db_free(db);
    return status;
}
