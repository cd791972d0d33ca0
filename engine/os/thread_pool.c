#include "os/thread_pool.h"

#include "base/bytes.h"
#include "base/mutex.h"

/* How long a running task keeps its place: about what the flush of a full memtable takes. */
#define TIME_IN_PLACE (100 * WN_MILLISECOND)
#define NEVER UINT64_MAX

enum {
    THREADS_KEPT = 4 /* enough for one busy database on two cores */
};

typedef struct {
    wn_mutex lock; /* guards the rest */
    pthread_cond_t work, ended;
    wn_task *tasks; /* all that are waiting or running; a few for each database that has work */
    unsigned users, places;
    unsigned threads, idle_threads;
    bool one_has_exited; /* and is not joined yet */
    pthread_t exited;
} thread_pool;

#define EMPTY_POOL                                                                                 \
    {                                                                                              \
        .lock = WN_MUTEX(WN_THREAD_POOL_LOCK), .work = PTHREAD_COND_INITIALIZER,                   \
        .ended = PTHREAD_COND_INITIALIZER                                                          \
    }

static thread_pool pool = EMPTY_POOL;

static void after_fork_in_child(void) {
    pool = (thread_pool)EMPTY_POOL;
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

/* ---- With the lock held ---- */

static void unlist(const wn_task *task) {
    wn_task **link = &pool.tasks;
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
}

/* When a task of this urgency will find a place, at the latest; 0 if there is one now. */
static uint64_t place_free_at(bool urgent, uint64_t now) {
    unsigned taken = 0;
    uint64_t first = NEVER;
    for (const wn_task *task = pool.tasks; task; task = task->next) {
        if (task->running && task->urgent == urgent && task->started_at + TIME_IN_PLACE > now) {
            taken++;
            first = wn_min(first, task->started_at + TIME_IN_PLACE);
        }
    }
    return taken < pool.places ? 0 : first;
}

/* Returns the waiting task that may start first, and sets when; or NULL. */
static wn_task *next_task(uint64_t now, uint64_t *start_at) {
    const uint64_t free_at[] = {place_free_at(false, now), place_free_at(true, now)};
    wn_task *next = NULL;
    *start_at = NEVER;
    for (wn_task *task = pool.tasks; task; task = task->next) {
        uint64_t time = wn_max(task->due_at, free_at[task->urgent]);
        if (task->waiting && !task->running && (!next || time < *start_at)) {
            next = task;
            *start_at = time;
        }
    }
    return next;
}

static void *work(void *unused);

static winnow_status add_thread(void) {
    pthread_t thread; /* it hands itself over to be joined */
    winnow_status status = wn_thread_start(&thread, work, NULL);
    pool.threads += !status;
    pool.idle_threads += !status;
    return status;
}

/* While a task waits, an idle thread must watch for its time. If none can be started, the task is
 * left to the threads that there are. */
static void watch_waiting_tasks(void) {
    uint64_t start_at;
    if (!next_task(wn_now(), &start_at))
        return;
    if (pool.idle_threads > 0) {
        pthread_cond_signal(&pool.work);
    } else if (pool.users > 0) {
        wn_failure before;
        wn_failure_keep(&before, WINNOW_IO);
        (void)add_thread();
        (void)wn_failure_raise(&before);
    }
}

/* Lets go of the lock meanwhile. */
static void run(wn_task *task, uint64_t now) {
    task->waiting = false;
    task->running = true;
    task->started_at = now;
    pool.idle_threads--;
    watch_waiting_tasks();
    wn_mutex_unlock(&pool.lock);
    task->run(task->argument);
    wn_mutex_lock(&pool.lock);
    pool.idle_threads++;
    task->running = false;
    if (!task->waiting)
        unlist(task);
    pthread_cond_broadcast(&pool.ended);
}

/* ---- Without it ---- */

/* Each thread that exits joins the one before it, and the pool's last user joins the last. */
static void *work(void *unused) {
    wn_mutex_lock(&pool.lock);
    while (pool.users > 0) {
        uint64_t now = wn_now();
        uint64_t start_at;
        wn_task *task = next_task(now, &start_at);
        if (start_at <= now)
            run(task, now);
        else if (pool.threads > THREADS_KEPT && pool.idle_threads > 1)
            break;
        else if (start_at == NEVER)
            pthread_cond_wait(&pool.work, &pool.lock.mutex);
        else
            wn_wait_until(&pool.work, &pool.lock.mutex, start_at);
    }
    pool.threads--;
    pool.idle_threads--;
    watch_waiting_tasks();
    bool joins = pool.one_has_exited;
    pthread_t earlier = pool.exited;
    pool.one_has_exited = true;
    pool.exited = pthread_self();
    pthread_cond_broadcast(&pool.ended);
    wn_mutex_unlock(&pool.lock);
    if (joins)
        pthread_join(earlier, NULL);
    return unused;
}

winnow_status wn_thread_pool_retain(void) {
    wn_mutex_lock(&pool.lock);
    winnow_status status = pool.threads > 0 ? WINNOW_OK : add_thread();
    pool.users += !status;
    pool.places = wn_core_count();
    pthread_cond_broadcast(&pool.ended);
    wn_mutex_unlock(&pool.lock);
    return status;
}

void wn_thread_pool_release(void) {
    wn_mutex_lock(&pool.lock);
    if (--pool.users == 0)
        pthread_cond_broadcast(&pool.work);
    while (pool.users == 0 && pool.threads > 0)
        pthread_cond_wait(&pool.ended, &pool.lock.mutex);
    if (pool.users == 0 && pool.one_has_exited) {
        pthread_join(pool.exited, NULL); /* it has no more need of the lock */
        pool.one_has_exited = false;
    }
    wn_mutex_unlock(&pool.lock);
}

void wn_task_submit(wn_task *task, uint64_t time) {
    wn_mutex_lock(&pool.lock);
    time = wn_max(time, wn_now());
    if (!task->waiting || time < task->due_at) {
        if (task->waiting || task->running)
            unlist(task);
        wn_task **link = &pool.tasks; /* in order of due_at, which settles ties in next_task */
        while (*link && (*link)->due_at <= time)
            link = &(*link)->next;
        task->next = *link;
        *link = task;
        task->waiting = true;
        task->due_at = time;
        if (!task->running)
            watch_waiting_tasks();
    }
    wn_mutex_unlock(&pool.lock);
}

void wn_task_withdraw(wn_task *task) {
    wn_mutex_lock(&pool.lock);
    while (task->running) {
        task->waiting = false;
        pthread_cond_wait(&pool.ended, &pool.lock.mutex);
    }
    if (task->waiting)
        unlist(task);
    task->waiting = false;
    wn_mutex_unlock(&pool.lock);
}
