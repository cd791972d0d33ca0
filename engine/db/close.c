/* Closing puts every write on the disk and records the WAL's length, so that the next open can
 * tell any damage to it from a torn write. It does not flush. */
#include "db/db.h"
#include "db/jobs.h"

static winnow_status record_clean_close(winnow_db *db) {
    wn_version *version = wn_db_version(db);
    wn_update_heat(db, version);
    wn_version_release(version);
    winnow_status status =
        wn_catalog_change(db, &(wn_change){.closed_log_size = atomic_load(&db->wal.current->size)});
    return wn_is_out_of_space(status) ? WINNOW_OK : status; /* the writes are on the disk */
}

/* After a failure the WALs cannot be trusted, so their writes go to tables. If there is no room
 * for that, syncing the WALs is still worth a try, and is enough if room was all that lacked. */
static winnow_status rescue_writes(winnow_db *db) {
    if (atomic_load(&db->work.out_of_space))
        wn_log_failure(&db->options.logger, wn_drop_deleted_tables(db));
    winnow_status status = wn_flush(db, true);
    if (!status)
        return WINNOW_OK;
    bool logs_will_do = wn_is_out_of_space(status) && atomic_load(&db->work.out_of_space);
    wn_failure failure;
    wn_failure_keep(&failure, status);
    status = wn_wal_trim(&db->wal);
    return status || logs_will_do ? status : wn_failure_raise(&failure);
}

/* A WAL that has gone is made good from the memtable, but a failed sync is always reported. */
static winnow_status save_writes(winnow_db *db) {
    if (atomic_load(&db->work.failed) || wn_wal_check(&db->wal) != WINNOW_OK)
        return rescue_writes(db);
    winnow_status status = wn_wal_trim(&db->wal);
    return status ? status : record_clean_close(db);
}

/* An open table can be read after someone has deleted it, so this may be the first sign. */
static winnow_status check_files_in_place(winnow_db *db) {
    wn_stat stat;
    uint64_t range_tombstones = db->catalog.named.range_file;
    winnow_status status =
        range_tombstones > 0
            ? wn_dir_stat(&db->dir, wn_file_name(WN_FILE_RANGES, range_tombstones), &stat)
            : WINNOW_OK;
    wn_version *version = wn_db_version(db);
    for (size_t r = 0; r < version->count; r++) {
        const wn_run *run = version->runs[r].run;
        for (size_t i = 0; i < run->count && !status; i++)
            status = wn_dir_stat(&db->dir, run->tables[i].table->file.file.name, &stat);
    }
    wn_version_release(version);
    return status;
}

static winnow_status stop_writing(winnow_db *db) {
    wn_failure outcome;
    wn_failure_keep(&outcome, wn_work_stop(db));
    if (wn_is_out_of_space(outcome.status) && atomic_load(&db->work.out_of_space))
        outcome.status = WINNOW_OK; /* it lost nothing, and save_writes now tries again */
    winnow_status status = save_writes(db);
    if (!status)
        status = check_files_in_place(db);
    if (status)
        wn_failure_keep(&outcome, status);
    (void)wn_catalog_sweep(db);
    (void)wn_db_fill_reserve(db);
    return wn_failure_raise(&outcome);
}

winnow_status winnow_close(winnow_db *db) {
    if (!db)
        return WINNOW_OK;
    winnow_status status = wn_db_check_process(db);
    if (status)
        return status;
    size_t cursors = atomic_load(&db->cursor_count);
    size_t snapshots = wn_snapshots_count(&db->snapshots);
    if (cursors > 0 || snapshots > 0)
        return wn_fail(WINNOW_INVALID, "cannot close %s: %zu cursors and %zu snapshots are open",
                       db->dir.path, cursors, snapshots);
    status = db->options.of[WN_OPTION_READ_ONLY] ? WINNOW_OK : stop_writing(db);
    wn_db_free(db);
    return status;
}
