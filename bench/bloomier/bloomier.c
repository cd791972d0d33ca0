/* Builds one tree, and counts the reads that the same lookups waste under a filter for each SSTable
 * and under one Bloomier map of the same memory. */
#include "bloomier/bloomier.h"

#include "bloomier/load.h"
#include "bloomier/map.h"
#include "common/progress.h"
#include "readamp/handle.h"
#include "support/clock.h"
#include "support/interval.h"
#include "support/notes.h"
#include "support/result.h"
#include "support/scratch.h"

#include <stdio.h>

static const uint64_t DEFAULT_KEYS = 500000;

static const flag bloomier_flags[] = {
    {"bits", "LIST", "6,10,14", "Bits per key, for the filters and for the map"},
    {"keys", "N", NULL, "How many keys to generate (default 500000)"},
    {"key-format", "FORMAT", "random", "Generated keys: random, decimal or big-endian"},
    {"flushes", "N", "63", "Equal parts in which the keys are loaded"},
    {"lookups", "N", "500000", "The most absent keys, and stored keys, to look up for each row"},
    {0}};

typedef struct {
    winnow_db *db; /* read-only, so its filters change in memory alone */
    const key_set *keys;
    uint64_t absent_lookups, present_lookups;
    run_map map;
    json_t *rows;
} experiment;

/* Lookups are spread evenly over the keys. None repeats, since it would get the same answer. */
static winnow_slice key_to_look_up(const experiment *test, bool absent, uint64_t i,
                                   key_room *room) {
    const key_set *keys = test->keys;
    return absent ? key_set_absent(keys, i * keys->absent_count / test->absent_lookups, room)
                  : key_set_stored(keys, i * keys->stored_count / test->present_lookups, room);
}

static json_t *add_design(const experiment *test, const char *filter, const char *allocation,
                          double bits, double bytes) {
    json_t *row = add_row(test->rows);
    progress_show("row", json_array_size(test->rows), 0);
    set_text(row, "filter", filter);
    set_text(row, "allocation", allocation);
    set_real(row, "bits", bits);
    set_count(row, "bytes", (uint64_t)bytes);
    set_real(row, "bits_per_key", bytes * 8 / (double)test->keys->stored_count);
    return row;
}

/* A lookup may waste several reads, and Wilson's interval is for trials that give 0 or 1. It serves
 * while waste is rare. */
static void set_waste(const experiment *test, json_t *row, double absent, double present) {
    const double per_absent = absent / (double)test->absent_lookups;
    set_real(row, "wasted_per_absent", per_absent);
    if (per_absent < 0.25) {
        const interval bounds = rate_interval(per_absent, (double)test->absent_lookups);
        set_real(row, "wasted_low", bounds.low);
        set_real(row, "wasted_high", bounds.high);
    }
    set_real(row, "wasted_per_present", present / (double)test->present_lookups);
}

/* ---- A filter for each table ---- */

/* Looks up the absent keys or the stored ones. Returns the reads wasted, and counts the probes. */
static double wasted_by_gets(const experiment *test, bool absent, double *probes) {
    json_t *before = handle_totals(test->db);
    for (uint64_t i = 0; i < (absent ? test->absent_lookups : test->present_lookups); i++) {
        key_room room;
        if (handle_get(test->db, key_to_look_up(test, absent, i, &room), NULL) == absent)
            die("winnow %s", absent ? "found a key that was never stored" : "lost a key");
    }
    json_t *after = handle_totals(test->db);
    double wasted = 0;
    for (const char *const *name = NAMES("false_positives", "unfiltered_wasted"); *name; name++)
        wasted += number_in(after, *name) - number_in(before, *name);
    *probes = number_in(after, "probes") - number_in(before, "probes");
    json_decref(before);
    json_decref(after);
    return wasted;
}

static const json_t *measure_filters(const experiment *test, const char *filter,
                                     const char *allocation, double bits) {
    char text[32];
    snprintf(text, sizeof text, "%.6f", bits);
    winnow_options *options = must(winnow_options_new());
    set_option(options, "filter", filter);
    set_option(options, "filter_allocation", allocation);
    set_option(options, "filter_bits", text);
    require(winnow_refilter(test->db, options, 0, NULL));
    winnow_options_free(options);

    json_t *totals = handle_totals(test->db);
    json_t *row = add_design(test, filter, allocation, bits, number_in(totals, "filter_bytes"));
    set_real(row, "predicted_per_absent", number_in(totals, "predicted_wasted_reads"));
    json_decref(totals);
    double probes = 0;
    const double present = wasted_by_gets(test, false, &probes);
    set_waste(test, row, wasted_by_gets(test, true, &probes), present);
    set_real(row, "probes_per_absent", probes / (double)test->absent_lookups);
    return row;
}

/* ---- One map ---- */

/* `runs` is how many runs span an absent key, on average. NULL if the size cannot hold the run
 * numbers. */
static const json_t *measure_map(experiment *test, double bits, double bytes, double runs) {
    const uint64_t start = clock_ns();
    if (!run_map_build(&test->map, (uint64_t)bytes))
        return NULL;
    const uint64_t build_ns = clock_ns() - start;
    if (run_map_misdirected(&test->map) > 0)
        die("the map gave a stored key the wrong run");
    double wasted = 0;
    for (uint64_t i = 0; i < test->absent_lookups; i++) {
        key_room room;
        wasted += run_map_wastes_read(&test->map, key_to_look_up(test, true, i, &room));
    }
    json_t *row = add_design(test, "bloomier", "one_map", bits,
                             (double)winnow_filter_bytes(test->map.filter));
    /* A false positive has a random value, which costs a read only if it is one of those runs. */
    set_real(row, "predicted_per_absent",
             winnow_filter_rate(test->map.filter) * ldexp(runs, -(int)test->map.run_bits));
    /* Every stored key was just seen to go straight to its own run. */
    set_waste(test, row, wasted, 0);
    set_real(row, "build_ns", (double)build_ns / (double)test->map.count);
    return row;
}

/* ---- The result ---- */

#define SHOWN(row, name, style) (show_number(number_in(row, name), style).text)

static void compare_at(experiment *test, double bits, json_t *result) {
    measure_filters(test, "blocked", "by_size", bits);
    const json_t *uniform = measure_filters(test, "ribbon", "uniform", bits);
    const json_t *by_size = measure_filters(test, "ribbon", "by_size", bits);
    const json_t *map = measure_map(test, bits, number_in(by_size, "bytes"),
                                    number_in(by_size, "probes_per_absent"));
    if (!map) {
        add_note(result, "At %g bits per key the map has no room for its %u-bit run numbers.", bits,
                 test->map.run_bits);
        return;
    }
    const double wasted = number_in(map, "wasted_per_absent");
    if (number_in(by_size, "wasted_per_absent") * (double)test->absent_lookups < 20)
        add_note(result,
                 "At %g bits per key too few reads are wasted to compare: give more --keys and "
                 "--lookups.",
                 bits);
    else
        add_note(result,
                 "At %g bits per key an absent key wastes %.2f times as many reads under the map "
                 "as under "
                 "ribbon filters by size, and %.2f times as many as under uniform ones.",
                 bits, wasted / number_in(by_size, "wasted_per_absent"),
                 wasted / number_in(uniform, "wasted_per_absent"));
}

static void note_upkeep(json_t *result) {
    const json_t *upkeep = json_object_get(result, "upkeep");
    add_note(
        result,
        "Over %.0f flushes, each key went into %.1f filters. A map rebuilt after each flush would "
        "have taken it %.1f times.",
        number_in(upkeep, "flushes"), number_in(upkeep, "filter_builds_per_key"),
        number_in(upkeep, "map_builds_per_key"));
    add_note(
        result,
        "To find its keys again the map would have read %s of tables. Filter rebuilds read %s, and "
        "compaction %s.",
        SHOWN(upkeep, "map_bytes_read", SHOW_SIZE), SHOWN(upkeep, "filter_bytes_read", SHOW_SIZE),
        SHOWN(upkeep, "compaction_bytes_read", SHOW_SIZE));
}

static void print_bloomier(const json_t *result) {
    static const column columns[] = {{"filter", NULL, SHOW_PLAIN},
                                     {"allocation", NULL, SHOW_PLAIN},
                                     {"bits_per_key", "bits/key", SHOW_PLAIN},
                                     {"predicted_per_absent", "predicted", SHOW_PLAIN},
                                     {"wasted_per_absent", "absent key", SHOW_PLAIN},
                                     {"wasted_low", "95% from", SHOW_PLAIN},
                                     {"wasted_high", "to", SHOW_PLAIN},
                                     {"wasted_per_present", "stored key", SHOW_PLAIN},
                                     {0}};
    const json_t *tree = json_object_get(result, "tree");
    printf("Reads wasted per lookup (keys: %.0f, sorted runs: %.0f, tables: %.0f)\n",
           number_in(tree, "keys"), number_in(tree, "runs"), number_in(tree, "tables"));
    print_table(json_object_get(result, "rows"), columns);
    print_notes(result);
}

static void refuse_options_of_the_benchmark(const invocation *call) {
    for (const char *const *name = NAMES(
             "background_threads", "read_only", "create", "error_if_exists", "ignore_comparator",
             "filter", "filter_bits", "filter_allocation", "filter_memory", "filter_prefix");
         *name; name++)
        if (option_text(call, *name))
            die("-o %s is not for bloomier, which chooses the filters and must see each one built",
                *name);
}

static int run_bloomier(const invocation *call) {
    refuse_options_of_the_benchmark(call);
    json_t *result = result_begin(call, "bloomier");
    double bits[MAX_LIST];
    const size_t bits_count = flag_reals(call, "bits", 1, 32, bits);
    const uint64_t lookups = flag_count(call, "lookups", 1, 100000000);
    const uint64_t flushes = flag_count(call, "flushes", 1, 10000);
    key_set keys = key_set_from_flags(call, DEFAULT_KEYS, true);
    if (flushes > keys.stored_count)
        die("there are fewer keys than --flushes");
    result_open_scratch(call, result);
    key_set_describe(&keys, add_object(result, "workload"));
    load_tree(call, scratch_path_of("tree").text, &keys, flushes, add_object(result, "upkeep"));

    winnow_options *options = must(winnow_options_new());
    set_option(options, "read_only", "true");
    experiment test = {.db = handle_open(scratch_path_of("tree").text, options),
                       .keys = &keys,
                       .absent_lookups = lookups < keys.absent_count ? lookups : keys.absent_count,
                       .present_lookups = lookups < keys.stored_count ? lookups : keys.stored_count,
                       .rows = add_table(result, "rows")};
    add_table(result, "notes");
    test.map = run_map_init(test.db, &keys);
    json_t *totals = handle_totals(test.db);
    json_t *tree = add_object(result, "tree");
    copy_fields(tree, totals, NAMES("keys", "runs", "tables"));
    json_decref(totals);
    set_count(tree, "run_bits", test.map.run_bits);
    set_count(json_object_get(result, "workload"), "absent_lookups", test.absent_lookups);
    set_count(json_object_get(result, "workload"), "present_lookups", test.present_lookups);

    for (size_t i = 0; i < bits_count; i++)
        compare_at(&test, bits[i], result);
    note_upkeep(result);
    require(winnow_close(test.db));
    run_map_deinit(&test.map);
    key_set_deinit(&keys);
    return result_end(call, result, "rows", print_bloomier);
}

const command bloomier_command = {
    .name = "bloomier",
    .summary = "Set one map from key to sorted run against a filter for each table",
    .details =
        "Builds one tree, and counts the reads that lookups waste under the engine's filters\n"
        "and under a Bloomier map of the same memory. It also counts what keeping each of\n"
        "them current took, or would have taken, during the load. -o shapes the tree.",
    .example = "bloomier\n"
               "bloomier --bits 10 -o compaction=tiered",
    .flags = {bloomier_flags, key_flags, input_flags, result_flags, dir_flags, json_flags,
              csv_flags, option_flags},
    .run = run_bloomier};
