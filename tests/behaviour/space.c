/* Dead data gives its space back, without being asked to, and the tree keeps its shape. */
#include "behaviour/fixtures.h"

#include <inttypes.h>

#define SMALL INLINE "memtable_size=64KiB table_size=32KiB "

static const char *const styles[] = {SMALL, SMALL "compaction=tiered"};

START_TEST(covered_tables_are_dropped_unread_once_no_snapshot_needs_them) {
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, styles[_i]);
    put_range(db, 0, 10000, 100);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    uint64_t tables = test_count(db, "tables");
    uint64_t read = test_count(db, "compaction_bytes_read");
    uint64_t logged = test_count(db, "log_bytes_written");
    winnow_snapshot *snapshot = NULL;
    REQUIRE_OK(winnow_snapshot_open(db, &snapshot));

    delete_numbers(db, 0, 9000);
    ck_assert_uint_lt(test_count(db, "log_bytes_written") - logged, 100);
    REQUIRE_OK(winnow_flush(db));
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_eq(test_count(db, "tables_dropped"), 0);
    require_range(db, WINNOW_READ(.snapshot = snapshot), 0, 10000, 100);

    winnow_snapshot_close(snapshot);
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_ge(test_count(db, "tables_dropped"), tables * 9 / 10 - 1);
    ck_assert_uint_le(test_count(db, "compaction_bytes_read") - read, 2 * (33 << 10));
    ck_assert_uint_le(list_files(dir.text, ".table").files, tables / 10 + 2);
    require_range(db, NULL, 9000, 10000, 100);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(overwritten_data_is_dropped) {
    winnow_db *db = test_open(test_scratch().text, styles[_i]);
    for (int pass = 0; pass < 60; pass++) {
        put_scattered(db, 0, 1000, 1000, 100);
        ck_assert_uint_le(test_count(db, "entries"), 10 * 1000); /* size_ratio copies */
    }
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    ck_assert_uint_eq(test_count(db, "entries"), 1000);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* The tombstones are tiny beside the values, so no level outgrows its target. */
START_TEST(tombstone_heavy_tables_get_compacted) {
    winnow_db *db = test_open(test_scratch().text, styles[_i]);
    put_range(db, 0, 4000, MAX_VALUE_SIZE);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    uint64_t full = test_count(db, "table_bytes");
    for (uint64_t n = 0; n < 3600; n++)
        REQUIRE_OK(winnow_delete(db, KEY(n), 0));
    REQUIRE_OK(winnow_flush(db));
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_lt(test_count(db, "table_bytes"), full / 4);
    require_range(db, NULL, 3600, 4000, MAX_VALUE_SIZE);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

enum {
    ROWS = 200 /* small values for each large one */
};

static void put_noise(winnow_db *db, uint64_t number, size_t size) {
    static uint64_t words[4096];
    uint64_t random = number;
    for (size_t i = 0; i <= size / 8; i++)
        words[i] = test_random(&random);
    REQUIRE_OK(winnow_put(db, KEY(number), (winnow_slice){words, size}, 0));
}

/* The even keys. Every `rows`th has a large value. */
static winnow_db *open_mixed(const char *dir, uint64_t count, uint64_t rows, size_t size) {
    winnow_db *db = test_open(dir, INLINE "compaction=none table_size=256KiB");
    for (uint64_t n = 0; n < count * rows; n++)
        put_noise(db, 2 * n, n % rows ? 8 : size);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    return db;
}

static const struct {
    const char *settings;
    uint64_t rows;
    size_t size;
    bool overwrite, under_snapshot;
} victims[] = {
    {INLINE "compaction=leveled", ROWS, 30000, false, false},
    {INLINE "compaction=tiered", ROWS, 30000, true, false},
    {INLINE "compaction=leveled filter=none", ROWS, 30000, false, false},
    {INLINE "compaction=leveled", ROWS, 30000, true, true},
    {INLINE "compaction=leveled", 40, 3000, false, false}, /* they share their blocks */
};

START_TEST(large_values_among_small_ones_give_their_space_back) {
    uint64_t rows = victims[_i].rows;
    for (uint64_t count = 10; count <= 100; count *= 10) {
        test_path dir = test_scratch();
        winnow_db *db = open_mixed(dir.text, count, rows, victims[_i].size);
        uint64_t full = test_count(db, "table_bytes");
        winnow_snapshot *snapshot = NULL;
        if (victims[_i].under_snapshot)
            REQUIRE_OK(winnow_snapshot_open(db, &snapshot));
        for (uint64_t n = 0; n < count * rows; n += rows) {
            if (victims[_i].overwrite)
                put_noise(db, 2 * n, 8);
            else
                REQUIRE_OK(winnow_delete(db, KEY(2 * n), 0));
        }
        REQUIRE_OK(snapshot ? winnow_compact(db, NULL, NULL) : winnow_flush(db));
        winnow_snapshot_close(snapshot);
        ck_assert_uint_ge(test_count(db, "table_bytes"), full);
        REQUIRE_OK(winnow_close(db));

        db = test_open(dir.text, victims[_i].settings);
        REQUIRE_OK(winnow_settle(db));
        ck_assert_uint_lt(test_count(db, "table_bytes"), full / 3);
        ck_assert_uint_lt(test_count(db, "compaction_bytes_written"), full / 3);
        ck_assert_uint_eq(count_entries(db, NULL), count * (rows - !victims[_i].overwrite));
        REQUIRE_OK(winnow_close(db));
    }
}
END_TEST

/* New keys beside the large values, deletes of small ones, and overwrites of the same size. */
START_TEST(writes_that_free_little_start_no_compaction) {
    for (uint64_t count = 10; count <= 100; count *= 10) {
        test_path dir = test_scratch();
        REQUIRE_OK(winnow_close(open_mixed(dir.text, count, ROWS, 30000)));
        winnow_db *db = test_open(dir.text, _i ? INLINE "compaction=leveled filter=none"
                                               : INLINE "compaction=leveled");
        REQUIRE_OK(winnow_settle(db));
        for (uint64_t n = 0; n < count * ROWS; n += ROWS) {
            put_noise(db, 2 * n + 1, 8);
            put_noise(db, 2 * (n + ROWS) - 1, 8);
            REQUIRE_OK(winnow_delete(db, KEY(2 * n + 20), 0));
        }
        REQUIRE_OK(winnow_flush(db));
        for (uint64_t n = 0; n < count * ROWS; n += ROWS)
            put_noise(db, 2 * n, 30000);
        REQUIRE_OK(winnow_flush(db));
        REQUIRE_OK(winnow_settle(db));
        ck_assert_uint_eq(test_count(db, "compactions"), 0);
        REQUIRE_OK(winnow_close(db));
    }
}
END_TEST

static void require_first(winnow_db *db, uint64_t number) {
    winnow_cursor *cursor = NULL;
    REQUIRE_OK(winnow_cursor_open(db, NULL, &cursor));
    REQUIRE_OK(winnow_cursor_first(cursor));
    REQUIRE(test_same_bytes(winnow_cursor_key(cursor), KEY(number)),
            "entry %" PRIu64 " is not the first", number);
    winnow_cursor_close(cursor);
}

START_TEST(a_queue_stays_small_and_its_head_stays_near) {
    enum {
        ENTRIES = 60000,
        LIVE = 150,
        MEMTABLE = 64 << 10
    };
    test_path dir = test_scratch();
    uint64_t comparisons = 0;
    winnow_db *db = open_counting(dir.text, styles[_i % 2], &comparisons);
    uint64_t work[4] = {0};
    put_range(db, 0, LIVE, 100);
    for (uint64_t head = 0; head < ENTRIES; head++) {
        put_range(db, head + LIVE, head + LIVE + 1, 100);
        if (_i < 2)
            REQUIRE_OK(winnow_delete(db, KEY(head), 0));
        else
            delete_numbers(db, 0, head + 1);
        if (head % 97 != 0)
            continue;
        uint64_t before = comparisons;
        require_first(db, head + 1);
        work[head * 4 / ENTRIES] += comparisons - before;
        uint64_t bytes = list_files(dir.text, "").bytes;
        REQUIRE(bytes < 10 * MEMTABLE, "%" PRIu64 " bytes at entry %" PRIu64, bytes, head);
    }
    ck_assert_uint_lt(work[3], work[0] * 3 / 2);
    require_range(db, NULL, ENTRIES, ENTRIES + LIVE, 100);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

typedef struct {
    uint64_t comparisons, memory, disk;
} cost;

static cost cost_of_overlapping_deletes(uint64_t count) {
    test_path dir = test_scratch();
    cost spent = {0};
    winnow_db *db = open_counting(dir.text, "", &spent.comparisons);
    put_range(db, count - 50, count + 50, 8);
    REQUIRE_OK(winnow_flush(db));
    for (uint64_t n = 1; n <= count; n++) {
        delete_numbers(db, 0, n);
        if (n % 10 == 0)
            require_value(db, NULL, KEY(count), VALUE(count, 8));
        if (n % 1000 == 0)
            ck_assert_uint_ge(count_entries(db, NULL), 50);
    }
    spent.memory = test_count(db, "memory_bytes");
    REQUIRE_OK(winnow_flush(db));
    REQUIRE_OK(winnow_close(db));
    spent.disk = list_files(dir.text, "").bytes;

    db = open_counting(dir.text, "", &spent.comparisons);
    require_range(db, NULL, count, count + 50, 8);
    REQUIRE_OK(winnow_close(db));
    return spent;
}

START_TEST(overlapping_range_deletes_cost_linear_work_and_memory) {
    cost small = cost_of_overlapping_deletes(25000);
    cost large = cost_of_overlapping_deletes(100000);
    ck_assert_uint_lt(large.comparisons, 5 * small.comparisons);
    ck_assert_uint_lt(large.memory, 5 * small.memory);
    ck_assert_uint_lt(large.disk, 5 * small.disk);
}
END_TEST

static void put_one_more(const char *dir, int line) {
    uint64_t n = hear(line);
    winnow_db *db = test_open(dir, "");
    put_range(db, n * 7 % 500, n * 7 % 500 + 1, 8);
    if (n % 3 != 0)
        REQUIRE_OK(winnow_close(db));
}

/* Every third process ends without closing. */
START_TEST(many_short_lives_leave_few_runs_and_files) {
    test_path dir = test_scratch();
    for (uint64_t n = 0; n < 500; n++) {
        child life = child_start(put_one_more, dir.text);
        say(life.line, n);
        child_finish(&life);
        uint64_t files = list_files(dir.text, "").files;
        REQUIRE(files <= 50, "%" PRIu64 " files after %" PRIu64 " lives", files, n);
    }
    winnow_db *db = test_open(dir.text, "read_only=true");
    ck_assert_uint_le(test_count(db, "runs"), 20);
    require_range(db, NULL, 0, 500, 8);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* Writes 14,000 of 28,000 keys, and returns the most runs that the tree had after the first 1,000.
 */
static uint64_t most_runs_while_loading(winnow_db *db, uint64_t first) {
    uint64_t most = 0;
    for (uint64_t done = 0; done < 14000; done += 250) {
        put_scattered(db, first + done, first + done + 250, 28000, 100);
        uint64_t runs = test_count(db, "runs");
        if (done >= 1000 && runs > most)
            most = runs;
    }
    return most;
}

START_TEST(tiered_keeps_more_runs_writes_less_and_can_be_switched) {
    static const char *const settings[] = {SMALL "compaction=leveled", SMALL "compaction=tiered"};
    test_path dirs[2] = {test_scratch(), test_scratch()};
    for (uint64_t half = 0; half < 2; half++) {
        uint64_t runs[2];
        uint64_t written[2];
        for (uint64_t tiered = 0; tiered < 2; tiered++) {
            winnow_db *db = test_open(dirs[tiered ^ half].text, settings[tiered]);
            runs[tiered] = most_runs_while_loading(db, half * 14000);
            written[tiered] = test_count(db, "compaction_bytes_written");
            ck_assert_uint_eq(count_entries(db, NULL), (half + 1) * 14000);
            REQUIRE_OK(winnow_close(db));
        }
        ck_assert_uint_gt(runs[1], runs[0] + 3);
        ck_assert_uint_lt(written[1], written[0] / 2);
    }
}
END_TEST

START_TEST(without_compaction_runs_pile_up_and_no_writer_stalls) {
    winnow_db *db = test_open(test_scratch().text, "compaction=none");
    for (uint64_t run = 0; run < 80; run++) {
        put_scattered(db, run * 10, run * 10 + 10, 800, 8);
        REQUIRE_OK(winnow_flush(db));
    }
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_eq(test_count(db, "runs"), 80);
    ck_assert_uint_eq(test_count(db, "compactions"), 0);
    ck_assert_double_eq(test_real(db, "stall_seconds"), 0);
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    ck_assert_uint_eq(test_count(db, "runs"), 1);
    ck_assert_uint_eq(count_entries(db, NULL), 800);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(approximate_size_follows_the_range) {
    winnow_db *db = test_open(test_scratch().text, INLINE);
    put_range(db, 0, 10000, 100);
    uint64_t bytes = 1;
    REQUIRE_OK(winnow_approximate_size(db, NULL, NULL, &bytes));
    ck_assert_uint_eq(bytes, 0);
    REQUIRE_OK(winnow_flush(db));
    double whole = test_real(db, "table_bytes");
    static const uint64_t ranges[][2] = {{0, 10000}, {2500, 5000}, {9000, 10000}, {70, 70}};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++) {
        winnow_slice bounds[] = {KEY(ranges[i][0]), KEY(ranges[i][1])};
        REQUIRE_OK(winnow_approximate_size(db, &bounds[0], &bounds[1], &bytes));
        ck_assert_double_eq_tol((double)bytes / whole,
                                (double)(ranges[i][1] - ranges[i][0]) / 10000, 0.02);
    }
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *space_tests(void) {
    TCase *tests = tcase_create("space");
    tcase_add_loop_test(tests, covered_tables_are_dropped_unread_once_no_snapshot_needs_them, 0, 2);
    tcase_add_loop_test(tests, overwritten_data_is_dropped, 0, 2);
    tcase_add_loop_test(tests, tombstone_heavy_tables_get_compacted, 0, 2);
    tcase_add_loop_test(tests, large_values_among_small_ones_give_their_space_back, 0,
                        sizeof victims / sizeof *victims);
    tcase_add_loop_test(tests, writes_that_free_little_start_no_compaction, 0, 2);
    tcase_add_loop_test(tests, a_queue_stays_small_and_its_head_stays_near, 0, 4);
    tcase_add_test(tests, overlapping_range_deletes_cost_linear_work_and_memory);
    tcase_add_test(tests, many_short_lives_leave_few_runs_and_files);
    tcase_add_test(tests, tiered_keeps_more_runs_writes_less_and_can_be_switched);
    tcase_add_test(tests, without_compaction_runs_pile_up_and_no_writer_stalls);
    tcase_add_test(tests, approximate_size_follows_the_range);
    return tests;
}
