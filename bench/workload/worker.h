/* One thread of a trial, and its calls on the engine. A call that fails ends the trial. */
#ifndef WINNOW_BENCH_WORKLOAD_WORKER_H
#define WINNOW_BENCH_WORKLOAD_WORKER_H

#include "common/program.h"
#include "engines/engine.h"
#include "support/clock.h"
#include "support/histogram.h"
#include "support/random.h"

typedef struct {
    uint64_t operations;
    uint64_t gets, found;
    uint64_t writes, user_bytes; /* keys put or deleted, and their bytes with their values' */
    uint64_t live_bytes;         /* for a stage that has no function to tell them */
    uint64_t file_reads;
    bool reads_uncounted;
    histogram latency; /* in nanoseconds */
} tally;

typedef struct {
    const engine *api;
    engine_client *client;
    unsigned index, count; /* which thread this is, of how many */
    random_source random;  /* the same sequence for every engine */
    void *notes;           /* the stage's own record of this database, kept from trial to trial */

    unsigned timing_period, until_timed; /* one operation in `timing_period` is timed */
    uint64_t timed_from;
    tally done;
} worker;

/* Names the trial that this process runs, for worker_fail. The texts are kept. */
void worker_name_trial(const char *engine_name, const char *label);

/* Says what went wrong, and ends the trial's process with EXIT_ERROR. */
_Noreturn void worker_fail(const char *format, ...) PRINTF_LIKE(1);

static inline void worker_require(const engine *api, winnow_status status) {
    if (status != WINNOW_OK) {
        worker_fail("%s", api->error());
    }
}

/* Where thread `index` of `count` begins, when they divide `total` things among them. */
static inline uint64_t worker_share(uint64_t total, unsigned index, unsigned count) {
    return total * index / count;
}

/* These two bracket an operation. */
static inline void worker_start_timing(worker *self) {
    if (self->until_timed == 0) {
        self->timed_from = clock_ns();
    }
}

static inline void worker_stop_timing(worker *self) {
    if (self->until_timed == 0) {
        histogram_add(&self->done.latency, clock_ns() - self->timed_from);
        self->until_timed = self->timing_period;
    }
    self->until_timed--;
}

/* Returns whether the key is there. */
static inline bool worker_get(worker *self, winnow_slice key, winnow_slice *value) {
    const winnow_status status = self->api->get(self->client, key, value);
    self->done.gets++;
    if (status == WINNOW_NOT_FOUND) {
        return false;
    }
    worker_require(self->api, status);
    self->done.found++;
    return true;
}

static inline void worker_put(worker *self, winnow_slice key, winnow_slice value, bool sync) {
    worker_require(self->api, self->api->put(self->client, key, value, sync));
    self->done.writes++;
    self->done.user_bytes += key.size + value.size;
}

static inline void worker_remove(worker *self, winnow_slice key) {
    worker_require(self->api, self->api->remove(self->client, key));
    self->done.writes++;
    self->done.user_bytes += key.size;
}

#endif
