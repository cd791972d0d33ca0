/* All the write-stall policy. When background work falls behind, writers first slow down a little
 * at a time, and stop only if that is not enough:
 *
 *     behind                                    slow down from       stop at
 *     the flush: the next memtable fills        80% of it            100%
 *     compaction: level 0 has too many runs     4 more than usual    16 more */
#ifndef WINNOW_WRITE_STALL_H
#define WINNOW_WRITE_STALL_H

#include "scheduler/scheduler.h"

/* It belongs to the thread that holds the commit lock. */
typedef struct {
    wn_version_set *versions;
    wn_scheduler *scheduler;
    wn_metrics *metrics;
    double owed; /* nanoseconds of delay that are too few to sleep for */
} wn_stall;

/* From 0 or less (none) to 1 or more (writers must stop). `memtable_fill` is from 0 to 1, and
 * counts only while a flush is due. */
double wn_write_pressure(const wn_config *config, size_t l0_runs, bool flush_due,
                         double memtable_fill);

/* Delays a write of `bytes` in proportion to the pressure. */
void wn_stall_slow_down(wn_stall *stall, double memtable_fill, size_t bytes);

/* Waits until there is room for another immutable memtable and another run, or a background error.
 */
void wn_stall_await_room(wn_stall *stall);
bool wn_stall_has_room(const wn_stall *stall);

#endif
