/* `winnow-bench run`: turns a list of workloads into stages. */
#include "common/parse.h"
#include "support/result.h"
#include "workload/commands.h"
#include "workload/contest.h"
#include "workload/workloads.h"

#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_WORKLOADS                                                                          \
    "fillsync,fillbatch,fillrandom,readrandom,readrandom:2,readmissing,multigetmissing,"           \
    "seekrandom,readseq,ycsb"
#define MAX_COUNT UINT64_C(1000000000000)

enum {
    MAX_KEY_BYTES = 1 << 10,
    MAX_VALUE_BYTES = 1 << 20
};

static const flag flags[] = {
    {"workloads", "LIST", NULL, "Workloads to run, in order; NAME:N runs one on N threads"},
    {"keys", "N", "3000000", "Keys in the database"},
    {"key-format", "FORMAT", "random", "Or decimal, or big-endian"},
    {"key-size", "SIZE", "16", "Bytes in a key"},
    {"value-size", "SIZE", "100", "Bytes in a value, which compresses by half"},
    {"reads", "N", "200000", "Operations in readrandom; other reading workloads scale with it"},
    {"warm-up", "N", "30000", "Untimed gets in each round before a workload that reads"},
    {"threads", "N", "1", "Threads that share each workload's operations"},
    {0}};

/* One more than a list may hold, for a fill that it lacks. */
typedef struct {
    workload_plan common;
    unsigned threads;
    bool filled;
    size_t count;
    workload_plan plans[MAX_LIST + 1];
    stage stages[MAX_LIST + 1];
} programme;

static stage *add_stage(programme *list, const char *name, unsigned threads) {
    if (list->count > MAX_LIST) {
        die("--workloads takes at most %d workloads", MAX_LIST);
    }
    workload_plan *plan = &list->plans[list->count];
    *plan = list->common;
    plan->kind = workload_named(name);
    plan->data.generation = (unsigned)list->count + 1;
    list->filled = list->filled || workload_is_fill(plan->kind);
    stage *work = &list->stages[list->count++];
    *work = workload_stage(plan, threads);
    snprintf(work->label, sizeof work->label, threads > 1 ? "%s:%u" : "%s", name, threads);
    return work;
}

/* A workload that is listed again gets "#2", and so on. */
static void make_label_unique(const programme *list, stage *work) {
    const size_t length = strlen(work->label);
    unsigned times = 1;
    for (const stage *other = list->stages; other < work; other++) {
        times += !other->preparation && strcspn(other->label, "#") == length &&
                 strncmp(other->label, work->label, length) == 0;
    }
    if (times > 1) {
        snprintf(work->label + length, sizeof work->label - length, "#%u", times);
    }
}

static void add_workload(programme *list, const char *name, unsigned threads) {
    if (!list->filled && workload_needs_fill(workload_named(name))) {
        add_stage(list, "fillrandom", 1)->preparation = true;
    }
    make_label_unique(list, add_stage(list, name, threads));
}

static bool selects(const char *typed, const char *name) {
    const char *group = workload_group(workload_named(name));
    return strcmp(typed, name) == 0 || strcmp(typed, group) == 0 ||
           (strcmp(typed, "ycsb") == 0 && strncmp(name, "ycsb-", strlen("ycsb-")) == 0);
}

/* NAME or NAME:THREADS. */
static void add_item(programme *list, char *item) {
    const char *typed = strsep(&item, ":");
    uint64_t threads = list->threads;
    if (item != NULL && (!parse_count(item, &threads) || threads < 1 || threads > MAX_THREADS)) {
        die("--workloads: '%s:' must be followed by 1 to %d threads", typed, MAX_THREADS);
    }
    const size_t before = list->count;
    wn_suggestion guess = {.typed = typed};
    for (size_t i = 0; workload_name(i) != NULL; i++) {
        wn_suggestion_consider(&guess, workload_name(i));
        if (selects(typed, workload_name(i))) {
            add_workload(list, workload_name(i), (unsigned)threads);
        }
    }
    if (list->count == before && guess.best != NULL) {
        die("no workload is called '%s'; did you mean %s?", typed, guess.best);
    }
    if (list->count == before) {
        die("no workload is called '%s'; 'winnow-bench run --help' lists them", typed);
    }
}

static workload_plan read_sizes(const invocation *call) {
    const uint64_t keys = flag_count(call, "keys", 1, MAX_COUNT);
    const key_format format = (key_format)flag_choice(call, "key-format", KEY_FORMAT_NAMES);
    const uint64_t key_size =
        flag_size(call, "key-size", dataset_min_key_size(keys, format), MAX_KEY_BYTES);
    const uint64_t value_size = flag_size(call, "value-size", MIN_VALUE_SIZE, MAX_VALUE_BYTES);
    return (workload_plan){.data = dataset_of(keys, format, key_size, value_size, seed_of(call)),
                           .reads = flag_count(call, "reads", 1, MAX_COUNT),
                           .warm_up_gets = flag_count(call, "warm-up", 0, MAX_COUNT),
                           .seed = seed_of(call)};
}

static int run(const invocation *call) {
    programme list = {.common = read_sizes(call),
                      .threads = (unsigned)flag_count(call, "threads", 1, MAX_THREADS)};
    char names[2048];
    const char *given = flag_text(call, "workloads");
    if ((size_t)snprintf(names, sizeof names, "%s", given != NULL ? given : DEFAULT_WORKLOADS) >=
        sizeof names) {
        die("--workloads takes at most %d workloads", MAX_LIST);
    }
    for (char *rest = names; rest != NULL;) {
        add_item(&list, strsep(&rest, ","));
    }
    contest match;
    contest_init(&match, call);

    json_t *result = result_begin(call, "run");
    set_count(result, "keys", list.common.data.slots);
    set_text(result, "key_format", KEY_FORMAT_NAMES[list.common.data.keys.format]);
    set_count(result, "key_size", list.common.data.key_size);
    set_count(result, "value_size", list.common.data.value_size);
    set_count(result, "reads", list.common.reads);
    set_count(result, "warm_up", list.common.warm_up_gets);
    const int status =
        contest_finish(&match, call, result, list.stages, list.count, sizeof(ledger));
    contest_deinit(&match);
    return status;
}

const command run_command = {
    .name = "run",
    .summary = "Time standard workloads on winnow and its peers",
    .details =
        "Workloads:\n"
        "  fillseq, fillrandom, fillbatch  load every key, until compaction has settled\n"
        "  fillsync                        synced puts, into a database of their own\n"
        "  overwrite                       random puts, until compaction has settled\n"
        "  readrandom, readmissing         gets of present keys, and of absent ones\n"
        "  multiget, multigetmissing       the same, 64 keys at a time\n"
        "  readhot, readzipf               gets of one key in 30; of keys by Zipf's law\n"
        "  seekrandom, readseq             seek and read 10; read everything\n"
        "  putseek                         a put, then a seek and read 10, in turn\n"
        "  readwhilewriting                readrandom beside one writer\n"
        "  ycsb-a ... ycsb-f               YCSB's core workloads; 'ycsb' is all six\n"
        "  all                             each of the above\n"
        "  queue, counters, timeseries,    patterns that are hard on LSM trees, each in a\n"
        "  mixedsizes, longsnapshot        database of its own; 'patterns' is all five\n"
        "  transfer, transfersync,         conditional commits and expiry, on winnow and\n"
        "  dedup, expiry                   RocksDB; 'service' is all four\n"
        "\n"
        "By default: fillsync, fillbatch, fillrandom, readrandom, readrandom:2, readmissing,\n"
        "multigetmissing, seekrandom, readseq and ycsb. A workload uses the database of the last\n"
        "fill before it, or of an untimed fillrandom. Every answer is checked. The peers get the\n"
        "same memtable and cache sizes, compression and filter bits as winnow; -o sets them.",
    .example = "run --engines winnow,leveldb,rocksdb\n"
               "run --workloads fillrandom,readmissing --keys 1e6 -o filter=ribbon",
    .flags = {flags, contest_flags, result_flags, dir_flags, json_flags, csv_flags, option_flags},
    .run = run};
