/* One budget of descriptors for all the databases of a process.
 *
 * A database may have more tables than it may have descriptors, so tables are read through a pool:
 * a file is opened when it is read, and one that has not been read lately is closed to make room
 * (the clock algorithm). Reading a file that is open takes no lock.
 *
 * Together, the databases keep to half of the process's limit. When the host has used up the rest,
 * an open that fails with EMFILE closes a pooled file of any database, and tries again.
 *
 * Like the calls of a wn_fs, these return 0 or an errno value. */
#ifndef WINNOW_OS_DESCRIPTORS_H
#define WINNOW_OS_DESCRIPTORS_H

#include "os/fs.h"

#include <stdatomic.h>

/* Half of the process's limit. */
uint64_t wn_descriptor_budget(void);

/* The calls of `fs` that take or give back a descriptor. */
int wn_descriptor_open(wn_fs *fs, wn_handle dir, const char *name, wn_open_mode mode,
                       wn_handle *opened);
int wn_descriptor_close(wn_fs *fs, wn_handle handle);
int wn_descriptor_list(wn_fs *fs, wn_handle dir, void (*visit)(void *context, const char *name),
                       void *context);

typedef struct wn_pooled_descriptor wn_pooled_descriptor;
typedef struct wn_descriptor_pool wn_descriptor_pool;

/* The files of one directory that are opened on demand. Zeroed, it is not in use. */
struct wn_descriptor_pool {
    wn_fs *fs;
    wn_handle dir;
    wn_open_mode mode;
    size_t capacity;

    /* Guarded by the one lock of all pools. */
    size_t open_count;
    wn_pooled_descriptor *hand; /* in the ring of open files: the next to consider closing */
    wn_descriptor_pool *next;   /* in the process's list of pools */
};

struct wn_pooled_descriptor {
    wn_descriptor_pool *pool;
    const char *name;
    wn_handle *handle;  /* where the owner wants it */
    atomic_int readers; /* negative while closed */
    atomic_bool recent;
    wn_pooled_descriptor *next, *previous; /* guarded by the pools' lock */
};

void wn_descriptor_pool_init(wn_descriptor_pool *pool, wn_fs *fs, wn_handle dir, wn_open_mode mode,
                             size_t capacity);
void wn_descriptor_pool_deinit(wn_descriptor_pool *pool);

/* `name` and `handle` must outlive it. */
void wn_pooled_descriptor_init(wn_pooled_descriptor *pooled, wn_descriptor_pool *pool,
                               const char *name, wn_handle *handle);
void wn_pooled_descriptor_deinit(wn_pooled_descriptor *pooled);

/* Between these two, *handle is open. Hold one file at a time, briefly, and open no other. */
int wn_pooled_descriptor_acquire(wn_pooled_descriptor *pooled);
void wn_pooled_descriptor_release(wn_pooled_descriptor *pooled);

/* This never waits for room, so it may be used to hold several files. */
bool wn_pooled_descriptor_acquire_if_open(wn_pooled_descriptor *pooled);

#endif
