/* The results of `run` and `replay` as text. */
#include "support/notes.h"
#include "support/result.h"
#include "workload/summary.h"

#include <math.h>
#include <stdio.h>

static const column work_columns[] = {{"trace", NULL, SHOW_PLAIN},
                                      {"rows", NULL, SHOW_PLAIN},
                                      {"keys", NULL, SHOW_PLAIN},
                                      {"key_format", "key format", SHOW_PLAIN},
                                      {"key_size", "key size", SHOW_SIZE},
                                      {"value_size", "value size", SHOW_SIZE},
                                      {0}};

static const column mix_columns[] = {{"gets", NULL, SHOW_PLAIN},
                                     {"puts", NULL, SHOW_PLAIN},
                                     {"deletes", NULL, SHOW_PLAIN},
                                     {"scans", NULL, SHOW_PLAIN},
                                     {"distinct_keys", "distinct keys", SHOW_PLAIN},
                                     {"mean_size", "mean size", SHOW_PLAIN},
                                     {0}};

static const column speed_columns[] = {
    {"workload", NULL, SHOW_PLAIN},   {"engine", NULL, SHOW_PLAIN},
    {"operations", NULL, SHOW_PLAIN}, {"ops_per_second", "ops/s", SHOW_PLAIN},
    {"spread", NULL, SHOW_PERCENT},   {"p50_us", "p50 us", SHOW_PLAIN},
    {"p99_us", "p99 us", SHOW_PLAIN}, {"p999_us", "p99.9 us", SHOW_PLAIN},
    {"max_us", "max us", SHOW_PLAIN}, {0}};

static const column cost_columns[] = {{"workload", NULL, SHOW_PLAIN},
                                      {"engine", NULL, SHOW_PLAIN},
                                      {"runs", NULL, SHOW_PLAIN},
                                      {"reads_per_op", "reads/op", SHOW_PLAIN},
                                      {"write_amplification", "write amp", SHOW_PLAIN},
                                      {"space_amplification", "space amp", SHOW_PLAIN},
                                      {"disk_bytes", "on disk", SHOW_SIZE},
                                      {"peak_memory_bytes", "peak memory", SHOW_SIZE},
                                      {"open_seconds", "open s", SHOW_PLAIN},
                                      {0}};

static const column ratio_columns[] = {{"workload", NULL, SHOW_PLAIN},
                                       {"ratio", NULL, SHOW_PLAIN},
                                       {"best_peer", "over", SHOW_PLAIN},
                                       {"over_leveldb", "leveldb", SHOW_PLAIN},
                                       {"over_rocksdb", "rocksdb", SHOW_PLAIN},
                                       {"over_lmdb", "lmdb", SHOW_PLAIN},
                                       {0}};

static void print_engines(const json_t *engines) {
    for (size_t i = 0; i < json_array_size(engines); i++) {
        const json_t *row = json_array_get(engines, i);
        printf("%s %s: %s\n", text_in(row, "engine"), text_in(row, "version"),
               text_in(row, "settings"));
    }
}

static void print_multi_get_gains(const json_t *results) {
    const char *gap = "\n";
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *row = json_array_get(results, i);
        const double gain = number_in(row, "over_single_gets");
        if (!isnan(gain)) {
            printf("%s%s on %s: %.2f times as fast per key as single gets\n", gap,
                   text_in(row, "workload"), text_in(row, "engine"), gain);
            gap = "";
        }
    }
}

void summary_print(const json_t *result) {
    const json_t *results = json_object_get(result, "results");
    const json_t *ratios = json_object_get(result, "ratios");
    print_fields(result, work_columns);
    putchar('\n');
    if (json_object_get(result, "mix") != NULL) {
        print_fields(json_object_get(result, "mix"), mix_columns);
        putchar('\n');
    }
    print_engines(json_object_get(result, "engines"));
    const double repeats = number_in(json_array_get(results, 0), "repeats");
    if (repeats > 1) {
        printf("\nMedians of %.0f trials; max latency and peak memory are the worst of them.\n",
               repeats);
    }
    putchar('\n');
    print_table(results, speed_columns);
    putchar('\n');
    print_table(results, cost_columns);
    print_multi_get_gains(results);
    if (json_array_size(ratios) > 0) {
        puts("\nwinnow's speed over the faster of LevelDB and RocksDB, and over each peer:\n");
        print_table(ratios, ratio_columns);
    }
    print_notes(result);
}
