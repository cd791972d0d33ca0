#include "db/levels.h"

#include "base/report.h"

#include <stdlib.h>

static wn_level sum_run(const wn_version *version, const wn_run *run, const wn_budget *proposed,
                        const double *shares) {
    wn_level sum = {.runs = 1, .totals = run->totals};
    sum.totals.filter_bytes = 0;
    for (size_t i = 0; i < run->count; i++) {
        wn_table_ref ref = run->tables[i];
        winnow_filter_prediction filter = {.bytes = wn_filter_bytes(ref.filter),
                                           .rate = wn_filter_rate(ref.filter)};
        if (proposed) {
            wn_filter_recipe recipe = proposed->average;
            recipe.bits_per_key = shares[i];
            filter = wn_filter_predict(ref.table, ref.filter, recipe);
        }
        sum.totals.filter_bytes += filter.bytes;
        sum.rate_by_keys += filter.rate * (double)ref.table->properties.keys;
        sum.index_bytes += wn_table_memory(ref.table);
        wn_tally tally = wn_counters_read(&ref.table->counters);
        wn_tally_add(&sum.tally, &tally);
    }
    sum.wasted_reads = wn_run_reach(version, run) * sum.rate_by_keys / (double)run->totals.keys;
    return sum;
}

static void add(wn_level *sum, const wn_level *more) {
    sum->runs += more->runs;
    wn_totals_add(&sum->totals, &more->totals);
    wn_tally_add(&sum->tally, &more->tally);
    sum->index_bytes += more->index_bytes;
    sum->rate_by_keys += more->rate_by_keys;
    sum->wasted_reads += more->wasted_reads;
}

winnow_status wn_levels_sum(const wn_version *version, const wn_budget *proposed,
                            wn_levels *levels) {
    *levels = (wn_levels){.levels = calloc(version->count + 1, sizeof(wn_level))};
    if (!levels->levels)
        return wn_no_memory();
    double *shares = NULL;
    winnow_status status = proposed ? wn_budget_shares(proposed, version, &shares) : WINNOW_OK;
    for (size_t r = 0; r < version->count && !status; r++) {
        if (r == 0 || version->runs[r].level != version->runs[r - 1].level)
            levels->levels[levels->count++].level = version->runs[r].level;
        wn_level run = sum_run(version, version->runs[r].run, proposed,
                               shares ? shares + levels->all.totals.tables : NULL);
        add(&levels->levels[levels->count - 1], &run);
        add(&levels->all, &run);
    }
    free(shares);
    return status;
}

void wn_level_report_filters(const wn_level *level, winnow_report *report) {
    const wn_totals *totals = &level->totals;
    wn_report_integer(report, "tables", totals->tables);
    wn_report_integer(report, "keys", totals->keys);
    wn_report_integer(report, "filter_bytes", totals->filter_bytes);
    wn_report_ratio(report, "filter_bits_per_key", 8 * (double)totals->filter_bytes, totals->keys);
}

void wn_level_report(const wn_level *level, winnow_report *report) {
    wn_report_row(report, "level");
    wn_report_integer(report, "level", level->level);
    wn_report_integer(report, "runs", level->runs);
    wn_level_report_filters(level, report);
    wn_report_ratio(report, "predicted_rate", level->rate_by_keys, level->totals.keys);
}
