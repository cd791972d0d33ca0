/* readamp's figures: that they are what theory says, add up, and repeat. */
#include "runner.h"

#include "support/kernel_io.h"

#include <math.h>
#include <unistd.h>

#define WORD_LIST "/usr/share/dict/american-english-insane"

static const double BLOCKED_RATE_AT_10_BITS = 0.00967;

static bool kernel_counts_reads(void) {
    const kernel_io start = kernel_io_now();
    return kernel_io_since(&start).available;
}

static void assert_counts_add_up(const json_t *row) {
    const double read_tables = figure(row, "false_positives") + figure(row, "true_positives") +
                               figure(row, "unfiltered_found") + figure(row, "unfiltered_wasted");
    ck_assert_double_eq(figure(row, "probes"), figure(row, "rejected") + read_tables);
    ck_assert_double_eq(figure(row, "file_reads") + figure(row, "cache_hits"), read_tables);
    ck_assert_double_eq(figure(row, "true_positives") + figure(row, "unfiltered_found"),
                        figure(row, "lookups") - figure(row, "absent_lookups"));
    ck_assert_double_eq(figure(row, "false_negatives"), 0);
    if (kernel_counts_reads())
        ck_assert_double_eq(figure(row, "kernel_reads"), figure(row, "file_reads"));
}

START_TEST(ten_bits_avoid_nearly_all_reads_for_absent_keys) {
    static const char *const sources[] = {
        "--keys 150000 --key-format decimal -o compaction=tiered",
        "--keys 150000 --key-format big-endian --key-size 8 -o level0_trigger=8",
        "--runs 5 --keys-from " WORD_LIST};
    json_t *result =
        run_bench("readamp %s" LIGHT "--bits 10 --lookups 80000 --absent 90 --allocation uniform",
                  sources[_i]);
    const json_t *without = row_at(result, "rows", 0);
    const json_t *with = row_at(result, "rows", 1);
    ck_assert_double_ge(figure(without, "runs"), 4);
    ck_assert_double_ge(figure(without, "reads_per_absent"), 3.9);
    ck_assert_str_eq(text_in(with, "allocation"), "uniform");
    assert_within(figure(with, "bits_per_key"), 10, 0.02);
    assert_within(figure(with, "rate"), BLOCKED_RATE_AT_10_BITS, 0.10);
    assert_within(figure(with, "predicted_rate"), BLOCKED_RATE_AT_10_BITS, 0.10);
    ck_assert_double_ge(figure(with, "absent_reads_avoided_percent"), 98.5);
    ck_assert_double_eq(figure(with, "reads_avoided"),
                        figure(without, "file_reads") - figure(with, "file_reads"));
    ck_assert_double_eq(figure(with, "probes"), figure(without, "probes"));
    assert_counts_add_up(without);
    assert_counts_add_up(with);
    json_decref(result);
}
END_TEST

static json_t *counts_for_seed(int seed) {
    json_t *result = run_bench("readamp --keys 5000 --lookups 3000 --bits 6 --cache 0,64KiB "
                               "--allocation by_size,by_reads --seed %d",
                               seed);
    json_t *row;
    EACH_ROW(row, result, "rows") {
        static const char *const timed[] = {"ns_per_lookup", "p50_ns",   "p99_ns",
                                            "p999_ns",       "saved_ns", "device_bytes"};
        assert_counts_add_up(row);
        for (size_t i = 0; i < sizeof timed / sizeof *timed; i++)
            json_object_del(row, timed[i]);
    }
    json_t *counts =
        json_pack("[OO]", json_object_get(result, "rows"), json_object_get(result, "levels"));
    json_decref(result);
    return counts;
}

START_TEST(a_seed_fixes_every_count) {
    json_t *first = counts_for_seed(7);
    json_t *again = counts_for_seed(7);
    json_t *other = counts_for_seed(8);
    ck_assert(json_equal(first, again));
    ck_assert(!json_equal(first, other));
    json_decref(first);
    json_decref(again);
    json_decref(other);
}
END_TEST

START_TEST(a_row_does_not_depend_on_the_rows_before_it) {
    static const char flags[] = "readamp --keys 5000 --lookups 3000 --cache 64KiB --warm-up 0";
    json_t *alone = run_bench("%s --bits 10", flags);
    json_t *third = run_bench("%s --bits 2,4,10", flags);
    ck_assert_double_gt(figure(row_at(alone, "rows", 1), "cache_hits"), 0);
    ck_assert_double_eq(figure(row_at(alone, "rows", 1), "file_reads"),
                        figure(row_at(third, "rows", 3), "file_reads"));
    json_decref(alone);
    json_decref(third);
}
END_TEST

START_TEST(a_rejection_of_a_cached_block_is_no_avoided_read) {
    json_t *result = run_bench("readamp --keys 2000 --lookups 20000 --bits 10 --absent 100 "
                               "--cache 64MiB --runs 3");
    const json_t *with = row_at(result, "rows", 1);
    ck_assert_double_gt(figure(with, "rejected"), 50000);
    ck_assert_double_lt(figure(with, "reads_avoided"), 10);
    json_decref(result);
}
END_TEST

START_TEST(repeated_keys_do_not_narrow_the_interval) {
    json_t *result = run_bench("readamp --keys 300 --runs 1 --lookups 30000 --bits 4 --absent 100 "
                               "--distribution %s",
                               _i ? "zipfian" : "uniform");
    const json_t *with = row_at(result, "rows", 1);
    const double rate = figure(with, "rate");
    ck_assert_double_le(figure(with, "distinct_keys"), 299);
    ck_assert_double_le(figure(with, "rate_trials"), figure(with, "distinct_keys"));
    assert_within(figure(with, "rate_high") - figure(with, "rate_low"),
                  2 * 1.96 * sqrt(rate * (1 - rate) / 299), 0.05);
    json_decref(result);
}
END_TEST

/* The keys run out within the first moments, whose tiny tables have the worst filters. */
START_TEST(the_rate_is_of_the_whole_cycle) {
    json_t *result =
        run_bench("readamp --keys 3000 -o memtable_size=16KiB --lookups 48000 --bits 6 "
                  "--absent 100 --allocation by_size" LIGHT);
    const json_t *with = row_at(result, "rows", 1);
    assert_within(figure(with, "rate"), figure(with, "false_positives") / figure(with, "probes"),
                  0.05);
    ck_assert_double_le(figure(with, "rate_trials"), 2999 * figure(with, "runs"));
    json_decref(result);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("readamp figures");
    TCase *tests = add_case(suite, "figures");
    /* tools/check installs the word list. */
    tcase_add_loop_test(tests, ten_bits_avoid_nearly_all_reads_for_absent_keys, 0,
                        access(WORD_LIST, R_OK) == 0 ? 3 : 2);
    tcase_add_test(tests, a_seed_fixes_every_count);
    tcase_add_test(tests, a_row_does_not_depend_on_the_rows_before_it);
    tcase_add_test(tests, a_rejection_of_a_cached_block_is_no_avoided_read);
    tcase_add_loop_test(tests, repeated_keys_do_not_narrow_the_interval, 0, 2);
    tcase_add_test(tests, the_rate_is_of_the_whole_cycle);
    return suite;
}
