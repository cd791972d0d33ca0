/* What the manual promises about threads. A slow disk is simulated, so that the counts do not
 * depend on the real one. */
#include "behaviour/fixtures.h"
#include "behaviour/watched_fs.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 8
};

typedef struct {
    winnow_db *db;
    void (*job)(winnow_db *db, uint64_t index);
    pthread_t threads[THREADS];
    atomic_uint started, finished;
} thread_group;

static void *run_job(void *argument) {
    thread_group *group = argument;
    group->job(group->db, group->started++);
    group->finished++;
    return NULL;
}

static void start_threads(thread_group *group) {
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&group->threads[i], NULL, run_job, group) == 0,
                "cannot start a thread");
}

static void join_threads(thread_group *group) {
    for (int i = 0; i < THREADS; i++)
        pthread_join(group->threads[i], NULL);
}

static int slow_syncs(void *syncs, watched_call call) {
    if (call == CALL_SYNC) {
        atomic_fetch_add_explicit((atomic_uint *)syncs, 1, memory_order_relaxed);
        usleep(2000);
    }
    return 0;
}

/* ---- Writers ---- */

enum {
    SYNCED_PUTS = 40,
    PUTS = 400
};

static void put_synced(winnow_db *db, uint64_t index) {
    for (uint64_t n = index * SYNCED_PUTS; n < (index + 1) * SYNCED_PUTS; n++)
        REQUIRE_OK(winnow_put(db, KEY(n), VALUE(n, 8), WINNOW_SYNC));
}

START_TEST(synced_writers_share_syncs) {
    watched_fs fs;
    atomic_uint syncs = 0;
    winnow_db *db = open_watched(&fs, test_scratch().text, "", slow_syncs, &syncs);
    put_synced(db, THREADS);
    uint64_t alone = test_count(db, "log_syncs");
    ck_assert_uint_eq(alone, SYNCED_PUTS);

    thread_group writers = {.db = db, .job = put_synced};
    start_threads(&writers);
    join_threads(&writers);
    ck_assert_uint_le(test_count(db, "log_syncs") - alone, THREADS * SYNCED_PUTS / 2);
    ck_assert_uint_ge(test_count(db, "log_syncs") - alone, SYNCED_PUTS);
    ck_assert_uint_le(test_count(db, "log_syncs"), syncs);
    require_range(db, NULL, 0, (THREADS + 1) * SYNCED_PUTS, 8);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static void put_interleaved(winnow_db *db, uint64_t index) {
    for (uint64_t i = 0; i < PUTS; i++) {
        uint64_t n = scattered(i * THREADS + index, THREADS * PUTS) / 2;
        put_range(db, n, n + 1, 100);
    }
}

static void count_events(void *counts, winnow_event event, const char *message) {
    (void)message;
    ((atomic_uint *)counts)[event]++;
}

static winnow_db *open_logged(winnow_options *options, atomic_uint *events) {
    REQUIRE_OK(winnow_options_set_logger(options, count_events, events));
    winnow_db *db = NULL;
    REQUIRE_OK(winnow_open(test_scratch().text, options, &db));
    winnow_options_free(options);
    return db;
}

START_TEST(writers_that_outrun_the_disk_slow_down_and_finish) {
    static const char *const tiny[] = {
        "memtable_size=4KiB background_threads=2", "memtable_size=4KiB background_threads=1",
        "memtable_size=4KiB background_threads=2 compaction=tiered size_ratio=3"};
    watched_fs fs;
    atomic_uint syncs = 0;
    atomic_uint events[WINNOW_EVENT_ERROR + 1] = {0};
    winnow_db *db = open_logged(watched_options(&fs, tiny[_i], slow_syncs, &syncs), events);
    uint64_t empty = test_count(db, "memtable_bytes");
    thread_group writers = {.db = db, .job = put_interleaved};
    start_threads(&writers);
    while (writers.finished < THREADS) {
        ck_assert_uint_le(test_count(db, "memtable_bytes"), 2 * (empty + (8 << 10)));
        ck_assert_uint_le(test_count(db, "runs"), 40);
        usleep(5000);
    }
    join_threads(&writers);
    ck_assert_uint_gt(test_count(db, "flushes"), 80);
    ck_assert_double_gt(test_real(db, "stall_seconds"), 0);
    ck_assert_uint_gt(events[WINNOW_EVENT_STALL], 0);
    require_range(db, NULL, 0, THREADS * PUTS, 100);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static int fail_on_demand(void *failing, watched_call call) {
    return call == CALL_CHANGE && *(atomic_bool *)failing ? ENOSPC : 0;
}

START_TEST(the_logger_hears_of_a_failure_in_the_background) {
    watched_fs fs;
    atomic_bool failing = false;
    atomic_uint events[WINNOW_EVENT_ERROR + 1] = {0};
    winnow_db *db = open_logged(watched_options(&fs, "", fail_on_demand, &failing), events);
    for (int run = 0; run < 2; run++) {
        put_range(db, 0, 100, 8);
        REQUIRE_OK(winnow_flush(db));
    }
    put_range(db, 0, 100, 8);
    failing = true;
    REQUIRE_STATUS(winnow_flush(db), WINNOW_IO);
    failing = false;
    require_range(db, NULL, 0, 100, 8);
    REQUIRE_OK(winnow_flush(db));
    REQUIRE_OK(winnow_close(db));
    ck_assert_uint_gt(events[WINNOW_EVENT_ERROR], 0);
}
END_TEST

/* ---- Readers ---- */

typedef struct {
    _Atomic(winnow_db *) db;
    atomic_uint interruptions;
} interrupter;

static _Thread_local bool is_reader;

static void *read_every_way(void *db) {
    is_reader = true;
    winnow_snapshot *snapshot = NULL;
    REQUIRE_OK(winnow_snapshot_open(db, &snapshot));
    winnow_slice keys[] = {KEY(0), KEY(5)};
    winnow_status found[2];
    REQUIRE_OK(winnow_multi_get(db, NULL, 2, keys, NULL, found));
    require_range(db, WINNOW_READ(.to = &keys[1]), 0, 5, 60);
    require_range(db, WINNOW_READ(.snapshot = snapshot, .to = &keys[1]), 0, 5, 60);
    winnow_snapshot_close(snapshot);
    return NULL;
}

/* The disk stands still, with whatever locks the caller holds, until a new reader has finished. */
static int read_meanwhile(void *context, watched_call call) {
    (void)call;
    interrupter *state = context;
    winnow_db *db = state->db;
    if (!db || is_reader)
        return 0;
    pthread_t reader;
    struct timespec hung = {.tv_sec = time(NULL) + 60};
    REQUIRE(pthread_create(&reader, NULL, read_every_way, db) == 0, "cannot start a thread");
    REQUIRE(pthread_timedjoin_np(reader, NULL, &hung) == 0, "a reader waits for the disk");
    state->interruptions++;
    return 0;
}

START_TEST(readers_never_wait_for_a_write_flush_or_compaction) {
    watched_fs fs;
    interrupter state = {.db = NULL};
    winnow_db *db = open_watched(&fs, test_scratch().text,
                                 _i ? "memtable_size=4KiB" : INLINE "memtable_size=4KiB",
                                 read_meanwhile, &state);
    put_range(db, 0, 5, 60);
    state.db = db;
    put_range(db, 0, 300, 60);
    put_synced(db, 100);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    test_refilter(db, "filter=fuse");
    REQUIRE_OK(winnow_checkpoint(db, test_scratch().text));
    REQUIRE_OK(winnow_settle(db));
    state.db = NULL;
    ck_assert_uint_gt(state.interruptions, 400);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

enum {
    FILTERED_KEYS = 3000
};

static atomic_bool swapping;

static void get_while_swapping(winnow_db *db, uint64_t index) {
    for (uint64_t i = index * 100; swapping; i++) {
        uint64_t n = scattered(i, FILTERED_KEYS);
        require_value(db, NULL, KEY(n), VALUE(n, 8));
        require_absent(db, NULL, KEY(n + 1));
        if (i % 50 == 0)
            usleep(100);
    }
}

START_TEST(filters_are_swapped_safely_under_readers) {
    static const char *const filters[] = {
        "filter=none",   "filter=classic", "filter=ribbon",   "filter=quotient",
        "filter=cuckoo", "filter=fuse",    "filter_prefix=9", "filter=blocked filter_prefix=0"};
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, "memtable_size=32KiB table_size=16KiB");
    put_scattered(db, 0, FILTERED_KEYS, FILTERED_KEYS, 8);
    REQUIRE_OK(winnow_flush(db));
    if (_i) {
        REQUIRE_OK(winnow_close(db));
        db = test_open(dir.text, "read_only=true");
    }
    swapping = true;
    thread_group readers = {.db = db, .job = get_while_swapping};
    start_threads(&readers);
    for (size_t i = 0; i < 3 * sizeof filters / sizeof *filters; i++) {
        uint64_t lookups = test_count(db, "lookups");
        test_refilter(db, filters[i % (sizeof filters / sizeof *filters)]);
        while (test_count(db, "lookups") < lookups + 100)
            usleep(100);
    }
    swapping = false;
    join_threads(&readers);
    /* No count was lost in a swap or to a race. */
    ck_assert_uint_eq(test_count(db, "true_positives") + test_count(db, "unfiltered_found"),
                      test_count(db, "lookups") / 2);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* ---- Closing ---- */

static int require_open(void *open, watched_call call) {
    (void)call;
    REQUIRE(*(atomic_bool *)open, "the disk was used after close");
    return 0;
}

START_TEST(close_after_a_burst_leaves_no_work_thread_or_descriptor) {
    test_path dir = test_scratch();
    watched_fs fs;
    atomic_bool open = true;
    winnow_options *options =
        watched_options(&fs, "memtable_size=4KiB background_threads=2", require_open, &open);
    uint64_t threads = count_host_threads();
    winnow_db *db = NULL;
    uint64_t descriptors = count_descriptors();
    for (uint64_t life = 0; life < 30; life++) {
        open = true;
        REQUIRE_OK(winnow_open(dir.text, options, &db));
        put_scattered(db, life * 100, life * 100 + 100, 3000, 100);
        REQUIRE_OK(winnow_close(db));
        open = false;
        require_threads_at_most(threads);
        ck_assert_uint_eq(count_descriptors(), descriptors);
    }
    winnow_options_free(options);
    db = test_open(dir.text, "read_only=true");
    ck_assert_uint_eq(count_entries(db, NULL), 3000);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("threads");
    TCase *tests = tcase_create("threads");
    tcase_add_test(tests, synced_writers_share_syncs);
    tcase_add_loop_test(tests, writers_that_outrun_the_disk_slow_down_and_finish, 0, 3);
    tcase_add_test(tests, the_logger_hears_of_a_failure_in_the_background);
    tcase_add_loop_test(tests, readers_never_wait_for_a_write_flush_or_compaction, 0, 2);
    tcase_add_loop_test(tests, filters_are_swapped_safely_under_readers, 0, 2);
    tcase_add_test(tests, close_after_a_burst_leaves_no_work_thread_or_descriptor);
    suite_add_tcase(suite, tests);
    suite_add_tcase(suite, conditional_tests());
    suite_add_tcase(suite, service_tests());
    suite_add_tcase(suite, long_merge_tests());
    suite_add_tcase(suite, long_scan_tests());
    suite_add_tcase(suite, many_database_tests());
    return suite;
}
