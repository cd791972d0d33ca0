/* A long merge needs little spare room and keeps no writer waiting, whatever the database's size.
 */
#include "behaviour/fixtures.h"
#include "behaviour/watched_fs.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define SMALL "memtable_size=16KiB table_size=16KiB size_ratio=3 level0_trigger=2 "

enum {
    TABLE_SIZE = 16 << 10,
    VALUE_SIZE = 200,
    FEW_KEYS = 2400,
    RUNS = 3
};

/* Each merges all the runs: on request, as a full tier, and as level 0. */
static const char *const styles[] = {SMALL "compaction=none", SMALL "compaction=tiered",
                                     SMALL "compaction=leveled"};

/* Runs that each span all the keys. */
static test_path interleaved_runs(uint64_t keys) {
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, INLINE "compaction=none table_size=16KiB");
    for (uint64_t run = 0; run < RUNS; run++) {
        for (uint64_t n = run; n < keys; n += RUNS)
            put_range(db, n, n + 1, VALUE_SIZE);
        REQUIRE_OK(winnow_flush(db));
    }
    REQUIRE_OK(winnow_close(db));
    return dir;
}

static winnow_db *open_logged(const char *dir, const char *settings, const char *threads,
                              winnow_logger *logger, void *context) {
    winnow_options *options = test_options(settings);
    winnow_db *db = NULL;
    REQUIRE_OK(winnow_options_set(options, "background_threads", threads));
    REQUIRE_OK(winnow_options_set_logger(options, logger, context));
    REQUIRE_OK(winnow_open(dir, options, &db));
    winnow_options_free(options);
    return db;
}

typedef struct {
    test_path dir;
    uint64_t peak;
} disk_use;

/* A compaction is logged while its inputs and its outputs are both on the disk. */
static void note_peak(void *context, winnow_event event, const char *message) {
    (void)message;
    disk_use *use = context;
    uint64_t bytes =
        event == WINNOW_EVENT_COMPACTION ? list_files(use->dir.text, ".table").bytes : 0;
    if (bytes > use->peak)
        use->peak = bytes;
}

START_TEST(spare_room_does_not_grow_with_the_database) {
    for (uint64_t keys = FEW_KEYS; keys <= 10 * FEW_KEYS; keys *= 10) {
        disk_use use = {interleaved_runs(keys), 0};
        uint64_t before = list_files(use.dir.text, ".table").bytes;
        winnow_db *db = open_logged(use.dir.text, styles[_i], "0", note_peak, &use);
        REQUIRE_OK(_i == 0 ? winnow_compact(db, NULL, NULL) : winnow_settle(db));
        ck_assert_uint_eq(test_count(db, "runs"), 1);
        ck_assert_uint_gt(use.peak, before);
        ck_assert_uint_lt(use.peak - before, 30 * TABLE_SIZE);
        ck_assert_uint_lt(test_count(db, "compaction_bytes_written"),
                          before + before / (_i == 0 ? 4 : 12));
        require_range(db, NULL, 0, keys, VALUE_SIZE);
        REQUIRE_OK(winnow_close(db));
    }
}
END_TEST

typedef struct {
    _Atomic(winnow_db *) db;
    uint64_t keys, flushes, most_runs;
    uint64_t read; /* by compactions, at the last flush */
    uint64_t most_read_between_flushes;
    atomic_bool stopped;
} writer;

/* Overwrites keys at both ends, so that the new run lies behind the merge and ahead of it. */
static void *flush_a_run(void *context) {
    writer *self = context;
    put_range(self->db, self->flushes, self->flushes + 1, VALUE_SIZE);
    put_range(self->db, self->keys - 1, self->keys, VALUE_SIZE);
    REQUIRE_OK(winnow_flush(self->db));
    self->flushes++;
    return NULL;
}

/* Flushes a run after each slice. If nothing merged those runs, the writer would stall for good. */
static void write_after_slice(void *context, winnow_event event, const char *message) {
    writer *self = context;
    if (event != WINNOW_EVENT_COMPACTION || self->stopped || !strstr(message, "merged"))
        return;
    while (!self->db)
        sched_yield();
    uint64_t read = test_count(self->db, "compaction_bytes_read");
    if (read - self->read < 2 * TABLE_SIZE)
        return; /* it merged only the writer's own runs */
    if (read - self->read > self->most_read_between_flushes)
        self->most_read_between_flushes = read - self->read;
    self->read = read;
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, flush_a_run, self) == 0, "cannot start a thread");
    pthread_join(thread, NULL);
    uint64_t runs = test_count(self->db, "runs");
    if (runs > self->most_runs)
        self->most_runs = runs;
    self->stopped = self->flushes == self->keys / 400;
}

START_TEST(level_0_is_merged_between_slices) {
    for (uint64_t keys = FEW_KEYS; keys <= 10 * FEW_KEYS; keys *= 10) {
        test_path dir = interleaved_runs(keys);
        if (_i == 0)
            REQUIRE_OK(winnow_close(test_open(dir.text, INLINE SMALL "compaction=leveled")));
        writer during = {.keys = keys};
        winnow_db *db = open_logged(dir.text, styles[_i ? _i : 2], "2", write_after_slice, &during);
        during.db = db;
        if (_i == 0)
            REQUIRE_OK(winnow_compact(db, NULL, NULL));
        REQUIRE_OK(winnow_settle(db));
        during.stopped = true;
        ck_assert_uint_ge(during.flushes, keys / FEW_KEYS * 2);
        ck_assert_uint_le(during.most_runs, RUNS + 6);
        ck_assert_uint_lt(during.most_read_between_flushes, 40 * TABLE_SIZE);
        require_range(db, NULL, 0, keys, VALUE_SIZE);
        REQUIRE_OK(winnow_close(db));
    }
}
END_TEST

/* After each slice, adds more keys just ahead of the merge than a slice takes. */
static void *outrun_the_merge(void *context) {
    writer *self = context;
    put_range(self->db, self->keys, self->keys + 400, VALUE_SIZE);
    self->keys += 400;
    REQUIRE_OK(winnow_flush(self->db));
    return NULL;
}

static void write_ahead(void *context, winnow_event event, const char *message) {
    writer *self = context;
    if (event != WINNOW_EVENT_COMPACTION || !strstr(message, "asked for"))
        return;
    REQUIRE(++self->flushes < 100, "the compaction does not end");
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, outrun_the_merge, self) == 0, "cannot start a thread");
    pthread_join(thread, NULL);
}

START_TEST(a_compaction_on_request_ends_under_constant_writes) {
    writer during = {.keys = FEW_KEYS / 4};
    winnow_db *db =
        open_logged(interleaved_runs(during.keys).text, styles[0], "0", write_ahead, &during);
    during.db = db;
    put_range(db, 1000000, 1000001, VALUE_SIZE);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    ck_assert_uint_gt(during.flushes, 2);
    ck_assert_uint_eq(count_entries(db, NULL), during.keys + 1);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

typedef struct {
    pthread_t caller;
    atomic_bool watching, met;
    int error; /* for the other threads' syncs */
} meeting;

/* The caller's syncs linger until another thread has written a table. */
static int meet_at_sync(void *context, watched_call call) {
    meeting *self = context;
    if (call != CALL_SYNC || !self->watching)
        return 0;
    if (!pthread_equal(pthread_self(), self->caller)) {
        self->met = true;
        return self->error;
    }
    for (int waits = 0; !self->met && waits < 200; waits++)
        usleep(1000);
    return 0;
}

START_TEST(ranges_of_a_merge_run_side_by_side_and_fail_together) {
    test_path dir = interleaved_runs(FEW_KEYS / 4);
    meeting both = {pthread_self(), .error = _i ? EIO : 0};
    watched_fs fs;
    winnow_db *db = open_watched(&fs, dir.text, SMALL "compaction=none background_threads=3",
                                 meet_at_sync, &both);
    REQUIRE_OK(winnow_settle(db));
    both.watching = true;
    REQUIRE_STATUS(winnow_compact(db, NULL, NULL), _i ? WINNOW_IO : WINNOW_OK);
    both.watching = false;
    ck_assert(both.met);
    if (_i)
        ck_assert_ptr_nonnull(strstr(winnow_error(), "cannot sync"));
    ck_assert_uint_eq(list_files(dir.text, ".table").bytes, test_count(db, "table_bytes"));
    ck_assert_uint_eq(test_count(db, "runs"), _i ? RUNS : 1);
    require_range(db, NULL, 0, FEW_KEYS / 4, VALUE_SIZE);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *long_merge_tests(void) {
    TCase *tests = tcase_create("long merges");
    tcase_add_loop_test(tests, spare_room_does_not_grow_with_the_database, 0, 3);
    tcase_add_loop_test(tests, level_0_is_merged_between_slices, 0, 3);
    tcase_add_test(tests, a_compaction_on_request_ends_under_constant_writes);
    tcase_add_loop_test(tests, ranges_of_a_merge_run_side_by_side_and_fail_together, 0, 2);
    return tests;
}
