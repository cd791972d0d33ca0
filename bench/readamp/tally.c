/* The measuring loop. Only the get itself is timed. Between the kernel's two readings nothing else
 * reads a file, so its count and the engine's must agree. */
#include "readamp/tally.h"

#include "common/escape.h"
#include "support/clock.h"
#include "support/kernel_io.h"
#include "support/result.h"

#include <math.h>
#include <stdlib.h>

enum {
    SHOWN_KEY_BYTES = 60
};

typedef struct {
    tally *sums;
    tree *under_test;
    const key_set *keys;
    void *right_value;
} replay;

static _Noreturn void die_of_wrong_answer(const replay *run, winnow_slice key, const char *what) {
    die("%s gave %s for the key %s", run->under_test->engine, what, escaped(key, SHOWN_KEY_BYTES));
}

static void look_up(const replay *run, const lookup *item) {
    winnow_slice value = {0};
    const uint64_t start = clock_ns();
    const bool found = run->under_test->get(run->under_test, item->key, &value);
    histogram_add(&run->sums->latency, clock_ns() - start);

    if (!found)
        run->sums->false_negatives += !item->absent;
    else if (item->absent)
        die_of_wrong_answer(run, item->key, "a value that was never stored");
    else if (run->keys &&
             compare_keys(value, key_set_value(run->keys, item->key, run->right_value)) != 0)
        die_of_wrong_answer(run, item->key, "a wrong value");
}

static void add_difference(counters *sum, const counters *after, const counters *before) {
    for (size_t i = 0; i < COUNTERS; i++)
        sum->of[i] += after->of[i] - before->of[i];
}

static void look_up_all(const replay *run, const lookup_list *lookups) {
    counters before = run->under_test->count(run->under_test);
    for (size_t i = 0; i < lookups->count; i++) {
        const lookup *item = &lookups->items[i];
        look_up(run, item);
        if (i + 1 < lookups->count && lookup_kind(item + 1) == lookup_kind(item))
            continue;
        const counters after = run->under_test->count(run->under_test);
        add_difference(&run->sums->all, &after, &before);
        if (item->absent)
            add_difference(&run->sums->absent, &after, &before);
        if (!item->repeat)
            add_difference(&run->sums->distinct, &after, &before);
        before = after;
    }
}

/* What the tables' models make of all their probes for keys that they lack. */
static double predict_false_positives(const json_t *tables) {
    double sum = 0;
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const json_t *table = json_array_get(tables, i);
        sum += number_in(table, "predicted_rate") *
               (number_in(table, "rejected") + number_in(table, "false_positives"));
    }
    return sum;
}

static json_t *tables_of(tree *under_test) {
    return under_test->tables ? under_test->tables(under_test) : NULL;
}

/* The measured rate counts each key's first lookup, so its prediction must weigh the tables by
 * those alone. Filters always answer alike: making them again shows which tables they probe. */
static double predict_for_first_lookups(tree *under_test, const lookup_list *lookups,
                                        const json_t *before) {
    for (size_t i = 0; i < lookups->count; i++) {
        winnow_slice value;
        if (!lookups->items[i].repeat)
            (void)under_test->get(under_test, lookups->items[i].key, &value);
    }
    json_t *after = tables_of(under_test);
    const double expected = predict_false_positives(after) - predict_false_positives(before);
    json_decref(after);
    return expected;
}

static void add_facts(tree_facts *sum, tree_facts now) {
    sum->keys += now.keys;
    sum->runs += now.runs;
    sum->tables += now.tables;
    sum->filter_bytes += now.filter_bytes;
    sum->filter_budget_bytes += now.filter_budget_bytes;
    sum->predicted_wasted_reads += now.predicted_wasted_reads;
    sum->disk_bytes += now.disk_bytes;
    sum->writes_per_entry += now.writes_per_entry;
}

static void observe(extremes *seen, double value, bool first) {
    *seen = first ? (extremes){value, value, value}
                  : (extremes){value, fmin(seen->least, value), fmax(seen->most, value)};
}

static double gained(const counters *now, const counters *before, counter which) {
    return (double)(now->of[which] - before->of[which]);
}

/* `all` and `absent` are the sums as they were before this moment's lookups. */
static void note_moment(tally *sums, tree_facts facts, const counters *all,
                        const counters *absent) {
    const bool first = sums->replays++ == 0;
    const double absent_reads = gained(&sums->absent, absent, COUNT_FILE_READS);
    const double absent_lookups = gained(&sums->absent, absent, COUNT_LOOKUPS);
    observe(&sums->runs, facts.runs, first);
    observe(&sums->reads_per_absent, absent_reads / absent_lookups, first);
    observe(&sums->reads_per_present,
            (gained(&sums->all, all, COUNT_FILE_READS) - absent_reads) /
                (gained(&sums->all, all, COUNT_LOOKUPS) - absent_lookups),
            first);
    sums->latest_facts = facts;
    add_facts(&sums->facts, facts);
}

void tally_replay(tally *sums, tree *under_test, const lookup_list *lookups, const key_set *keys,
                  bool keep_tables) {
    const replay run = {sums, under_test, keys, must(malloc(keys ? keys->value_size + 1 : 1))};
    const counters all = sums->all;
    const counters absent = sums->absent;

    const kernel_io start = kernel_io_now();
    look_up_all(&run, lookups);
    const kernel_io spent = kernel_io_since(&start);

    json_t *after = tables_of(under_test);
    sums->distinct_keys += lookups->new_keys;
    sums->kernel_silent = sums->kernel_silent || !spent.available;
    sums->kernel_reads += spent.read_calls;
    sums->device_bytes += spent.device_bytes_read;
    if (after && sums->all.of[COUNT_REJECTED] + sums->all.of[COUNT_FALSE_POSITIVES] > 0)
        sums->predicted_false_positives += predict_for_first_lookups(under_test, lookups, after);
    note_moment(sums, under_test->facts(under_test), &all, &absent);
    json_decref(sums->tables);
    sums->tables = keep_tables ? json_incref(after) : NULL;
    json_decref(after);
    free(run.right_value);
}
