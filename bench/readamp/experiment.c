/* The loops of the experiment, outermost first: moment of the load, absent share, cache size,
 * filter, place of the hot range. Only the last stays within one sitting, so that a moving hot
 * range meets filters that have learnt its old place. Every other row starts afresh. */
#include "readamp/experiment.h"

#include "common/progress.h"
#include "readamp/handle.h"
#include "readamp/loading.h"
#include "readamp/row.h"
#include "support/kernel_io.h"
#include "support/result.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The lookups for one place of the hot range. */
typedef struct {
    lookup_list warm_up, counted;
} phase;

/* Which row: indexes into the plan's lists. Filter 0 is none. */
typedef struct {
    size_t cache, absent, hot_at, filter;
} row_place;

typedef struct {
    experiment setup;
    json_t *result;
    size_t tree_number;
    loading load;
    double bytes_written;                           /* NAN if the kernel keeps no count */
    double live_bytes_sum, write_amplification_sum; /* over the moments */
    unsigned char **drawn; /* for each absent share and place of the hot range */
    tally *tallies;
    size_t row_count, sittings_done;
} progress;

static const filter_choice *filter_at(const progress *run, size_t index) {
    return index == 0 ? &NO_FILTER : &run->setup.filters[index - 1];
}

/* Rows are numbered in the order in which they are shown. */
static tally *tally_at(const progress *run, row_place at) {
    const plan *made = run->setup.made;
    const size_t group =
        (at.cache * made->absent_count + at.absent) * made->hot_at_count + at.hot_at;
    return &run->tallies[group * (run->setup.filter_count + 1) + at.filter];
}

static row_place place_of(const progress *run, size_t number) {
    const plan *made = run->setup.made;
    const size_t group = number / (run->setup.filter_count + 1);
    return (row_place){.cache = group / made->hot_at_count / made->absent_count,
                       .absent = group / made->hot_at_count % made->absent_count,
                       .hot_at = group % made->hot_at_count,
                       .filter = number % (run->setup.filter_count + 1)};
}

/* Loading and measuring take turns, so both count the sittings. */
static void show_progress(const progress *run) {
    const plan *made = run->setup.made;
    char label[256];
    snprintf(label, sizeof label, "%stree %zu (%s), %" PRIu64 " keys", made->progress_prefix,
             run->tree_number, run->setup.under_test->engine, run->load.written);
    progress_show(label, run->sittings_done * made->hot_at_count, made->moments * run->row_count);
}

/* ---- Loading ---- */

static void load_until(progress *run, size_t moment) {
    const kernel_io start = kernel_io_now();
    do
        show_progress(run);
    while (loading_step(&run->load, moment));
    const kernel_io spent = kernel_io_since(&start);
    run->bytes_written += spent.available ? (double)spent.bytes_written : NAN;
    run->live_bytes_sum += run->load.live_bytes;
    run->write_amplification_sum += run->bytes_written / run->load.live_bytes;
}

/* ---- Making the lookups ---- */

/* Which of a file's keys are absent is learnt from the tree itself, with its filters off. */
static phase phase_from_trace(const progress *run) {
    const plan *made = run->setup.made;
    tree *under_test = run->setup.under_test;
    phase lookups = {lookups_of(made->trace.items, made->warm_up),
                     lookups_of(made->trace.items + made->warm_up, made->lookups)};
    under_test->begin_sitting(under_test, &NO_FILTER, 0);
    for (size_t i = 0; i < lookups.counted.count; i++) {
        winnow_slice value;
        lookup *item = &lookups.counted.items[i];
        item->absent = !under_test->get(under_test, item->key, &value);
    }
    under_test->end_sitting(under_test);
    return lookups;
}

static phase draw_phase(const progress *run, uint64_t moment, row_place at) {
    const plan *made = run->setup.made;
    unsigned char **drawn = &run->drawn[at.absent * made->hot_at_count + at.hot_at];
    if (!*drawn)
        *drawn = lookups_new_drawn(&made->keys);
    const size_t first = made->lookups * moment / made->moments;
    lookup_recipe recipe = {.count = made->lookups * (moment + 1) / made->moments - first,
                            .absent_percent = made->absent_percents[at.absent],
                            .distribution = made->distribution,
                            .hot_at_percent = made->hot_at_percents[at.hot_at],
                            .stream = 2 * (moment * MAX_LIST + at.hot_at),
                            .first = first,
                            .drawn = *drawn,
                            .loaded = run->load.loaded};
    phase lookups = {.counted = lookups_draw(&made->keys, &recipe)};
    recipe.count = made->warm_up;
    recipe.drawn = NULL;
    recipe.stream++;
    lookups.warm_up = lookups_draw(&made->keys, &recipe);
    return lookups;
}

/* ---- Measuring ---- */

static void warm_up(tree *under_test, const filter_choice *filter, uint64_t cache_size,
                    const lookup_list *lookups) {
    if (learns_from_reads(filter))
        under_test->learn(under_test, lookups);
    for (size_t i = 0; cache_size > 0 && i < lookups->count; i++) {
        winnow_slice value;
        under_test->get(under_test, lookups->items[i].key, &value);
    }
}

static void sit(progress *run, row_place at, const phase *phases) {
    const plan *made = run->setup.made;
    tree *under_test = run->setup.under_test;
    const filter_choice *filter = filter_at(run, at.filter);
    show_progress(run);
    run->sittings_done++;
    under_test->begin_sitting(under_test, filter, made->cache_sizes[at.cache]);
    for (at.hot_at = 0; at.hot_at < made->hot_at_count; at.hot_at++) {
        warm_up(under_test, filter, made->cache_sizes[at.cache], &phases[at.hot_at].warm_up);
        tally_replay(tally_at(run, at), under_test, &phases[at.hot_at].counted,
                     made->db ? NULL : &made->keys,
                     at.filter > 0 && filter->bits == made->featured_bits);
    }
    under_test->end_sitting(under_test);
}

static void measure_share(progress *run, uint64_t moment, size_t absent) {
    const plan *made = run->setup.made;
    phase phases[MAX_LIST] = {0};
    row_place at = {.absent = absent};
    for (at.hot_at = 0; at.hot_at < made->hot_at_count; at.hot_at++) {
        phases[at.hot_at] =
            made->trace.count > 0 ? phase_from_trace(run) : draw_phase(run, moment, at);
        lookups_arrange(&phases[at.hot_at].counted);
    }
    for (at.cache = 0; at.cache < made->cache_count; at.cache++)
        for (at.filter = 0; at.filter <= run->setup.filter_count; at.filter++)
            sit(run, at, phases);
    for (size_t i = 0; i < made->hot_at_count; i++) {
        lookups_deinit(&phases[i].warm_up);
        lookups_deinit(&phases[i].counted);
    }
}

/* ---- Reporting ---- */

static json_t *add_tree_row(const progress *run, const char *table) {
    json_t *row = add_row(json_object_get(run->result, table));
    set_count(row, "tree", run->tree_number);
    set_text(row, "engine", run->setup.under_test->engine);
    return row;
}

static void set_count_if_told(json_t *row, const char *name, double value) {
    if (isfinite(value))
        set_count(row, name, (uint64_t)value);
}

/* Shows the tree's first baseline and first filtered row at this moment alone. */
static void report_moment(const progress *run, uint64_t moment) {
    const tree_facts *facts = &run->tallies[1].latest_facts;
    json_t *row = add_tree_row(run, "moments");
    set_count(row, "moment", moment + 1);
    set_count(row, "keys", run->load.written);
    set_count_if_told(row, "runs", facts->runs);
    set_count_if_told(row, "tables", facts->tables);
    set_count_if_told(row, "filter_bytes", facts->filter_bytes);
    set_count_if_told(row, "filter_budget_bytes", facts->filter_budget_bytes);
    set_real(row, "reads_per_absent_unfiltered", run->tallies[0].reads_per_absent.latest);
    set_real(row, "reads_per_absent", run->tallies[1].reads_per_absent.latest);
}

/* The map shows the row with the most absent lookups and, of those, the fewest reads. */
static void offer_tables(json_t *result, const json_t *row, json_t *tables) {
    const json_t *rows = json_object_get(result, "rows");
    const json_t *index = json_object_get(result, "tables_row");
    const json_t *shown = index ? json_array_get(rows, (size_t)json_integer_value(index)) : NULL;
    const double gain = number_in(row, "absent_lookups") - number_in(shown, "absent_lookups");
    if (!shown || gain > 0 ||
        (gain == 0 && number_in(row, "reads_avoided") > number_in(shown, "reads_avoided"))) {
        set_count(result, "tables_row", json_array_size(rows) - 1);
        json_object_set(result, "tables", tables);
    }
}

static void report_row_at(const progress *run, row_place at) {
    const plan *made = run->setup.made;
    const tally *sums = tally_at(run, at);
    const bool drawn = made->trace.count == 0;
    json_t *row = add_tree_row(run, "rows");
    set_real(row, "runs", sums->facts.runs / (double)sums->replays);
    set_real(row, "runs_min", sums->runs.least);
    set_real(row, "runs_max", sums->runs.most);
    set_real(row, "tables", sums->facts.tables / (double)sums->replays);
    set_count(row, "cache_bytes", made->cache_sizes[at.cache]);
    set_real(row, "absent_percent",
             drawn ? made->absent_percents[at.absent]
                   : 100.0 * (double)sums->absent.of[COUNT_LOOKUPS] / (double)made->lookups);
    if (made->distribution == LOOKUPS_HOT_RANGE)
        set_real(row, "hot_at_percent", made->hot_at_percents[at.hot_at]);
    row_fill(row, &(row_source){
                      .filter = filter_at(run, at.filter),
                      .sums = sums,
                      .baseline = sums - at.filter,
                      .made = made,
                      .write_amplification =
                          made->db ? NAN : run->write_amplification_sum / (double)made->moments,
                      .live_bytes = made->db ? NAN : run->live_bytes_sum / (double)made->moments,
                      .is_peer = run->setup.under_test->is_peer,
                      .predictable = drawn && made->distribution == LOOKUPS_UNIFORM &&
                                     made->cache_sizes[at.cache] == 0});
    if (sums->tables)
        offer_tables(run->result, row, sums->tables);
}

void experiment_run(const experiment *setup, json_t *result) {
    const plan *made = setup->made;
    progress run = {.setup = *setup,
                    .result = result,
                    .tree_number = json_array_size(json_object_get(result, "trees")),
                    .row_count = made->cache_count * made->absent_count * made->hot_at_count *
                                 (setup->filter_count + 1)};
    run.tallies = must(calloc(run.row_count, sizeof *run.tallies));
    run.drawn = must(calloc(made->absent_count * made->hot_at_count, sizeof *run.drawn));
    if (!made->db)
        run.load = loading_begin(made, setup->under_test, setup->flushes);

    for (uint64_t moment = 0; moment < made->moments; moment++) {
        if (!made->db)
            load_until(&run, moment);
        for (size_t absent = 0; absent < made->absent_count; absent++)
            measure_share(&run, moment, absent);
        report_moment(&run, moment);
    }

    setup->under_test->describe(setup->under_test, add_tree_row(&run, "trees"),
                                json_object_get(result, "levels"));
    for (size_t number = 0; number < run.row_count; number++) {
        report_row_at(&run, place_of(&run, number));
        json_decref(run.tallies[number].tables);
    }
    if (setup->keep)
        setup->under_test->keep(setup->under_test, setup->keep);
    setup->under_test->close(setup->under_test);
    for (size_t i = 0; i < made->absent_count * made->hot_at_count; i++)
        free(run.drawn[i]);
    free(run.drawn);
    free(run.load.loaded);
    free(run.tallies);
}
