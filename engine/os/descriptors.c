#include "os/descriptors.h"

#include "base/mutex.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>

enum {
    CLOSED = -1,
    /* The budget never takes a pool below this: a merge of a few runs would then reopen a file for
     * every block. Only EMFILE does. */
    SMALLEST_SHARE = 4
};

static wn_mutex pools_lock = WN_MUTEX(WN_DESCRIPTORS_LOCK);
static wn_descriptor_pool *pools; /* guarded by pools_lock */
static atomic_size_t descriptors_held;

static void lock_pools(void) {
    wn_mutex_lock(&pools_lock);
}

static void unlock_pools(void) {
    wn_mutex_unlock(&pools_lock);
}

/* The child may close what it inherited and use the numbers again, so they are not ours there. */
static void after_fork_in_child(void) {
    pools = NULL;
    atomic_store(&descriptors_held, 0);
    unlock_pools();
}

/* After the file system's own handlers, so that a fork takes this lock first, as everyone does. */
__attribute__((constructor(102))) static void watch_for_forks(void) {
    pthread_atfork(lock_pools, unlock_pools, after_fork_in_child);
}

uint64_t wn_descriptor_budget(void) {
    struct rlimit limit = {.rlim_cur = 1024};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur / 2;
}

int wn_descriptor_close(wn_fs *fs, wn_handle handle) {
    atomic_fetch_sub(&descriptors_held, 1);
    return fs->close(fs, handle);
}

static bool is_out_of_descriptors(int error) {
    return error == EMFILE || error == ENFILE;
}

/* ---- With the lock held ---- */

static void join_ring(wn_descriptor_pool *pool, wn_pooled_descriptor *pooled) {
    if (!pool->hand)
        pool->hand = pooled->previous = pooled;
    pooled->next = pool->hand;
    pooled->previous = pool->hand->previous;
    pooled->previous->next = pooled;
    pooled->next->previous = pooled;
    pool->open_count++;
}

static void leave_ring_and_close(wn_descriptor_pool *pool, wn_pooled_descriptor *pooled) {
    pooled->previous->next = pooled->next;
    pooled->next->previous = pooled->previous;
    if (pool->hand == pooled)
        pool->hand = pooled->next == pooled ? NULL : pooled->next;
    pool->open_count--;
    (void)wn_descriptor_close(pool->fs, *pooled->handle);
}

/* If every file is being read, this waits for one of those reads, which need no lock to end. */
static void close_one(wn_descriptor_pool *pool) {
    for (size_t passed = 0; pool->hand; passed++) {
        wn_pooled_descriptor *candidate = pool->hand;
        pool->hand = candidate->next;
        bool spared = atomic_exchange(&candidate->recent, false) && passed < pool->open_count;
        int idle = 0;
        if (!spared && atomic_compare_exchange_strong(&candidate->readers, &idle, CLOSED)) {
            leave_ring_and_close(pool, candidate);
            return;
        }
        if (passed > 2 * pool->open_count)
            sched_yield();
    }
}

/* Closes a file of the pool that has most open, unless that has no more than `spared`. */
static bool shrink_largest_pool(size_t spared) {
    wn_descriptor_pool *largest = pools;
    for (wn_descriptor_pool *pool = pools; pool; pool = pool->next) {
        if (pool->open_count > largest->open_count)
            largest = pool;
    }
    if (!largest || largest->open_count <= spared)
        return false;
    close_one(largest);
    return true;
}

/* A pool whose user allowed it more than the budget raises the budget to that. */
static void make_room_in_budget(void) {
    uint64_t budget = wn_descriptor_budget();
    for (const wn_descriptor_pool *pool = pools; pool; pool = pool->next) {
        if (pool->capacity > budget)
            budget = pool->capacity;
    }
    while (atomic_load(&descriptors_held) >= budget && shrink_largest_pool(SMALLEST_SHARE))
        continue;
}

static int open_pooled(wn_pooled_descriptor *pooled) {
    wn_descriptor_pool *pool = pooled->pool;
    if (pool->open_count >= pool->capacity)
        close_one(pool);
    make_room_in_budget();
    int error;
    do {
        error = pool->fs->open(pool->fs, pool->dir, pooled->name, pool->mode, pooled->handle);
    } while (is_out_of_descriptors(error) && shrink_largest_pool(0));
    if (error)
        return error;
    atomic_fetch_add(&descriptors_held, 1);
    join_ring(pool, pooled);
    atomic_store(&pooled->readers, 1);
    return 0;
}

/* ---- Without it ---- */

static bool freed_a_descriptor_for(int error) {
    if (!is_out_of_descriptors(error))
        return false;
    lock_pools();
    bool freed = shrink_largest_pool(0);
    unlock_pools();
    return freed;
}

int wn_descriptor_open(wn_fs *fs, wn_handle dir, const char *name, wn_open_mode mode,
                       wn_handle *opened) {
    lock_pools();
    make_room_in_budget();
    unlock_pools();
    int error;
    do {
        error = fs->open(fs, dir, name, mode, opened);
    } while (freed_a_descriptor_for(error));
    atomic_fetch_add(&descriptors_held, !error);
    return error;
}

int wn_descriptor_list(wn_fs *fs, wn_handle dir, void (*visit)(void *context, const char *name),
                       void *context) {
    int error;
    do {
        error = fs->list(fs, dir, visit, context);
    } while (freed_a_descriptor_for(error));
    return error;
}

void wn_descriptor_pool_init(wn_descriptor_pool *pool, wn_fs *fs, wn_handle dir, wn_open_mode mode,
                             size_t capacity) {
    lock_pools();
    *pool = (wn_descriptor_pool){fs, dir, mode, capacity, .next = pools};
    pools = pool;
    unlock_pools();
}

void wn_descriptor_pool_deinit(wn_descriptor_pool *pool) {
    lock_pools();
    wn_descriptor_pool **link = &pools;
    while (*link && *link != pool)
        link = &(*link)->next;
    if (*link)
        *link = pool->next;
    unlock_pools();
}

void wn_pooled_descriptor_init(wn_pooled_descriptor *pooled, wn_descriptor_pool *pool,
                               const char *name, wn_handle *handle) {
    *pooled = (wn_pooled_descriptor){.pool = pool, .name = name, .readers = CLOSED};
    pooled->handle = handle;
}

void wn_pooled_descriptor_deinit(wn_pooled_descriptor *pooled) {
    lock_pools();
    if (atomic_load(&pooled->readers) != CLOSED)
        leave_ring_and_close(pooled->pool, pooled);
    unlock_pools();
}

bool wn_pooled_descriptor_acquire_if_open(wn_pooled_descriptor *pooled) {
    int readers = atomic_load_explicit(&pooled->readers, memory_order_relaxed);
    while (readers != CLOSED) {
        if (atomic_compare_exchange_weak(&pooled->readers, &readers, readers + 1)) {
            atomic_store_explicit(&pooled->recent, true, memory_order_relaxed);
            return true;
        }
    }
    return false;
}

int wn_pooled_descriptor_acquire(wn_pooled_descriptor *pooled) {
    if (wn_pooled_descriptor_acquire_if_open(pooled))
        return 0;
    lock_pools();
    int error = wn_pooled_descriptor_acquire_if_open(pooled) ? 0 : open_pooled(pooled);
    unlock_pools();
    return error;
}

void wn_pooled_descriptor_release(wn_pooled_descriptor *pooled) {
    atomic_fetch_sub(&pooled->readers, 1);
}
