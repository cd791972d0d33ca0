/* Threads that add to and probe one shared filter, and threads that solve at once. */
#include "sets.h"

#include <pthread.h>

enum {
    THREADS = 4,
    EACH = 20000
};

typedef struct {
    pthread_barrier_t *start;
    winnow_filter *filter;
    const uint64_t *hashes;
    size_t faults;
    double bits_per_key;
} worker;

static void run_workers(worker workers[THREADS], void *(*work)(void *)) {
    pthread_barrier_t start;
    pthread_t threads[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++) {
        workers[i].start = &start;
        ck_assert_int_eq(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        workers[i].start = NULL;
        ck_assert_uint_eq(workers[i].faults, 0);
    }
    pthread_barrier_destroy(&start);
}

static void *add_and_probe(void *argument) {
    worker *self = argument;
    pthread_barrier_wait(self->start);
    for (size_t i = 0; i < EACH; i++) {
        self->faults += winnow_filter_add(self->filter, self->hashes[i]) != WINNOW_FILTER_OK;
        self->faults += !winnow_filter_contains(self->filter, self->hashes[i / 2]);
    }
    return NULL;
}

static const winnow_filter_kind bloom_kinds[] = {WINNOW_FILTER_CLASSIC,     WINNOW_FILTER_BLOCKED,
                                                 WINNOW_FILTER_SPLIT_BLOCK, WINNOW_FILTER_COUNTING,
                                                 WINNOW_FILTER_SCALABLE,    WINNOW_FILTER_SPECTRAL};

START_TEST(shared_adds_lose_nothing) {
    bool grows = bloom_kinds[_i] == WINNOW_FILTER_SCALABLE;
    const winnow_filter_spec *spec =
        WINNOW_FILTER_SPEC(.kind = bloom_kinds[_i], .keys = grows ? 0 : THREADS * EACH,
                           .bits_per_key = 12);
    uint64_t *hashes = random_hashes(THREADS * EACH, 0);
    winnow_filter *filter = empty(spec);
    ck_assert_int_eq(winnow_filter_share(filter), WINNOW_FILTER_OK);
    worker workers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        workers[i] = (worker){.filter = filter, .hashes = hashes + i * EACH};
    }
    run_workers(workers, add_and_probe);
    expect_all(filter, hashes, THREADS * EACH);
    winnow_filter *alone = built(spec, hashes, THREADS * EACH);
    /* A spectral filter's count of keys is an estimate, which depends on their order. */
    bool counts = bloom_kinds[_i] == WINNOW_FILTER_SPECTRAL;
    ck_assert(grows || counts || same_bytes(filter, alone));
    size_t differences = 0;
    for (size_t i = 0; counts && i < THREADS * EACH; i++) {
        uint64_t together = 0;
        uint64_t singly = 0;
        winnow_filter_get(filter, hashes[i], &together);
        winnow_filter_get(alone, hashes[i], &singly);
        differences += together != singly;
    }
    ck_assert_uint_eq(differences, 0);
    winnow_filter_free(filter);
    winnow_filter_free(alone);
    free(hashes);
}
END_TEST

static void *solve(void *argument) {
    worker *self = argument;
    winnow_filter_group groups[] = {{1e4, 1, 1, 0}, {1e5, 10, 1, 0}};
    pthread_barrier_wait(self->start);
    self->faults +=
        winnow_filter_solve(WINNOW_FILTER_BLOCKED, 1.1e6, groups, 2) != WINNOW_FILTER_OK;
    self->bits_per_key = groups[0].bits_per_key;
    return NULL;
}

START_TEST(the_first_solves_may_race) {
    worker workers[THREADS] = {{0}};
    run_workers(workers, solve);
    ck_assert_double_gt(workers[0].bits_per_key, 14);
    for (size_t i = 1; i < THREADS; i++) {
        ck_assert_double_eq(workers[i].bits_per_key, workers[0].bits_per_key);
    }
}
END_TEST

Suite *test_suite(void) {
    TCase *tests = NULL;
    Suite *suite = suite_of_one_case("filter threads", &tests);
    tcase_add_loop_test(tests, shared_adds_lose_nothing, 0, COUNT_OF(bloom_kinds));
    tcase_add_test(tests, the_first_solves_may_race);
    return suite;
}
