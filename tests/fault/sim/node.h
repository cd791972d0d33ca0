/* One simulated file or directory, held twice: as programs see it, and as the platter has it.
 * Between the two lies a list of pending changes, of which a power cut keeps any part. */
#ifndef WINNOW_TESTS_FAULT_SIM_NODE_H
#define WINNOW_TESTS_FAULT_SIM_NODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SIM_NAME_SIZE = 64
};

typedef struct sim_node sim_node;

typedef struct {
    char name[SIM_NAME_SIZE];
    sim_node *node;
} sim_entry;

/* A file uses the bytes; a directory uses the entries. */
typedef struct {
    uint8_t *bytes;
    size_t size, capacity;
    sim_entry *entries;
    size_t entry_count;
} sim_content;

typedef struct {
    enum {
        SIM_CHANGE_BYTES,
        SIM_CHANGE_SIZE,
        SIM_CHANGE_NAMES
    } kind;
    size_t offset, size;
    uint8_t *bytes;
    char removed[SIM_NAME_SIZE]; /* a rename removes and adds in one change; "" for none */
    sim_entry added;
} sim_change;

struct sim_node {
    bool is_dir;
    sim_content seen, stored;
    sim_change *pending;
    size_t pending_count;
    unsigned users;          /* names and handles: at 0, its space is free */
    size_t bad_from, bad_to; /* reads that touch these bytes fail */
    sim_node *parent;
    sim_node *twin; /* its copy, while the disk is being copied */
    sim_node *next; /* in the disk's list of all nodes */
};

/* What a power cut keeps of one node's pending changes. */
typedef enum {
    SIM_KEEP_NONE,
    SIM_KEEP_ALL,
    SIM_KEEP_PREFIX,    /* the first so many, the last of them torn at any byte */
    SIM_KEEP_SCATTERED, /* any sectors and any names, with zeros or noise in the holes */
    SIM_KEEP_ANY,       /* one of the above, drawn anew for each node */
} sim_keep;

/* Like realloc, but never fails, not even while a test is failing the engine's allocations. */
void *sim_resize(void *memory, size_t count, size_t size);

sim_node *sim_node_new(bool is_dir);
void sim_node_free(sim_node *node);

/* Copies everything. The copy's entries still point at the original's children. */
sim_node *sim_node_copy(const sim_node *node);
/* Likewise, as found after a power cut. */
sim_node *sim_node_after_cut(const sim_node *node, sim_keep keep, uint64_t *random);

void sim_node_write(sim_node *file, size_t offset, const void *bytes, size_t size);
void sim_node_truncate(sim_node *file, size_t size);

sim_node *sim_node_find(const sim_node *dir, const char *name);
/* Atomically drops the name `removed` and gives `node` the name `added`. Either may be NULL. */
void sim_node_rename(sim_node *dir, const char *removed, const char *added, sim_node *node);

void sim_node_sync(sim_node *node);
/* As Linux does after a failed sync: the changes stay visible, and are never written. */
void sim_node_forget_pending(sim_node *node);

#endif
