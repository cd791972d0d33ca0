/* winnow_stats and winnow_tables. docs/reports.md lists their values. */
#include "base/report.h"
#include "db/db.h"
#include "db/levels.h"
#include "os/thread.h"

#include <stdlib.h>

/* `filter` is the one whose rate is observed; NULL for all that there ever were. */
static void report_counters(winnow_report *report, const wn_tally *tally, const wn_filter *filter) {
    static const char *const names[] = {
        [WN_REJECTED] = "rejected",
        [WN_FALSE_POSITIVES] = "false_positives",
        [WN_TRUE_POSITIVES] = "true_positives",
        [WN_UNFILTERED_FOUND] = "unfiltered_found",
        [WN_UNFILTERED_WASTED] = "unfiltered_wasted",
        [WN_CACHE_HITS] = "cache_hits",
        [WN_FILE_READS] = "file_reads",
    };
    wn_report_integer(report, "probes", wn_tally_probes(tally));
    for (wn_count count = 0; count < WN_LOOKUPS; count++)
        wn_report_integer(report, names[count], tally->of[count]);

    uint64_t rejected = tally->of[WN_REJECTED];
    uint64_t passed = tally->of[WN_FALSE_POSITIVES];
    if (filter) {
        /* After a crash, the counters may be older than the filter. */
        rejected -= wn_min(rejected, filter->earlier_rejected);
        passed -= wn_min(passed, filter->earlier_false_positives);
    }
    wn_report_ratio(report, "observed_rate", (double)passed, passed + rejected);
}

/* A read-only handle has what the writer last stored, and its own lookups. */
static uint64_t counters_as_of(const winnow_db *db) {
    return db->options.of[WN_OPTION_READ_ONLY] ? db->opened.manifest.written_at : wn_unix_time();
}

static uint64_t log_bytes(winnow_db *db) {
    if (db->options.of[WN_OPTION_READ_ONLY])
        return db->opened.replay.ends[0] + db->opened.replay.ends[1];
    return wn_wal_bytes(&db->wal);
}

static void report_shape(winnow_db *db, const wn_view *view, const wn_levels *levels,
                         winnow_report *report) {
    const wn_totals *totals = &levels->all.totals;
    wn_report_integer(report, "levels", levels->count);
    wn_report_integer(report, "runs", levels->all.runs);
    wn_level_report_filters(&levels->all, report);
    wn_report_integer(report, "entries", totals->entries);
    wn_report_integer(report, "tombstones", totals->tombstones);
    wn_report_integer(report, "range_deletes",
                      wn_range_tombstones_deleting_steps(view->version->range_tombstones));
    wn_report_integer(report, "table_bytes", totals->bytes);
    wn_report_integer(report, "log_bytes", log_bytes(db));
    wn_report_integer(report, "sequence", atomic_load(&db->views.sequence));

    wn_budget budget = wn_db_budget(db);
    wn_report_integer(report, "filter_budget_bytes", wn_budget_bytes(&budget, totals->keys));
    if (!db->tables.unordered)
        wn_report_real(report, "predicted_wasted_reads", levels->all.wasted_reads);
}

static uint64_t unflushed_memory(wn_unflushed unflushed) {
    return wn_memtable_memory(unflushed.memtable) +
           wn_range_tombstones_memory(unflushed.range_tombstones);
}

static void report_memory(const winnow_db *db, const wn_view *view, const wn_level *all,
                          winnow_report *report) {
    uint64_t memtables = unflushed_memory(view->active) + unflushed_memory(view->sealed);
    uint64_t cache = wn_cache_memory(db->tables.cache);
    uint64_t indexes =
        all->index_bytes + wn_range_tombstones_memory(view->version->range_tombstones);
    wn_report_integer(report, "memtable_bytes", memtables);
    wn_report_integer(report, "cache_bytes", cache);
    wn_report_integer(report, "index_bytes", indexes);
    wn_report_integer(report, "memory_bytes",
                      memtables + cache + indexes + all->totals.filter_bytes);
}

static winnow_report *stats_report(winnow_db *db, const wn_view *view, const wn_levels *levels) {
    winnow_report *report = wn_report_new();
    wn_report_row(report, "total");
    report_shape(db, view, levels, report);
    wn_tally tally = wn_counters_read(&db->counters);
    wn_report_integer(report, "lookups", tally.of[WN_LOOKUPS]);
    report_counters(report, &tally, NULL);
    wn_report_integer(report, "counters_as_of", counters_as_of(db));
    report_memory(db, view, &levels->all, report);
    wn_report_integer(report, "log_syncs", atomic_load(&db->wal.syncs));
    wn_metrics_report(&db->metrics, report);

    for (size_t i = 0; i < levels->count; i++) {
        wn_level_report(&levels->levels[i], report);
        wn_report_integer(report, "table_bytes", levels->levels[i].totals.bytes);
        report_counters(report, &levels->levels[i].tally, NULL);
    }
    winnow_options options = wn_db_options(db);
    wn_options_report(&options, report);
    return report;
}

winnow_status winnow_stats(winnow_db *db, winnow_report **report) {
    if (!db || !report)
        return wn_null_argument();
    *report = NULL;
    wn_view *view = wn_views_current(&db->views);
    wn_levels levels;
    winnow_status status = wn_levels_sum(view->version, NULL, &levels);
    if (!status)
        status = wn_report_finish(stats_report(db, view, &levels), report);
    free(levels.levels);
    wn_view_release(view);
    return status;
}

static void report_table(winnow_report *report, wn_table_ref ref) {
    const wn_properties *has = &ref.table->properties;
    wn_report_bytes(report, "smallest", has->smallest);
    wn_report_bytes(report, "largest", has->largest);
    wn_report_integer(report, "keys", has->keys);
    wn_report_integer(report, "entries", has->entries);
    wn_report_integer(report, "tombstones", has->tombstones);
    wn_report_integer(report, "blocks", has->blocks);
    wn_report_integer(report, "table_bytes", ref.table->size);

    uint64_t bytes = wn_filter_bytes(ref.filter);
    wn_report_text(report, "filter", wn_filter_kind_name(ref.filter));
    wn_report_integer(report, "filter_bytes", bytes);
    wn_report_ratio(report, "filter_bits_per_key", 8 * (double)bytes, has->keys);
    if (wn_filter_set(ref.filter))
        wn_report_real(report, "filter_fill", winnow_filter_fill(ref.filter->set));
    wn_report_real(report, "predicted_rate", wn_filter_rate(ref.filter));

    wn_tally tally = wn_counters_read(&ref.table->counters);
    static const wn_filter never = {.earlier_rejected = UINT64_MAX,
                                    .earlier_false_positives = UINT64_MAX};
    report_counters(report, &tally, ref.filter ? ref.filter : &never);
}

winnow_status winnow_tables(winnow_db *db, winnow_report **report) {
    if (!db || !report)
        return wn_null_argument();
    *report = NULL;
    winnow_report *out = wn_report_new();
    wn_version *version = wn_db_version(db);
    uint64_t as_of = counters_as_of(db);
    for (size_t r = 0; r < version->count; r++) {
        const wn_run *run = version->runs[r].run;
        for (size_t i = 0; i < run->count; i++) {
            wn_report_row(out, "table");
            wn_report_integer(out, "table", run->tables[i].table->number);
            wn_report_integer(out, "level", version->runs[r].level);
            wn_report_integer(out, "run", r);
            report_table(out, run->tables[i]);
            wn_report_integer(out, "counters_as_of", as_of);
        }
    }
    wn_version_release(version);
    return wn_report_finish(out, report);
}
