/* The counters add up, agree with the kernel, and show that filters do their job. */
#include "behaviour/fixtures.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    RUNS = 4,
    KEYS = 40000
};

#define FROZEN INLINE "compaction=none cache_size=0 filter_allocation=uniform "

/* Runs that each span nearly the whole key range. */
static winnow_db *open_overlapping_runs(const char *dir) {
    winnow_db *db = test_open(dir, FROZEN);
    for (uint64_t run = 0; run < RUNS; run++) {
        put_scattered(db, run * KEYS / RUNS, (run + 1) * KEYS / RUNS, KEYS, 8);
        REQUIRE_OK(winnow_flush(db));
    }
    ck_assert_uint_eq(test_count(db, "runs"), RUNS);
    return db;
}

static void get_absent_keys(winnow_db *db, uint64_t count) {
    for (uint64_t i = 0; i < count; i++)
        require_absent(db, NULL, KEY(scattered(i, KEYS) + 1));
}

static void get_present_keys(winnow_db *db, uint64_t count) {
    for (uint64_t i = 0; i < count; i++)
        REQUIRE_OK(winnow_get(db, NULL, KEY(i * 2), NULL));
}

static void require_rows_add_up(const winnow_report *report) {
    static const char *const endings[] = {"rejected", "false_positives", "true_positives",
                                          "unfiltered_found", "unfiltered_wasted"};
    for (size_t row = 0; row < winnow_report_rows(report); row++) {
        if (strcmp(winnow_report_kind(report, row), "options") == 0)
            continue;
        uint64_t sum = 0;
        for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
            sum += test_value(report, row, endings[i])->integer;
        ck_assert_uint_eq(test_value(report, row, "probes")->integer, sum);
        /* Without a cache, each probe that passes the filter reads one block. */
        ck_assert_uint_eq(test_value(report, row, "file_reads")->integer,
                          sum - test_value(report, row, "rejected")->integer);
    }
}

START_TEST(every_probe_ends_in_one_way_at_every_scale) {
    static const char *const names[] = {
        "probes",     "rejected",         "false_positives",   "true_positives",
        "file_reads", "unfiltered_found", "unfiltered_wasted", "cache_hits",
        "keys",       "table_bytes",      "filter_bytes"};
    winnow_db *db = open_overlapping_runs(test_scratch().text);
    get_present_keys(db, 3000);
    get_absent_keys(db, 3000);
    test_refilter(db, "filter=none");
    get_present_keys(db, 500);
    get_absent_keys(db, 500);
    test_refilter(db, "filter=blocked");

    ck_assert_uint_eq(test_count(db, "lookups"), 7000);
    ck_assert_uint_eq(test_count(db, "true_positives"), 3000);
    ck_assert_uint_eq(test_count(db, "unfiltered_found"), 500);
    winnow_report *stats = NULL;
    winnow_report *tables = NULL;
    REQUIRE_OK(winnow_stats(db, &stats));
    REQUIRE_OK(winnow_tables(db, &tables));
    require_rows_add_up(stats);
    require_rows_add_up(tables);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        ck_assert_uint_eq(sum_rows(stats, "level", names[i]), test_count(db, names[i]));
        ck_assert_uint_eq(sum_rows(tables, "table", names[i]), test_count(db, names[i]));
    }

    /* The total keeps the counts of tables that are gone. */
    REQUIRE_OK(winnow_compact(db, NULL, NULL));
    ck_assert_uint_eq(test_count(db, "probes"), test_value(stats, 0, "probes")->integer);
    winnow_report_free(stats);
    winnow_report_free(tables);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(only_a_get_inside_a_tables_range_probes_it) {
    winnow_db *db = test_open(test_scratch().text, FROZEN);
    put_range(db, 100, 200, 8);
    REQUIRE_OK(winnow_delete(db, KEY(150), 0));
    winnow_snapshot *before_all = NULL;
    REQUIRE_OK(winnow_snapshot_open(db, &before_all));
    REQUIRE_OK(winnow_flush(db));
    require_absent(db, NULL, KEY(99));
    require_absent(db, NULL, KEY(200));
    ck_assert_uint_eq(count_entries(db, NULL), 99);
    winnow_report *explanation = NULL;
    REQUIRE_OK(winnow_explain(db, NULL, KEY(120), &explanation));
    ck_assert_uint_eq(test_value(explanation, 0, "file_reads")->integer, 1);
    ck_assert_uint_eq(test_count(db, "probes"), 0);
    ck_assert_uint_eq(test_count(db, "file_reads"), 0);
    ck_assert_uint_eq(test_count(db, "lookups"), 2);

    /* A tombstone is a true positive, and so is a version that the snapshot cannot see. */
    put_range(db, 300, 301, 8);
    REQUIRE_OK(winnow_delete(db, KEY(120), 0));
    REQUIRE_OK(winnow_flush(db));
    require_absent(db, NULL, KEY(120));
    require_absent(db, WINNOW_READ(.snapshot = before_all), KEY(300));
    ck_assert_uint_eq(test_count(db, "true_positives"), 2);
    ck_assert_uint_eq(test_count(db, "probes"), 2);
    winnow_report_free(explanation);
    winnow_snapshot_close(before_all);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* Asking is itself one read. */
static uint64_t kernel_reads(void) {
    char text[512] = "";
    int file = open("/proc/thread-self/io", O_RDONLY);
    REQUIRE(file >= 0 && read(file, text, sizeof text - 1) > 0, "the kernel counts no reads");
    close(file);
    const char *field = strstr(text, "syscr:");
    REQUIRE(field, "the kernel counts no reads");
    return strtoull(field + strlen("syscr:"), NULL, 10);
}

START_TEST(file_reads_are_the_kernels) {
    winnow_db *db = open_overlapping_runs(test_scratch().text);
    uint64_t before = kernel_reads();
    get_present_keys(db, 2000);
    get_absent_keys(db, 5000);
    uint64_t reads = kernel_reads() - before - 1;
    ck_assert_uint_gt(reads, 2000);
    ck_assert_uint_eq(test_count(db, "file_reads"), reads);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* Otherwise a comparison with and without filters would also compare two cache policies. */
START_TEST(an_absent_key_is_cached_with_or_without_a_filter) {
    bool filtered = _i;
    winnow_db *db = test_open(test_scratch().text, filtered ? INLINE : INLINE "filter=none");
    put_scattered(db, 0, KEYS, KEYS, 8);
    REQUIRE_OK(winnow_flush(db));
    uint64_t absent = 1;
    for (; require_absent(db, NULL, KEY(absent)), test_count(db, "file_reads") == 0; absent += 2)
        ck_assert_uint_lt(absent, KEYS);
    for (int again = 0; again < 10; again++)
        require_absent(db, NULL, KEY(absent));
    ck_assert_uint_eq(test_count(db, "file_reads"), 1);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static uint64_t reads_of_popular_keys(winnow_db *db) {
    uint64_t before = test_count(db, "file_reads");
    for (uint64_t i = 0; i < 1000; i++)
        require_value(db, NULL, KEY(scattered(i, KEYS)), VALUE(scattered(i, KEYS), 100));
    return test_count(db, "file_reads") - before;
}

/* The blocks of these keys would fill the cache ten times over. */
START_TEST(popular_keys_stay_cached_through_scans) {
    winnow_db *db = test_open(test_scratch().text, INLINE "cache_size=256KiB");
    put_scattered(db, 0, KEYS, KEYS, 100);
    REQUIRE_OK(winnow_flush(db));
    for (int round = 0; round < 5; round++)
        reads_of_popular_keys(db);
    ck_assert_uint_le(reads_of_popular_keys(db), 5);
    ck_assert_uint_eq(count_entries(db, NULL), KEYS);
    uint64_t before = test_count(db, "file_reads");
    get_present_keys(db, KEYS);
    ck_assert_uint_lt(test_count(db, "file_reads") - before, KEYS / 15); /* two for each block */
    ck_assert_uint_le(reads_of_popular_keys(db), 20);
    ck_assert_uint_eq(test_count(db, "cache_hits") + test_count(db, "file_reads"),
                      test_count(db, "probes") - test_count(db, "rejected"));
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* The second cursor finds its block in the cache, and points into it. */
START_TEST(a_resting_cursor_keeps_its_value_while_the_cache_turns_over) {
    winnow_db *db = test_open(test_scratch().text, INLINE "cache_size=256KiB");
    put_scattered(db, 0, KEYS, KEYS, 100);
    REQUIRE_OK(winnow_flush(db));
    winnow_cursor *cursors[2];
    for (size_t i = 0; i < 2; i++) {
        REQUIRE_OK(winnow_cursor_open(db, NULL, &cursors[i]));
        REQUIRE_OK(winnow_cursor_seek(cursors[i], KEY(5000)));
    }
    ck_assert_uint_eq(test_count(db, "cursor_file_reads"), 1);
    winnow_cursor_close(cursors[0]);
    winnow_slice value = winnow_cursor_value(cursors[1]);
    for (int round = 0; round < 5; round++) {
        get_present_keys(db, KEYS);
        reads_of_popular_keys(db);
        reads_of_popular_keys(db);
    }
    ck_assert_uint_le(reads_of_popular_keys(db), 20);
    ck_assert_uint_eq(value.size, 100);
    ck_assert_mem_eq(value.data, VALUE(5000, 100).data, 100);
    REQUIRE_OK(winnow_cursor_next(cursors[1]));
    ck_assert_mem_eq(winnow_cursor_value(cursors[1]).data, VALUE(5002, 100).data, 100);
    winnow_cursor_close(cursors[1]);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* One table holds all versions of the key. Each snapshot reads first in one run of the test. */
START_TEST(a_cached_row_is_right_for_every_snapshot) {
    winnow_db *db = test_open(test_scratch().text, INLINE);
    winnow_snapshot *snapshots[4];
    put_range(db, 0, 5, 8);
    put_range(db, 6, 9, 8);
    for (size_t i = 0; i < 3; i++) {
        REQUIRE_OK(winnow_snapshot_open(db, &snapshots[i]));
        put_range(db, 5, 6, 10 + i);
    }
    REQUIRE_OK(winnow_snapshot_open(db, &snapshots[3]));
    REQUIRE_OK(winnow_flush(db));
    for (size_t read = (size_t)_i; read < 40; read++) {
        const winnow_read *at = WINNOW_READ(.snapshot = snapshots[read % 4]);
        if (read % 4 == 0)
            require_absent(db, at, KEY(5));
        else
            require_value(db, at, KEY(5), VALUE(5, 9 + read % 4));
    }
    delete_numbers(db, 5, 6);
    require_absent(db, NULL, KEY(5));
    require_value(db, WINNOW_READ(.snapshot = snapshots[3]), KEY(5), VALUE(5, 12));
    ck_assert_uint_eq(test_count(db, "file_reads"), 1);
    for (size_t i = 0; i < 4; i++)
        winnow_snapshot_close(snapshots[i]);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static uint64_t explained_reads(winnow_db *db, uint64_t key) {
    winnow_report *explanation;
    REQUIRE_OK(winnow_explain(db, NULL, KEY(key), &explanation));
    uint64_t reads = test_value(explanation, 0, "file_reads")->integer;
    winnow_report_free(explanation);
    return reads;
}

START_TEST(explain_sees_the_cache_but_admits_nothing) {
    winnow_db *db = test_open(test_scratch().text, INLINE);
    put_range(db, 0, 1000, 100);
    REQUIRE_OK(winnow_flush(db));
    for (int again = 0; again < 3; again++)
        ck_assert_uint_eq(explained_reads(db, 500), 1);
    ck_assert_uint_eq(test_count(db, "cache_bytes"), 0);
    require_value(db, NULL, KEY(500), VALUE(500, 100));
    ck_assert_uint_eq(test_count(db, "file_reads"), 1);
    ck_assert_uint_eq(explained_reads(db, 500), 0);
    ck_assert_uint_eq(test_count(db, "cache_hits"), 0);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* Skewed gets through a cache that is too small. Returns a digest of which ones read a file. */
static uint64_t pattern_of_reads(bool with_explains) {
    winnow_db *db = test_open(test_scratch().text, INLINE "cache_size=128KiB");
    put_range(db, 0, 10000, 100);
    REQUIRE_OK(winnow_flush(db));
    uint64_t digest = 0;
    for (uint64_t i = 0; i < 1000; i++) {
        uint64_t key = i * 7919 % (i % 2 ? 10000 : 1000);
        for (uint64_t again = 0; with_explains && again < 3; again++)
            explained_reads(db, again ? key : 9999 - key);
        require_value(db, NULL, KEY(key), VALUE(key, 100));
        digest = digest * 31 + test_count(db, "file_reads");
    }
    ck_assert_uint_gt(test_count(db, "cache_hits"), 100);
    ck_assert_uint_gt(test_count(db, "file_reads"), 300);
    REQUIRE_OK(winnow_close(db));
    return digest;
}

START_TEST(explains_do_not_change_which_gets_hit_the_cache) {
    ck_assert_uint_eq(pattern_of_reads(true), pattern_of_reads(false));
}
END_TEST

START_TEST(ten_bits_avoid_nearly_all_reads_and_rewrite_no_table) {
    test_path dir = test_scratch();
    winnow_db *db = open_overlapping_runs(dir.text);
    listing tables = list_files(dir.text, ".table");
    ck_assert_uint_eq(tables.files, RUNS);
    get_absent_keys(db, KEYS);
    ck_assert_double_eq_tol(test_real(db, "observed_rate"), 0.00967, 0.000967);
    uint64_t filtered = test_count(db, "file_reads");

    test_refilter(db, "filter=none");
    get_absent_keys(db, KEYS);
    uint64_t unfiltered = test_count(db, "file_reads") - filtered;
    ck_assert_double_ge(1 - (double)filtered / (double)unfiltered, 0.985);
    ck_assert_uint_eq(list_files(dir.text, ".table").digest, tables.digest);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(compaction_builds_a_filter_without_the_dropped_keys) {
    winnow_db *db = test_open(test_scratch().text, FROZEN);
    put_range(db, 0, 10001, 8);
    REQUIRE_OK(winnow_flush(db));
    uint64_t bytes_before = test_count(db, "filter_bytes");
    for (uint64_t n = 1; n < 10000; n += 2)
        REQUIRE_OK(winnow_delete(db, KEY(n), 0));
    REQUIRE_OK(winnow_compact(db, NULL, NULL));

    for (uint64_t n = 1; n < 10000; n += 2)
        require_absent(db, NULL, KEY(n));
    ck_assert_uint_eq(test_count(db, "probes"), 5000);
    ck_assert_uint_gt(test_count(db, "rejected"), 4900);
    ck_assert_uint_eq(test_count(db, "keys"), 5001);
    ck_assert_double_eq_tol((double)test_count(db, "filter_bytes") / (double)bytes_before, 0.5,
                            0.02);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(a_multi_get_reads_a_shared_block_once) {
    enum {
        ASKED = 32
    };
    winnow_db *db = test_open(test_scratch().text, FROZEN);
    put_range(db, 0, 5000, 8);
    REQUIRE_OK(winnow_flush(db));
    key_room rooms[ASKED];
    winnow_slice keys[ASKED];
    winnow_status found[ASKED];
    for (uint64_t i = 0; i < ASKED; i++) /* from the first block and the last, in turn */
        keys[i] = key_in(&rooms[i], i % 2 ? i / 2 : 4999 - i % 4);
    REQUIRE_OK(winnow_multi_get(db, NULL, ASKED, keys, NULL, found));
    ck_assert_uint_eq(test_count(db, "true_positives"), ASKED);
    ck_assert_uint_eq(test_count(db, "file_reads"), 2);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(counters_outlive_the_handle) {
    test_path dir = test_scratch();
    uint64_t started = (uint64_t)time(NULL);
    winnow_db *db = open_overlapping_runs(dir.text);
    get_absent_keys(db, 5000);
    winnow_report *before = NULL;
    winnow_report *after = NULL;
    REQUIRE_OK(winnow_tables(db, &before));
    REQUIRE_OK(winnow_close(db));

    db = test_open(dir.text, "read_only=true");
    REQUIRE_OK(winnow_tables(db, &after));
    ck_assert_uint_eq(test_count(db, "lookups"), 5000);
    for (size_t row = 0; row < RUNS; row++) {
        ck_assert_uint_gt(test_value(after, row, "probes")->integer, 4900);
        ck_assert_double_eq(test_value(after, row, "observed_rate")->real,
                            test_value(before, row, "observed_rate")->real);
        ck_assert_uint_ge(test_value(after, row, "counters_as_of")->integer, started);
    }
    winnow_report_free(before);
    winnow_report_free(after);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(inline_work_repeats_exactly) {
    static const char *const names[] = {"tables",       "table_bytes",     "compactions",
                                        "filter_bytes", "false_positives", "refilters"};
    winnow_db *twins[2];
    for (int i = 0; i < 2; i++) {
        twins[i] = test_open(test_scratch().text, INLINE "memtable_size=64KiB table_size=32KiB");
        put_scattered(twins[i], 0, KEYS / 2, KEYS, 8);
        get_absent_keys(twins[i], 10000);
    }
    ck_assert_uint_gt(test_count(twins[0], "compactions"), 0);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        ck_assert_uint_eq(test_count(twins[0], names[i]), test_count(twins[1], names[i]));
    REQUIRE_OK(winnow_close(twins[0]));
    REQUIRE_OK(winnow_close(twins[1]));
}
END_TEST

TCase *counter_tests(void) {
    TCase *tests = tcase_create("counters");
    tcase_add_test(tests, every_probe_ends_in_one_way_at_every_scale);
    tcase_add_test(tests, only_a_get_inside_a_tables_range_probes_it);
    tcase_add_test(tests, file_reads_are_the_kernels);
    tcase_add_loop_test(tests, an_absent_key_is_cached_with_or_without_a_filter, 0, 2);
    tcase_add_test(tests, popular_keys_stay_cached_through_scans);
    tcase_add_test(tests, a_resting_cursor_keeps_its_value_while_the_cache_turns_over);
    tcase_add_loop_test(tests, a_cached_row_is_right_for_every_snapshot, 0, 4);
    tcase_add_test(tests, explain_sees_the_cache_but_admits_nothing);
    tcase_add_test(tests, explains_do_not_change_which_gets_hit_the_cache);
    tcase_add_test(tests, ten_bits_avoid_nearly_all_reads_and_rewrite_no_table);
    tcase_add_test(tests, compaction_builds_a_filter_without_the_dropped_keys);
    tcase_add_test(tests, a_multi_get_reads_a_shared_block_once);
    tcase_add_test(tests, counters_outlive_the_handle);
    tcase_add_test(tests, inline_work_repeats_exactly);
    return tests;
}
