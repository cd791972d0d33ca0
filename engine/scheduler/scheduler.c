#include "scheduler/scheduler.h"

#include "os/thread.h"

#define RECHECK_INTERVAL WN_SECOND
#define WAKE_INTERVAL (50 * WN_MILLISECOND)

void wn_scheduler_init(wn_scheduler *scheduler, wn_jobs jobs) {
    *scheduler = (wn_scheduler){.jobs = jobs,
                                .lock = WN_MUTEX(WN_SCHEDULER_LOCK),
                                .changed = PTHREAD_COND_INITIALIZER,
                                .quiet_sequence = UINT64_MAX};
}

/* ---- With the lock held. Those that run a job let go of it meanwhile. ---- */

/* The part of every job that follows its work, and still runs without the lock. */
static bool clean_up(wn_scheduler *scheduler, winnow_status status) {
    wn_log_failure(&scheduler->jobs.logger, status);
    return scheduler->jobs.purge(scheduler->jobs.context);
}

static void note_job_ended(wn_scheduler *scheduler, bool look_again) {
    if (look_again && scheduler->recheck_at == 0) {
        scheduler->recheck_at = wn_now() + RECHECK_INTERVAL;
        scheduler->checked_sequence = atomic_load(scheduler->jobs.last_sequence);
    }
    pthread_cond_broadcast(&scheduler->changed);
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
        wn_error_state_record(&scheduler->error, status, true, false);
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
    if (scheduler->thread_count == 1 && scheduler->flush_due && !scheduler->flush_slot_busy &&
        !scheduler->error.failed)
        run_flush(scheduler);
    wn_mutex_unlock(&scheduler->lock);
}

wn_occasion wn_scheduler_occasion(wn_scheduler *scheduler, wn_activity activity) {
    return (wn_occasion){activity, step_done, scheduler};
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
    winnow_status status =
        scheduler->jobs.compact(scheduler->jobs.context, occasion, &scheduler->closing, &left);
    bool look_again = clean_up(scheduler, status) || left == WN_NO_WORK_FOR_NOW;
    wn_mutex_lock(&scheduler->lock);
    scheduler->compaction_slot_busy = false;
    scheduler->compaction_due |= left == WN_MORE_WORK;
    if (status)
        wn_error_state_record(&scheduler->error, status, true, false);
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
        wn_error_state_clear(&scheduler->error);
        note_flushed(scheduler);
    } else if (scheduler->error.failed || !wn_is_out_of_space(status)) {
        /* Otherwise it found no room, has changed nothing, and writes may go on as they were. */
        wn_error_state_record(&scheduler->error, status, true, true);
    }
    note_job_ended(scheduler, look_again);
    return status;
}

/* Returns whether there was a job to run. */
static bool run_job(wn_scheduler *scheduler) {
    if (scheduler->error.failed)
        return false;
    if (scheduler->flush_due && !scheduler->flush_slot_busy)
        run_flush(scheduler);
    else if (scheduler->compaction_due && !scheduler->compaction_slot_busy &&
             scheduler->waiting_for_exclusive == 0)
        run_compaction(scheduler);
    else
        return false;
    return true;
}

static void *work_until_stopped(void *argument) {
    wn_scheduler *scheduler = argument;
    wn_mutex_lock(&scheduler->lock);
    while (!scheduler->stopping) {
        if (run_job(scheduler))
            continue;
        if (scheduler->recheck_at == 0) {
            pthread_cond_wait(&scheduler->changed, &scheduler->lock.mutex);
        } else if (wn_now() < scheduler->recheck_at) {
            wn_wait_until(&scheduler->changed, &scheduler->lock.mutex, scheduler->recheck_at);
        } else {
            scheduler->recheck_at = 0;
            scheduler->quiet_sequence = scheduler->checked_sequence;
            scheduler->compaction_due = true;
        }
    }
    wn_mutex_unlock(&scheduler->lock);
    return NULL;
}

/* One step of any wait. */
static void wait_or_work(wn_scheduler *scheduler) {
    if (scheduler->thread_count > 0 || !run_job(scheduler))
        pthread_cond_wait(&scheduler->changed, &scheduler->lock.mutex);
}

/* Tells the threads that there is work, or with none, does it. */
static void dispatch(wn_scheduler *scheduler) {
    pthread_cond_broadcast(&scheduler->changed);
    while (scheduler->thread_count == 0 && run_job(scheduler))
        continue;
}

static void await_idle(wn_scheduler *scheduler) {
    while (scheduler->flush_slot_busy || scheduler->compaction_slot_busy ||
           (!scheduler->error.failed && (scheduler->flush_due || scheduler->compaction_due)))
        wait_or_work(scheduler);
}

/* ---- The interface ---- */

winnow_status wn_scheduler_start(wn_scheduler *scheduler, size_t threads) {
    winnow_status status = WINNOW_OK;
    wn_mutex_lock(&scheduler->lock);
    while (!status && scheduler->thread_count < wn_min(threads, WN_MOST_THREADS)) {
        status = wn_thread_start(&scheduler->threads[scheduler->thread_count], work_until_stopped,
                                 scheduler);
        scheduler->thread_count += !status;
    }
    scheduler->compaction_due = !status;
    dispatch(scheduler);
    wn_mutex_unlock(&scheduler->lock);
    return status;
}

winnow_status wn_scheduler_stop(wn_scheduler *scheduler) {
    wn_mutex_lock(&scheduler->lock);
    scheduler->closing = true;
    await_idle(scheduler);
    scheduler->stopping = true;
    pthread_cond_broadcast(&scheduler->changed);
    wn_mutex_unlock(&scheduler->lock);
    for (size_t i = 0; i < scheduler->thread_count; i++)
        pthread_join(scheduler->threads[i], NULL);
    return scheduler->error.reported ? WINNOW_OK : wn_error_state_report(&scheduler->error);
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
    wn_failure_keep(&outcome, wn_error_state_report(&scheduler->error));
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
    winnow_status status = wn_error_state_report(&scheduler->error);
    wn_mutex_unlock(&scheduler->lock);
    return status;
}

winnow_status wn_scheduler_peek_error(wn_scheduler *scheduler) {
    wn_mutex_lock(&scheduler->lock);
    winnow_status status =
        scheduler->error.failed ? wn_failure_raise(&scheduler->error.failure) : WINNOW_OK;
    wn_mutex_unlock(&scheduler->lock);
    return status;
}

winnow_status wn_scheduler_fail(wn_scheduler *scheduler, winnow_status status, bool wal_is_sound,
                                bool reported) {
    wn_mutex_lock(&scheduler->lock);
    wn_error_state_record(&scheduler->error, status, wal_is_sound, reported);
    pthread_cond_broadcast(&scheduler->changed);
    wn_mutex_unlock(&scheduler->lock);
    return wn_log_failure(&scheduler->jobs.logger, status);
}

winnow_status wn_scheduler_recover(wn_scheduler *scheduler) {
    wn_mutex_lock(&scheduler->lock);
    await_idle(scheduler);
    winnow_status status = wn_error_state_allows_recovery(&scheduler->error)
                               ? run_recovery(scheduler, scheduler->error.out_of_space)
                               : wn_error_state_report(&scheduler->error);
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
