/* Many files on few descriptors. A pooled file is opened when it is read, and the least recently
 * read is closed to make room. Reading a file that is open takes no lock. */
#ifndef WINNOW_OS_POOL_H
#define WINNOW_OS_POOL_H

#include "os/file.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct wn_pooled_file wn_pooled_file;

typedef struct {
    const wn_dir *dir;
    wn_open_mode mode;
    size_t capacity;
    pthread_mutex_t lock;
    size_t open_count;
    wn_pooled_file *hand; /* in the ring of open files: the next to consider closing */
} wn_file_pool;

struct wn_pooled_file {
    wn_file_pool *pool;
    wn_name name;
    wn_file file;
    atomic_int readers; /* negative while closed */
    atomic_bool recent;
    wn_pooled_file *next, *previous;
};

void wn_file_pool_init(wn_file_pool *pool, const wn_dir *dir, wn_open_mode mode, size_t capacity);
void wn_file_pool_deinit(wn_file_pool *pool);

void wn_pooled_file_init(wn_pooled_file *pooled, wn_file_pool *pool, wn_name name);
void wn_pooled_file_deinit(wn_pooled_file *pooled);

/* Between these two, pooled->file is open. Hold one file at a time, and briefly. */
WN_MUST_USE winnow_status wn_pooled_file_acquire(wn_pooled_file *pooled);
void wn_pooled_file_release(wn_pooled_file *pooled);

#endif
