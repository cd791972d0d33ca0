/* Filter memory is one budget, spent where it saves the most reads. */
#include "behaviour/fixtures.h"

#include <inttypes.h>
#include <string.h>

enum {
    KEYS = 200000,
    LOOKUPS = 200000
};

#define TREE INLINE "memtable_size=144KiB table_size=64KiB cache_size=0 "

static winnow_db *open_loaded(const char *dir, const char *settings) {
    winnow_db *db = test_open(dir, settings);
    put_scattered(db, 0, KEYS, KEYS, 8);
    REQUIRE_OK(winnow_flush(db));
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_ge(test_count(db, "runs"), 3);
    return db;
}

/* File reads per absent key, when `hot_percent` of them fall in one tenth of the key range. */
static double wasted_reads(winnow_db *db, uint64_t hot_percent, uint64_t hot_tenth) {
    static uint64_t random = 1;
    uint64_t before = test_count(db, "file_reads");
    for (int i = 0; i < LOOKUPS; i++) {
        uint64_t n = test_random(&random) % KEYS;
        if (test_random(&random) % 100 < hot_percent)
            n = (hot_tenth * KEYS + n) / 10;
        require_absent(db, NULL, KEY(n * 2 + 1));
    }
    return (double)(test_count(db, "file_reads") - before) / LOOKUPS;
}

static void require_budget_spent(winnow_db *db, double bits) {
    double budget = bits * (double)test_count(db, "keys") / 8;
    ck_assert_double_eq_tol((double)test_count(db, "filter_budget_bytes") / budget, 1, 0.001);
    ck_assert_double_eq_tol((double)test_count(db, "filter_bytes") / budget, 1, 0.02);
}

typedef struct {
    double upper, last;
} level_bits;

static level_bits bits_per_key(winnow_db *db) {
    winnow_report *stats = NULL;
    REQUIRE_OK(winnow_stats(db, &stats));
    size_t last = 0;
    for (size_t row = 1; row < winnow_report_rows(stats); row++)
        if (strcmp(winnow_report_kind(stats, row), "level") == 0)
            last = row;
    double keys = test_value(stats, last, "keys")->real;
    double bytes = test_value(stats, last, "filter_bytes")->real;
    level_bits bits = {.upper = 8 * (test_value(stats, 0, "filter_bytes")->real - bytes) /
                                (test_value(stats, 0, "keys")->real - keys),
                       .last = 8 * bytes / keys};
    winnow_report_free(stats);
    return bits;
}

static const char *const shapes[] = {TREE, TREE "compaction=tiered size_ratio=4",
                                     TREE "filter=ribbon"};

START_TEST(by_size_keeps_to_the_budget_and_beats_uniform) {
    winnow_db *db = test_open(test_scratch().text, shapes[_i]);
    for (uint64_t done = 0; done < KEYS; done += KEYS / 5) {
        put_scattered(db, done, done + KEYS / 5, KEYS, 8);
        REQUIRE_OK(winnow_settle(db));
        require_budget_spent(db, 10);
    }
    level_bits bits = bits_per_key(db);
    ck_assert_double_gt(bits.upper, bits.last + 1);
    double by_size = wasted_reads(db, 0, 0);
    test_refilter(db, "filter_allocation=uniform");
    ck_assert_double_lt(by_size, 0.8 * wasted_reads(db, 0, 0));
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(rebuilds_during_a_load_read_little) {
    winnow_db *db = test_open(test_scratch().text, shapes[_i]);
    put_scattered(db, 0, KEYS, KEYS, 8);
    ck_assert_double_le((double)test_count(db, "refilter_bytes_read"),
                        0.15 * (double)test_count(db, "compaction_bytes_read"));
    /* A settled tree stays settled. */
    REQUIRE_OK(winnow_settle(db));
    uint64_t refilters = test_count(db, "refilters");
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_eq(test_count(db, "refilters"), refilters);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

static void warm_up(winnow_db *db, uint64_t hot_tenth, int rounds) {
    for (int i = 0; i < rounds; i++) {
        wasted_reads(db, 90, hot_tenth);
        REQUIRE_OK(winnow_settle(db));
    }
}

/* After a load, each filter may be a bit per key off its share, which in one tenth of the keys does
 * not average out. So the baseline has exact shares, as by_reads has at its start. */
static double wasted_by_size(winnow_db *db, uint64_t hot_percent, uint64_t hot_tenth) {
    test_refilter(db, "filter_allocation=by_size");
    return wasted_reads(db, hot_percent, hot_tenth);
}

START_TEST(by_reads_follows_the_hot_range) {
    winnow_db *db = open_loaded(test_scratch().text, TREE);
    double by_size = wasted_by_size(db, 90, 2);
    test_refilter(db, "filter_allocation=by_reads");
    warm_up(db, 2, 1);
    require_budget_spent(db, 10);
    ck_assert_double_le(wasted_reads(db, 90, 2), 0.3 * by_size);

    warm_up(db, 7, 3);
    require_budget_spent(db, 10);
    ck_assert_double_le(wasted_reads(db, 90, 7), 0.3 * by_size);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* The new range is measured with the filters that were sized for the old one. */
START_TEST(by_reads_is_never_much_worse_when_the_hot_range_jumps) {
    winnow_db *db = open_loaded(test_scratch().text, shapes[_i]);
    double by_size = wasted_by_size(db, 100, 7);
    test_refilter(db, "filter_allocation=by_reads");
    wasted_reads(db, 100, 2);
    REQUIRE_OK(winnow_settle(db));
    ck_assert_double_le(wasted_reads(db, 100, 7), 1.5 * by_size);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(by_reads_is_inherited_at_compaction) {
    winnow_db *db = open_loaded(test_scratch().text, TREE "filter_allocation=by_reads");
    warm_up(db, 2, 1);
    put_scattered(db, 0, KEYS / 2, KEYS, 8);
    REQUIRE_OK(winnow_settle(db));
    double inherited = wasted_reads(db, 90, 2);
    test_refilter(db, "filter_allocation=by_size");
    ck_assert_double_le(inherited, 0.5 * wasted_reads(db, 90, 2));
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(when_all_lookups_hit_the_last_levels_bits_move_up) {
    winnow_db *db = open_loaded(test_scratch().text, TREE "filter_bits=4");
    level_bits by_size = bits_per_key(db);
    test_refilter(db, "filter_allocation=by_reads");
    for (uint64_t i = 0; i < KEYS; i++)
        REQUIRE_OK(winnow_get(db, NULL, KEY(scattered(i * 7, KEYS)), NULL));
    REQUIRE_OK(winnow_settle(db));
    level_bits by_reads = bits_per_key(db);
    ck_assert_double_lt(by_reads.last, by_size.last - 0.5);
    ck_assert_double_gt(by_reads.upper, by_size.upper + 4);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

enum {
    CAP = 32 << 10
};

static void require_under_cap(void *context, winnow_event event, const char *message) {
    (void)event;
    winnow_db *db = *(winnow_db **)context;
    uint64_t bytes = db ? test_count(db, "filter_bytes") : 0;
    REQUIRE(bytes <= CAP, "filters take %" PRIu64 " bytes after: %s", bytes, message);
}

START_TEST(a_growing_database_gets_fewer_bits_and_never_more_memory) {
    static const char *const capped[] = {TREE "filter_memory=32KiB",
                                         TREE "filter_memory=32KiB compaction=tiered",
                                         TREE "filter_memory=32KiB filter_allocation=uniform",
                                         TREE "filter_memory=32KiB filter=fuse filter_prefix=14"};
    test_path dir = test_scratch();
    winnow_db *db = NULL;
    winnow_options *options = test_options(capped[_i]);
    REQUIRE_OK(winnow_options_set_logger(options, require_under_cap, (void *)&db));
    REQUIRE_OK(winnow_open(dir.text, options, &db));
    winnow_options_free(options);
    put_scattered(db, 0, KEYS / 4, KEYS / 4, 8);
    REQUIRE_OK(winnow_settle(db));
    ck_assert_uint_le(test_count(db, "filter_bytes"), CAP);
    ck_assert_uint_gt(test_count(db, "filter_bytes"), CAP * 9 / 10);
    REQUIRE_OK(winnow_close(db));

    db = test_open(dir.text, INLINE "filter_memory=8KiB");
    ck_assert_uint_le(test_count(db, "filter_bytes"), 8 << 10);
    test_refilter(db, "filter_memory=0");
    ck_assert_double_gt(test_real(db, "filter_bits_per_key"), 9.5);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* The lookups are too few to pay for rebuilds. The cap comes to 6.5 bits per key. */
START_TEST(under_a_cap_a_load_wastes_about_as_much_as_a_settled_tree) {
    static const char *const capped[] = {TREE "filter_memory=160KiB", TREE
                                         "filter_memory=160KiB compaction=tiered size_ratio=4"};
    winnow_db *db = test_open(test_scratch().text, capped[_i]);
    uint64_t random = 1;
    uint64_t lookups = 0;
    uint64_t reads = 0;
    for (uint64_t done = 0; done < KEYS; done += 1000) {
        put_scattered(db, done, done + 1000, KEYS, 8);
        ck_assert_uint_le(test_count(db, "filter_bytes") + test_count(db, "range_filter_bytes"),
                          160 << 10);
        uint64_t before = test_count(db, "file_reads");
        for (int i = 0; i < 50 && done >= KEYS * 3 / 4; i++, lookups++)
            require_absent(db, NULL, KEY(test_random(&random) % KEYS * 2 + 1));
        reads += test_count(db, "file_reads") - before;
    }
    ck_assert_uint_le(test_count(db, "refilter_bytes_read"), 4 * test_count(db, "table_bytes"));
    REQUIRE_OK(winnow_settle(db));
    ck_assert_double_le((double)reads / (double)lookups, 1.5 * wasted_reads(db, 0, 0));
    REQUIRE_OK(winnow_close(db));
}
END_TEST

/* No rebuild follows the flush that a close makes. */
START_TEST(a_close_leaves_no_more_filters_than_fit_under_the_cap) {
    test_path dir = test_scratch();
    winnow_db *db = test_open(dir.text, INLINE "table_size=64KiB filter_memory=32KiB");
    put_scattered(db, 0, KEYS / 4, KEYS / 2, 8);
    REQUIRE_OK(winnow_flush(db));
    put_scattered(db, KEYS / 4, KEYS / 2, KEYS / 2, 8);
    REQUIRE_OK(winnow_close(db));

    db = test_open(dir.text, "read_only=true");
    ck_assert_uint_eq(test_count(db, "runs"), 2);
    ck_assert_uint_eq(test_count(db, "refilters"), 0);
    REQUIRE_OK(winnow_close(db));
}
END_TEST

START_TEST(a_dry_run_changes_nothing_and_predicts_what_comes) {
    static const char *const proposals[] = {"filter=ribbon filter_bits=7", "filter=split_block",
                                            "filter=classic filter_allocation=uniform",
                                            "filter=blocked filter_memory=150KiB"};
    test_path dir = test_scratch();
    winnow_db *db = open_loaded(dir.text, TREE);
    for (size_t i = 0; i < sizeof proposals / sizeof *proposals; i++) {
        listing files = list_files(dir.text, "");
        uint64_t bytes = test_count(db, "filter_bytes");
        winnow_options *options = test_options(proposals[i]);
        winnow_report *plan = NULL;
        REQUIRE_OK(winnow_refilter(db, options, WINNOW_DRY_RUN, &plan));
        ck_assert_uint_eq(list_files(dir.text, "").digest, files.digest);
        ck_assert_uint_eq(test_count(db, "filter_bytes"), bytes);

        test_refilter(db, proposals[i]);
        ck_assert_double_eq_tol(
            test_value(plan, 0, "filter_bytes")->real / test_real(db, "filter_bytes"), 1, 0.02);
        ck_assert_double_eq_tol(
            test_value(plan, 0, "predicted_wasted_reads")->real / wasted_reads(db, 0, 0), 1, 0.15);
        winnow_report_free(plan);
        winnow_options_free(options);
    }
    REQUIRE_OK(winnow_close(db));
}
END_TEST

TCase *budget_tests(void) {
    TCase *tests = tcase_create("budget");
    tcase_add_loop_test(tests, by_size_keeps_to_the_budget_and_beats_uniform, 0, 3);
    tcase_add_loop_test(tests, rebuilds_during_a_load_read_little, 0, 2);
    tcase_add_test(tests, by_reads_follows_the_hot_range);
    tcase_add_loop_test(tests, by_reads_is_never_much_worse_when_the_hot_range_jumps, 0, 2);
    tcase_add_test(tests, by_reads_is_inherited_at_compaction);
    tcase_add_test(tests, when_all_lookups_hit_the_last_levels_bits_move_up);
    tcase_add_loop_test(tests, a_growing_database_gets_fewer_bits_and_never_more_memory, 0, 4);
    tcase_add_loop_test(tests, under_a_cap_a_load_wastes_about_as_much_as_a_settled_tree, 0, 2);
    tcase_add_test(tests, a_close_leaves_no_more_filters_than_fit_under_the_cap);
    tcase_add_test(tests, a_dry_run_changes_nothing_and_predicts_what_comes);
    return tests;
}
