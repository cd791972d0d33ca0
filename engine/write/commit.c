#include "write/commit.h"

#include "os/thread.h"

/* Ahead of small synced writes the WAL is padded, a sixteenth of a memtable at most. */
enum {
    EXPIRED_FLUSH_DELAY = 60000, /* milliseconds */
    WAL_PADDING = 256 << 10,
    LARGEST_PADDED_BATCH = 4 << 10
};

/* It is rare for a flush to overtake a check of expectations. One that is overtaken this often is
 * slower than a memtable fills, and would never end unless other writers waited for it. */
enum {
    MOST_UNLOCKED_CHECKS = 3
};

void wn_commit_init(wn_commit *commit, wn_read_path *reads, wn_scheduler *scheduler) {
    wn_version_set *versions = reads->versions;
    wn_metrics *metrics = reads->metrics;
    *commit = (wn_commit){versions,
                          reads,
                          scheduler,
                          metrics,
                          WN_MUTEX(WN_COMMIT_LOCK),
                          .stall = {versions, scheduler, metrics, 0},
                          .may_reclaim = true}; /* the WAL that it opens with may hold deletes */
}

void wn_commit_deinit(wn_commit *commit) {
    winnow_buffer_free(&commit->single.bytes);
}

/* ---- With the lock held ---- */

static uint64_t last_sequence(const wn_commit *commit) {
    return atomic_load_explicit(&commit->versions->sequence, memory_order_relaxed);
}

static bool has_failed(const wn_commit *commit) {
    return atomic_load(&commit->scheduler->error.failed);
}

/* After a background error, this is where the database recovers. */
static winnow_status become_writable(wn_commit *commit) {
    return has_failed(commit) ? wn_scheduler_recover(commit->scheduler) : WINNOW_OK;
}

/* Hands the active memtable over to be flushed, unless it is empty or a background error comes. */
static winnow_status rotate_memtable(wn_commit *commit) {
    if (last_sequence(commit) == commit->versions->active_since)
        return WINNOW_OK;
    wn_stall_await_room(&commit->stall);
    if (has_failed(commit))
        return WINNOW_OK;
    winnow_status status = wn_version_set_rotate(commit->versions);
    if (!status)
        wn_scheduler_request_flush(commit->scheduler);
    return status;
}

static winnow_status make_room(wn_commit *commit, size_t bytes) {
    const wn_version_set *versions = commit->versions;
    /* The WAL counts too, because range tombstones that overlap take no memory. */
    uint64_t used =
        wn_max(wn_memtable_memory(versions->active.memtable) +
                   wn_range_tombstones_memory(versions->active.range_tombstones),
               atomic_load_explicit(&versions->wal->current->size, memory_order_relaxed));
    if (used < versions->config->memtable_size) {
        wn_stall_slow_down(&commit->stall, (double)used / (double)versions->config->memtable_size,
                           bytes);
        return WINNOW_OK;
    }
    winnow_status status = rotate_memtable(commit);
    return status ? status : wn_scheduler_report_error(commit->scheduler);
}

/* `reported` says whether the caller will return a failure to the user. */
static WN_NO_FRAME winnow_status append_to_wal(wn_commit *commit, winnow_slice batch, bool sync,
                                               bool reported) {
    wn_wal *wal = commit->versions->wal;
    const wn_config *config = commit->versions->config;
    if (sync && batch.size <= LARGEST_PADDED_BATCH)
        wn_wal_pad(wal, wn_min(WAL_PADDING, config->memtable_size / 16));
    uint64_t size = atomic_load_explicit(&wal->current->size, memory_order_relaxed);
    bool intact;
    winnow_status status = wn_wal_append(wal, last_sequence(commit) + 1, batch, &intact);
    if (status)
        return intact ? wn_log_failure(&config->logger, status)
                      : wn_scheduler_fail(commit->scheduler, status, false, reported);
    wn_metrics_add(commit->metrics, WN_WAL_BYTES_WRITTEN,
                   atomic_load_explicit(&wal->current->size, memory_order_relaxed) - size);
    return WINNOW_OK;
}

/* On a full disk, deletes go on while puts are refused: they may use up the reserve and overfill
 * the memtable, since nothing else can give the space back. */
static WN_NO_FRAME winnow_status log_batch(wn_commit *commit, const winnow_batch *batch, bool sync,
                                           wn_insertion *insertion, bool *frees_tables) {
    bool overfill = atomic_load(&commit->scheduler->error.out_of_space) && !batch->has_puts;
    winnow_status status = overfill ? WINNOW_OK : become_writable(commit);
    if (status || batch->bytes.size == 0)
        return status;
    if (batch->has_range_deletes)
        status = wn_check_range_deletes(commit->versions, batch, frees_tables);
    if (!status && batch->has_puts && atomic_load(&commit->versions->reserve_spent))
        status = wn_reserve_fill(commit->versions);
    if (!status && !overfill)
        status = make_room(commit, batch->bytes.size);
    if (status)
        return status;
    winnow_slice bytes = wn_buffer_slice(&batch->bytes);
    wn_insertion_begin(insertion, commit->versions->active.memtable, last_sequence(commit) + 1,
                       bytes);
    return append_to_wal(commit, bytes, sync, true);
}

/* Gives back the space of what was deleted. Returns whether that worked, and leaves winnow_error()
 * as it was. */
static bool reclaim_space(wn_commit *commit) {
    if (!commit->may_reclaim)
        return false;
    commit->may_reclaim = false;
    wn_failure before;
    wn_failure_keep(&before, WINNOW_IO);
    (void)wn_reserve_spend(commit->versions, true);
    bool reclaimed = wn_scheduler_reclaim(commit->scheduler);
    (void)wn_failure_raise(&before);
    return reclaimed;
}

/* For a batch that found the disk full. Returns whether it is worth another try. */
static bool find_space(wn_commit *commit, const winnow_batch *batch) {
    if (batch->has_puts)
        return reclaim_space(commit);
    return wn_reserve_spend(commit->versions, batch->has_range_deletes) ||
           atomic_load(&commit->scheduler->error.out_of_space);
}

static bool is_short_of_space(const wn_commit *commit) {
    return commit->last_put_had_no_room || atomic_load(&commit->versions->reserve_spent) ||
           atomic_load(&commit->scheduler->error.out_of_space);
}

static WN_NO_FRAME winnow_status commit_batch(wn_commit *commit, const winnow_batch *batch,
                                              bool sync) {
    bool frees_tables = false;
    wn_insertion insertion;
    winnow_status status = log_batch(commit, batch, sync, &insertion, &frees_tables);
    if (status && wn_is_out_of_space(status) && find_space(commit, batch))
        status = log_batch(commit, batch, sync, &insertion, &frees_tables);
    if (batch->has_puts)
        commit->last_put_had_no_room = status && wn_is_out_of_space(status);
    if (status || batch->bytes.size == 0)
        return status;
    bool had_expiry = atomic_load(&commit->versions->has_expiry);
    status = wn_version_set_insert(commit->versions, &insertion);
    if (status)
        return wn_scheduler_fail(commit->scheduler, status, false, true);
    wn_metrics_add(commit->metrics, WN_USER_BYTES_WRITTEN, batch->user_bytes);

    /* The write has committed, whatever becomes of the rest. Tables can be dropped only once a
     * range delete is flushed, which is then worth doing early. */
    commit->may_reclaim |= batch->has_deletes;
    if (!had_expiry && atomic_load(&commit->versions->has_expiry))
        wn_scheduler_wake_by(commit->scheduler, wn_now());
    if (batch->has_range_deletes && is_short_of_space(commit))
        (void)reclaim_space(commit);
    else if (frees_tables)
        (void)rotate_memtable(commit);
    return WINNOW_OK;
}

/* ---- Taking the lock. *sequence is what a sync must then reach. ---- */

static WN_NO_FRAME winnow_status commit_plainly(wn_commit *commit, const winnow_batch *batch,
                                                const wn_write *write, bool sync,
                                                uint64_t *sequence) {
    wn_mutex_lock(&commit->lock);
    winnow_status status = batch ? WINNOW_OK : wn_batch_add(&commit->single, write);
    if (!status)
        status = commit_batch(commit, batch ? batch : &commit->single, sync);
    *sequence = last_sequence(commit);
    winnow_batch_clear(&commit->single);
    wn_buffer_trim(&commit->single.bytes);
    wn_mutex_unlock(&commit->lock);
    return status;
}

static winnow_status commit_conditionally(wn_commit *commit, const winnow_batch *batch, bool sync,
                                          uint64_t *sequence) {
    winnow_status status = WINNOW_OK;
    bool overtaken = true;
    for (unsigned checks = 1; !status && overtaken; checks++) {
        wn_checked checked;
        status = wn_expectations_check(commit->reads, batch, &checked);
        if (status)
            break;
        wn_mutex_lock(&commit->lock);
        status = wn_expectations_recheck(commit->reads, batch, checked, &overtaken);
        if (overtaken && checks == MOST_UNLOCKED_CHECKS) {
            status = wn_expectations_check(commit->reads, batch, &checked);
            overtaken = false;
        }
        if (!status && !overtaken)
            status = commit_batch(commit, batch, sync);
        *sequence = last_sequence(commit);
        wn_mutex_unlock(&commit->lock);
    }
    if (status == WINNOW_CONFLICT)
        wn_metrics_add(commit->metrics, WN_CONFLICTS, 1);
    return status;
}

/* ---- The interface ---- */

winnow_status wn_commit_write(wn_commit *commit, const winnow_batch *batch, const wn_write *write,
                              bool sync) {
    uint64_t sequence = 0;
    winnow_status status = batch && batch->expectations.size > 0
                               ? commit_conditionally(commit, batch, sync, &sequence)
                               : commit_plainly(commit, batch, write, sync, &sequence);
    if (status || !sync)
        return status;
    status = wn_wal_sync(commit->versions->wal, sequence);
    return status ? wn_scheduler_fail(commit->scheduler, status, false, true) : WINNOW_OK;
}

winnow_status wn_commit_sync(wn_commit *commit) {
    wn_wal *wal = commit->versions->wal;
    uint64_t synced = atomic_load(&wal->synced);
    winnow_status status = wn_commit_write(commit, &(winnow_batch){0}, NULL, true);
    if (status)
        return status;
    if (atomic_load(&wal->synced) == synced) {
        status = wn_wal_check(wal);
        return status ? wn_scheduler_fail(commit->scheduler, status, false, true) : WINNOW_OK;
    }
    /* An empty record says that all those writes are synced, so that damage to them is never taken
     * for a torn tail. It is only a help. */
    wn_mutex_lock(&commit->lock);
    if (!has_failed(commit))
        (void)append_to_wal(commit, (winnow_slice){0}, true, false);
    wn_mutex_unlock(&commit->lock);
    return WINNOW_OK;
}

/* If `status` says that the disk is full, and deletes can make room, all is flushed, and well. */
static winnow_status reclaim_after(wn_commit *commit, winnow_status status) {
    if (!wn_is_out_of_space(status))
        return status;
    wn_mutex_lock(&commit->lock);
    bool reclaimed = reclaim_space(commit);
    wn_mutex_unlock(&commit->lock);
    return reclaimed ? WINNOW_OK : status;
}

winnow_status wn_commit_ready(wn_commit *commit) {
    wn_mutex_lock(&commit->lock);
    winnow_status status = become_writable(commit);
    wn_mutex_unlock(&commit->lock);
    return reclaim_after(commit, status);
}

winnow_status wn_commit_flush(wn_commit *commit) {
    wn_mutex_lock(&commit->lock);
    winnow_status status = become_writable(commit);
    if (!status)
        status = rotate_memtable(commit);
    wn_mutex_unlock(&commit->lock);
    if (!status) {
        wn_scheduler_await_flush(commit->scheduler);
        status = wn_scheduler_report_error(commit->scheduler);
    }
    return reclaim_after(commit, status);
}

void wn_commit_flush_expired(wn_commit *commit) {
    const wn_version_set *versions = commit->versions;
    if (!wn_mutex_try_lock(&commit->lock))
        return;
    const wn_memtable *memtable = versions->active.memtable;
    /* A few bytes can hide many in the tables, but are not worth a flush each time. */
    uint64_t patience =
        memtable->expiring_bytes >= wn_small_table(versions->config) ? 0 : EXPIRED_FLUSH_DELAY;
    uint64_t now = versions->config->clock();
    if (memtable->expiring_bytes > 0 && now >= patience &&
        memtable->first_expiry <= now - patience && wn_stall_has_room(&commit->stall))
        (void)rotate_memtable(commit);
    wn_mutex_unlock(&commit->lock);
}

winnow_status wn_commit_settle(wn_commit *commit) {
    winnow_status status = wn_commit_ready(commit);
    while (!status) {
        wn_scheduler_settle(commit->scheduler);
        status = wn_scheduler_report_error(commit->scheduler);
        if (!status)
            break;
        status = reclaim_after(commit, status);
    }
    return status;
}
