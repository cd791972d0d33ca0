#include "db/work.h"

#include "db/db.h"
#include "db/jobs.h"
#include "os/thread.h"

#define RECHECK_INTERVAL WN_SECOND
#define NUDGE_INTERVAL (50 * WN_MILLISECOND)

void wn_work_init(wn_work *work) {
    pthread_mutex_init(&work->lock, NULL);
    pthread_cond_init(&work->changed, NULL);
    work->quiet_sequence = UINT64_MAX;
}

void wn_work_deinit(wn_work *work) {
    pthread_cond_destroy(&work->changed);
    pthread_mutex_destroy(&work->lock);
}

/* ---- With the lock held ---- */

/* The first failure is kept, unless damage follows it. */
static void record_failure(wn_work *work, winnow_status status, bool reported) {
    work->out_of_space = wn_is_out_of_space(status) && (work->out_of_space || !work->failed);
    if (!work->failed || (status == WINNOW_CORRUPT && work->failure.status != WINNOW_CORRUPT)) {
        wn_failure_keep(&work->failure, status);
        work->reported = false;
    }
    work->reported |= reported;
    work->failed = true;
    pthread_cond_broadcast(&work->changed);
}

static winnow_status report_failure(wn_work *work) {
    if (!work->failed)
        return WINNOW_OK;
    work->reported = true;
    return wn_failure_raise(&work->failure);
}

/* Takes the lock again after a job. */
static void end_job(winnow_db *db, winnow_status status, bool reported, bool look_again) {
    wn_work *work = &db->work;
    wn_log_failure(&db->options.logger, status);
    look_again |= wn_catalog_sweep(db);
    pthread_mutex_lock(&work->lock);
    if (status)
        record_failure(work, status, reported);
    if (look_again && work->recheck_at == 0) {
        work->recheck_at = wn_now() + RECHECK_INTERVAL;
        work->checked_sequence = atomic_load(&db->views.sequence);
    }
    pthread_cond_broadcast(&work->changed);
}

static void run_flush(winnow_db *db) {
    wn_work *work = &db->work;
    work->flushing = true;
    pthread_mutex_unlock(&work->lock);
    winnow_status status = wn_flush(db, false);
    if (!status)
        (void)wn_db_fill_reserve(db);
    end_job(db, status, false, false);
    work->flushing = false;
    if (!status) {
        work->flush_due = false;
        work->tidy_due = true;
    }
}

/* Flushes everything to new files, with no other job running. */
static winnow_status run_recovery(winnow_db *db, bool short_of_space) {
    wn_work *work = &db->work;
    work->flushing = work->tidying = true;
    pthread_mutex_unlock(&work->lock);
    /* If this fails, the flush is still worth a try; and a WAL that failed stays refused. */
    if (short_of_space)
        wn_log_failure(&db->options.logger, wn_drop_deleted_tables(db));
    winnow_status status = wn_flush(db, true);
    wn_failure outcome;
    wn_failure_keep(&outcome, status);
    (void)wn_catalog_sweep(db);
    (void)wn_db_fill_reserve(db); /* before another program takes the room */
    (void)wn_failure_raise(&outcome);
    /* A flush that found no room has changed nothing, so it makes no new failure. */
    bool harmless = wn_is_out_of_space(status) && !work->failed;
    end_job(db, harmless ? WINNOW_OK : status, true, false);
    work->flushing = work->tidying = false;
    if (!status) {
        work->failed = work->out_of_space = work->flush_due = false;
        work->tidy_due = true;
    }
    return status;
}

static void run_tidy(winnow_db *db) {
    wn_work *work = &db->work;
    bool quiet = work->quiet_sequence == atomic_load(&db->views.sequence);
    wn_tidy_mode mode = work->closing                 ? WN_TIDY_QUICKLY
                        : work->settlers > 0 || quiet ? WN_TIDY_FULLY
                                                      : WN_TIDY_THRIFTY;
    work->tidying = true;
    work->tidy_due = false;
    pthread_mutex_unlock(&work->lock);
    wn_tidiness tidiness = WN_TIDY;
    winnow_status status = wn_tidy(db, mode, &tidiness);
    end_job(db, status, false, tidiness == WN_TIDY_FOR_NOW);
    work->tidying = false;
    work->tidy_due |= tidiness == WN_UNTIDY;
}

/* Returns whether there was a job to run. */
static bool run_job(winnow_db *db) {
    wn_work *work = &db->work;
    if (work->failed)
        return false;
    if (work->flush_due && !work->flushing)
        run_flush(db);
    else if (work->tidy_due && !work->tidying && work->turn_waiters == 0)
        run_tidy(db);
    else
        return false;
    return true;
}

static void *work_until_stopped(void *argument) {
    winnow_db *db = argument;
    wn_work *work = &db->work;
    pthread_mutex_lock(&work->lock);
    while (!work->stopping) {
        if (run_job(db))
            continue;
        if (work->recheck_at == 0) {
            pthread_cond_wait(&work->changed, &work->lock);
        } else if (wn_now() < work->recheck_at) {
            wn_wait_until(&work->changed, &work->lock, work->recheck_at);
        } else {
            work->recheck_at = 0;
            work->quiet_sequence = work->checked_sequence;
            work->tidy_due = true;
        }
    }
    pthread_mutex_unlock(&work->lock);
    return NULL;
}

/* One step of any wait. */
static void wait_or_work(winnow_db *db) {
    if (db->work.threaded || !run_job(db))
        pthread_cond_wait(&db->work.changed, &db->work.lock);
}

/* Tells the threads that there is work, or with none, does it. */
static void kick(winnow_db *db) {
    pthread_cond_broadcast(&db->work.changed);
    while (!db->work.threaded && run_job(db))
        continue;
}

static void await_idle(winnow_db *db) {
    wn_work *work = &db->work;
    while (work->flushing || work->tidying ||
           (!work->failed && (work->flush_due || work->tidy_due)))
        wait_or_work(db);
}

static winnow_status unlock_and_report(wn_work *work) {
    winnow_status status = report_failure(work);
    pthread_mutex_unlock(&work->lock);
    return status;
}

/* ---- The interface ---- */

winnow_status wn_work_start(winnow_db *db, size_t threads) {
    wn_work *work = &db->work;
    winnow_status status = WINNOW_OK;
    pthread_mutex_lock(&work->lock);
    while (!status && work->thread_count < wn_min(threads, WN_MOST_THREADS)) {
        status = wn_thread_start(&work->threads[work->thread_count], work_until_stopped, db);
        work->thread_count += !status;
    }
    work->threaded = work->thread_count > 0;
    work->tidy_due = !status;
    kick(db);
    /* Each open after a crash adds a run, so opens must feel the backlog as writers do. */
    while (!status && !work->failed && atomic_load(&db->catalog.backlog) >= 1)
        wait_or_work(db);
    pthread_mutex_unlock(&work->lock);
    return status;
}

winnow_status wn_work_stop(winnow_db *db) {
    wn_work *work = &db->work;
    pthread_mutex_lock(&work->lock);
    work->closing = true;
    await_idle(db);
    work->stopping = true;
    pthread_cond_broadcast(&work->changed);
    pthread_mutex_unlock(&work->lock);
    for (; work->thread_count > 0; work->thread_count--)
        pthread_join(work->threads[work->thread_count - 1], NULL);
    return work->reported ? WINNOW_OK : report_failure(work);
}

void wn_work_nudge(wn_work *work) {
    pthread_mutex_lock(&work->lock);
    if (work->threaded && !work->tidying && wn_now() >= work->nudged_at + NUDGE_INTERVAL) {
        work->nudged_at = wn_now();
        work->tidy_due = true;
        pthread_cond_broadcast(&work->changed);
    }
    pthread_mutex_unlock(&work->lock);
}

winnow_status wn_work_request_flush(winnow_db *db) {
    pthread_mutex_lock(&db->work.lock);
    db->work.flush_due = true;
    kick(db);
    return unlock_and_report(&db->work);
}

winnow_status wn_work_await_room(winnow_db *db) {
    wn_work *work = &db->work;
    pthread_mutex_lock(&work->lock);
    while (!work->failed && (work->flush_due || atomic_load(&db->catalog.backlog) >= 1))
        wait_or_work(db);
    return unlock_and_report(work);
}

static bool is_flushed(winnow_db *db, uint64_t sequence) {
    wn_version *version = wn_db_version(db);
    bool flushed = version->sequence >= sequence;
    wn_version_release(version);
    return flushed;
}

winnow_status wn_work_await_flush(winnow_db *db, uint64_t sequence) {
    wn_work *work = &db->work;
    pthread_mutex_lock(&work->lock);
    while (work->flushing || (!work->failed && !is_flushed(db, sequence)))
        wait_or_work(db);
    return unlock_and_report(work);
}

winnow_status wn_work_settle(winnow_db *db) {
    wn_work *work = &db->work;
    pthread_mutex_lock(&work->lock);
    work->settlers++;
    work->tidy_due = true;
    kick(db);
    await_idle(db);
    work->settlers--;
    return unlock_and_report(work);
}

winnow_status wn_work_take_turn(winnow_db *db) {
    wn_work *work = &db->work;
    pthread_mutex_lock(&work->lock);
    work->turn_waiters++;
    while (work->tidying)
        pthread_cond_wait(&work->changed, &work->lock);
    work->turn_waiters--;
    work->tidying = !work->failed;
    return unlock_and_report(work);
}

winnow_status wn_work_end_turn(winnow_db *db, winnow_status status) {
    wn_work *work = &db->work;
    bool writable = !db->options.of[WN_OPTION_READ_ONLY];
    wn_log_failure(&db->options.logger, status);
    if (writable)
        end_job(db, WINNOW_OK, true, false);
    else
        pthread_mutex_lock(&work->lock);
    work->tidying = false;
    work->tidy_due = writable;
    wn_failure outcome;
    wn_failure_keep(&outcome, status);
    kick(db);
    pthread_mutex_unlock(&work->lock);
    return wn_failure_raise(&outcome);
}

winnow_status wn_work_fail(winnow_db *db, winnow_status status) {
    pthread_mutex_lock(&db->work.lock);
    record_failure(&db->work, status, true);
    db->work.out_of_space = false;
    pthread_mutex_unlock(&db->work.lock);
    wn_log_failure(&db->options.logger, status);
    return status;
}

winnow_status wn_work_recover(winnow_db *db) {
    wn_work *work = &db->work;
    pthread_mutex_lock(&work->lock);
    await_idle(db);
    if (!work->reported || work->failure.status == WINNOW_CORRUPT)
        return unlock_and_report(work);
    winnow_status status = run_recovery(db, work->out_of_space);
    pthread_mutex_unlock(&work->lock);
    return status;
}

void wn_work_start_out_of_space(winnow_db *db, winnow_status status) {
    pthread_mutex_lock(&db->work.lock);
    record_failure(&db->work, status, true);
    pthread_mutex_unlock(&db->work.lock);
}

winnow_status wn_work_reclaim(winnow_db *db) {
    wn_work *work = &db->work;
    pthread_mutex_lock(&work->lock);
    await_idle(db);
    if (work->failed && !work->out_of_space)
        return unlock_and_report(work);
    (void)wn_reserve_spend(&db->reserve);
    winnow_status status = run_recovery(db, true);
    if (!status)
        kick(db);
    pthread_mutex_unlock(&work->lock);
    return status;
}

void wn_work_unreport(wn_work *work) {
    pthread_mutex_lock(&work->lock);
    work->reported = false;
    pthread_mutex_unlock(&work->lock);
}
