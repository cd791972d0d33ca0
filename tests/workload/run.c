/* `winnow-bench run` on every engine that was built. Counts are checked; speeds never are. */
#include "launch.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define RUN BENCH " run --keys 3000 --reads 800 --warm-up 200 --repeat 1 "
#define ON_ALL "--engines " ENGINES " -o memtable_size=128KiB -o table_size=128KiB "

static const struct {
    const char *name;
    double operations, gets, writes; /* the last two within 60 */
} expected[] = {
    {"fillsync", 100, 0, 100},    {"fillseq", 3000, 0, 3000},
    {"fillbatch", 3000, 0, 3000}, {"fillrandom", 3000, 0, 3000},
    {"readrandom", 800, 800, 0},  {"readmissing", 4000, 4000, 0},
    {"multiget", 800, 800, 0},    {"multigetmissing", 4000, 4000, 0},
    {"seekrandom", 200, 0, 0},    {"readseq", 3000, 0, 0},
    {"ycsb-a", 800, 400, 400},    {"ycsb-b", 800, 760, 40},
    {"ycsb-c", 800, 800, 0},      {"ycsb-d", 800, 760, 40},
    {"ycsb-e", 100, 0, 5},        {"ycsb-f", 800, 800, 400},
    {"overwrite", 3000, 0, 3000},
};

static void check_row(const json_t *result, size_t index, const char *engine) {
    const char *name = expected[index].name;
    const double gets = figure(result, name, engine, "gets");
    const double writes = figure(result, name, engine, "writes");
    ck_assert_double_eq(figure(result, name, engine, "operations"), expected[index].operations);
    ck_assert_double_eq_tol(gets, expected[index].gets, 60);
    ck_assert_double_eq_tol(writes, expected[index].writes, 60);
    ck_assert_int_eq(writes > 0, expected[index].writes > 0);
    ck_assert_double_eq(gets, figure(result, name, "winnow", "gets"));
    ck_assert_double_eq(writes, figure(result, name, "winnow", "writes"));
    ck_assert_double_eq(figure(result, name, engine, "found"), strstr(name, "missing") ? 0 : gets);

    const char *const rising[] = {"p50_us", "p99_us", "p999_us", "max_us"};
    for (size_t i = 1; i < sizeof rising / sizeof *rising; i++) {
        ck_assert_double_le(figure(result, name, engine, rising[i - 1]),
                            figure(result, name, engine, rising[i]));
    }
    ck_assert_double_gt(figure(result, name, engine, "peak_memory_bytes"), 0);
    ck_assert_double_gt(figure(result, name, engine, "space_amplification"), 0.4);
}

START_TEST(every_engine_does_the_same_operations) {
    const json_t *result = result_of(RUN ON_ALL "--workloads all");
    for (size_t at = 0; engine_at(at) != NULL; at++) {
        for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
            check_row(result, i, engine_at(at));
        }
        ck_assert_double_eq(figure(result, "readwhilewriting", engine_at(at), "found"), 800);
        ck_assert_double_gt(figure(result, "readwhilewriting", engine_at(at), "writes"), 0);
    }
}

START_TEST(patterns_do_the_same_on_every_engine) {
    static const struct {
        const char *name;
        double puts, writes;
    } patterns[] = {{"queue", 150, 200},
                    {"counters", 3000, 3000},
                    {"timeseries", 3000, 5697},
                    {"mixedsizes", 1500, 1500},
                    {"longsnapshot", 3000, 3000}};
    for (size_t at = 0; engine_at(at) != NULL; at++) {
        const char *engine = engine_at(at);
        char line[1024];
        snprintf(line, sizeof line,
                 RUN "--reads 3000 -o memtable_size=128KiB --workloads patterns --engines %s",
                 engine);
        if (strcmp(engine, "lmdb") == 0) {
            expect_refusal(line, "cannot hold a snapshot");
            continue;
        }
        const json_t *result = result_of(line);
        for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
            const char *name = patterns[i].name;
            ck_assert_double_eq(figure(result, name, engine, "operations"), patterns[i].puts);
            ck_assert_double_eq(figure(result, name, engine, "writes"), patterns[i].writes);
            ck_assert_double_le(figure(result, name, engine, "p999_us"),
                                figure(result, name, engine, "max_us"));
        }
    }
}

START_TEST(service_workloads_run_where_the_engine_has_the_means) {
    const bool has_rocksdb = strstr(ENGINES, "rocksdb") != NULL;
    char line[1024];
    snprintf(line, sizeof line,
             RUN "-o memtable_size=128KiB --workloads service:3 --engines winnow%s",
             has_rocksdb ? ",rocksdb" : "");
    const json_t *result = result_of(line);
    for (int at = 0; at <= has_rocksdb; at++) {
        const char *engine = at == 0 ? "winnow" : "rocksdb";
        ck_assert_double_eq(figure(result, "transfer:3", engine, "writes"), 1600);
        ck_assert_double_eq(figure(result, "transfersync:3", engine, "operations"), 20);
        ck_assert_double_eq(figure(result, "dedup:3", engine, "writes"), 2700);
        ck_assert_double_eq(figure(result, "expiry:3", engine, "gets"), 300);
    }
    ck_assert_double_eq(figure(result, "expiry:3", "winnow", "tables"), 0);
    if (strstr(ENGINES, "leveldb") != NULL) {
        expect_refusal(RUN "--workloads dedup --engines leveldb", "no optimistic transactions");
    }
}

START_TEST(threads_share_the_operations_and_scans_see_the_inserts) {
    const json_t *result =
        result_of(RUN ON_ALL "--threads 3 --workloads fillbatch,ycsb-a,ycsb-d,readseq,readseq:1");
    for (size_t at = 0; engine_at(at) != NULL; at++) {
        const char *engine = engine_at(at);
        const double keys = 3000 + figure(result, "ycsb-d:3", engine, "writes");
        ck_assert_double_eq(figure(result, "fillbatch:3", engine, "writes"), 3000);
        ck_assert_double_eq(figure(result, "ycsb-a:3", engine, "operations"), 800);
        ck_assert_double_eq(figure(result, "readseq:3", engine, "operations"), keys);
        ck_assert_double_eq(figure(result, "readseq", engine, "operations"), keys);
    }
}

START_TEST(options_reach_the_peers) {
#define UNCACHED                                                                                   \
    RUN ON_ALL "--key-format decimal -o cache_size=0 --workloads "                                 \
               "fillrandom,readrandom,readmissing "
    json_t *plain = json_deep_copy(result_of(UNCACHED "-o filter=none -o compression=none"));
    const json_t *usual = result_of(UNCACHED);
    for (size_t at = 0; engine_at(at) != NULL && strcmp(engine_at(at), "lmdb") != 0; at++) {
        const char *engine = engine_at(at);
        ck_assert_double_gt(figure(plain, "readmissing", engine, "reads_per_op"), 0.9);
        ck_assert_double_lt(figure(usual, "readmissing", engine, "reads_per_op"), 0.3);
        ck_assert_double_eq_tol(figure(usual, "readrandom", engine, "reads_per_op"), 1.1, 0.15);
        ck_assert_double_gt(figure(plain, "fillrandom", engine, "space_amplification"), 0.9);
        ck_assert_double_lt(figure(usual, "fillrandom", engine, "space_amplification"), 0.8);
        ck_assert_double_gt(figure(usual, "fillrandom", engine, "write_amplification"), 1.5);
        ck_assert_double_gt(figure(usual, "fillrandom", engine, "runs"), 0);
    }
    json_decref(plain);
}

/* With decimal keys LevelDB's filter passes several times as many. */
START_TEST(absent_keys_meet_each_filter_at_its_documented_rate) {
    const json_t *result = result_of(RUN "--engines " ENGINES " --keys 20000 --reads 4000 "
                                         "-o cache_size=0 --workloads readmissing");
    for (size_t at = 0; engine_at(at) != NULL && strcmp(engine_at(at), "lmdb") != 0; at++) {
        ck_assert_double_eq_tol(figure(result, "readmissing", engine_at(at), "reads_per_op"), 0.01,
                                0.004);
    }
}

START_TEST(a_directory_in_memory_gets_a_warning) {
    const char *text = output_of(RUN "--workloads fillseq --dir /dev/shm");
    ck_assert_ptr_nonnull(strstr(text, "tmpfs lies in memory"));
}

static double speed(const json_t *result, const char *workload, const char *engine) {
    return figure(result, workload, engine, "ops_per_second");
}

/* The faulty program has every engine's name, whatever was built. */
START_TEST(medians_and_ratios_follow_from_the_trials) {
    const json_t *result = result_of(
        FAULTY_BENCH " run --keys 500 --reads 100 --warm-up 0 --repeat 2 --engines "
                     "lmdb,rocksdb,winnow,leveldb --workloads readmissing,multigetmissing");
    ck_assert_uint_eq(json_array_size(json_object_get(result, "results")), 8); /* not the fill */
    const double winnow = speed(result, "readmissing", "winnow");
    const double least = figure(result, "readmissing", "winnow", "ops_per_second_min");
    const double most = figure(result, "readmissing", "winnow", "ops_per_second_max");
    const double best =
        fmax(speed(result, "readmissing", "leveldb"), speed(result, "readmissing", "rocksdb"));
    const double pairs[][2] = {
        {winnow, (least + most) / 2},
        {figure(result, "readmissing", "winnow", "spread") + 1, (most - least) / winnow + 1},
        {value_in(result, "ratios", "readmissing", NULL, "ratio"), winnow / best},
        {value_in(result, "ratios", "readmissing", NULL, "over_lmdb"),
         winnow / speed(result, "readmissing", "lmdb")},
        {figure(result, "multigetmissing", "winnow", "over_single_gets"),
         speed(result, "multigetmissing", "winnow") / winnow}};
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        ck_assert_double_eq_tol(pairs[i][0] / pairs[i][1], 1, 1e-4);
    }
}

START_TEST(the_smallest_sizes_work) {
    const json_t *result = result_of(
        RUN "--keys 1 --reads 60 --key-size 1 --value-size 16 --threads 2 --workloads all");
    ck_assert_double_eq(figure(result, "readseq:2", "winnow", "operations"), 1);
    ck_assert_double_eq(figure(result, "ycsb-d:2", "winnow", "operations"), 60);
}

START_TEST(text_and_csv_name_engines_and_workloads) {
    const char *text = output_of(RUN "--workloads readseq,readseq -o filter_bits=7");
    ck_assert_ptr_nonnull(strstr(text, "filter_bits=7"));
    ck_assert_ptr_nonnull(strstr(text, "\nreadseq#2 "));
    text = output_of(RUN "--workloads fillseq --csv");
    ck_assert_ptr_nonnull(strstr(text, "ops_per_second,"));
    ck_assert_ptr_nonnull(strstr(text, "fillseq,winnow,"));
}

START_TEST(bad_flags_are_refused) {
    expect_refusal(RUN "--workloads readrandm", "did you mean readrandom?");
    expect_refusal(RUN "--workloads fillseq,,readseq", "no workload is called ''");
    expect_refusal(RUN "--workloads readseq:0", "1 to 256 threads");
    expect_refusal(RUN "--workloads all,all,all,all", "at most 64");
    expect_refusal(RUN "--engines winnow,sqlite", "rocksdb");
    expect_refusal(RUN "--engines winnow,winnow", "twice");
    expect_refusal(RUN "--key-size 1", "key-size");
    expect_refusal(RUN "--key-size 4 --key-format decimal", "key-size");
    expect_refusal(RUN "--value-size 15", "value-size");
    if (strstr(ENGINES, "leveldb") != NULL) {
        expect_refusal(RUN "--engines winnow,leveldb -o filter=ribbon", "LevelDB has no Ribbon");
    }
}

START_TEST(a_program_without_modules_says_how_to_get_them) {
    const test_path copy = test_scratch();
    char line[2048];
    snprintf(line, sizeof line, "cp " BENCH " '%s' && '%s' run --engines winnow,lmdb", copy.text,
             copy.text);
    expect_refusal(line, "liblmdb-dev");
}

TCase *run_tests(void) {
    TCase *tests = tcase_create("run");
    tcase_add_test(tests, every_engine_does_the_same_operations);
    tcase_add_test(tests, patterns_do_the_same_on_every_engine);
    tcase_add_test(tests, service_workloads_run_where_the_engine_has_the_means);
    tcase_add_test(tests, threads_share_the_operations_and_scans_see_the_inserts);
    tcase_add_test(tests, options_reach_the_peers);
    tcase_add_test(tests, absent_keys_meet_each_filter_at_its_documented_rate);
    if (access("/dev/shm", W_OK) == 0) {
        tcase_add_test(tests, a_directory_in_memory_gets_a_warning);
    }
    tcase_add_test(tests, medians_and_ratios_follow_from_the_trials);
    tcase_add_test(tests, the_smallest_sizes_work);
    tcase_add_test(tests, text_and_csv_name_engines_and_workloads);
    tcase_add_test(tests, bad_flags_are_refused);
    tcase_add_test(tests, a_program_without_modules_says_how_to_get_them);
    return tests;
}
