#include "scheduler/scheduler.h"

#define RECHECK_INTERVAL WN_SECOND
#define WAKE_INTERVAL (50 * WN_MILLISECOND)

/* A forked child may read through its parent's handle, but must start no job on its files. */
static bool uses_pool(const wn_scheduler *scheduler) {
    return scheduler->thread_count > 0 && scheduler->fork_depth == wn_fork_depth() &&
           !scheduler->stopping;
}

/* ---- With the lock held. Those that run a job let go of it meanwhile. ---- */

/* Records this thread's last failure. The first one is kept, unless corruption follows it. */
static void record_error(wn_error_state *error, winnow_status status, bool wal_is_sound,
                         bool reported) {
    error->out_of_space =
        wal_is_sound && wn_is_out_of_space(status) && (error->out_of_space || !error->failed);
    if (!error->failed || (status == WINNOW_CORRUPT && error->failure.status != WINNOW_CORRUPT)) {
        wn_failure_keep(&error->failure, status);
        error->reported = false;
    }
    error->reported |= reported;
    error->failed = true;
}

/* Returns the error, if there is one, and notes that a caller has seen it. */
static winnow_status report_error(wn_error_state *error) {
    error->reported |= error->failed;
    return error->failed ? wn_failure_raise(&error->failure) : WINNOW_OK;
}

/* The part of every job that follows its work, and still runs without the lock. */
static bool clean_up(wn_scheduler *scheduler, winnow_status status) {
    wn_log_failure(&scheduler->jobs.logger, status);
    return scheduler->jobs.purge(scheduler->jobs.context);
}

static bool can_flush(const wn_scheduler *scheduler) {
    return scheduler->flush_due && !scheduler->flush_slot_busy && !scheduler->error.failed;
}

static bool can_compact(const wn_scheduler *scheduler) {
    return scheduler->compaction_due && !scheduler->compaction_slot_busy &&
           scheduler->waiting_for_exclusive == 0 && !scheduler->error.failed;
}

/* Tells those who wait, and hands the pool any job that can run now. */
static void announce_change(wn_scheduler *scheduler) {
    pthread_cond_broadcast(&scheduler->changed);
    if (!uses_pool(scheduler))
        return;
    if (can_flush(scheduler))
        wn_task_submit(
            scheduler->thread_count > 1 ? &scheduler->flush_task : &scheduler->compaction_task, 0);
    if (can_compact(scheduler))
        wn_task_submit(&scheduler->compaction_task, 0);
}

static void note_job_ended(wn_scheduler *scheduler, bool look_again) {
    if (look_again && !scheduler->will_recheck && uses_pool(scheduler)) {
        scheduler->will_recheck = true;
        scheduler->checked_sequence = atomic_load(scheduler->jobs.last_sequence);
        wn_task_submit(&scheduler->recheck_task, wn_now() + RECHECK_INTERVAL);
    }
    announce_change(scheduler);
}

static void note_flushed(wn_scheduler *scheduler) {
    scheduler->flush_due = false;
    scheduler->flushes_done++;
    scheduler->compaction_due = true;
}

static void run_flush(wn_scheduler *scheduler) {
    scheduler->flush_slot_busy = true;
    wn_mutex_unlock(&scheduler->lock);
    winnow_status status = scheduler->jobs.flush(scheduler->jobs.context);
    bool look_again = clean_up(scheduler, status);
    wn_mutex_lock(&scheduler->lock);
    scheduler->flush_slot_busy = false;
    if (status)
        record_error(&scheduler->error, status, true, false);
    else
        note_flushed(scheduler);
    note_job_ended(scheduler, look_again);
}

/* A job in the compaction slot calls this, without the lock. */
static void step_done(void *argument) {
    wn_scheduler *scheduler = argument;
    bool look_again = clean_up(scheduler, WINNOW_OK);
    wn_mutex_lock(&scheduler->lock);
    note_job_ended(scheduler, look_again);
    if (scheduler->thread_count == 1 && can_flush(scheduler))
        run_flush(scheduler);
    wn_mutex_unlock(&scheduler->lock);
}

wn_occasion wn_scheduler_occasion(wn_scheduler *scheduler, wn_activity activity) {
    return (wn_occasion){activity, &scheduler->closing, step_done, scheduler};
}

static void run_compaction(wn_scheduler *scheduler) {
    bool quiet = scheduler->quiet_sequence == atomic_load(scheduler->jobs.last_sequence);
    wn_occasion occasion =
        wn_scheduler_occasion(scheduler, scheduler->closing                 ? WN_WHILE_CLOSING
                                         : scheduler->settlers > 0 || quiet ? WN_WHILE_IDLE
                                                                            : WN_WHILE_WRITING);
    scheduler->compaction_slot_busy = true;
    scheduler->compaction_due = false;
    wn_mutex_unlock(&scheduler->lock);
    wn_work_left left = WN_NO_WORK;
    winnow_status status = scheduler->jobs.compact(scheduler->jobs.context, occasion, &left);
    bool look_again = clean_up(scheduler, status) || left == WN_NO_WORK_FOR_NOW;
    wn_mutex_lock(&scheduler->lock);
    scheduler->compaction_slot_busy = false;
    scheduler->compaction_due |= left == WN_MORE_WORK;
    if (status)
        record_error(&scheduler->error, status, true, false);
    note_job_ended(scheduler, look_again);
}

/* Both slots must be free. */
static winnow_status run_recovery(wn_scheduler *scheduler, bool short_of_space) {
    scheduler->flush_slot_busy = scheduler->compaction_slot_busy = true;
    wn_mutex_unlock(&scheduler->lock);
    winnow_status status = scheduler->jobs.recover(scheduler->jobs.context, short_of_space);
    bool look_again = clean_up(scheduler, status);
    wn_mutex_lock(&scheduler->lock);
    scheduler->flush_slot_busy = scheduler->compaction_slot_busy = false;
    if (!status) {
        scheduler->error.failed = scheduler->error.out_of_space = false;
        note_flushed(scheduler);
    } else if (scheduler->error.failed || !wn_is_out_of_space(status)) {
        /* Otherwise it found no room, has changed nothing, and writes may go on as they were. */
        record_error(&scheduler->error, status, true, true);
    }
    note_job_ended(scheduler, look_again);
    return status;
}

/* Returns whether there was a job to run. */
static bool run_job(wn_scheduler *scheduler) {
    if (can_flush(scheduler))
        run_flush(scheduler);
    else if (can_compact(scheduler))
        run_compaction(scheduler);
    else
        return false;
    return true;
}

/* One step of any wait. */
static void wait_or_work(wn_scheduler *scheduler) {
    if (scheduler->thread_count > 0 || !run_job(scheduler))
        pthread_cond_wait(&scheduler->changed, &scheduler->lock.mutex);
}

/* Hands the work to the pool or, without threads, does it. */
static void dispatch(wn_scheduler *scheduler) {
    announce_change(scheduler);
    while (scheduler->thread_count == 0 && run_job(scheduler))
        continue;
}

static void await_idle(wn_scheduler *scheduler) {
    while (scheduler->flush_slot_busy || scheduler->compaction_slot_busy ||
           (!scheduler->error.failed && (scheduler->flush_due || scheduler->compaction_due)))
        wait_or_work(scheduler);
}

/* ---- The pool's tasks. Each runs one job at most, so that no database starves. ---- */

static void flush_task(void *argument) {
    wn_scheduler *scheduler = argument;
    wn_mutex_lock(&scheduler->lock);
    if (can_flush(scheduler))
        run_flush(scheduler);
    wn_mutex_unlock(&scheduler->lock);
}

/* A database that may use only one thread does its flushes here too. */
static void compaction_task(void *argument) {
    wn_scheduler *scheduler = argument;
    wn_mutex_lock(&scheduler->lock);
    if (scheduler->thread_count == 1 && can_flush(scheduler))
        run_flush(scheduler);
    else if (can_compact(scheduler) && !scheduler->stopping)
        run_compaction(scheduler);
    wn_mutex_unlock(&scheduler->lock);
}

static void wake_task(void *argument) {
    wn_scheduler *scheduler = argument;
    wn_mutex_lock(&scheduler->lock);
    scheduler->compaction_due |= !scheduler->closing;
    announce_change(scheduler);
    wn_mutex_unlock(&scheduler->lock);
}

static void recheck_task(void *argument) {
    wn_scheduler *scheduler = argument;
    wn_mutex_lock(&scheduler->lock);
    scheduler->will_recheck = false;
    scheduler->quiet_sequence = scheduler->checked_sequence;
    wn_mutex_unlock(&scheduler->lock);
    wake_task(scheduler);
}

/* ---- The interface ---- */

void wn_scheduler_init(wn_scheduler *scheduler, wn_jobs jobs) {
    *scheduler = (wn_scheduler){.jobs = jobs,
                                .flush_task = {flush_task, scheduler, .urgent = true},
                                .compaction_task = {compaction_task, scheduler, .urgent = false},
                                .recheck_task = {recheck_task, scheduler, .urgent = false},
                                .wake_task = {wake_task, scheduler, .urgent = false},
                                .tick_task = {jobs.tick, jobs.context, .urgent = false},
                                .lock = WN_MUTEX(WN_SCHEDULER_LOCK),
                                .changed = PTHREAD_COND_INITIALIZER,
                                .quiet_sequence = UINT64_MAX};
}

winnow_status wn_scheduler_start(wn_scheduler *scheduler, size_t threads) {
    winnow_status status = threads > 0 ? wn_thread_pool_retain() : WINNOW_OK;
    if (status)
        return status;
    wn_mutex_lock(&scheduler->lock);
    scheduler->thread_count = threads;
    scheduler->fork_depth = wn_fork_depth();
    scheduler->compaction_due = true;
    dispatch(scheduler);
    wn_mutex_unlock(&scheduler->lock);
    return WINNOW_OK;
}

winnow_status wn_scheduler_stop(wn_scheduler *scheduler) {
    wn_mutex_lock(&scheduler->lock);
    scheduler->closing = true;
    await_idle(scheduler);
    scheduler->stopping = true;
    wn_mutex_unlock(&scheduler->lock);
    if (scheduler->thread_count > 0) {
        /* The tick goes first, since it may be setting another timer. */
        wn_task_withdraw(&scheduler->tick_task);
        wn_task_withdraw(&scheduler->wake_task);
        wn_task_withdraw(&scheduler->recheck_task);
        wn_task_withdraw(&scheduler->flush_task);
        wn_task_withdraw(&scheduler->compaction_task);
        wn_thread_pool_release();
    }
    return scheduler->error.reported ? WINNOW_OK : report_error(&scheduler->error);
}

void wn_scheduler_wake(wn_scheduler *scheduler) {
    wn_mutex_lock(&scheduler->lock);
    if (scheduler->thread_count > 0 && !scheduler->compaction_slot_busy &&
        wn_now() >= scheduler->woken_at + WAKE_INTERVAL) {
        scheduler->woken_at = wn_now();
        scheduler->compaction_due = true;
        dispatch(scheduler);
    }
    wn_mutex_unlock(&scheduler->lock);
}

void wn_scheduler_wake_by(wn_scheduler *scheduler, uint64_t deadline) {
    if (uses_pool(scheduler))
        wn_task_submit(&scheduler->wake_task, deadline);
}

void wn_scheduler_tick_by(wn_scheduler *scheduler, uint64_t deadline) {
    if (uses_pool(scheduler))
        wn_task_submit(&scheduler->tick_task, deadline);
}

void wn_scheduler_request_flush(wn_scheduler *scheduler) {
    wn_mutex_lock(&scheduler->lock);
    scheduler->flush_due = true;
    dispatch(scheduler);
    wn_mutex_unlock(&scheduler->lock);
}

void wn_scheduler_wait(wn_scheduler *scheduler, bool (*done)(const void *context),
                       const void *context) {
    wn_mutex_lock(&scheduler->lock);
    while (!scheduler->error.failed && !done(context))
        wait_or_work(scheduler);
    wn_mutex_unlock(&scheduler->lock);
}

void wn_scheduler_await_flush(wn_scheduler *scheduler) {
    wn_mutex_lock(&scheduler->lock);
    for (uint64_t wanted = scheduler->flushes_done + scheduler->flush_due;
         !scheduler->error.failed && scheduler->flushes_done < wanted;)
        wait_or_work(scheduler);
    wn_mutex_unlock(&scheduler->lock);
}

void wn_scheduler_settle(wn_scheduler *scheduler) {
    wn_mutex_lock(&scheduler->lock);
    scheduler->settlers++;
    scheduler->compaction_due = true;
    dispatch(scheduler);
    await_idle(scheduler);
    scheduler->settlers--;
    wn_mutex_unlock(&scheduler->lock);
}

winnow_status wn_scheduler_run_exclusive(wn_scheduler *scheduler,
                                         winnow_status (*job)(void *argument), void *argument) {
    wn_mutex_lock(&scheduler->lock);
    scheduler->waiting_for_exclusive++;
    while (scheduler->compaction_slot_busy)
        pthread_cond_wait(&scheduler->changed, &scheduler->lock.mutex);
    scheduler->waiting_for_exclusive--;
    wn_failure outcome;
    wn_failure_keep(&outcome, report_error(&scheduler->error));
    if (!outcome.status) {
        scheduler->compaction_slot_busy = true;
        wn_mutex_unlock(&scheduler->lock);
        wn_failure_keep(&outcome, job(argument));
        bool look_again = clean_up(scheduler, outcome.status);
        wn_mutex_lock(&scheduler->lock);
        scheduler->compaction_slot_busy = false;
        scheduler->compaction_due = true;
        note_job_ended(scheduler, look_again);
        dispatch(scheduler);
    }
    wn_mutex_unlock(&scheduler->lock);
    return wn_failure_raise(&outcome);
}

winnow_status wn_scheduler_report_error(wn_scheduler *scheduler) {
    wn_mutex_lock(&scheduler->lock);
    winnow_status status = report_error(&scheduler->error);
    wn_mutex_unlock(&scheduler->lock);
    return status;
}

bool wn_scheduler_last_error(wn_scheduler *scheduler, wn_failure *failure) {
    wn_mutex_lock(&scheduler->lock);
    *failure = scheduler->error.failure;
    bool stands = scheduler->error.failed;
    wn_mutex_unlock(&scheduler->lock);
    return stands;
}

winnow_status wn_scheduler_fail(wn_scheduler *scheduler, winnow_status status, bool wal_is_sound,
                                bool reported) {
    wn_mutex_lock(&scheduler->lock);
    record_error(&scheduler->error, status, wal_is_sound, reported);
    pthread_cond_broadcast(&scheduler->changed);
    wn_mutex_unlock(&scheduler->lock);
    return wn_log_failure(&scheduler->jobs.logger, status);
}

winnow_status wn_scheduler_recover(wn_scheduler *scheduler) {
    wn_mutex_lock(&scheduler->lock);
    await_idle(scheduler);
    wn_error_state *error = &scheduler->error;
    winnow_status status = error->reported && error->failure.status != WINNOW_CORRUPT
                               ? run_recovery(scheduler, error->out_of_space)
                               : report_error(error);
    wn_mutex_unlock(&scheduler->lock);
    return status;
}

bool wn_scheduler_reclaim(wn_scheduler *scheduler) {
    wn_mutex_lock(&scheduler->lock);
    await_idle(scheduler);
    bool reclaimed = (!scheduler->error.failed || scheduler->error.out_of_space) &&
                     !run_recovery(scheduler, true);
    if (reclaimed)
        dispatch(scheduler);
    wn_mutex_unlock(&scheduler->lock);
    return reclaimed;
}
