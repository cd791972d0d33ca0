/* The public calls on a database. Each checks its arguments, and passes on to one part. */
#include "db/db.h"
#include "os/thread.h"

winnow_status wn_db_check_process(const winnow_db *db) {
    if (db->fork_depth == wn_fork_depth())
        return WINNOW_OK;
    return wn_fail(WINNOW_INVALID, "%s was opened before a fork, and belongs to the parent",
                   db->dir.path);
}

/* ---- Writing ---- */

static winnow_status check_writable(const winnow_db *db) {
    if (!db)
        return wn_fail(WINNOW_INVALID, "the database is NULL");
    if (db->config.read_only)
        return wn_fail(WINNOW_INVALID, "%s is open read-only", db->dir.path);
    return wn_db_check_process(db);
}

static winnow_status commit(winnow_db *db, const winnow_batch *batch, const wn_write *write,
                            unsigned flags) {
    if (flags & ~WINNOW_SYNC)
        return wn_fail(WINNOW_INVALID, "a write's flags are 0 or WINNOW_SYNC, not %u", flags);
    winnow_status status = check_writable(db);
    return status ? status : wn_commit_write(&db->commit, batch, write, flags & WINNOW_SYNC);
}

winnow_status winnow_put(winnow_db *db, winnow_slice key, winnow_slice value, unsigned flags) {
    return commit(db, NULL, &(wn_write){.kind = WN_VALUE, .key = key, .value = value}, flags);
}

winnow_status winnow_put_until(winnow_db *db, winnow_slice key, winnow_slice value,
                               uint64_t unix_ms, unsigned flags) {
    wn_write write = {.kind = WN_EXPIRING, .key = key, .value = value, .expiry = unix_ms};
    return commit(db, NULL, &write, flags);
}

winnow_status winnow_delete(winnow_db *db, winnow_slice key, unsigned flags) {
    return commit(db, NULL, &(wn_write){.kind = WN_TOMBSTONE, .key = key}, flags);
}

winnow_status winnow_delete_range(winnow_db *db, const winnow_slice *from, const winnow_slice *to,
                                  unsigned flags) {
    wn_write write = {.is_range = true,
                      .key = from ? *from : (winnow_slice){0},
                      .value = to ? *to : (winnow_slice){0},
                      .has_from = from != NULL,
                      .has_to = to != NULL};
    return commit(db, NULL, &write, flags);
}

winnow_status winnow_write(winnow_db *db, const winnow_batch *batch, unsigned flags) {
    return batch ? commit(db, batch, NULL, flags) : wn_null_argument();
}

winnow_status winnow_sync(winnow_db *db) {
    if (db && db->config.read_only)
        return WINNOW_OK;
    winnow_status status = check_writable(db);
    return status ? status : wn_commit_sync(&db->commit);
}

winnow_status winnow_health(winnow_db *db) {
    winnow_status status = db ? wn_db_check_process(db) : wn_null_argument();
    wn_failure failure;
    return !status && wn_scheduler_last_error(&db->scheduler, &failure) ? wn_failure_raise(&failure)
                                                                        : status;
}

/* ---- Reading ---- */

winnow_status winnow_get(winnow_db *db, const winnow_read *read, winnow_slice key,
                         winnow_buffer *value) {
    return wn_get(db ? &db->reads : NULL, read, key, value);
}

winnow_status winnow_multi_get(winnow_db *db, const winnow_read *read, size_t count,
                               const winnow_slice *keys, winnow_buffer *values,
                               winnow_status *found) {
    return wn_multi_get(db ? &db->reads : NULL, read, count, keys, values, found);
}

winnow_status winnow_explain(winnow_db *db, const winnow_read *read, winnow_slice key,
                             winnow_report **report) {
    return wn_explain(db ? &db->reads : NULL, read, key, report);
}

winnow_status winnow_explain_range(winnow_db *db, const winnow_read *read, winnow_report **report) {
    return wn_explain_range(db ? &db->reads : NULL, read, report);
}

winnow_status winnow_cursor_open(winnow_db *db, const winnow_read *read, winnow_cursor **cursor) {
    return wn_cursor_open(db ? &db->reads : NULL, read, cursor);
}

winnow_status winnow_snapshot_open(winnow_db *db, winnow_snapshot **snapshot) {
    return db && snapshot ? wn_snapshot_open(&db->reads, snapshot) : wn_null_argument();
}

winnow_status winnow_approximate_size(winnow_db *db, const winnow_slice *from,
                                      const winnow_slice *to, uint64_t *bytes) {
    if (!db || !bytes)
        return wn_null_argument();
    *bytes = 0;
    winnow_status status = wn_check_ordered(&db->tables);
    if (!status)
        status = wn_check_bounds((wn_bounds){from, to});
    if (status)
        return status;
    wn_version *version = wn_version_set_version(&db->versions);
    *bytes = wn_version_bytes_within(version, (wn_bounds){from, to});
    wn_version_release(version);
    return WINNOW_OK;
}

/* ---- Shaping the tree ---- */

winnow_status winnow_flush(winnow_db *db) {
    winnow_status status = check_writable(db);
    return status ? status : wn_commit_flush(&db->commit);
}

winnow_status winnow_settle(winnow_db *db) {
    if (db && db->config.read_only)
        return WINNOW_OK;
    winnow_status status = check_writable(db);
    if (status)
        return status;
    atomic_store(&db->compactor.optional_work_failed_in, 0); /* the cause may be gone */
    return wn_commit_settle(&db->commit);
}

/* The arguments of a job that runs in the compaction slot. */
typedef struct {
    winnow_db *db;
    wn_bounds bounds;
    const winnow_options *changes;
    bool dry_run;
} request;

static winnow_status compact_job(void *argument) {
    const request *asked = argument;
    wn_occasion occasion = wn_scheduler_occasion(&asked->db->scheduler, WN_WHILE_WRITING);
    return wn_compact_range(&asked->db->compactor, occasion, asked->bounds);
}

winnow_status winnow_compact(winnow_db *db, const winnow_slice *from, const winnow_slice *to) {
    request asked = {.db = db, .bounds = {from, to}};
    winnow_status status = db ? wn_check_range(db->tables.order, asked.bounds) : wn_null_argument();
    if (!status)
        status = winnow_flush(db);
    return status ? status : wn_scheduler_run_exclusive(&db->scheduler, compact_job, &asked);
}

static winnow_status refilter_job(void *argument) {
    const request *asked = argument;
    wn_budget_weigh(&asked->db->budget);
    return asked->dry_run ? WINNOW_OK : wn_budget_rebuild_all(&asked->db->budget, asked->changes);
}

winnow_status winnow_refilter(winnow_db *db, const winnow_options *options, unsigned flags,
                              winnow_report **report) {
    if (report)
        *report = NULL;
    if (!db)
        return wn_null_argument();
    if (flags & ~WINNOW_DRY_RUN)
        return wn_fail(WINNOW_INVALID, "a refilter's flags are 0 or WINNOW_DRY_RUN, not %u", flags);
    request asked = {.db = db, .changes = options, .dry_run = flags & WINNOW_DRY_RUN};
    winnow_status status = wn_check_ordered(&db->tables);
    if (!status && !db->config.read_only)
        status = wn_db_check_process(db);
    if (!status && !db->config.read_only && !asked.dry_run)
        status = wn_commit_ready(&db->commit);
    if (!status)
        status = wn_scheduler_run_exclusive(&db->scheduler, refilter_job, &asked);
    return status || !report ? status : wn_report_filters(db, options, asked.dry_run, report);
}
