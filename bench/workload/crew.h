/* Runs a stage's threads on an open database. */
#ifndef WINNOW_BENCH_WORKLOAD_CREW_H
#define WINNOW_BENCH_WORKLOAD_CREW_H

#include "workload/trial.h"

typedef struct {
    const stage *work;
    const engine *api;
    engine_db *db;
    void *notes;
} crew;

/* One round of the stage's warm-up, on the caller's thread. */
void crew_warm_up(const crew *team, unsigned round);

/* Adds what the threads did to `done`. Returns the seconds from the first start to the last end. */
double crew_work(const crew *team, tally *done);

#endif
