/* A stage is one piece of work. A trial is one engine doing it once, in a process of its own: open,
 * warm up, work, flush, settle, close. */
#ifndef WINNOW_BENCH_WORKLOAD_TRIAL_H
#define WINNOW_BENCH_WORKLOAD_TRIAL_H

#include "workload/worker.h"

#include <stdatomic.h>

enum {
    MAX_THREADS = 256
};

typedef struct {
    char label[40];
    const char *database;      /* stages that give one name work on one database */
    bool fresh;                /* start from an empty one */
    bool until_settled;        /* the clock stops after the flush and the compactions, not before */
    bool preparation;          /* run for its effect, and not reported */
    const char *compared_with; /* the stage that does the same with single gets, or NULL */
    engine_mode mode;
    unsigned threads, timing_period;
    uint64_t seed;

    const void *plan; /* passed to the functions below */
    void (*work)(const void *plan, worker *self);
    void (*warm_up)(const void *plan, worker *self); /* reads only; may be NULL */
    /* Runs on one more thread until `stop`; only its writes are counted. May be NULL. */
    void (*beside)(const void *plan, worker *self, const atomic_bool *stop);
    /* Of keys and values, at the end. NULL if the workers count them. */
    uint64_t (*live_bytes)(const void *plan, const void *notes);
} stage;

typedef struct {
    char version[64], settings[1024];
    tally done;
    double open_seconds, work_seconds, settle_seconds;
    uint64_t bytes_written, disk_bytes, live_bytes, peak_memory_bytes;
    uint64_t runs, tables; /* as the work began; for a fresh database, at the end */
} measurement;

typedef struct {
    const char *engine_name;
    const engine_settings *settings;
    const char *dir;
    void *notes; /* from trial_shared_memory */
} contestant;

/* Zeroed memory whose changes in a trial's process are seen here. */
void *trial_shared_memory(size_t size);
void trial_release_memory(void *memory, size_t size);

/* Returns false once it has complained. With no stage it only opens and closes the database, so
 * that a missing peer or a refused setting shows before any long work. */
bool trial_run(const contestant *who, const stage *work, measurement *result);

#endif
