/* One pool of background threads for all the databases of a process.
 *
 * Tasks start in the order in which they fall due, as many at a time as there are cores. Urgent
 * tasks have as many places again, so they never queue behind the others.
 *
 * A task gives up its place after a tenth of a second, though it runs on, and the pool grows by a
 * thread if another task is waiting. So a long merge, or a logger that never returns, delays other
 * databases by no more than that. Threads start when there is work for them, and at most four stay
 * once it is done.
 *
 * A forked child starts with an empty pool, and must not use its parent's tasks. */
#ifndef WINNOW_OS_THREAD_POOL_H
#define WINNOW_OS_THREAD_POOL_H

#include "os/thread.h"

/* Set the first three fields, and zero the rest. A task never runs on two threads at once. */
typedef struct wn_task {
    void (*run)(void *argument); /* called with no lock held */
    void *argument;
    bool urgent;

    /* Guarded by the pool's lock. */
    bool waiting, running;
    uint64_t due_at, started_at;
    struct wn_task *next;
} wn_task;

/* The pool has at least one thread from the first _retain to the last _release, which joins them
 * all. So the library can be unloaded then. Withdraw your tasks before you release it. */
WN_MUST_USE winnow_status wn_thread_pool_retain(void);
void wn_thread_pool_release(void);

/* Has the task run once at `time` on wn_now's clock, or now if that has passed. If it is waiting
 * already, the earlier time holds. If it is running, it runs again. */
void wn_task_submit(wn_task *task, uint64_t time);

/* Cancels the task if it is waiting, and waits for it if it is running. */
void wn_task_withdraw(wn_task *task);

#endif
