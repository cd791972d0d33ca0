/* Explain is a get with a trace hook, which writes down each step. */
#include "base/report.h"
#include "memtable/batch.h"
#include "read/read.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    const wn_table_ref *ref; /* NULL for a memtable */
    size_t run;
    const char *outcome;
    wn_tally tally;
} step;

typedef struct {
    wn_reading reading;
    winnow_buffer steps;
    winnow_status status; /* of adding to those */
    size_t run, table;    /* the next table that has no step yet */
    wn_meaning meaning;   /* WN_TOO_NEW until an entry is found */
    size_t value_bytes;
    uint64_t expiry;
    uint64_t hash;
    wn_tally tally;
} explanation;

static void add_step(explanation *self, step taken) {
    if (!self->status)
        self->status = wn_buffer_append(&self->steps, &taken, sizeof taken);
}

/* The get never visits a table whose key range excludes the key. This adds those up to `probed`. */
static void add_tables_passed_over(explanation *self, const wn_table_ref *probed) {
    const wn_version *version = self->reading.state->version;
    for (; self->run < version->count; self->run++, self->table = 0) {
        const wn_run *run = version->runs[self->run].run;
        while (self->table < run->count) {
            const wn_table_ref *ref = &run->tables[self->table++];
            if (ref == probed)
                return;
            add_step(self, (step){.ref = ref, .run = self->run, .outcome = "out_of_range"});
        }
    }
}

static const char *outcome_of(const wn_step *taken) {
    const uint64_t *counts = taken->tally.of;
    if (counts[WN_REJECTED])
        return "rejected";
    if (counts[WN_FALSE_POSITIVES])
        return "false_positive";
    return taken->entry || counts[WN_TRUE_POSITIVES] || counts[WN_UNFILTERED_FOUND] ? "found"
                                                                                    : "absent";
}

static void trace(wn_reading *reading, const wn_step *taken) {
    explanation *self = (explanation *)reading;
    if (taken->table)
        add_tables_passed_over(self, taken->table);
    add_step(self, (step){taken->table, self->run, outcome_of(taken), taken->tally});
    wn_tally_add(&self->tally, &taken->tally);
    if (taken->entry) {
        self->meaning = wn_resolve(&reading->snapshot, reading->order, taken->entry);
        self->value_bytes = wn_entry_value(taken->entry).size;
        self->expiry = wn_entry_expiry(taken->entry);
    }
}

static void report_blocks(winnow_report *report, const wn_tally *tally) {
    wn_report_integer(report, "cache_hits", tally->of[WN_CACHE_HITS]);
    wn_report_integer(report, "file_reads", tally->of[WN_FILE_READS]);
}

static void report_bits(winnow_report *report, const winnow_filter *filter, uint64_t hash) {
    winnow_filter_trace probe;
    if (!filter || winnow_filter_explain(filter, hash, &probe) != WINNOW_FILTER_OK)
        return;
    if (probe.blocks > 0) {
        wn_report_integer(report, "filter_block", probe.block);
        wn_report_integer(report, "filter_blocks", probe.blocks);
    }
    char bits[WINNOW_FILTER_MAX_K * sizeof "18446744073709551615"] = "";
    for (size_t i = 0, at = 0; i < probe.k; i++, at = strlen(bits))
        (void)snprintf(bits + at, sizeof bits - at, "%s%" PRIu64, i ? " " : "", probe.bits[i]);
    wn_report_text(report, "tested_bits", bits);
    wn_report_bytes(report, "bit_map", wn_slice(probe.map, probe.map_bytes));
}

static void report_step(winnow_report *report, const explanation *self, const step *taken) {
    wn_report_row(report, "step");
    wn_report_text(report, "source", taken->ref ? "table" : "memtable");
    wn_report_text(report, "outcome", taken->outcome);
    if (!taken->ref)
        return;
    const wn_table *table = taken->ref->table;
    wn_report_integer(report, "table", table->meta.number);
    wn_report_integer(report, "level", self->reading.state->version->runs[taken->run].level);
    wn_report_integer(report, "run", taken->run);
    wn_report_bytes(report, "smallest", table->meta.smallest);
    wn_report_bytes(report, "largest", table->meta.largest);
    wn_report_text(report, "filter", wn_filter_kind_name(taken->ref->filter));
    wn_report_real(report, "predicted_rate", wn_filter_rate(taken->ref->filter));
    report_blocks(report, &taken->tally);
    if (wn_tally_probes(&taken->tally) > 0)
        report_bits(report, wn_filter_set(taken->ref->filter), self->hash);
}

static winnow_status write_report(const explanation *self, winnow_report **out) {
    static const char *const outcomes[] = {[WN_TOO_NEW] = "absent",
                                           [WN_PRESENT] = "found",
                                           [WN_DELETED] = "deleted",
                                           [WN_RANGE_DELETED] = "range_deleted",
                                           [WN_EXPIRED] = "expired"};
    winnow_report *report = wn_report_new();
    wn_report_row(report, "result");
    wn_report_text(report, "outcome", outcomes[self->meaning]);
    if (self->meaning == WN_PRESENT)
        wn_report_integer(report, "value_bytes", self->value_bytes);
    if (self->expiry != WINNOW_NEVER)
        wn_report_integer(report, "expires_unix_ms", self->expiry);
    wn_report_integer(report, "probes", wn_tally_probes(&self->tally));
    report_blocks(report, &self->tally);
    if (wn_can_hash(self->reading.order))
        wn_report_integer(report, "hash", self->hash);
    const step *steps = self->steps.data;
    for (size_t i = 0; i < self->steps.size / sizeof *steps; i++)
        report_step(report, self, &steps[i]);
    return wn_report_finish(report, out);
}

winnow_status wn_explain(wn_read_path *path, const winnow_read *read, winnow_slice key,
                         winnow_report **report) {
    if (!report)
        return wn_null_argument();
    *report = NULL;
    explanation self = {.meaning = WN_TOO_NEW, .expiry = WINNOW_NEVER};
    winnow_status status = wn_check_key(key);
    if (!status)
        status = wn_reading_begin(&self.reading, path, read);
    if (status)
        return status;
    self.reading.trace = trace;
    self.hash = wn_hash_key(self.reading.order, key);
    status = wn_look_up(&self.reading, key, NULL);
    if (self.meaning == WN_TOO_NEW && !wn_reading_excludes(&self.reading, key))
        add_tables_passed_over(&self, NULL);
    if (status == WINNOW_OK || status == WINNOW_NOT_FOUND)
        status = self.status ? self.status : write_report(&self, report);
    wn_reading_end(&self.reading);
    winnow_buffer_free(&self.steps);
    return status;
}
