/* The inside of a simulated disk, shared by its controls (disk.c) and its calls (calls.c). */
#ifndef WINNOW_TESTS_FAULT_SIM_STATE_H
#define WINNOW_TESTS_FAULT_SIM_STATE_H

#include "fault/sim/disk.h"

#include <pthread.h>

typedef struct {
    sim_node *node; /* NULL: the slot is free */
    wn_open_mode mode;
    char name[SIM_NAME_SIZE];
} sim_handle;

typedef struct {
    wn_handle owner;
    bool exclusive;
    uint64_t first, end;
} sim_lock;

struct sim_disk {
    wn_fs fs;
    pthread_mutex_t mutex; /* recursive, so that an observer can copy the disk */
    sim_node *root, *nodes;
    sim_handle *handles;
    size_t handle_count;
    sim_lock *locks;
    size_t lock_count;

    sim_observer *observer;
    void *observer_context;
    sim_fault fault;
    uint64_t calls_counted, calls_failed, changes;
    size_t capacity;
    bool awkward;
};

extern const wn_fs sim_calls;

/* The disk frees the node when it is itself freed. */
sim_node *sim_adopt(sim_disk *disk, sim_node *node);

#endif
