/* What readamp compares: runs, absent shares, kinds, allocations, loads and engines. */
#include "runner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

START_TEST(each_run_costs_an_absent_key_one_read) {
    static const double runs[] = {1, 2, 7};
    json_t *result = run_bench("readamp --keys 14000 --key-format random --runs 1,2,7 --bits 10 "
                               "--lookups 2000 --absent 0,100 --allocation uniform");
    ck_assert_uint_eq(rows_in(result, "rows"), 12);
    for (size_t tree = 0; tree < 3; tree++) {
        const json_t *all_present = row_at(result, "rows", 4 * tree);
        const json_t *all_absent = row_at(result, "rows", 4 * tree + 2);
        ck_assert_double_eq(figure(row_at(result, "trees", tree), "runs"), runs[tree]);
        assert_within(figure(all_absent, "reads_per_absent"), runs[tree], 0.01);
        assert_within(figure(all_present, "reads_per_present"), (runs[tree] + 1) / 2, 0.06);
        ck_assert_ptr_null(json_object_get(all_present, "reads_per_absent"));
    }
    /* One run and no absent key: filters are pure cost. */
    ck_assert_double_eq(figure(row_at(result, "rows", 1), "reads_avoided"), 0);
    ck_assert_double_lt(figure(row_at(result, "rows", 1), "model_disk_saved_ns"), 0);
    json_decref(result);
}
END_TEST

START_TEST(every_kind_is_tried_on_one_tree) {
    json_t *result = run_bench("readamp --keys 40000" LIGHT "--runs 2 --lookups 30000 "
                               "--absent 90 --bits 8 --allocation uniform "
                               "--filter classic,blocked,split_block,cuckoo,quotient,fuse,ribbon");
    ck_assert_uint_eq(rows_in(result, "trees"), 1);
    ck_assert_uint_eq(rows_in(result, "rows"), 8);
    for (size_t i = 1; i < 8; i++) {
        const json_t *row = row_at(result, "rows", i);
        ck_assert_double_eq(figure(row, "probes"), figure(row_at(result, "rows", 0), "probes"));
        assert_within(figure(row, "rate"), figure(row, "predicted_rate"), 0.3);
    }
    ck_assert_str_eq(text_in(row_at(result, "rows", 7), "filter"), "ribbon");
    ck_assert_double_lt(figure(row_at(result, "rows", 7), "rate"),
                        figure(row_at(result, "rows", 2), "rate") / 2);
    json_decref(result);
}
END_TEST

START_TEST(by_size_wastes_less_with_the_same_memory) {
    json_t *result = run_bench("readamp --keys 60000" LIGHT "--lookups 40000 --absent 100 "
                               "--bits 8 --allocation uniform,by_size -o compaction=%s",
                               _i ? "tiered" : "leveled");
    const json_t *uniform = row_at(result, "rows", 1);
    const json_t *by_size = row_at(result, "rows", 2);
    ck_assert_str_eq(text_in(row_at(result, "trees", 0), "compaction"), _i ? "tiered" : "leveled");
    assert_within(figure(by_size, "filter_bytes"), figure(uniform, "filter_bytes"), 0.02);
    ck_assert_double_lt(figure(by_size, "reads_per_absent"),
                        0.9 * figure(uniform, "reads_per_absent"));
    json_decref(result);
}
END_TEST

/* Repeats fall mostly on the hot tables, whose rates are the lowest. */
START_TEST(the_predicted_rate_is_for_the_trials_that_were_measured) {
    json_t *result =
        run_bench("readamp --keys 60000" LIGHT "--lookups 40000 --absent 100 --bits 6 "
                  "--allocation by_reads --distribution hot-range -o table_size=16KiB");
    const json_t *row = row_at(result, "rows", 1);
    assert_within(figure(row, "rate"), figure(row, "predicted_rate"), 0.2);
    json_decref(result);
}
END_TEST

START_TEST(by_reads_follows_a_moving_hot_range) {
    json_t *result = run_bench(
        "readamp --keys 60000" LIGHT "--lookups 40000 --absent 100 --bits 8 %s "
        "--allocation by_size,by_reads --distribution hot-range --hot-at 20,70 -o table_size=16KiB",
        _i ? "--moments 1" : "");
    double wasted[2][2] = {{0}};
    json_t *row;
    EACH_ROW(row, result, "rows") {
        if (json_object_get(row, "allocation"))
            wasted[figure(row, "hot_at_percent") == 70]
                  [strcmp(text_in(row, "allocation"), "by_reads") == 0] =
                      figure(row, "reads_per_absent");
    }
    for (size_t place = 0; place < 2; place++) {
        ck_assert_double_gt(wasted[place][1], 0);
        ck_assert_double_lt(wasted[place][1], 0.6 * wasted[place][0]);
    }
    ck_assert_double_eq(figure(json_object_get(result, "workload"), "warm_up"), 40000);
    json_decref(result);
}
END_TEST

static void assert_row_is_mean_of_moments(const json_t *result, size_t tree) {
    double filtered = 0;
    double unfiltered = 0;
    double worst = 0;
    double keys = 3000;
    for (size_t moment = 0; moment < 5; moment++) {
        const json_t *row = row_at(result, "moments", 5 * tree + moment);
        ck_assert_double_gt(figure(row, "keys"), keys);
        keys = figure(row, "keys");
        filtered += figure(row, "reads_per_absent") / 5;
        unfiltered += figure(row, "reads_per_absent_unfiltered") / 5;
        worst = fmax(worst, figure(row, "reads_per_absent"));
    }
    ck_assert_double_eq(figure(row_at(result, "rows", 2 * tree + 1), "reads_per_absent_max"),
                        worst);
    const json_t *with = row_at(result, "rows", 2 * tree + 1);
    ck_assert_double_eq(keys, 30000);
    ck_assert_str_eq(text_in(with, "filters_are"), "maintained");
    assert_within(figure(with, "reads_per_absent"), filtered, 1e-9);
    assert_within(figure(row_at(result, "rows", 2 * tree), "reads_per_absent"), unfiltered, 1e-9);
    ck_assert_double_ge(unfiltered, 1);
    ck_assert_double_lt(filtered, unfiltered / 20);
    ck_assert_double_gt(filtered, 0);
}

#define SMALL_YARDSTICK                                                                            \
    "readamp --yardstick --moments 5 --keys 30000 --lookups 20000 -o memtable_size=128KiB"

START_TEST(yardstick_averages_five_moments_of_a_load_for_each_filter) {
    json_t *result = run_bench(SMALL_YARDSTICK);
    ck_assert_uint_eq(rows_in(result, "trees"), 2);
    for (size_t tree = 0; tree < 2; tree++) {
        const json_t *with = row_at(result, "rows", 2 * tree + 1);
        const json_t *load = row_at(result, "trees", tree);
        assert_row_is_mean_of_moments(result, tree);
        ck_assert_str_eq(text_in(with, "filter"), tree ? "ribbon" : "blocked");
        ck_assert_str_eq(text_in(with, "allocation"), "by_size");
        assert_within(figure(with, "filter_bytes"), figure(with, "filter_budget_bytes"), 0.02);
        ck_assert_double_eq_tol(
            figure(load, "refilter_share"),
            figure(load, "refilter_bytes_read") / figure(load, "compaction_bytes_read"), 1e-9);
    }
    json_decref(result);
}
END_TEST

static const char *const PEERS[] = {
#ifdef HAVE_LEVELDB
    "leveldb",
#endif
#ifdef HAVE_ROCKSDB
    "rocksdb",
#endif
    NULL};

START_TEST(yardstick_runs_on_a_peer) {
    json_t *result =
        run_bench(SMALL_YARDSTICK " --filter blocked --absent 80 --engines %s", PEERS[_i]);
    const json_t *with = row_at(result, "rows", 1);
    assert_row_is_mean_of_moments(result, 0);
    ck_assert_str_eq(text_in(with, "engine"), PEERS[_i]);
    /* Not exactly: RocksDB reads a second block for a key that lies between two. */
    assert_within(figure(with, "file_reads"),
                  figure(with, "false_positives") + figure(with, "true_positives"), 0.01);
    assert_within(figure(with, "reads_avoided"), figure(with, "rejected"), 0.05);
    assert_within(figure(with, "rate"), 0.01, 0.25);
    assert_within(figure(with, "space_amplification"), 0.7, 0.1);
    json_decref(result);
}
END_TEST

START_TEST(a_peer_that_misses_its_rate_is_pointed_out) {
    const outcome ended =
        run_shell("'%s' " SMALL_YARDSTICK " --filter blocked --engines leveldb --key-format %s",
                  BENCH_PROGRAM, _i ? "decimal" : "random");
    ck_assert_int_eq(ended.status, 0);
    ck_assert_int_eq(strstr(ended.text, "hash may be weak") != NULL, _i);
    free(ended.text);
}
END_TEST

#define SEEKS                                                                                      \
    "readamp --keys 30000 --value-size 40 --lookups 600 --moments 3 --bits 10 --allocation "       \
    "by_size -o memtable_size=64KiB --seeks 3000 "

START_TEST(range_filters_save_seeks_and_empty_ranges_their_reads) {
    json_t *result = run_bench(SEEKS "--range-bits 0,12");
    ck_assert_uint_eq(rows_in(result, "seeks"), 6);
    for (size_t i = 0; i < 3; i++) {
        const json_t *without = row_at(result, "seeks", i);
        const json_t *with = row_at(result, "seeks", 3 + i);
        ck_assert_double_eq(figure(without, "reads_avoided"), 0);
        ck_assert_double_eq(figure(with, "operations"), 3000);
        ck_assert_double_eq(figure(with, "kernel_reads"), figure(with, "file_reads"));
        ck_assert_double_eq(figure(with, "reads_avoided"),
                            figure(without, "file_reads") - figure(with, "file_reads"));
        assert_within(figure(with, "bits_per_key"), 12, 0.1);
    }
    ck_assert_double_gt(figure(row_at(result, "seeks", 0), "reads_per_operation"), 1.5);
    assert_within(figure(row_at(result, "seeks", 3), "reads_per_operation"), 1.05, 0.1);
    ck_assert_double_lt(figure(row_at(result, "seeks", 5), "reads_per_operation"), 0.05);
    json_decref(result);
}
END_TEST

START_TEST(only_a_prefix_filter_saves_a_peer_an_empty_range) {
    json_t *result = run_bench(SEEKS "--engines %s", PEERS[_i]);
    ck_assert_double_eq(figure(row_at(result, "seeks", 0), "reads_avoided"), 0);
    const json_t *empty = row_at(result, "seeks", 2);
    if (strcmp(PEERS[_i], "rocksdb") == 0)
        ck_assert_double_gt(figure(empty, "reads_avoided_percent"), 95);
    else
        ck_assert_double_eq(figure(empty, "reads_avoided"), 0);
    json_decref(result);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("readamp comparisons");
    TCase *tests = add_case(suite, "comparisons");
    tcase_add_test(tests, each_run_costs_an_absent_key_one_read);
    tcase_add_test(tests, every_kind_is_tried_on_one_tree);
    tcase_add_loop_test(tests, by_size_wastes_less_with_the_same_memory, 0, 2);
    tcase_add_test(tests, the_predicted_rate_is_for_the_trials_that_were_measured);
    tcase_add_loop_test(tests, by_reads_follows_a_moving_hot_range, 0, 2);
    tcase_add_test(tests, yardstick_averages_five_moments_of_a_load_for_each_filter);
    tcase_add_loop_test(tests, yardstick_runs_on_a_peer, 0, sizeof PEERS / sizeof *PEERS - 1);
    tcase_add_test(tests, range_filters_save_seeks_and_empty_ranges_their_reads);
    tcase_add_loop_test(tests, only_a_prefix_filter_saves_a_peer_an_empty_range, 0,
                        sizeof PEERS / sizeof *PEERS - 1);
    if (PEERS[0] && strcmp(PEERS[0], "leveldb") == 0)
        tcase_add_loop_test(tests, a_peer_that_misses_its_rate_is_pointed_out, 0, 2);
    return suite;
}
