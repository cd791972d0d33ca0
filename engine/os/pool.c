#include "os/pool.h"

#include <sched.h>

enum {
    CLOSED = -1
};

void wn_file_pool_init(wn_file_pool *pool, const wn_dir *dir, wn_open_mode mode, size_t capacity) {
    *pool = (wn_file_pool){
        .dir = dir, .mode = mode, .capacity = capacity, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void wn_file_pool_deinit(wn_file_pool *pool) {
    pthread_mutex_destroy(&pool->lock);
}

void wn_pooled_file_init(wn_pooled_file *pooled, wn_file_pool *pool, wn_name name) {
    *pooled = (wn_pooled_file){.pool = pool, .name = name, .readers = CLOSED};
}

static void join_ring(wn_file_pool *pool, wn_pooled_file *pooled) {
    if (!pool->hand)
        pool->hand = pooled->previous = pooled;
    pooled->next = pool->hand;
    pooled->previous = pool->hand->previous;
    pooled->previous->next = pooled;
    pooled->next->previous = pooled;
    pool->open_count++;
}

static void leave_ring(wn_file_pool *pool, wn_pooled_file *pooled) {
    pooled->previous->next = pooled->next;
    pooled->next->previous = pooled->previous;
    if (pool->hand == pooled)
        pool->hand = pooled->next == pooled ? NULL : pooled->next;
    pool->open_count--;
}

void wn_pooled_file_deinit(wn_pooled_file *pooled) {
    pthread_mutex_lock(&pooled->pool->lock);
    if (atomic_load(&pooled->readers) != CLOSED) {
        leave_ring(pooled->pool, pooled);
        wn_file_close(&pooled->file);
    }
    pthread_mutex_unlock(&pooled->pool->lock);
}

/* If every file is being read, this waits for one of those reads, which need no lock to end. */
static void make_room(wn_file_pool *pool) {
    for (size_t passed = 0; pool->hand && pool->open_count >= pool->capacity; passed++) {
        wn_pooled_file *candidate = pool->hand;
        pool->hand = candidate->next;
        bool spared = atomic_exchange(&candidate->recent, false) && passed < pool->capacity;
        int idle = 0;
        if (!spared && atomic_compare_exchange_strong(&candidate->readers, &idle, CLOSED)) {
            leave_ring(pool, candidate);
            wn_file_close(&candidate->file);
        } else if (passed > 2 * pool->capacity) {
            sched_yield();
        }
    }
}

static bool acquire_if_open(wn_pooled_file *pooled) {
    int readers = atomic_load_explicit(&pooled->readers, memory_order_relaxed);
    while (readers != CLOSED) {
        if (atomic_compare_exchange_weak(&pooled->readers, &readers, readers + 1)) {
            atomic_store_explicit(&pooled->recent, true, memory_order_relaxed);
            return true;
        }
    }
    return false;
}

winnow_status wn_pooled_file_acquire(wn_pooled_file *pooled) {
    if (acquire_if_open(pooled))
        return WINNOW_OK;
    wn_file_pool *pool = pooled->pool;
    winnow_status status = WINNOW_OK;
    pthread_mutex_lock(&pool->lock);
    if (!acquire_if_open(pooled)) {
        make_room(pool);
        status = wn_file_open(&pooled->file, pool->dir, pooled->name, pool->mode);
        if (!status) {
            join_ring(pool, pooled);
            atomic_store(&pooled->readers, 1);
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return status;
}

void wn_pooled_file_release(wn_pooled_file *pooled) {
    atomic_fetch_sub(&pooled->readers, 1);
}
