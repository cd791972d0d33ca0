/* Runs a script of calls on a database, and records in a history what each call promised.
 * A script has one letter a step; keys and values are drawn from the seed. About half of
 * the batches are conditional.
 *
 *   p put      d delete    r range delete    b batch       in capitals: with WINNOW_SYNC
 *   s sync     f flush     c compact         t settle      i refilter    k checkpoint
 *   g gets     m multi-get n scan            v reverse scan              each checks every key
 *   o open     x close     a any step opens a closed database first; this one only reads stats
 *   e open a reader beside the writer, and check every key */
#ifndef WINNOW_TESTS_FAULT_HARNESS_WORKLOAD_H
#define WINNOW_TESTS_FAULT_HARNESS_WORKLOAD_H

#include "fault/harness/store.h"

enum {
    MAX_CHECKPOINTS = 16
};

typedef struct {
    sim_disk *disk; /* owned; NULL for the real file system */
    const char *dir;
    const char *settings;
    winnow_db *db; /* NULL while closed */
    history past;
    atomic_bool created; /* an open has succeeded */
    atomic_uint errors_logged;

    /* Checkpoint i is in checkpoint_dir(i), and holds the first checkpoint_writes[i] writes. */
    size_t checkpoint_writes[MAX_CHECKPOINTS];
    bool checkpoint_made[MAX_CHECKPOINTS];
    atomic_size_t checkpoints_begun, checkpoints_ended;

    /* Made ahead, so that a step allocates only inside the engine. */
    winnow_options *options, *reader_options, *filter_options[2];
    winnow_batch *batch;
    uint64_t random;
    uint32_t last_stamp;
    unsigned refilters;
} workload;

/* In STORE_DIR on a new simulated disk. `settings` are as for store_options, and are borrowed. */
workload *workload_new(uint64_t seed, const char *settings);
/* Closes the database, and requires that no handle stays open. */
void workload_free(workload *work);

/* Goes on with another disk, which it takes over. Whatever is open is abandoned with the old. */
void workload_move(workload *work, sim_disk *disk);

/* A wrong answer fails the test; an error is returned. */
winnow_status workload_step(workload *work, char step);
/* Runs the script so many times. Every step must succeed. */
void workload_run(workload *work, const char *script, unsigned times);

key_text checkpoint_dir(size_t index);

/* Requires that the database on `disk` opens with the first `least` writes or more. */
void workload_require_survivors(const workload *work, sim_disk *disk, size_t least);
/* Requires that a kill now, and a power cut now, would keep what was promised. */
void workload_require_crash_safety(workload *work);

#endif
