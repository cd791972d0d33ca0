/* The threads of a trial: each opens its own client, and all start together. */
#include "workload/threads.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    worker self;
    const thread_group *group;
    pthread_t thread;
    pthread_barrier_t *ready;
    const atomic_bool *stop; /* set only for the thread that runs beside the others */
    uint64_t started, ended;
} thread_state;

static void open_client(worker *self, const thread_group *group, unsigned index, unsigned stream) {
    self->api = group->api;
    self->index = index;
    self->count = group->work->threads;
    self->random = random_start(group->work->seed, stream);
    self->notes = group->notes;
    self->timing_period = group->work->timing_period;
    worker_require(group->api, group->api->client_open(group->db, &self->client));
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
    thread_state *me = argument;
    const stage *work = me->group->work;
    open_client(&me->self, me->group, me->self.index, me->self.index);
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

void threads_warm_up(const thread_group *group, unsigned round) {
    worker *self = must(calloc(1, sizeof *self));
    open_client(self, group, 0, MAX_THREADS + 1 + round);
    group->work->warm_up(group->work->plan, self);
    group->api->client_close(self->client);
    free(self);
}

double threads_work(const thread_group *group, tally *done) {
    const unsigned workers = group->work->threads;
    const unsigned count = workers + (group->work->beside != NULL ? 1 : 0);
    thread_state *threads = must(calloc(count, sizeof *threads));
    atomic_bool stop = false;
    pthread_barrier_t ready;
    pthread_barrier_init(&ready, NULL, count);
    for (unsigned i = 0; i < count; i++) {
        threads[i].self.index = i;
        threads[i].group = group;
        threads[i].ready = &ready;
        threads[i].stop = i < workers ? NULL : &stop;
        const int code = pthread_create(&threads[i].thread, NULL, serve, &threads[i]);
        if (code != 0) {
            worker_fail("cannot start a thread: %s", strerror(code));
        }
    }
    uint64_t started = UINT64_MAX;
    uint64_t ended = 0;
    for (unsigned i = 0; i < workers; i++) {
        pthread_join(threads[i].thread, NULL);
        started = threads[i].started < started ? threads[i].started : started;
        ended = threads[i].ended > ended ? threads[i].ended : ended;
        add_all(done, &threads[i].self.done);
    }
    if (count > workers) {
        atomic_store(&stop, true);
        pthread_join(threads[workers].thread, NULL);
        add_writes(done, &threads[workers].self.done);
    }
    pthread_barrier_destroy(&ready);
    free(threads);
    return (double)(ended - started) * 1e-9;
}
