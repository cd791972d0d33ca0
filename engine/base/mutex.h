/* Every mutex of the engine, and the order in which they may be taken. A thread that holds one may
 * take only those further down this list, which rules out deadlock. Builds with assertions check
 * it at every acquisition. A function returns with the locks that it was called with. Reads never
 * take the first two, which are held across disk writes. */
#ifndef WINNOW_BASE_MUTEX_H
#define WINNOW_BASE_MUTEX_H

#include <assert.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    WN_COMMIT_LOCK = 1 << 0,         /* one writer at a time */
    WN_VERSION_EDIT_LOCK = 1 << 1,   /* one edit at a time, held across its syncs */
    WN_SCHEDULER_LOCK = 1 << 2,      /* job slots and the error state; never held during a job */
    WN_FILTER_OPTIONS_LOCK = 1 << 3, /* the options that winnow_refilter changes */
    WN_SNAPSHOTS_LOCK = 1 << 4,      /* the list of open snapshots */
    WN_READ_STATE_LOCK = 1 << 5,     /* swapping or retaining the read state, and no more */
    WN_OBSOLETE_FILES_LOCK = 1 << 6, /* the files that wait to be deleted */
    WN_WAL_LOCK = 1 << 7,            /* the live WAL files and who is syncing them */
    WN_RESERVE_LOCK = 1 << 8,        /* the file that holds disk space in reserve */
    WN_DEAD_RANGES_LOCK = 1 << 9,    /* the key ranges that cursors have found empty */
    WN_CACHE_SHARD_LOCK = 1 << 10,   /* one shard of the cache */
    WN_DESCRIPTORS_LOCK = 1 << 11,   /* the descriptor pools of the whole process */
    WN_PROCESS_LOCK = 1 << 12,       /* the descriptors that a fork or the host must not get */
    WN_THREAD_POOL_LOCK = 1 << 13,   /* the process's background threads and their tasks */
} wn_lock_rank;

/* It needs no destructor. */
typedef struct {
    pthread_mutex_t mutex;
    wn_lock_rank rank;
} wn_mutex;

#define WN_MUTEX(rank)                                                                             \
    { PTHREAD_MUTEX_INITIALIZER, rank }

/* The ranks that this thread holds. Kept only in builds with assertions. */
extern _Thread_local uint32_t wn_locks_held;

static inline void wn_mutex_lock(wn_mutex *mutex) {
#ifndef NDEBUG
    assert(wn_locks_held < (uint32_t)mutex->rank);
    wn_locks_held |= (uint32_t)mutex->rank;
#endif
    pthread_mutex_lock(&mutex->mutex);
}

/* Returns whether it got the lock. It never waits, so the order does not matter. */
static inline bool wn_mutex_try_lock(wn_mutex *mutex) {
    bool locked = pthread_mutex_trylock(&mutex->mutex) == 0;
#ifndef NDEBUG
    wn_locks_held |= locked ? (uint32_t)mutex->rank : 0;
#endif
    return locked;
}

static inline void wn_mutex_unlock(wn_mutex *mutex) {
#ifndef NDEBUG
    assert(wn_locks_held & (uint32_t)mutex->rank);
    wn_locks_held &= ~(uint32_t)mutex->rank;
#endif
    pthread_mutex_unlock(&mutex->mutex);
}

#endif
