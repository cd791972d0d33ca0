/* The reports of winnow_stats, winnow_tables and winnow_refilter. docs/reports.md lists their
 * values. */
#include "base/report.h"
#include "db/db.h"
#include "os/thread.h"

#include <stdlib.h>

/* ---- A version, summed up level by level ---- */

typedef struct {
    uint32_t level;
    uint64_t runs;
    wn_totals totals;
    wn_tally tally;
    double rate_by_keys; /* the sum of each table's predicted rate times its keys */
    double wasted_reads; /* per absent key spread like the stored keys */
} level_summary;

typedef struct {
    level_summary all;
    level_summary *levels; /* free() them */
    size_t count;
} tree_summary;

static level_summary sum_run(const wn_version *version, const wn_run *run,
                             const wn_filter_recipe *proposed) {
    level_summary sum = {.runs = 1, .totals = run->totals};
    sum.totals.filter_bytes = sum.totals.range_filter_bytes = 0;
    for (size_t i = 0; i < run->count; i++) {
        wn_table_ref ref = run->tables[i];
        winnow_filter_prediction filter = {.bytes = wn_filter_bytes(ref.filter),
                                           .rate = wn_filter_rate(ref.filter)};
        if (proposed)
            filter = wn_filter_predict(ref.table, ref.filter, proposed[i]);
        sum.totals.range_filter_bytes += proposed
                                             ? wn_range_bytes_for(ref.table, proposed[i])
                                             : wn_range_filter_bytes(wn_filter_ranges(ref.filter));
        sum.totals.filter_bytes += filter.bytes;
        sum.rate_by_keys += filter.rate * (double)ref.table->meta.keys;
        wn_tally tally = wn_counters_read(&ref.table->stats.counters);
        wn_tally_add(&sum.tally, &tally);
    }
    sum.wasted_reads = wn_run_reach(version, run) * sum.rate_by_keys / (double)run->totals.keys;
    return sum;
}

static void add(level_summary *sum, const level_summary *more) {
    sum->runs += more->runs;
    wn_totals_add(&sum->totals, &more->totals);
    wn_tally_add(&sum->tally, &more->tally);
    sum->rate_by_keys += more->rate_by_keys;
    sum->wasted_reads += more->wasted_reads;
}

/* With a policy, the filter figures are those that it would give; with NULL, those there are. */
static winnow_status sum_levels(const wn_version *version, const wn_filter_policy *proposed,
                                tree_summary *levels) {
    *levels = (tree_summary){.levels = calloc(version->count + 1, sizeof(level_summary))};
    if (!levels->levels)
        return wn_no_memory();
    wn_filter_recipe *shares = NULL;
    winnow_status status = proposed ? wn_budget_shares(proposed, version, &shares) : WINNOW_OK;
    for (size_t r = 0; r < version->count && !status; r++) {
        if (r == 0 || version->runs[r].level != version->runs[r - 1].level)
            levels->levels[levels->count++].level = version->runs[r].level;
        level_summary run = sum_run(version, version->runs[r].run,
                                    shares ? shares + levels->all.totals.tables : NULL);
        add(&levels->levels[levels->count - 1], &run);
        add(&levels->all, &run);
    }
    free(shares);
    return status;
}

static void report_range_filters(winnow_report *report, uint64_t bytes, uint64_t keys) {
    wn_report_integer(report, "range_filter_bytes", bytes);
    wn_report_ratio(report, "range_filter_bits_per_key", 8 * (double)bytes, keys);
}

static void report_filters(const level_summary *level, winnow_report *report) {
    const wn_totals *totals = &level->totals;
    wn_report_integer(report, "tables", totals->tables);
    wn_report_integer(report, "keys", totals->keys);
    wn_report_integer(report, "filter_bytes", totals->filter_bytes);
    wn_report_ratio(report, "filter_bits_per_key", 8 * (double)totals->filter_bytes, totals->keys);
    report_range_filters(report, totals->range_filter_bytes, totals->keys);
}

static void report_level(const level_summary *level, winnow_report *report) {
    wn_report_row(report, "level");
    wn_report_integer(report, "level", level->level);
    wn_report_integer(report, "runs", level->runs);
    report_filters(level, report);
    wn_report_ratio(report, "predicted_rate", level->rate_by_keys, level->totals.keys);
}

/* ---- The reports ---- */

/* `filter` is the one whose rate is observed; NULL for all that there ever were. */
static void report_counters(winnow_report *report, const wn_tally *tally, const wn_filter *filter) {
    static const char *const names[WN_COUNT_KINDS] = {
        [WN_REJECTED] = "rejected",
        [WN_FALSE_POSITIVES] = "false_positives",
        [WN_TRUE_POSITIVES] = "true_positives",
        [WN_UNFILTERED_FOUND] = "unfiltered_found",
        [WN_UNFILTERED_WASTED] = "unfiltered_wasted",
        [WN_CACHE_HITS] = "cache_hits",
        [WN_FILE_READS] = "file_reads",
    };
    wn_report_integer(report, "probes", wn_tally_probes(tally));
    for (wn_count count = 0; count < WN_COUNT_KINDS; count++) {
        if (names[count])
            wn_report_integer(report, names[count], tally->of[count]);
    }

    uint64_t rejected = tally->of[WN_REJECTED];
    uint64_t passed = tally->of[WN_FALSE_POSITIVES];
    if (filter) {
        /* After a crash, the counters may be older than the filter. */
        rejected -= wn_min(rejected, filter->earlier_rejected);
        passed -= wn_min(passed, filter->earlier_false_positives);
    }
    wn_report_ratio(report, "observed_rate", (double)passed, passed + rejected);
}

/* A read-only handle has what the writer last stored or published, and its own lookups. */
static uint64_t counters_as_of(const winnow_db *db) {
    return db->config.read_only ? wn_max(db->recovered.manifest.written_at, db->writer.published_at)
                                : wn_unix_time();
}

static uint64_t wal_bytes(winnow_db *db) {
    if (db->config.read_only)
        return db->recovered.replay.ends[0] + db->recovered.replay.ends[1];
    return wn_wal_bytes(&db->wal);
}

static void report_shape(winnow_db *db, const wn_read_state *state, const tree_summary *levels,
                         winnow_report *report) {
    const wn_totals *totals = &levels->all.totals;
    wn_report_integer(report, "levels", levels->count);
    wn_report_integer(report, "runs", levels->all.runs);
    report_filters(&levels->all, report);
    wn_report_integer(report, "entries", totals->entries);
    wn_report_integer(report, "tombstones", totals->tombstones);
    wn_report_integer(report, "range_deletes",
                      wn_range_tombstones_deleting_steps(state->version->range_tombstones));
    wn_report_integer(report, "table_bytes", totals->bytes);
    wn_report_integer(report, "log_bytes", wal_bytes(db));
    uint64_t sequence = atomic_load(&db->versions.sequence);
    wn_report_integer(report, "sequence", sequence);
    wn_report_integer(report, "unflushed_writes",
                      sequence - wn_min(sequence, state->version->sequence));

    wn_filter_policy policy = wn_budget_policy(&db->budget);
    wn_report_integer(report, "filter_budget_bytes", wn_budget_bytes(&policy, totals->keys));
    if (!db->tables.unordered)
        wn_report_real(report, "predicted_wasted_reads", levels->all.wasted_reads);
}

static uint64_t unflushed_memory(wn_unflushed unflushed) {
    return wn_memtable_memory(unflushed.memtable) +
           wn_range_tombstones_memory(unflushed.range_tombstones);
}

static void report_memory(winnow_db *db, const wn_read_state *state, winnow_report *report) {
    const wn_totals *totals = &state->version->totals;
    uint64_t memtables = unflushed_memory(state->active) + unflushed_memory(state->immutable);
    uint64_t cache = wn_cache_memory(db->tables.cache);
    wn_read_snapshot present = wn_present(state, 0, 0);
    uint64_t indexes = wn_snapshots_memory(&db->versions.snapshots, &present) +
                       wn_range_tombstones_memory(state->version->range_tombstones) +
                       atomic_load(&db->reads.dead_ranges_memory);
    for (wn_table_walk at = {0}; wn_version_next_table(state->version, &at);)
        indexes += wn_table_memory(at.ref.table);
    wn_report_integer(report, "memtable_bytes", memtables);
    wn_report_integer(report, "cache_bytes", cache);
    wn_report_integer(report, "index_bytes", indexes);
    wn_report_ratio(report, "index_bits_per_key", 8 * (double)indexes, totals->keys);
    uint64_t for_reads = cache + indexes + wn_totals_filter_memory(totals);
    wn_report_integer(report, "read_memory_bytes", for_reads);
    wn_report_integer(report, "memory_bytes", memtables + for_reads);
}

static void report_metrics(const wn_metrics *metrics, winnow_report *report) {
    static const char *const names[WN_METRIC_COUNT] = {
        [WN_USER_BYTES_WRITTEN] = "user_bytes_written",
        [WN_WAL_BYTES_WRITTEN] = "log_bytes_written",
        [WN_CONFLICTS] = "conflicts",
        [WN_FLUSHES] = "flushes",
        [WN_FLUSH_BYTES_WRITTEN] = "flush_bytes_written",
        [WN_COMPACTIONS] = "compactions",
        [WN_COMPACTION_BYTES_READ] = "compaction_bytes_read",
        [WN_COMPACTION_BYTES_WRITTEN] = "compaction_bytes_written",
        [WN_TABLES_MOVED] = "tables_moved",
        [WN_TABLES_DROPPED] = "tables_dropped",
        [WN_REFILTERS] = "refilters",
        [WN_REFILTER_BYTES_READ] = "refilter_bytes_read",
        [WN_CURSOR_FILE_READS] = "cursor_file_reads",
        [WN_PREFIX_SKIPS] = "prefix_skips",
        [WN_RANGE_SKIPS] = "range_skips",
        [WN_TOMBSTONES_PASSED] = "tombstones_passed",
        [WN_VERSIONS_PASSED] = "versions_passed",
        [WN_FLUSH_TIME] = "flush_seconds",
        [WN_COMPACTION_TIME] = "compaction_seconds",
        [WN_FILTER_BUILD_TIME] = "filter_build_seconds",
        [WN_STALL_TIME] = "stall_seconds",
    };
    for (wn_metric metric = 0; metric < WN_METRIC_COUNT; metric++) {
        uint64_t value = wn_metrics_read(metrics, metric);
        if (strstr(names[metric], "_seconds"))
            wn_report_ratio(report, names[metric], (double)value, WN_SECOND);
        else
            wn_report_integer(report, names[metric], value);
    }
}

static void report_handle(winnow_db *db, const wn_read_state *state, winnow_report *report) {
    report_memory(db, state, report);
    wn_report_integer(report, "log_syncs", atomic_load(&db->wal.syncs));
    report_metrics(&db->metrics, report);
    wn_failure failure;
    wn_report_integer(report, "failed", wn_scheduler_last_error(&db->scheduler, &failure));
    if (failure.status)
        wn_report_text(report, "last_error", failure.message);
}

static void report_writer(const wn_seen_writer *writer, winnow_report *report) {
    wn_report_row(report, "writer");
    if (writer->pid != 0)
        wn_report_integer(report, "pid", writer->pid);
    if (writer->published_at == 0)
        return;
    wn_report_integer(report, "published_at", writer->published_at);
    wn_decoder figures = wn_decoder_over(wn_buffer_slice(&writer->figures));
    wn_report_decode_row(report, &figures);
}

static winnow_report *stats_report(winnow_db *db, const wn_read_state *state,
                                   const tree_summary *levels) {
    winnow_report *report = wn_report_new();
    wn_report_row(report, "total");
    report_shape(db, state, levels, report);
    wn_tally tally = wn_counters_read(&db->versions.counters);
    wn_report_integer(report, "lookups", tally.of[WN_LOOKUPS]);
    report_counters(report, &tally, NULL);
    wn_report_integer(report, "counters_as_of", counters_as_of(db));
    report_handle(db, state, report);

    for (size_t i = 0; i < levels->count; i++) {
        report_level(&levels->levels[i], report);
        wn_report_integer(report, "table_bytes", levels->levels[i].totals.bytes);
        report_counters(report, &levels->levels[i].tally, NULL);
    }
    if (db->writer.running)
        report_writer(&db->writer, report);
    winnow_options options = wn_budget_options(&db->budget);
    wn_options_report(&options, report);
    return report;
}

winnow_status winnow_stats(winnow_db *db, winnow_report **report) {
    if (!db || !report)
        return wn_null_argument();
    *report = NULL;
    wn_read_state *state = wn_version_set_state(&db->versions);
    tree_summary levels;
    winnow_status status = sum_levels(state->version, NULL, &levels);
    if (!status)
        status = wn_report_finish(stats_report(db, state, &levels), report);
    free(levels.levels);
    wn_read_state_release(state);
    return status;
}

winnow_status wn_encode_handle_stats(winnow_db *db, wn_encoder *out) {
    winnow_report *report = wn_report_new();
    wn_read_state *state = wn_version_set_state(&db->versions);
    wn_report_row(report, "writer");
    report_handle(db, state, report);
    wn_read_state_release(state);
    winnow_status status = wn_report_finish(report, &report);
    if (status)
        return status;
    wn_report_encode_row(report, 0, out);
    winnow_report_free(report);
    return WINNOW_OK;
}

static void report_table(winnow_report *report, wn_table_ref ref) {
    const wn_table_meta *meta = &ref.table->meta;
    wn_report_bytes(report, "smallest", meta->smallest);
    wn_report_bytes(report, "largest", meta->largest);
    wn_report_integer(report, "keys", meta->keys);
    wn_report_integer(report, "entries", meta->entries);
    wn_report_integer(report, "tombstones", meta->tombstones);
    wn_report_integer(report, "blocks", meta->blocks);
    wn_report_integer(report, "table_bytes", meta->size);

    uint64_t bytes = wn_filter_bytes(ref.filter);
    wn_report_text(report, "filter", wn_filter_kind_name(ref.filter));
    wn_report_integer(report, "filter_bytes", bytes);
    wn_report_ratio(report, "filter_bits_per_key", 8 * (double)bytes, meta->keys);
    if (wn_filter_set(ref.filter))
        wn_report_real(report, "filter_fill", winnow_filter_fill(ref.filter->set));
    wn_report_real(report, "predicted_rate", wn_filter_rate(ref.filter));
    report_range_filters(report, wn_range_filter_bytes(wn_filter_ranges(ref.filter)), meta->keys);

    wn_tally tally = wn_counters_read(&ref.table->stats.counters);
    static const wn_filter never = {.earlier_rejected = UINT64_MAX,
                                    .earlier_false_positives = UINT64_MAX};
    report_counters(report, &tally, wn_filter_set(ref.filter) ? ref.filter : &never);
}

winnow_status winnow_tables(winnow_db *db, winnow_report **report) {
    if (!db || !report)
        return wn_null_argument();
    *report = NULL;
    winnow_report *out = wn_report_new();
    wn_version *version = wn_version_set_version(&db->versions);
    uint64_t as_of = counters_as_of(db);
    for (wn_table_walk at = {0}; wn_version_next_table(version, &at);) {
        wn_report_row(out, "table");
        wn_report_integer(out, "table", at.ref.table->meta.number);
        wn_report_integer(out, "level", version->runs[at.run].level);
        wn_report_integer(out, "run", at.run);
        report_table(out, at.ref);
        wn_report_integer(out, "counters_as_of", as_of);
    }
    wn_version_release(version);
    return wn_report_finish(out, report);
}

winnow_status wn_report_filters(winnow_db *db, const winnow_options *changes, bool dry_run,
                                winnow_report **out) {
    winnow_options options = wn_budget_options(&db->budget);
    wn_options_change_filter(&options, changes);
    wn_filter_policy policy = wn_options_filter_policy(&options);
    wn_version *version = wn_version_set_version(&db->versions);
    tree_summary levels;
    winnow_status status = sum_levels(version, dry_run ? &policy : NULL, &levels);
    wn_version_release(version);
    if (!status) {
        winnow_report *report = wn_report_new();
        wn_report_row(report, "total");
        wn_report_text(report, "filter", winnow_filter_kind_name(policy.average.kind));
        wn_report_text(report, "filter_allocation", wn_allocation_name(policy.allocation));
        report_filters(&levels.all, report);
        wn_report_real(report, "predicted_wasted_reads", levels.all.wasted_reads);
        for (size_t i = 0; i < levels.count; i++) {
            report_level(&levels.levels[i], report);
            wn_report_real(report, "predicted_wasted_reads", levels.levels[i].wasted_reads);
        }
        status = wn_report_finish(report, out);
    }
    free(levels.levels);
    return status;
}
