/* One row of `winnow-bench filters`: size, false-positive rate and speed. */
#include "filters/measure.h"

#include "common/output.h"
#include "common/progress.h"
#include "filters/sorted.h"
#include "support/interval.h"
#include "support/random.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum {
    ROUND = 1 << 15, /* probes timed at once */
    ROUNDS = 15,     /* their median shrugs off a disturbed one */
    FALSE_POSITIVES_WANTED = 100,
    MOST_EXTRA_LOOKUPS = 10, /* times the number asked for */
    MOST_CHECKED = 1 << 22   /* stored keys that are checked for false negatives */
};

/* A filter, or else the exact set. */
typedef struct {
    winnow_filter *filter;
    sorted_set exact;
    size_t keys;
    json_t *row;
} subject;

static size_t probe_singly(const subject *set, const uint64_t *hashes, size_t count) {
    size_t found = 0;
    if (set->filter) {
        for (size_t i = 0; i < count; i++)
            found += winnow_filter_contains(set->filter, hashes[i]);
    } else {
        for (size_t i = 0; i < count; i++)
            found += sorted_contains(&set->exact, hashes[i]);
    }
    return found;
}

static size_t probe_batch(const subject *set, const uint64_t *hashes, size_t count) {
    return set->filter ? winnow_filter_contains_many(set->filter, hashes, count, NULL)
                       : sorted_contains_many(&set->exact, hashes, count);
}

static void require_all(size_t found, size_t count) {
    if (found != count)
        die("%zu false negatives in %zu probes for stored keys", count - found, count);
}

/* ---- Speed ---- */

/* Processor time, since nothing here waits. On a busy machine the wall clock would charge the
 * slower kinds, whose rounds outlast a time slice, for other processes as well. */
static uint64_t thread_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * 1000000000U + (uint64_t)used.tv_nsec;
}

static int compare_times(const void *a, const void *b) {
    const double difference = *(const double *)a - *(const double *)b;
    return (difference > 0) - (difference < 0);
}

typedef struct {
    const char *field;
    bool present, batched;
} probe_style;

/* Each `round` has keys of its own, so none finds its memory left in the cache by another. */
static double time_round(const trial *test, const subject *set, const probe_style *style,
                         size_t round) {
    uint64_t *hashes = must(malloc(ROUND * sizeof *hashes));
    if (style->present) {
        random_source source = random_start(test->keys.seed, round);
        for (size_t i = 0; i < ROUND; i++)
            hashes[i] = test->stored[random_below(&source, set->keys)];
    } else {
        hash_keys(&test->keys, test->count + round * ROUND, ROUND, hashes);
    }
    const uint64_t start = thread_ns();
    const size_t found = (style->batched ? probe_batch : probe_singly)(set, hashes, ROUND);
    const uint64_t spent = thread_ns() - start;
    if (style->present)
        require_all(found, ROUND);
    free(hashes);
    return (double)spent / ROUND;
}

/* The sets take turns, so that a change in the machine's speed leaves their ratios alone. */
static void add_probe_times(const trial *test, const subject *sets, size_t count) {
    static const probe_style styles[] = {{"hit_ns", true, false},
                                         {"miss_ns", false, false},
                                         {"batch_hit_ns", true, true},
                                         {"batch_miss_ns", false, true}};
    double(*times)[ROUNDS] = must(calloc(count, sizeof *times));
    for (size_t style = 0; style < sizeof styles / sizeof *styles; style++) {
        for (size_t round = 0; round < ROUNDS; round++) {
            for (size_t i = 0; i < count; i++)
                times[i][round] =
                    time_round(test, &sets[i], &styles[style], style * ROUNDS + round);
        }
        for (size_t i = 0; i < count; i++) {
            qsort(times[i], ROUNDS, sizeof *times[i], compare_times);
            set_real(sets[i].row, styles[style].field, times[i][ROUNDS / 2]);
        }
    }
    free(times);
}

/* ---- Rate ---- */

/* Chosen from the model before any probe: stopping at a count of false positives would bias the
 * rate. */
static uint64_t lookups_for(const trial *test, const subject *set) {
    if (!set->filter)
        return test->lookups;
    const double wanted = ceil(FALSE_POSITIVES_WANTED / winnow_filter_rate(set->filter));
    const double fewest = (double)test->lookups;
    return (uint64_t)fmin(fmax(wanted, fewest), fewest * MOST_EXTRA_LOOKUPS);
}

static uint64_t count_false_positives(const trial *test, const subject *set, uint64_t lookups) {
    uint64_t *hashes = must(malloc(ROUND * sizeof *hashes));
    uint64_t found = 0;
    for (uint64_t done = 0; done < lookups; done += ROUND) {
        const size_t count = lookups - done < ROUND ? (size_t)(lookups - done) : ROUND;
        hash_keys(&test->keys, test->count + done, count, hashes);
        found += probe_batch(set, hashes, count);
    }
    free(hashes);
    return found;
}

static void add_rate(const trial *test, const subject *set, double bits_per_key, json_t *row) {
    const size_t checked = set->keys < MOST_CHECKED ? set->keys : MOST_CHECKED;
    require_all(probe_batch(set, test->stored, checked), checked);

    const uint64_t lookups = lookups_for(test, set);
    const uint64_t false_positives = count_false_positives(test, set, lookups);
    const double rate = (double)false_positives / (double)lookups;
    const interval bounds = rate_interval(rate, (double)lookups);
    set_count(row, "lookups", lookups);
    set_count(row, "false_positives", false_positives);
    set_real(row, "rate", rate);
    set_real(row, "rate_low", bounds.low);
    set_real(row, "rate_high", bounds.high);
    if (false_positives > 0) {
        const bool is_map =
            set->filter && winnow_filter_kind_of(set->filter) == WINNOW_FILTER_BLOOMIER;
        const double least = log2(1 / rate) + (is_map ? winnow_filter_value_bits(set->filter) : 0);
        set_real(row, "floor_bits_per_key", least);
        set_real(row, "over_floor", bits_per_key / least - 1);
    }
}

/* ---- Values ---- */

/* A value for a bloomier filter, or a count from 1 to 4 for a spectral one. */
static uint64_t value_for(const winnow_filter_spec *spec, uint64_t hash) {
    return spec->kind == WINNOW_FILTER_SPECTRAL ? 1 + random_mix(hash) % 4
                                                : random_mix(hash) >> (64 - spec->value_bits);
}

/* NULL for a kind without values. */
static uint64_t *values_for(const trial *test, const winnow_filter_spec *spec) {
    uint64_t *values = spec->value_bits > 0 ? must(malloc(test->count * sizeof *values)) : NULL;
    for (size_t i = 0; values && i < test->count; i++)
        values[i] = value_for(spec, test->stored[i]);
    return values;
}

static void check_values(const trial *test, const subject *set, const uint64_t *values) {
    const bool counts = winnow_filter_kind_of(set->filter) == WINNOW_FILTER_SPECTRAL;
    const size_t checked = set->keys < MOST_CHECKED ? set->keys : MOST_CHECKED;
    size_t too_high = 0;
    for (size_t i = 0; i < checked; i++) {
        uint64_t value = 0;
        winnow_filter_get(set->filter, test->stored[i], &value);
        if (counts ? value < values[i] : value != values[i])
            die("a stored key's %s", counts ? "count is too low" : "value is wrong");
        too_high += value > values[i];
    }
    if (counts)
        set_real(set->row, "too_high", (double)too_high / (double)checked);
}

/* ---- A row ---- */

static void describe(const trial *test, const subject *set, uint64_t build_ns) {
    json_t *row = set->row;
    const uint64_t bytes =
        set->filter ? winnow_filter_bytes(set->filter) : set->keys * sizeof(uint64_t);
    const double bits_per_key = (double)bytes * 8 / (double)set->keys;
    set_count(row, "keys", set->keys);
    set_count(row, "bytes", bytes);
    set_real(row, "bits_per_key", bits_per_key);
    if (set->filter) {
        set_text(row, "built", winnow_filter_kind_name(winnow_filter_kind_of(set->filter)));
        set_count(row, "k", winnow_filter_k(set->filter));
        set_real(row, "fill", winnow_filter_fill(set->filter));
        set_real(row, "predicted_rate", winnow_filter_rate(set->filter));
        if (winnow_filter_value_bits(set->filter) > 0)
            set_count(row, "value_bits", winnow_filter_value_bits(set->filter));
        if (winnow_filter_unpacked_bytes(set->filter) > 0)
            set_count(row, "unpacked_bytes", winnow_filter_unpacked_bytes(set->filter));
    }
    add_rate(test, set, bits_per_key, row);
    if (test->timed)
        set_real(row, "build_ns", (double)build_ns / (double)set->keys);
}

static void require_made(winnow_filter_status status, const winnow_filter_spec *spec) {
    if (status != WINNOW_FILTER_OK)
        die("cannot make a %s filter of %g bits per key: %s", winnow_filter_kind_name(spec->kind),
            spec->bits_per_key,
            status == WINNOW_FILTER_INVALID ? "the kind needs more --bits or --keys"
                                            : winnow_filter_status_text(status));
}

void measure_built(const trial *test, const winnow_filter_spec *specs, json_t *const *rows,
                   size_t count) {
    subject *sets = must(calloc(count, sizeof *sets));
    for (size_t i = 0; i < count; i++) {
        if (count > 1)
            progress_show("building large filters", i, count);
        sets[i] = (subject){.keys = test->count, .row = rows[i]};
        uint64_t *values = values_for(test, &specs[i]);
        const uint64_t start = thread_ns();
        require_made(
            values ? winnow_filter_build_map(&specs[i], test->stored, values, test->count,
                                             &sets[i].filter)
                   : winnow_filter_build(&specs[i], test->stored, test->count, &sets[i].filter),
            &specs[i]);
        describe(test, &sets[i], thread_ns() - start);
        if (values)
            check_values(test, &sets[i], values);
        free(values);
    }
    if (test->timed)
        add_probe_times(test, sets, count);
    for (size_t i = 0; i < count; i++)
        winnow_filter_free(sets[i].filter);
    free(sets);
}

void measure_filled(const trial *test, const winnow_filter_spec *spec, json_t *row) {
    subject set = {.row = row};
    const uint64_t start = thread_ns();
    require_made(winnow_filter_new(spec, &set.filter), spec);
    for (; set.keys < test->count; set.keys++) {
        const winnow_filter_status status = winnow_filter_add(set.filter, test->stored[set.keys]);
        if (status == WINNOW_FILTER_FULL)
            break;
        require_made(status, spec);
    }
    describe(test, &set, thread_ns() - start);
    set_real(row, "load", (double)set.keys / (double)spec->keys);
    json_object_set_new(row, "full", json_boolean(set.keys < test->count));
    winnow_filter_free(set.filter);
}

void measure_exact(const trial *test, json_t *row) {
    subject set = {.keys = test->count, .row = row};
    const uint64_t start = thread_ns();
    sorted_init(&set.exact, test->stored, test->count);
    describe(test, &set, thread_ns() - start);
    add_probe_times(test, &set, 1);
    sorted_deinit(&set.exact);
}
