/* Runs one database's background work on the process's thread pool or, with no threads, on
 * whichever thread waits for it.
 *
 * There are two job slots. The flush slot runs flushes. The compaction slot runs compactions and
 * filter rebuilds, one at a time, or is lent to a caller that wants exclusive access to the tree's
 * shape. Recovery takes both. The jobs themselves are callbacks. */
#ifndef WINNOW_SCHEDULER_SCHEDULER_H
#define WINNOW_SCHEDULER_SCHEDULER_H

#include "base/mutex.h"
#include "compaction/jobs.h"
#include "os/thread_pool.h"

/* The background error. While there is one, jobs and writes stop. Recovery is tried only after some
 * caller has been given the error, so that none goes unseen; and never after corruption. */
typedef struct {
    atomic_bool failed;
    atomic_bool out_of_space; /* every failure was for that, and the WAL can still take deletes */
    bool reported;
    wn_failure failure;
} wn_error_state;

/* Each is called with no lock of the scheduler's. */
typedef struct {
    void *context;
    winnow_status (*flush)(void *context);
    winnow_status (*compact)(void *context, wn_occasion occasion, wn_work_left *left);
    winnow_status (*recover)(void *context, bool short_of_space);
    bool (*purge)(void *context); /* after every job; returns whether to call it again later */
    const _Atomic uint64_t *last_sequence; /* stands still while nobody writes */
    wn_logger logger;
    void (*tick)(void *context); /* for wn_scheduler_tick_by */
} wn_jobs;

typedef struct {
    wn_jobs jobs;
    size_t thread_count; /* that it may use; set at the start */
    unsigned fork_depth; /* of the process that started it */
    wn_task flush_task, compaction_task, recheck_task, wake_task, tick_task;

    wn_mutex lock; /* guards the rest; the atomics may be read without it */
    pthread_cond_t changed;
    wn_error_state error;
    atomic_bool flush_due; /* there is an immutable memtable */
    uint64_t flushes_done;
    bool compaction_due;
    bool flush_slot_busy, compaction_slot_busy;
    unsigned settlers; /* threads in wn_scheduler_settle */
    unsigned waiting_for_exclusive;
    atomic_bool closing, stopping; /* wn_scheduler_stop has begun; has seen the last job end */

    uint64_t woken_at;
    bool will_recheck;         /* it will look for work unprompted */
    uint64_t checked_sequence; /* the last write when that was decided */
    uint64_t quiet_sequence;   /* if this is still the last write, writes have paused */
} wn_scheduler;

void wn_scheduler_init(wn_scheduler *scheduler, wn_jobs jobs);

/* Looks for work. After a failure there is nothing to stop. */
WN_MUST_USE winnow_status wn_scheduler_start(wn_scheduler *scheduler, size_t threads);

/* Finishes the flush and short compactions, abandons the rest, and leaves the pool. Returns the
 * background error if no caller has seen it yet. */
WN_MUST_USE winnow_status wn_scheduler_stop(wn_scheduler *scheduler);

/* Has a thread look for work, unless one is looking or was woken a moment ago. Does not wait. */
void wn_scheduler_wake(wn_scheduler *scheduler);

/* A memtable has become immutable. Without threads, this flushes and compacts. */
void wn_scheduler_request_flush(wn_scheduler *scheduler);

/* ---- Timers ----
 * A deadline is on wn_now's clock. Each timer fires once, at the earliest deadline that it was
 * given since it last fired, so set it again if you need it again. Any thread or job may set one,
 * with any lock held. Without threads, before the start and after the stop, nothing happens. */

/* Makes the `compact` job due. It still waits for its slot, and stops at a background error. */
void wn_scheduler_wake_by(wn_scheduler *scheduler, uint64_t deadline);

/* Calls `tick`, which takes no slot: neither a compaction nor a background error holds it up. */
void wn_scheduler_tick_by(wn_scheduler *scheduler, uint64_t deadline);

/* ---- Waiting. Each wait also ends at a background error. ---- */

/* `done` is called with the scheduler's lock, again after each job. */
void wn_scheduler_wait(wn_scheduler *scheduler, bool (*done)(const void *context),
                       const void *context);

/* Waits for the flush that is due now, if one is. */
void wn_scheduler_await_flush(wn_scheduler *scheduler);

/* Waits until no work is left. */
void wn_scheduler_settle(wn_scheduler *scheduler);

/* Runs `job` in the compaction slot, on this thread. Its failure is returned and stops no write. */
WN_MUST_USE winnow_status wn_scheduler_run_exclusive(wn_scheduler *scheduler,
                                                     winnow_status (*job)(void *argument),
                                                     void *argument);

/* What such a job needs if it compacts. */
wn_occasion wn_scheduler_occasion(wn_scheduler *scheduler, wn_activity activity);

/* ---- The background error ---- */

/* Returns it, if there is one. */
WN_MUST_USE winnow_status wn_scheduler_report_error(wn_scheduler *scheduler);

/* Copies the latest, if there has been one, and returns whether it still stands. It does not count
 * as seen, so the next write still gets it. */
bool wn_scheduler_last_error(wn_scheduler *scheduler, wn_failure *failure);

/* Logs and records a failure from outside the jobs, and returns it. `reported` says that the user
 * is about to be given it. */
winnow_status wn_scheduler_fail(wn_scheduler *scheduler, winnow_status status, bool wal_is_sound,
                                bool reported);

/* Returns the error if no caller has seen it yet, or if it is corruption. Otherwise runs recovery,
 * whose success clears it. No write may run meanwhile. */
WN_MUST_USE winnow_status wn_scheduler_recover(wn_scheduler *scheduler);

/* On a full disk: runs recovery for the space that it frees, whether or not there is an error.
 * Returns whether it succeeded. No write may run meanwhile. */
bool wn_scheduler_reclaim(wn_scheduler *scheduler);

#endif
