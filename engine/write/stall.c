#include "write/stall.h"

#include "os/thread.h"

#include <math.h>

#define MEMTABLE_FILL_TO_SLOW 0.8
#define EXTRA_RUNS_TO_SLOW 4.0
#define EXTRA_RUNS_TO_STOP 16.0

/* At half pressure a byte waits about this long; at full pressure, twenty times as long. */
#define NANOSECONDS_PER_BYTE 10.0
#define SHORTEST_SLEEP WN_MILLISECOND
#define LONGEST_SLEEP (20 * WN_MILLISECOND)

/* The picker always serves the fullest level first, so any backlog soon shows in level 0. Whenever
 * that gives pressure, the picker has a plan, so a stall always ends. */
double wn_write_pressure(const wn_config *config, size_t l0_runs, bool flush_due,
                         double memtable_fill) {
    uint64_t usual = config->compaction == WN_LEVELED ? config->level0_trigger : config->size_ratio;
    double extra = config->compaction == WN_NO_COMPACTION ? 0 : (double)l0_runs - (double)usual;
    double pressure = (extra - EXTRA_RUNS_TO_SLOW) / (EXTRA_RUNS_TO_STOP - EXTRA_RUNS_TO_SLOW);
    if (!flush_due)
        return pressure;
    return fmax(pressure, (memtable_fill - MEMTABLE_FILL_TO_SLOW) / (1 - MEMTABLE_FILL_TO_SLOW));
}

static double pressure_now(const wn_stall *stall, double memtable_fill) {
    return wn_write_pressure(stall->versions->config, atomic_load(&stall->versions->l0_runs),
                             atomic_load(&stall->scheduler->flush_due), memtable_fill);
}

void wn_stall_slow_down(wn_stall *stall, double memtable_fill, size_t bytes) {
    double pressure = pressure_now(stall, memtable_fill);
    if (pressure <= 0 || stall->scheduler->thread_count == 0)
        return;
    pressure = fmin(pressure, 1);
    stall->owed += (double)bytes * NANOSECONDS_PER_BYTE * pressure / (1.05 - pressure);
    if (stall->owed < (double)SHORTEST_SLEEP)
        return;
    uint64_t delay = wn_min((uint64_t)stall->owed, LONGEST_SLEEP);
    stall->owed = 0;
    wn_sleep(delay);
    wn_metrics_add(stall->metrics, WN_STALL_TIME, delay);
}

bool wn_stall_has_room(const wn_stall *stall) {
    return pressure_now(stall, 1) < 1;
}

static bool has_room(const void *stall) {
    return wn_stall_has_room(stall);
}

void wn_stall_await_room(wn_stall *stall) {
    if (has_room(stall))
        return;
    uint64_t start = wn_now();
    wn_log_event(&stall->versions->config->logger, WINNOW_EVENT_STALL,
                 "writers wait for %s to catch up",
                 atomic_load(&stall->scheduler->flush_due) ? "a flush" : "compaction");
    wn_scheduler_wait(stall->scheduler, has_room, stall);
    wn_metrics_add(stall->metrics, WN_STALL_TIME, wn_now() - start);
}
