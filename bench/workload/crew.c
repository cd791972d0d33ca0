/* The threads of a trial: each opens its own client, and all start together. */
#include "workload/crew.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    worker self;
    const crew *team;
    pthread_t thread;
    pthread_barrier_t *ready;
    const atomic_bool *stop; /* set only for the thread that runs beside the others */
    uint64_t started, ended;
} member;

static void enlist(worker *self, const crew *team, unsigned index, unsigned stream) {
    self->api = team->api;
    self->index = index;
    self->count = team->work->threads;
    self->random = random_start(team->work->seed, stream);
    self->notes = team->notes;
    self->timing_period = team->work->timing_period;
    worker_require(team->api, team->api->client_open(team->db, &self->client));
}

static uint64_t file_reads(worker *self) {
    engine_reads reads = {.uncounted = true};
    if (self->api->reads != NULL) {
        self->api->reads(self->client, &reads);
    }
    self->done.reads_uncounted |= reads.uncounted;
    return reads.file_reads;
}

static void *serve(void *argument) {
    member *me = argument;
    const stage *work = me->team->work;
    enlist(&me->self, me->team, me->self.index, me->self.index);
    const uint64_t reads_before = file_reads(&me->self);
    pthread_barrier_wait(me->ready);
    me->started = clock_ns();
    if (me->stop != NULL) {
        work->beside(work->plan, &me->self, me->stop);
    } else {
        work->work(work->plan, &me->self);
    }
    me->ended = clock_ns();
    me->self.done.file_reads = file_reads(&me->self) - reads_before;
    me->self.api->client_close(me->self.client);
    return NULL;
}

static void add_writes(tally *sum, const tally *part) {
    sum->writes += part->writes;
    sum->user_bytes += part->user_bytes;
}

static void add_all(tally *sum, const tally *part) {
    add_writes(sum, part);
    sum->operations += part->operations;
    sum->live_bytes += part->live_bytes;
    sum->gets += part->gets;
    sum->found += part->found;
    sum->file_reads += part->file_reads;
    sum->reads_uncounted |= part->reads_uncounted;
    histogram_merge(&sum->latency, &part->latency);
}

void crew_warm_up(const crew *team, unsigned round) {
    worker *self = must(calloc(1, sizeof *self));
    enlist(self, team, 0, MAX_THREADS + 1 + round);
    team->work->warm_up(team->work->plan, self);
    team->api->client_close(self->client);
    free(self);
}

double crew_work(const crew *team, tally *done) {
    const unsigned workers = team->work->threads;
    const unsigned count = workers + (team->work->beside != NULL ? 1 : 0);
    member *members = must(calloc(count, sizeof *members));
    atomic_bool stop = false;
    pthread_barrier_t ready;
    pthread_barrier_init(&ready, NULL, count);
    for (unsigned i = 0; i < count; i++) {
        members[i].self.index = i;
        members[i].team = team;
        members[i].ready = &ready;
        members[i].stop = i < workers ? NULL : &stop;
        const int code = pthread_create(&members[i].thread, NULL, serve, &members[i]);
        if (code != 0) {
            worker_fail("cannot start a thread: %s", strerror(code));
        }
    }
    uint64_t started = UINT64_MAX;
    uint64_t ended = 0;
    for (unsigned i = 0; i < workers; i++) {
        pthread_join(members[i].thread, NULL);
        started = members[i].started < started ? members[i].started : started;
        ended = members[i].ended > ended ? members[i].ended : ended;
        add_all(done, &members[i].self.done);
    }
    if (count > workers) {
        atomic_store(&stop, true);
        pthread_join(members[workers].thread, NULL);
        add_writes(done, &members[workers].self.done);
    }
    pthread_barrier_destroy(&ready);
    free(members);
    return (double)(ended - started) * 1e-9;
}
