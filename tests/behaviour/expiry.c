/* Keys that expire, under a clock that the test moves. */
#include "behaviour/fixtures.h"
#include "behaviour/watched_fs.h"
#include "options/options.h"

#include <unistd.h>

enum {
    START = 1000000,
    HOUR = 3600000
};

static _Atomic uint64_t now, clock_readings, tick;

static uint64_t read_clock(void) {
    clock_readings++;
    now += tick;
    return now;
}

static winnow_db *open_timed(const char *dir, const char *settings) {
    winnow_options *options = test_options(settings);
    options->config.clock = read_clock;
    now = START;
    winnow_db *db = NULL;
    REQUIRE_OK(winnow_open(dir, options, &db));
    winnow_options_free(options);
    return db;
}

static void put_range_until(winnow_db *db, uint64_t first, uint64_t end, uint64_t expiry) {
    for (uint64_t n = first; n < end; n++)
        REQUIRE_OK(winnow_put_until(db, KEY(n), VALUE(n, 200), expiry, 0));
}

START_TEST(a_key_is_absent_from_its_time_on_and_uncovers_nothing) {
    winnow_db *db = open_timed(test_scratch().text, INLINE);
    put_range(db, 0, 500, 10);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    put_range_until(db, 0, 500, START + 10);
    if (_i)
        REQUIRE_OK(winnow_flush(db));
    now = START + 9;
    winnow_snapshot *snapshot = NULL;
    REQUIRE_OK(winnow_snapshot_open(db, &snapshot));
    require_range(db, NULL, 0, 500, 200);

    now = START + 10;
    require_absent(db, NULL, KEY(7));
    ck_assert_uint_eq(count_entries(db, NULL), 0);
    winnow_report *report = NULL;
    REQUIRE_OK(winnow_explain(db, NULL, KEY(7), &report));
    ck_assert_str_eq(text_value(report, 0, "outcome"), "expired");
    winnow_report_free(report);
    REQUIRE_OK(winnow_settle(db));
    require_range(db, WINNOW_READ(.snapshot = snapshot), 0, 500, 200);

    now = START; /* the clock steps back */
    require_range(db, NULL, 0, 500, 200);
    now = START + 10;
    winnow_snapshot_close(snapshot);
    REQUIRE_OK(winnow_flush(db));
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_eq(test_count(db, "table_bytes"), 0);
    now = START;
    ck_assert_uint_eq(count_entries(db, NULL), 0);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* Other cursors find a stretch dead, and compaction has left no trace of its keys. */
START_TEST(a_cursor_keeps_keys_that_later_ones_find_gone) {
    winnow_db *db = open_timed(test_scratch().text, INLINE);
    for (uint64_t n = 0; n < 1000; n += 100)
        put_range_until(db, n + 99, n + 100, START + 10);
    REQUIRE_OK(winnow_flush(db));
    for (uint64_t n = 0; n < 1000; n++) {
        if (n % 100 != 99)
            REQUIRE_OK(winnow_delete(db, KEY(n), 0));
    }
    winnow_cursor *early = NULL;
    REQUIRE_OK(winnow_cursor_open(db, NULL, &early));
    now = START + 10;
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_eq(test_count(db, "table_bytes"), 0);
    ck_assert_uint_eq(count_entries(db, NULL), 0);

    uint64_t seen = 0;
    for (winnow_status at = winnow_cursor_first(early); !at; at = winnow_cursor_next(early))
        seen++;
    ck_assert_uint_eq(seen, 10);
    winnow_cursor_close(early);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* The clock moves at each reading, so the key expires between the check and the commit. */
START_TEST(an_expected_value_must_last_until_the_commit) {
    winnow_db *db = open_timed(test_scratch().text, INLINE);
    winnow_slice value = VALUE(1, 200);
    put_range_until(db, 1, 2, START + 2);
    winnow_batch *batch = winnow_batch_new();
    REQUIRE_OK(winnow_batch_expect(batch, KEY(1), &value));
    REQUIRE_OK(winnow_batch_put(batch, KEY(2), value));
    tick = 1;
    REQUIRE_STATUS(winnow_write(db, batch, 0), WINNOW_CONFLICT);
    tick = 0;
    now = START;
    REQUIRE_OK(winnow_write(db, batch, 0));
    winnow_batch_free(batch);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

typedef struct {
    winnow_db *db;
    winnow_snapshot *snapshot;
    int syncs_to_pass;
    winnow_status found;
} late_reader;

static int step_back_and_read(void *context, watched_call call) {
    late_reader *self = context;
    if (call == CALL_SYNC && self->db && !self->snapshot && self->syncs_to_pass-- == 0) {
        now = START;
        REQUIRE_OK(winnow_snapshot_open(self->db, &self->snapshot));
        self->found = winnow_get(self->db, WINNOW_READ(.snapshot = self->snapshot), KEY(1), NULL);
    }
    return 0;
}

/* It opens at each sync of a flush in turn. */
START_TEST(a_snapshot_keeps_its_answers_when_the_clock_steps_back) {
    late_reader reader = {.syncs_to_pass = _i};
    watched_fs fs;
    winnow_options *options = watched_options(&fs, INLINE, step_back_and_read, &reader);
    options->config.clock = read_clock;
    now = START;
    winnow_db *db = NULL;
    REQUIRE_OK(winnow_open(test_scratch().text, options, &db));
    winnow_options_free(options);
    put_range(db, 0, 1, 10);
    put_range_until(db, 1, 2, START + 10);
    now = START + 10;
    reader.db = db;
    REQUIRE_OK(winnow_flush(db));
    ck_assert_ptr_nonnull(reader.snapshot);
    REQUIRE_STATUS(winnow_get(db, WINNOW_READ(.snapshot = reader.snapshot), KEY(1), NULL),
                   reader.found);
    winnow_snapshot_close(reader.snapshot);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(small_expired_values_free_the_large_ones_beneath_them) {
    test_path dir = test_scratch();
    winnow_db *db = open_timed(dir.text, "");
    put_range(db, 0, 2000, 1000);
    REQUIRE_OK(winnow_flush(db));
    for (uint64_t n = 0; n < 2000; n++)
        REQUIRE_OK(winnow_put_until(db, KEY(n), VALUE(n, 1), START + 10, 0));
    now = START + HOUR;
    for (int waits = 0; list_files(dir.text, ".table").bytes > 200000; waits++) {
        ck_assert_int_lt(waits, 3000);
        usleep(20000);
    }
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(tables_that_have_wholly_expired_are_dropped_unread) {
    winnow_db *db = open_timed(test_scratch().text, INLINE "memtable_size=64KiB table_size=64KiB");
    for (uint64_t i = 0; i < 4000; i++, now++)
        REQUIRE_OK(winnow_put_until(db, KEY(scattered(i, 4000)), VALUE(i, 200), now + HOUR, 0));
    REQUIRE_OK(winnow_flush(db));
    uint64_t read = test_count(db, "compaction_bytes_read");
    for (now = START + HOUR; now < START + HOUR + 5000; now += 500)
        REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_eq(test_count(db, "table_bytes"), 0);
    ck_assert_uint_eq(test_count(db, "compaction_bytes_read"), read);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* With and without a flush; and with no call that could start the work. */
START_TEST(space_comes_back_unasked) {
    test_path dir = test_scratch();
    winnow_db *db = open_timed(dir.text, "memtable_size=4MiB");
    for (uint64_t n = 0; n < 5000; n++)
        put_range_until(db, n, n + 1, n % 10 ? START + HOUR : WINNOW_NEVER);
    if (_i)
        REQUIRE_OK(winnow_flush(db));
    now = START + HOUR;
    while (list_files(dir.text, ".table").bytes + list_files(dir.text, ".log").bytes > 500 * 300)
        usleep(20000);
    ck_assert_uint_eq(count_entries(db, NULL), 500);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(without_expiry_no_read_or_write_looks_at_the_clock) {
    winnow_db *db = open_timed(test_scratch().text, INLINE);
    uint64_t before = clock_readings;
    put_range(db, 0, 100, 10);
    require_range(db, NULL, 0, 100, 10);
    ck_assert_uint_eq(clock_readings, before);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *expiry_tests(void) {
    TCase *tests = tcase_create("expiry");
    tcase_add_loop_test(tests, a_key_is_absent_from_its_time_on_and_uncovers_nothing, 0, 2);
    tcase_add_test(tests, a_cursor_keeps_keys_that_later_ones_find_gone);
    tcase_add_test(tests, an_expected_value_must_last_until_the_commit);
    tcase_add_loop_test(tests, a_snapshot_keeps_its_answers_when_the_clock_steps_back, 0, 3);
    tcase_add_test(tests, small_expired_values_free_the_large_ones_beneath_them);
    tcase_add_test(tests, tables_that_have_wholly_expired_are_dropped_unread);
    tcase_add_loop_test(tests, space_comes_back_unasked, 0, 2);
    tcase_add_test(tests, without_expiry_no_read_or_write_looks_at_the_clock);
    return tests;
}
