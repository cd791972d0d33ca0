/* The databases of a process share one pool of threads, and none can hold up another. */
#include "behaviour/fixtures.h"

#include <sched.h>
#include <semaphore.h>

#define SMALL "memtable_size=8KiB table_size=8KiB level0_trigger=2 background_threads=2"

static void write_and_settle(winnow_db *db) {
    put_scattered(db, 0, 300, 300, 100);
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_gt(test_count(db, "compactions"), 0);
    ck_assert_uint_eq(count_entries(db, NULL), 300);
}

START_TEST(fifty_idle_databases_hold_four_threads_and_the_last_close_leaves_none) {
    enum {
        DATABASES = 50
    };
    uint64_t before = count_host_threads();
    winnow_db *dbs[DATABASES];
    for (size_t i = 0; i < DATABASES; i++) {
        dbs[i] = test_open(test_scratch().text, SMALL);
        put_range(dbs[i], 0, 100, 100);
    }
    for (size_t i = 0; i < DATABASES; i++)
        REQUIRE_OK(winnow_settle(dbs[i]));
    require_threads_at_most(before + 4);
    for (size_t i = 1; i < DATABASES; i++)
        REQUIRE_OK(winnow_close(dbs[i]));
    REQUIRE_OK(winnow_delete_range(dbs[0], NULL, NULL, 0));
    write_and_settle(dbs[0]);
    REQUIRE_OK(winnow_close(dbs[0]));
    require_threads_at_most(before);
}
END_TEST

typedef struct {
    winnow_event event;
    sem_t entered, may_leave;
} trap;

static void block_at_event(void *context, winnow_event event, const char *message) {
    (void)message;
    trap *self = context;
    if (event != self->event)
        return;
    sem_post(&self->entered);
    sem_wait(&self->may_leave);
    sem_post(&self->may_leave);
}

/* More of them block than there are places, since the test keeps to one core. */
START_TEST(blocked_flushes_and_compactions_hold_up_no_other_database) {
    enum {
        BLOCKED = 5
    };
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET((size_t)sched_getcpu(), &one_core);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one_core, &one_core), 0);
    uint64_t before = count_host_threads();
    trap stuck = {.event = _i ? WINNOW_EVENT_FLUSH : WINNOW_EVENT_COMPACTION};
    ck_assert(sem_init(&stuck.entered, 0, 0) == 0 && sem_init(&stuck.may_leave, 0, 0) == 0);
    winnow_options *options = test_options(SMALL);
    REQUIRE_OK(winnow_options_set_logger(options, block_at_event, &stuck));
    winnow_db *blocked[BLOCKED];
    for (size_t i = 0; i < BLOCKED; i++) {
        REQUIRE_OK(winnow_open(test_scratch().text, options, &blocked[i]));
        /* Enough to fill one memtable, or for a compaction, and too few to stall. */
        while (test_count(blocked[i], "user_bytes_written") < (_i ? 8000 : 24000))
            put_range(blocked[i], 0, 10, 100);
        sem_wait(&stuck.entered);
    }
    winnow_options_free(options);
    winnow_db *db = test_open(test_scratch().text, SMALL);
    write_and_settle(db);
    sem_post(&stuck.may_leave);
    for (size_t i = 0; i < BLOCKED; i++)
        REQUIRE_OK(winnow_close(blocked[i]));
    require_threads_at_most(before + 4);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *many_database_tests(void) {
    TCase *tests = tcase_create("many databases");
    tcase_add_test(tests, fifty_idle_databases_hold_four_threads_and_the_last_close_leaves_none);
    tcase_add_loop_test(tests, blocked_flushes_and_compactions_hold_up_no_other_database, 0, 2);
    return tests;
}
