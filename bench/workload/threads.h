/* Runs a stage's threads on an open database. */
#ifndef WINNOW_BENCH_WORKLOAD_THREADS_H
#define WINNOW_BENCH_WORKLOAD_THREADS_H

#include "workload/trial.h"

typedef struct {
    const stage *work;
    const engine *api;
    engine_db *db;
    void *notes;
} thread_group;

/* One round of the stage's warm-up, on the caller's thread. */
void threads_warm_up(const thread_group *group, unsigned round);

/* Adds what the threads did to `done`. Returns the seconds from the first start to the last end. */
double threads_work(const thread_group *group, tally *done);

#endif
