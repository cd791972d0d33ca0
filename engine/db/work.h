/* Runs flushes and tidying: on up to two threads, or with none, on whichever thread waits for them.
 *
 * It also holds the database's failure. After one, jobs and writes stop until recovery, which is
 * tried only once some caller has been given the error. */
#ifndef WINNOW_DB_WORK_H
#define WINNOW_DB_WORK_H

#include "base/status.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    WN_MOST_THREADS = 2
};

typedef struct {
    pthread_mutex_t lock; /* never held during a job */
    pthread_cond_t changed;
    pthread_t threads[WN_MOST_THREADS];
    size_t thread_count;
    bool threaded, stopping;

    atomic_bool flush_due; /* there is a sealed memtable */
    bool flushing;
    bool tidy_due, tidying;
    unsigned settlers, turn_waiters;
    atomic_bool closing;

    uint64_t nudged_at;
    uint64_t recheck_at;       /* when to tidy again unprompted; 0 for never */
    uint64_t checked_sequence; /* the last write when that was decided */
    uint64_t quiet_sequence;   /* if this is still the last write, writes have paused */

    atomic_bool failed;
    atomic_bool out_of_space; /* it failed only for that, and the WALs can still take deletes */
    bool reported;
    wn_failure failure;
} wn_work;

void wn_work_init(wn_work *work);
void wn_work_deinit(wn_work *work);

/* Starts the threads. Stop the work even after a failure. */
WN_MUST_USE winnow_status wn_work_start(winnow_db *db, size_t threads);

/* Finishes the flush and short compactions, abandons the rest, and joins the threads. Returns the
 * failure that no caller has been given yet, if there is one. */
WN_MUST_USE winnow_status wn_work_stop(winnow_db *db);

/* Has a thread look for work, because cursors have made many seeks; unless one is looking, or
 * was nudged a moment ago. Waits for nothing. */
void wn_work_nudge(wn_work *work);

/* The following calls return the failure, if there is one or one comes while they wait. */

/* A memtable was sealed. Without threads, this flushes and tidies. */
WN_MUST_USE winnow_status wn_work_request_flush(winnow_db *db);

/* Waits until there is no sealed memtable and compaction is not too far behind for another. */
WN_MUST_USE winnow_status wn_work_await_room(winnow_db *db);

/* Waits until tables hold every write up to `sequence`, which is sealed. */
WN_MUST_USE winnow_status wn_work_await_flush(winnow_db *db, uint64_t sequence);

WN_MUST_USE winnow_status wn_work_settle(winnow_db *db);

/* Between these, the caller does the tidying. `status` is how that went, and is returned; it does
 * not stop writes. */
WN_MUST_USE winnow_status wn_work_take_turn(winnow_db *db);
WN_MUST_USE winnow_status wn_work_end_turn(winnow_db *db, winnow_status status);

/* Records a failure that the caller is about to return, and returns it. */
winnow_status wn_work_fail(winnow_db *db, winnow_status status);

/* For a caller that was given the failure, and has not passed it on. */
void wn_work_unreport(wn_work *work);

/* Records that there was no room to flush what an open recovered. */
void wn_work_start_out_of_space(winnow_db *db, winnow_status status);

/* On a full disk: gives back the space of what was deleted, by dropping tables and flushing
 * everything. Success clears the failure. No write may run meanwhile. */
WN_MUST_USE winnow_status wn_work_reclaim(winnow_db *db);

/* Gives the failure if it is new or is damage. Otherwise flushes everything to new files, which
 * clears it. No write may run meanwhile. */
WN_MUST_USE winnow_status wn_work_recover(winnow_db *db);

#endif
