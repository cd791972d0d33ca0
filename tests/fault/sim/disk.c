/* The controls of a simulated disk: making it, copying it at a crash, and setting its faults. */
#include "fault/sim/state.h"

#include <stdlib.h>

static sim_disk *new_without_root(void) {
    sim_disk *disk = sim_resize(NULL, 1, sizeof *disk);
    *disk = (sim_disk){.fs = sim_calls, .capacity = SIZE_MAX};
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&disk->mutex, &recursive);
    pthread_mutexattr_destroy(&recursive);
    return disk;
}

sim_node *sim_adopt(sim_disk *disk, sim_node *node) {
    node->next = disk->nodes;
    disk->nodes = node;
    return node;
}

sim_disk *sim_disk_new(void) {
    sim_disk *disk = new_without_root();
    disk->root = sim_adopt(disk, sim_node_new(true));
    disk->root->parent = disk->root;
    return disk;
}

void sim_disk_free(sim_disk *disk) {
    if (!disk)
        return;
    for (sim_node *node = disk->nodes, *next = NULL; node; node = next) {
        next = node->next;
        sim_node_free(node);
    }
    pthread_mutex_destroy(&disk->mutex);
    free(disk->handles);
    free(disk->locks);
    free(disk);
}

wn_fs *sim_fs(sim_disk *disk) {
    return &disk->fs;
}

/* ---- Crashes ---- */

typedef struct {
    sim_disk *to;
    bool power_cut;
    sim_keep keep;
    uint64_t random;
} copying;

static sim_node *copy_tree(copying *job, sim_node *node, sim_node *parent) {
    if (node->twin)
        return node->twin;
    sim_node *copy =
        sim_adopt(job->to, job->power_cut ? sim_node_after_cut(node, job->keep, &job->random)
                                          : sim_node_copy(node));
    node->twin = copy;
    copy->parent = parent ? parent : copy;
    for (size_t i = 0; i < copy->seen.entry_count; i++) {
        copy->seen.entries[i].node = copy_tree(job, copy->seen.entries[i].node, copy);
        copy->seen.entries[i].node->users++;
    }
    for (size_t i = 0; i < copy->stored.entry_count; i++)
        copy->stored.entries[i].node = copy_tree(job, copy->stored.entries[i].node, copy);
    for (size_t i = 0; i < copy->pending_count; i++)
        if (copy->pending[i].added.node)
            copy->pending[i].added.node = copy_tree(job, copy->pending[i].added.node, copy);
    return copy;
}

static sim_disk *copy_disk(sim_disk *disk, copying job) {
    job.to = new_without_root();
    pthread_mutex_lock(&disk->mutex);
    job.to->root = copy_tree(&job, disk->root, NULL);
    for (sim_node *node = disk->nodes; node; node = node->next)
        node->twin = NULL;
    pthread_mutex_unlock(&disk->mutex);
    return job.to;
}

sim_disk *sim_after_power_cut(sim_disk *disk, sim_keep keep, uint64_t seed) {
    return copy_disk(disk, (copying){.power_cut = true, .keep = keep, .random = seed});
}

sim_disk *sim_after_kill(sim_disk *disk) {
    return copy_disk(disk, (copying){.power_cut = false});
}

void sim_observe(sim_disk *disk, sim_observer *observer, void *context) {
    pthread_mutex_lock(&disk->mutex);
    disk->observer = observer;
    disk->observer_context = context;
    pthread_mutex_unlock(&disk->mutex);
}

/* ---- Faults ---- */

uint64_t sim_set_fault(sim_disk *disk, const sim_fault *fault) {
    pthread_mutex_lock(&disk->mutex);
    uint64_t failed = disk->calls_failed;
    disk->fault = fault ? *fault : (sim_fault){0};
    disk->calls_counted = disk->calls_failed = 0;
    pthread_mutex_unlock(&disk->mutex);
    return failed;
}

void sim_spoil_sector(sim_disk *disk, const char *dir, const char *name, size_t offset) {
    pthread_mutex_lock(&disk->mutex);
    sim_node *file = sim_node_find(sim_node_find(disk->root, dir), name);
    file->bad_from = offset / 512 * 512;
    file->bad_to = file->bad_from + 512;
    pthread_mutex_unlock(&disk->mutex);
}

void sim_set_capacity(sim_disk *disk, size_t bytes) {
    pthread_mutex_lock(&disk->mutex);
    disk->capacity = bytes;
    pthread_mutex_unlock(&disk->mutex);
}

size_t sim_bytes_used(sim_disk *disk) {
    size_t used = 0;
    pthread_mutex_lock(&disk->mutex);
    for (const sim_node *node = disk->nodes; node; node = node->next)
        used += node->users ? node->seen.size : 0;
    pthread_mutex_unlock(&disk->mutex);
    return used;
}

void sim_set_awkward(sim_disk *disk, bool awkward) {
    pthread_mutex_lock(&disk->mutex);
    disk->awkward = awkward;
    pthread_mutex_unlock(&disk->mutex);
}

size_t sim_open_handles(sim_disk *disk) {
    size_t open = 0;
    pthread_mutex_lock(&disk->mutex);
    for (size_t i = 0; i < disk->handle_count; i++)
        open += disk->handles[i].node != NULL;
    pthread_mutex_unlock(&disk->mutex);
    return open;
}

uint64_t sim_changes(sim_disk *disk) {
    pthread_mutex_lock(&disk->mutex);
    uint64_t changes = disk->changes;
    pthread_mutex_unlock(&disk->mutex);
    return changes;
}
