/* Averages over the tree's cycle, sweeps of them, and the model beside them. */
#include "runner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Flushes of 176 keys. */
#define SMALL LIGHT "-o memtable_size=16KiB --absent 100 "

static double digit_sum(unsigned number, unsigned base) {
    unsigned sum = 0;
    for (; number > 0; number /= base)
        sum += number % base;
    return sum;
}

/* 63 flushes alone would leave 3 runs at either ratio. */
START_TEST(a_tiered_tree_has_the_mean_runs_of_its_whole_cycle) {
    const unsigned ratio = _i ? 7 : 3;
    json_t *result =
        run_bench("readamp" SMALL "--keys 11088 --lookups 2400 --bits 10 --allocation uniform "
                  "-o compaction=tiered -o size_ratio=%u",
                  ratio);
    const unsigned first = 63 / ratio + 1;
    double mean = 0;
    for (unsigned flushes = first; flushes <= 63; flushes++)
        mean += digit_sum(flushes, ratio) / (64 - first);
    const json_t *row = row_at(result, "rows", 0);
    ck_assert_double_eq(figure(row_at(result, "trees", 0), "flushes"), 63);
    ck_assert_double_eq(figure(row, "lookups"), 2400);
    assert_within(figure(row, "runs"), mean, 0.1);
    assert_within(figure(row, "model_reads_per_absent"), mean, 1e-9);
    ck_assert_double_lt(figure(row, "runs_min"), mean - 1);
    ck_assert_double_gt(figure(row, "runs_max"), mean + 1);
    json_decref(result);
}
END_TEST

/* One level below level 0, which holds 0 to 3 runs equally often whatever the seed. */
START_TEST(every_state_of_level_0_counts_equally) {
    json_t *result =
        run_bench("readamp" SMALL "--keys 26400 --lookups 240 --bits 10 --allocation uniform "
                  "-o size_ratio=100");
    ck_assert_double_eq_tol(figure(row_at(result, "rows", 0), "runs"), 2.5, 0.1);
    json_decref(result);
}
END_TEST

/* A point has a row without filters, then a uniform one, then a by_size one. */
static double at(const json_t *result, size_t point, size_t filter, const char *name) {
    return figure(row_at(result, "rows", 3 * point + filter), name);
}

static void assert_model_agrees(const json_t *result) {
    json_t *row;
    EACH_ROW(row, result, "rows") {
        assert_within(figure(row, "model_reads_per_absent"), figure(row, "reads_per_absent"), 0.25);
        assert_within(figure(row, "model_writes_per_entry"), figure(row, "writes_per_entry"), 0.2);
    }
}

START_TEST(more_data_wastes_more_reads_unless_bits_go_by_size) {
    json_t *result =
        run_bench("sweep" LIGHT "--absent 100 -o memtable_size=64KiB --vary keys=1e4,1.6e5 "
                  "--bits 6 --lookups 24000 -o size_ratio=4");
    ck_assert_double_eq(at(result, 0, 0, "memtable_size"), at(result, 1, 0, "memtable_size"));
    ck_assert_double_gt(at(result, 1, 1, "reads_per_absent"),
                        1.25 * at(result, 0, 1, "reads_per_absent"));
    assert_within(at(result, 1, 2, "reads_per_absent"), at(result, 0, 2, "reads_per_absent"), 0.15);
    assert_model_agrees(result);
    json_decref(result);
}
END_TEST

START_TEST(tiering_trades_reads_for_writes) {
    json_t *result =
        run_bench("sweep" LIGHT "--absent 100 -o memtable_size=64KiB --vary size_ratio=3,7 "
                  "--vary compaction=leveled,tiered --keys 40000 --bits 6 --lookups 12000 "
                  "-o level0_trigger=1");
    for (size_t leveled = 0; leveled < 4; leveled += 2) {
        const size_t tiered = leveled + 1;
        ck_assert_double_gt(at(result, tiered, 1, "reads_per_absent"),
                            at(result, leveled, 1, "reads_per_absent"));
        ck_assert_double_lt(at(result, tiered, 1, "writes_per_entry"),
                            at(result, leveled, 1, "writes_per_entry"));
    }
    /* An entry of 24 bytes has a header of about 6. */
    assert_within(at(result, 0, 0, "space_amplification"), 30.0 / 24, 0.1);
    assert_model_agrees(result);
    json_decref(result);
}
END_TEST

START_TEST(a_point_is_what_readamp_measures) {
    static const char flags[] = SMALL "--keys 3000 --lookups 2000";
    json_t *swept = run_bench("sweep %s --vary size_ratio=2,5 --vary bits=3,7.5", flags);
    json_t *alone = run_bench("readamp %s -o size_ratio=5 --bits 3", flags);
    ck_assert_double_eq(at(swept, 2, 2, "size_ratio"), 5);
    ck_assert_double_eq(at(swept, 3, 0, "bits"), 7.5);
    ck_assert_double_eq(at(swept, 2, 2, "file_reads"), at(alone, 0, 2, "file_reads"));
    json_decref(swept);
    json_decref(alone);
}
END_TEST

static char *header_of(const char *flags) {
    const outcome ended = run_shell("'%s' sweep --lookups 50 --csv %s", BENCH_PROGRAM, flags);
    ck_assert_msg(ended.status == 0, "%.300s", ended.text);
    ended.text[strcspn(ended.text, "\n")] = '\0';
    return ended.text;
}

START_TEST(the_columns_never_shift) {
    char *first = header_of("--vary keys=100,200 --absent 0");
    char *second =
        header_of("--vary compression=none,lz4 --vary runs=1,2 --keys 100 -o table_size=8KiB "
                  "--distribution hot-range --cache 1MiB");
    ck_assert_str_eq(first, second);
    ck_assert_ptr_nonnull(strstr(first, ",size_ratio,"));
    free(first);
    free(second);
}
END_TEST

START_TEST(a_plan_is_the_model_that_readamp_checks) {
    static const char flags[] =
        LIGHT "--keys 20000 -o memtable_size=32KiB -o table_size=32KiB -o filter_bits=5 "
              "-o compaction=tiered -o filter_allocation=by_size";
    json_t *planned = run_bench("plan %s", flags);
    json_t *measured = run_bench("readamp %s --lookups 24000", flags);
    const json_t *expected = row_at(planned, "rows", 1);
    const json_t *found = row_at(measured, "rows", 1);
    ck_assert_double_eq(figure(expected, "reads_per_absent"),
                        figure(found, "model_reads_per_absent"));
    assert_within(figure(expected, "reads_per_absent"), figure(found, "reads_per_absent"), 0.15);
    assert_within(figure(expected, "reads_per_present"), figure(found, "reads_per_present"), 0.03);
    json_decref(planned);
    json_decref(measured);
}
END_TEST

START_TEST(a_plan_spends_its_memory_and_prices_its_reads) {
    json_t *result = run_bench("plan --keys 1e10 --memory 24GiB --device disk -o filter=ribbon");
    const json_t *planned = row_at(result, "rows", 1);
    const json_t *more = row_at(result, "rows", 2);
    assert_within(figure(planned, "filter_bytes") + figure(result, "index_bytes") +
                      figure(result, "memtable_bytes"),
                  24 * pow(2, 30), 1e-6);
    assert_within(figure(more, "filter_bytes") - figure(planned, "filter_bytes"), 1e10 / 8, 1e-6);
    /* Ribbon is near the floor of 2^-bits, so a bit about halves its rate. */
    assert_within(figure(more, "reads_per_absent"), figure(planned, "reads_per_absent") / 2, 0.1);
    assert_within(figure(planned, "us_per_absent"),
                  8000 * figure(planned, "reads_per_absent") + 0.1 * figure(planned, "runs"), 1e-6);
    assert_within(figure(planned, "us_per_present"), 8000, 0.01);
    json_decref(result);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("sweep and plan");
    TCase *tests = add_case(suite, "sweep");
    tcase_add_loop_test(tests, a_tiered_tree_has_the_mean_runs_of_its_whole_cycle, 0, 2);
    tcase_add_test(tests, every_state_of_level_0_counts_equally);
    tcase_add_test(tests, more_data_wastes_more_reads_unless_bits_go_by_size);
    tcase_add_test(tests, tiering_trades_reads_for_writes);
    tcase_add_test(tests, a_point_is_what_readamp_measures);
    tcase_add_test(tests, the_columns_never_shift);
    tcase_add_test(tests, a_plan_is_the_model_that_readamp_checks);
    tcase_add_test(tests, a_plan_spends_its_memory_and_prices_its_reads);
    return suite;
}
