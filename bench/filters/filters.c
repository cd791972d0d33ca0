/* Walks through a plan, one row for each filter. */
#include "filters/filters.h"

#include "common/progress.h"
#include "filters/measure.h"
#include "filters/plan.h"
#include "filters/text.h"
#include "support/notes.h"
#include "support/result.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static json_t *begin_row(json_t *rows, const trial *test, const char *filter) {
    json_t *row = add_row(rows);
    const bool large = test->keys.hash == HASH_RANDOM;
    set_text(row, "filter", filter);
    set_text(row, "scale", large ? "large" : "small");
    if (!large) {
        set_text(row, "hash", hash_names[test->keys.hash]);
        set_count(row, "key_size", test->keys.key_size);
    }
    progress_show("row", json_array_size(rows), 0);
    return row;
}

static json_t *begin_filter_row(json_t *rows, const trial *test, const winnow_filter_spec *spec) {
    json_t *row = begin_row(rows, test, winnow_filter_kind_name(spec->kind));
    set_real(row, "bits", spec->bits_per_key);
    return row;
}

static winnow_filter_spec spec_for(const filters_plan *plan, winnow_filter_kind kind, uint64_t keys,
                                   double bits) {
    const bool has_values = kind == WINNOW_FILTER_SPECTRAL || kind == WINNOW_FILTER_BLOOMIER;
    return *WINNOW_FILTER_SPEC(.kind = kind, .keys = keys, .bits_per_key = bits,
                               .value_bits = has_values ? plan->value_bits : 0);
}

/* Other kinds fall back to classic, but a bloomier filter that is too small cannot be built. */
static bool holds_its_values(json_t *result, const winnow_filter_spec *spec) {
    if (spec->kind != WINNOW_FILTER_BLOOMIER ||
        winnow_filter_predict(spec, &(winnow_filter_prediction){0}) == WINNOW_FILTER_OK)
        return true;
    add_note(result, "bloomier has no row at %g bits per key, which cannot hold values of %u bits.",
             spec->bits_per_key, (unsigned)spec->value_bits);
    return false;
}

static void add_built(json_t *rows, const trial *test, const winnow_filter_spec *spec) {
    json_t *row = begin_filter_row(rows, test, spec);
    measure_built(test, spec, &row, 1);
}

/* To 1.6 times the bits per key, which is well past the best k at 0.69 times. */
static void sweep_k(json_t *rows, const trial *test, winnow_filter_spec spec) {
    const double last =
        fmin(ceil(spec.bits_per_key * 1.6) + (spec.bits_per_key < 2 ? 2 : 0), WINNOW_FILTER_MAX_K);
    for (spec.k = 1; spec.k <= last; spec.k++)
        add_built(rows, test, &spec);
}

static void sweep_load(json_t *rows, trial test, const winnow_filter_spec *spec) {
    static const double loads[] = {0.5, 0.75, 1, 1.25, 1.5, 2, 3, MOST_LOAD};
    for (size_t i = 0; i < sizeof loads / sizeof *loads; i++) {
        test.count = (size_t)(loads[i] * (double)spec->keys);
        json_t *row = begin_filter_row(rows, &test, spec);
        measure_filled(&test, spec, row);
        if (json_is_true(json_object_get(row, "full")))
            return;
    }
}

static void run_sweep(json_t *rows, const trial *test, sweep what, const winnow_filter_spec *spec) {
    switch (what) {
    case SWEEP_BITS:
        add_built(rows, test, spec);
        break;
    case SWEEP_K:
        sweep_k(rows, test, *spec);
        break;
    case SWEEP_LOAD:
        sweep_load(rows, *test, spec);
        break;
    }
}

static void run_small(json_t *result, const filters_plan *plan, key_sequence keys) {
    json_t *rows = json_object_get(result, "rows");
    const size_t count = (size_t)plan->keys * (plan->sweep == SWEEP_LOAD ? MOST_LOAD : 1);
    uint64_t *stored = must(malloc(count * sizeof *stored));
    hash_keys(&keys, 0, count, stored);
    const trial test = {keys, stored, count, plan->lookups, .timed = plan->sweep == SWEEP_BITS};
    for (size_t kind = 0; kind < plan->small.count; kind++) {
        for (size_t bits = 0; bits < plan->bits_count; bits++) {
            const winnow_filter_spec spec =
                spec_for(plan, plan->small.kinds[kind], plan->keys, plan->bits[bits]);
            if (holds_its_values(result, &spec))
                run_sweep(rows, &test, plan->sweep, &spec);
        }
    }
    if (plan->sweep == SWEEP_BITS)
        measure_exact(&test, begin_row(rows, &test, EXACT_SET));
    free(stored);
}

/* All take the same memory, so the exact set holds fewer keys. */
static void run_large(json_t *rows, const filters_plan *plan) {
    const key_sequence keys = {.hash = HASH_RANDOM, .seed = plan->seed};
    uint64_t *stored = must(malloc((size_t)plan->large_keys * sizeof *stored));
    hash_keys(&keys, 0, (size_t)plan->large_keys, stored);
    trial test = {keys, stored, (size_t)plan->large_keys, plan->lookups, .timed = true};
    winnow_filter_spec specs[MAX_LIST];
    json_t *own_rows[MAX_LIST];
    for (size_t i = 0; i < plan->large.count; i++) {
        specs[i] = spec_for(plan, plan->large.kinds[i], 0, LARGE_BITS);
        own_rows[i] = begin_filter_row(rows, &test, &specs[i]);
    }
    measure_built(&test, specs, own_rows, plan->large.count);
    test.count = (size_t)plan->large_bytes / sizeof *stored;
    measure_exact(&test, begin_row(rows, &test, EXACT_SET));
    free(stored);
}

/* The largest cache that one core can use. sysconf gives the whole socket's on some processors. */
static void add_cache_size(json_t *result) {
    for (int index = 0;; index++) {
        char text[64];
        snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu0/cache/index%d/size", index);
        FILE *file = fopen(text, "re");
        if (!file)
            return;
        if (fgets(text, sizeof text, file))
            set_count(result, "cpu_cache_bytes", strtoull(text, NULL, 10) * 1024);
        fclose(file);
    }
}

static int run_filters(const invocation *call) {
    filters_plan plan;
    filters_plan_read(&plan, call);
    json_t *result = result_begin(call, "filters");
    set_text(result, "sweep", sweep_names[plan.sweep]);
    set_count(result, "sized_for_keys", plan.keys);
    add_cache_size(result);
    json_t *hashing = add_table(result, "hashing");
    json_t *rows = add_table(result, "rows");
    add_table(result, "notes");
    for (size_t hash = 0; hash < plan.hash_count; hash++) {
        for (size_t size = 0; size < plan.key_size_count; size++) {
            const key_sequence keys = {(hash_function)plan.hashes[hash],
                                       (size_t)plan.key_sizes[size], plan.seed};
            json_t *cost = add_row(hashing);
            set_text(cost, "hash", hash_names[keys.hash]);
            set_count(cost, "key_size", keys.key_size);
            set_real(cost, "hash_ns", time_hashing(&keys));
            run_small(result, &plan, keys);
        }
    }
    if (plan.large.count > 0)
        run_large(rows, &plan);
    filters_summarise(result);
    return result_end(call, result, "rows", filters_print);
}

const command filters_command = {
    .name = "filters",
    .summary = "Measure the rate, size and speed of each filter kind",
    .details = "Builds filters of sequential decimal keys, probes them with the keys that follow,\n"
               "and sets the measured false-positive rate beside the model's. The same filters\n"
               "are timed beside an exact sorted array of hashes, in the processor's cache and\n"
               "far beyond it. A false negative fails the run.",
    .example = "filters\n"
               "filters --sweep k --report valley.html\n"
               "filters --hash xxh3,weak\n"
               "filters --filter blocked --key-size 16,256,4096",
    .flags = {filters_flags, result_flags, json_flags, csv_flags},
    .run = run_filters};
