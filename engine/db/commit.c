#include "db/commit.h"

#include "db/db.h"
#include "db/range_delete.h"
#include "os/thread.h"

#include <math.h>
#include <stdlib.h>

/* If the last flush is still running when the memtable is this full, writers begin to slow. */
#define FULL_ENOUGH_TO_SLOW 0.8

enum {
    LOG_PADDING = 256 << 10,
    LARGEST_PADDED_BATCH = 4 << 10
};

void wn_commit_init(wn_commit *commit) {
    pthread_mutex_init(&commit->lock, NULL);
    commit->may_reclaim = true; /* the WALs that it opens with may hold deletes */
}

void wn_commit_deinit(wn_commit *commit) {
    wn_unflushed_set(&commit->active, (wn_unflushed){0});
    winnow_buffer_free(&commit->single.bytes);
    pthread_mutex_destroy(&commit->lock);
}

void wn_commit_adopt_view(winnow_db *db) {
    wn_view *view = wn_views_current(&db->views);
    wn_unflushed_set(&db->commit.active, view->active);
    db->commit.active_since = view->version->sequence;
    wn_view_release(view);
}

/* ---- With the lock held ---- */

static uint64_t last_sequence(const winnow_db *db) {
    return atomic_load_explicit(&db->views.sequence, memory_order_relaxed);
}

/* After a failure, this is where the database recovers. */
static winnow_status become_writable(winnow_db *db) {
    if (!atomic_load(&db->work.failed))
        return WINNOW_OK;
    winnow_status status = wn_work_recover(db);
    if (!status)
        wn_commit_adopt_view(db);
    return status;
}

static winnow_status await_room(winnow_db *db) {
    if (!atomic_load(&db->work.flush_due) && atomic_load(&db->catalog.backlog) < 1)
        return WINNOW_OK;
    uint64_t start = wn_now();
    wn_log_event(&db->options.logger, WINNOW_EVENT_STALL, "writers wait for %s to catch up",
                 atomic_load(&db->work.flush_due) ? "a flush" : "compaction");
    winnow_status status = wn_work_await_room(db);
    wn_metrics_add(&db->metrics, WN_STALL_TIME, wn_now() - start);
    return status;
}

/* Hands the active memtable over to be flushed, and goes on with a new one and the spare WAL. */
static winnow_status seal(winnow_db *db) {
    wn_commit *commit = &db->commit;
    if (last_sequence(db) == commit->active_since)
        return WINNOW_OK;
    wn_memtable *fresh = NULL;
    wn_view *view = NULL;
    winnow_status status = await_room(db);
    if (!status)
        status = wn_memtable_new(db->tables.order, db->options.of[WN_OPTION_MEMTABLE_SIZE], &fresh);
    if (!status)
        status = wn_view_draft(&view);
    if (!status) {
        wn_wal_rotate(&db->wal);
        wn_unflushed_set(&commit->active, (wn_unflushed){fresh, NULL});
        commit->active_since = last_sequence(db);
        wn_views_begin(&db->views, view);
        wn_unflushed_set(&view->sealed, view->active);
        wn_unflushed_set(&view->active, commit->active);
        view->sealed_sequence = commit->active_since;
        wn_views_publish(&db->views, view);
    }
    wn_memtable_release(fresh);
    return status ? status : wn_work_request_flush(db);
}

/* Tables can be dropped only once a range delete is flushed, which is then worth doing early. */
static void flush_early(winnow_db *db) {
    if (seal(db) != WINNOW_OK)
        wn_work_unreport(&db->work);
}

/* Seals a full memtable; else slows the writer if background work is behind. */
static winnow_status make_room(winnow_db *db, size_t bytes) {
    wn_commit *commit = &db->commit;
    /* The WAL counts too, because range deletes that overlap take no memory. */
    uint64_t used = wn_max(wn_memtable_memory(commit->active.memtable) +
                               wn_range_tombstones_memory(commit->active.range_tombstones),
                           atomic_load_explicit(&db->wal.current->size, memory_order_relaxed));
    uint64_t limit = db->options.of[WN_OPTION_MEMTABLE_SIZE];
    if (used >= limit)
        return seal(db);

    double pressure = atomic_load_explicit(&db->catalog.backlog, memory_order_relaxed);
    if (atomic_load_explicit(&db->work.flush_due, memory_order_relaxed))
        pressure = fmax(pressure, ((double)used / (double)limit - FULL_ENOUGH_TO_SLOW) /
                                      (1 - FULL_ENOUGH_TO_SLOW));
    if (pressure > 0 && db->work.threaded)
        wn_metrics_add(&db->metrics, WN_STALL_TIME,
                       wn_throttle_pay(&commit->throttle, pressure, bytes));
    return WINNOW_OK;
}

static winnow_status append_to_wal(winnow_db *db, winnow_slice batch, unsigned flags) {
    wn_wal_file *log = db->wal.current;
    if (flags & WINNOW_SYNC && batch.size <= LARGEST_PADDED_BATCH)
        wn_wal_file_pad(log, wn_min(LOG_PADDING, db->options.of[WN_OPTION_MEMTABLE_SIZE] / 16));
    uint64_t size = atomic_load_explicit(&log->size, memory_order_relaxed);
    bool intact;
    winnow_status status = wn_wal_append(&db->wal, last_sequence(db) + 1, batch, &intact);
    if (!intact)
        return wn_work_fail(db, status);
    wn_log_failure(&db->options.logger, status);
    wn_metrics_add(&db->metrics, WN_LOG_BYTES_WRITTEN,
                   atomic_load_explicit(&log->size, memory_order_relaxed) - size);
    return status;
}

static winnow_status apply(winnow_db *db, const winnow_batch *batch) {
    wn_unflushed *active = &db->commit.active;
    uint64_t count = 0;
    wn_view *view = NULL;
    winnow_status status =
        wn_memtable_apply(active->memtable, &active->range_tombstones, last_sequence(db) + 1,
                          wn_buffer_slice(&batch->bytes), &count);
    if (!status && batch->has_range_deletes)
        status = wn_view_draft(&view);
    if (status)
        return wn_work_fail(db, status);
    uint64_t sequence = last_sequence(db) + count;
    wn_wal_advance(&db->wal, sequence);
    if (view) {
        wn_views_begin(&db->views, view);
        wn_unflushed_set(&view->active, *active);
        view->sequence = sequence;
        wn_views_publish(&db->views, view);
    }
    atomic_store_explicit(&db->views.sequence, sequence, memory_order_release);
    wn_metrics_add(&db->metrics, WN_USER_BYTES_WRITTEN, batch->user_bytes);
    return WINNOW_OK;
}

/* On a full disk, deletes go on while puts are refused: they may use up the reserve and overfill
 * the memtable, since nothing else can give the space back. */
static winnow_status log_batch(winnow_db *db, const winnow_batch *batch, unsigned flags,
                               bool *frees_tables) {
    bool overfill = atomic_load(&db->work.out_of_space) && !batch->has_puts;
    winnow_status status = overfill ? WINNOW_OK : become_writable(db);
    if (status || batch->bytes.size == 0)
        return status;
    if (batch->has_range_deletes)
        status = wn_check_range_deletes(db, batch, frees_tables);
    if (!status && batch->has_puts && atomic_load(&db->reserve.spent))
        status = wn_db_fill_reserve(db);
    if (!status && !overfill)
        status = make_room(db, batch->bytes.size);
    return status ? status : append_to_wal(db, wn_buffer_slice(&batch->bytes), flags);
}

/* Gives back the space of what was deleted. Returns whether that worked, and otherwise leaves
 * winnow_error() as it was. */
static bool reclaim_space(winnow_db *db) {
    if (!db->commit.may_reclaim)
        return false;
    db->commit.may_reclaim = false;
    wn_failure before;
    wn_failure_keep(&before, WINNOW_IO);
    bool reclaimed = wn_work_reclaim(db) == WINNOW_OK;
    if (reclaimed)
        wn_commit_adopt_view(db);
    (void)wn_failure_raise(&before);
    return reclaimed;
}

/* For a batch that found the disk full. Returns whether it is worth another try. */
static bool find_space(winnow_db *db, const winnow_batch *batch) {
    if (batch->has_puts)
        return reclaim_space(db);
    return wn_reserve_spend(&db->reserve) || atomic_load(&db->work.out_of_space);
}

static bool is_short_of_space(winnow_db *db) {
    return db->commit.last_put_had_no_room || atomic_load(&db->reserve.spent) ||
           atomic_load(&db->work.out_of_space);
}

static winnow_status commit_batch(winnow_db *db, const winnow_batch *batch, unsigned flags) {
    bool frees_tables = false;
    winnow_status status = log_batch(db, batch, flags, &frees_tables);
    if (status && wn_is_out_of_space(status) && find_space(db, batch))
        status = log_batch(db, batch, flags, &frees_tables);
    if (batch->has_puts)
        db->commit.last_put_had_no_room = status && wn_is_out_of_space(status);
    if (!status && batch->bytes.size > 0)
        status = apply(db, batch);
    if (status)
        return status;

    /* The write has committed, whatever becomes of the rest. A failure is left for a later call. */
    db->commit.may_reclaim |= batch->has_deletes;
    if (batch->has_range_deletes && is_short_of_space(db))
        (void)reclaim_space(db);
    else if (frees_tables)
        flush_early(db);
    return WINNOW_OK;
}

/* ---- The interface ---- */

static winnow_status begin_write(winnow_db *db, unsigned flags) {
    if (!db)
        return wn_fail(WINNOW_INVALID, "the database is NULL");
    if (flags & ~WINNOW_SYNC)
        return wn_fail(WINNOW_INVALID, "a write's flags are 0 or WINNOW_SYNC, not %u", flags);
    if (db->options.of[WN_OPTION_READ_ONLY])
        return wn_fail(WINNOW_INVALID, "%s is open read-only", db->dir.path);
    winnow_status status = wn_db_check_process(db);
    if (!status)
        pthread_mutex_lock(&db->commit.lock);
    return status;
}

/* Commits the batch unless `status` says that building it failed, and unlocks. */
static winnow_status end_write(winnow_db *db, const winnow_batch *batch, unsigned flags,
                               winnow_status status) {
    if (!status)
        status = commit_batch(db, batch, flags);
    uint64_t sequence = last_sequence(db);
    winnow_batch_clear(&db->commit.single);
    wn_buffer_trim(&db->commit.single.bytes);
    pthread_mutex_unlock(&db->commit.lock);
    if (status || !(flags & WINNOW_SYNC))
        return status;
    status = wn_wal_sync(&db->wal, sequence);
    return status ? wn_work_fail(db, status) : WINNOW_OK;
}

winnow_status winnow_put(winnow_db *db, winnow_slice key, winnow_slice value, unsigned flags) {
    winnow_status status = begin_write(db, flags);
    if (status)
        return status;
    winnow_batch *batch = &db->commit.single;
    return end_write(db, batch, flags, winnow_batch_put(batch, key, value));
}

winnow_status winnow_delete(winnow_db *db, winnow_slice key, unsigned flags) {
    winnow_status status = begin_write(db, flags);
    if (status)
        return status;
    winnow_batch *batch = &db->commit.single;
    return end_write(db, batch, flags, winnow_batch_delete(batch, key));
}

winnow_status winnow_delete_range(winnow_db *db, const winnow_slice *from, const winnow_slice *to,
                                  unsigned flags) {
    winnow_status status = begin_write(db, flags);
    if (status)
        return status;
    winnow_batch *batch = &db->commit.single;
    return end_write(db, batch, flags, winnow_batch_delete_range(batch, from, to));
}

winnow_status winnow_write(winnow_db *db, const winnow_batch *batch, unsigned flags) {
    winnow_status status = batch ? begin_write(db, flags) : wn_null_argument();
    return status ? status : end_write(db, batch, flags, WINNOW_OK);
}

winnow_status wn_commit_reclaim_after(winnow_db *db, winnow_status status) {
    if (!wn_is_out_of_space(status))
        return status;
    pthread_mutex_lock(&db->commit.lock);
    bool reclaimed = reclaim_space(db);
    pthread_mutex_unlock(&db->commit.lock);
    return reclaimed ? WINNOW_OK : status;
}

winnow_status wn_commit_ready(winnow_db *db) {
    winnow_status status = begin_write(db, 0);
    if (status)
        return status;
    status = become_writable(db);
    pthread_mutex_unlock(&db->commit.lock);
    return wn_commit_reclaim_after(db, status);
}

winnow_status winnow_sync(winnow_db *db) {
    if (!db)
        return wn_null_argument();
    if (db->options.of[WN_OPTION_READ_ONLY])
        return WINNOW_OK;
    uint64_t synced = atomic_load(&db->wal.synced);
    winnow_status status = winnow_write(db, &(winnow_batch){0}, WINNOW_SYNC);
    if (status)
        return status;
    if (atomic_load(&db->wal.synced) == synced) {
        status = wn_wal_check(&db->wal);
        return status ? wn_work_fail(db, status) : WINNOW_OK;
    }
    /* A mark lets recovery tell damage in all those writes from a torn tail. It is only a help. */
    pthread_mutex_lock(&db->commit.lock);
    if (!atomic_load(&db->work.failed) &&
        append_to_wal(db, (winnow_slice){0}, WINNOW_SYNC) != WINNOW_OK)
        wn_work_unreport(&db->work);
    pthread_mutex_unlock(&db->commit.lock);
    return WINNOW_OK;
}

winnow_status winnow_flush(winnow_db *db) {
    winnow_status status = begin_write(db, 0);
    if (status)
        return status;
    status = become_writable(db);
    if (!status)
        status = seal(db);
    uint64_t sequence = last_sequence(db);
    pthread_mutex_unlock(&db->commit.lock);
    return wn_commit_reclaim_after(db, status ? status : wn_work_await_flush(db, sequence));
}
