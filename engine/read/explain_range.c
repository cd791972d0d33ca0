/* Explaining a range is a seek to its first key, with the reads of each run counted apart. */
#include "base/report.h"
#include "read/walk.h"

#include <stdlib.h>

static const char *outcome_of(wn_metrics *counts) {
    if (wn_metrics_read(counts, WN_PREFIX_SKIPS) > 0)
        return "no_prefix";
    return wn_metrics_read(counts, WN_RANGE_SKIPS) > 0 ? "skipped" : "read";
}

static winnow_status report_run(winnow_report *report, const wn_reading *reading, size_t index,
                                wn_metrics *counts) {
    const wn_version *version = reading->state->version;
    const wn_run *run = version->runs[index].run;
    wn_span span = wn_run_within(run, reading->bounds);
    wn_report_row(report, "step");
    wn_report_integer(report, "run", index);
    wn_report_integer(report, "level", version->runs[index].level);
    wn_report_text(report, "outcome", span.begin == span.end ? "out_of_range" : outcome_of(counts));
    if (span.begin == span.end)
        return WINNOW_OK;
    wn_table_ref ref = run->tables[span.begin];
    const wn_range_filter *filter = wn_filter_ranges(ref.filter);
    wn_report_integer(report, "table", ref.table->meta.number);
    wn_report_ratio(report, "range_filter_bits_per_key", 8 * (double)wn_range_filter_bytes(filter),
                    ref.table->meta.keys);
    wn_report_integer(report, "file_reads", wn_metrics_read(counts, WN_CURSOR_FILE_READS));
    wn_gap gap = {0};
    winnow_status status =
        filter ? wn_range_filter_find_gap(filter, ref.table, reading->bounds.from, true, &gap)
               : WINNOW_OK;
    if (!status && gap.found)
        wn_report_bytes(report, "empty_before", gap.end);
    winnow_buffer_free(&gap.room);
    return status;
}

static winnow_status report_seek(winnow_report *report, wn_read_path *path,
                                 const wn_reading *reading, wn_metrics *by_run) {
    wn_walk walk = {.path = path,
                    .order = reading->order,
                    .snapshot = reading->snapshot,
                    .bounds = reading->bounds};
    wn_read_snapshot_retain(&walk.snapshot);
    winnow_status status = wn_walk_open_sources(&walk, reading->state, by_run);
    if (!status)
        status = wn_walk_seek(&walk, walk.bounds.from, false);
    wn_report_row(report, "result");
    wn_report_text(report, "outcome", status ? "empty" : "found");
    if (!status)
        wn_report_bytes(report, "first", wn_buffer_slice(&walk.key));
    wn_walk_deinit(&walk);
    uint64_t reads = 0;
    for (size_t r = 0; r < reading->state->version->count; r++)
        reads += wn_metrics_read(&by_run[r], WN_CURSOR_FILE_READS);
    wn_report_integer(report, "file_reads", reads);
    return status == WINNOW_NOT_FOUND ? WINNOW_OK : status;
}

winnow_status wn_explain_range(wn_read_path *path, const winnow_read *read, winnow_report **out) {
    if (!out)
        return wn_null_argument();
    *out = NULL;
    wn_reading reading;
    winnow_status status = wn_reading_begin(&reading, path, read);
    if (status)
        return status;
    size_t runs = reading.state->version->count;
    wn_metrics *by_run = calloc(runs + 1, sizeof *by_run);
    winnow_report *report = wn_report_new();
    status = by_run ? report_seek(report, path, &reading, by_run) : wn_no_memory();
    for (size_t r = 0; by_run && r < runs && !status; r++)
        status = report_run(report, &reading, r, &by_run[r]);
    wn_reading_end(&reading);
    free(by_run);
    if (!status)
        return wn_report_finish(report, out);
    winnow_report_free(report);
    return status;
}
