/* A disk in memory, behind the engine's file-system interface. It can lose power, fill up, and
 * fail any call. Nothing is durable until it is synced: not bytes, not sizes, not names. */
#ifndef WINNOW_TESTS_FAULT_SIM_DISK_H
#define WINNOW_TESTS_FAULT_SIM_DISK_H

#include "fault/sim/node.h"
#include "os/fs.h"

typedef struct sim_disk sim_disk;

sim_disk *sim_disk_new(void);
void sim_disk_free(sim_disk *disk);
wn_fs *sim_fs(sim_disk *disk);

/* ---- Crashes ----
 * Each returns a new disk with no open handle, fault or limit, and leaves the old one running. */

/* What a process finds after the power was cut now. */
sim_disk *sim_after_power_cut(sim_disk *disk, sim_keep keep, uint64_t seed);
/* What a process finds after another was killed now: all is there, and no more durable. */
sim_disk *sim_after_kill(sim_disk *disk);

/* Called before each call that changes the disk, while all other threads are kept off it. */
typedef void sim_observer(void *context, sim_disk *disk);
void sim_observe(sim_disk *disk, sim_observer *observer, void *context);

/* ---- Faults ---- */

typedef enum {
    SIM_OPEN = 1 << 0,
    SIM_CLOSE = 1 << 1,
    SIM_READ = 1 << 2,
    SIM_WRITE = 1 << 3,
    SIM_SYNC = 1 << 4,
    SIM_RENAME = 1 << 5,
    SIM_LINK = 1 << 6,
    SIM_REMOVE = 1 << 7,
    SIM_OTHER = 1 << 8, /* stat, truncate, lock, list, and making a directory */
    SIM_ANY_CALL = (1 << 9) - 1,
} sim_call;

typedef struct {
    unsigned calls;     /* the sim_call bits that count */
    const char *suffix; /* if set, only calls on names that end so count */
    uint64_t skip;      /* so many succeed first */
    bool lasting;       /* all later ones fail too */
    /* The call does its work and still fails. Otherwise a write stops halfway, and a file's sync
     * drops the pending bytes for good, though they can still be read. */
    bool takes_effect;
    int error; /* 0: EIO */
} sim_fault;

/* Replaces the fault; NULL mends the disk. Returns how many calls the previous one failed. */
uint64_t sim_set_fault(sim_disk *disk, const sim_fault *fault);

/* From now on, the sector that holds this offset of a file in `dir` cannot be read. */
void sim_spoil_sector(sim_disk *disk, const char *dir, const char *name, size_t offset);

/* Writes that would bring all files past so many bytes fail with ENOSPC. */
void sim_set_capacity(sim_disk *disk, size_t bytes);
size_t sim_bytes_used(sim_disk *disk);

/* As some file systems do: reads come back short, and hard links are refused. */
void sim_set_awkward(sim_disk *disk, bool awkward);

size_t sim_open_handles(sim_disk *disk);
/* How many calls have tried to change the disk. */
uint64_t sim_changes(sim_disk *disk);

#endif
