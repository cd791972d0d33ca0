/* Crashes a workload before every call that changes its disk, and judges each crash: the database
 * must verify, open, and hold a prefix of the writes that is as long as was promised. */
#ifndef WINNOW_TESTS_FAULT_HARNESS_CRASHES_H
#define WINNOW_TESTS_FAULT_HARNESS_CRASHES_H

#include "fault/harness/workload.h"

typedef struct crashes crashes;

typedef struct {
    atomic_uint power_cuts, kills;
    atomic_uint in_recovery, in_checkpoint; /* of the power cuts */
} crash_counts;

/* Watches the workload's present disk, and adds to `counts`. */
crashes *crashes_start(workload *work, uint64_t seed, crash_counts *counts);
/* Between steps: crashes once more, and judges all crashes so far. */
void crashes_judge(crashes *watch);
/* Judges what is left, and frees. */
void crashes_stop(crashes *watch);

/* For calls outside a workload: an observer that only collects crashes, several before each call.
 * Start the list zeroed, and free its disks. */
typedef struct {
    sim_disk *disks[2048];
    size_t count;
} crash_list;

void crash_in_many_ways(void *list, sim_disk *disk);

#endif
