/* A get that writes down each step, and counts none. */
#include "base/report.h"
#include "db/lookup.h"

typedef struct {
    const wn_table_ref *ref; /* NULL for a memtable */
    size_t run;
    const char *outcome;
    wn_tally tally;
} step;

typedef struct {
    wn_reading reading;
    winnow_slice key;
    uint64_t hash;
    winnow_buffer steps;
    const char *outcome; /* NULL until an entry is found */
    size_t value_bytes;
    wn_tally tally;
} explanation;

static void conclude(explanation *self, const wn_entry *entry) {
    bool shown = wn_moment_shows(&self->reading.moment, self->reading.order, entry);
    self->outcome = shown                              ? "found"
                    : wn_entry_kind(entry) == WN_VALUE ? "range_deleted"
                                                       : "deleted";
    self->value_bytes = entry->value.size;
}

static winnow_status visit_memtable(explanation *self, wn_memtable *memtable) {
    if (!memtable || self->outcome)
        return WINNOW_OK;
    wn_entry entry;
    if (wn_memtable_find(memtable, self->key, self->hash, self->reading.moment.sequence, &entry))
        conclude(self, &entry);
    step taken = {.outcome = self->outcome ? "found" : "absent"};
    return wn_buffer_append(&self->steps, &taken, sizeof taken);
}

static winnow_status probe(explanation *self, step *taken) {
    const wn_table_ref *ref = taken->ref;
    if (wn_filter_rejects(ref, self->hash)) {
        taken->outcome = "rejected";
        taken->tally.of[WN_REJECTED] = 1;
        return WINNOW_OK;
    }
    const wn_entry *entry;
    size_t block = wn_fences_find(&ref->table->index, self->key);
    winnow_status status =
        wn_read_table(&self->reading, ref, block, self->key, &taken->tally, &entry);
    if (!status && entry)
        conclude(self, entry);
    taken->outcome = taken->tally.of[WN_FALSE_POSITIVES]     ? "false_positive"
                     : taken->tally.of[WN_UNFILTERED_WASTED] ? "absent"
                                                             : "found";
    return status;
}

static winnow_status visit_run(explanation *self, size_t index) {
    const wn_run *run = self->reading.view->version->runs[index].run;
    const wn_table_ref *candidate = wn_run_find(run, self->key);
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < run->count && !self->outcome && !status; i++) {
        step taken = {.ref = &run->tables[i], .run = index, .outcome = "out_of_range"};
        if (taken.ref == candidate)
            status = probe(self, &taken);
        wn_tally_add(&self->tally, &taken.tally);
        if (!status)
            status = wn_buffer_append(&self->steps, &taken, sizeof taken);
    }
    return status;
}

static winnow_status walk(explanation *self) {
    const wn_view *view = self->reading.view;
    if (wn_reading_excludes(&self->reading, self->key))
        return WINNOW_OK;
    self->hash = wn_hash_key(self->reading.order, self->key);
    winnow_status status = visit_memtable(self, view->active.memtable);
    if (!status)
        status = visit_memtable(self, view->sealed.memtable);
    for (size_t r = 0; r < view->version->count && !status; r++)
        status = visit_run(self, r);
    return status;
}

static void report_blocks(winnow_report *report, const wn_tally *tally) {
    wn_report_integer(report, "cache_hits", tally->of[WN_CACHE_HITS]);
    wn_report_integer(report, "file_reads", tally->of[WN_FILE_READS]);
}

static void report_step(winnow_report *report, const wn_version *version, const step *taken) {
    wn_report_row(report, "step");
    wn_report_text(report, "source", taken->ref ? "table" : "memtable");
    wn_report_text(report, "outcome", taken->outcome);
    if (!taken->ref)
        return;
    const wn_table *table = taken->ref->table;
    wn_report_integer(report, "table", table->number);
    wn_report_integer(report, "level", version->runs[taken->run].level);
    wn_report_integer(report, "run", taken->run);
    wn_report_bytes(report, "smallest", table->properties.smallest);
    wn_report_bytes(report, "largest", table->properties.largest);
    wn_report_text(report, "filter", wn_filter_kind_name(taken->ref->filter));
    wn_report_real(report, "predicted_rate", wn_filter_rate(taken->ref->filter));
    report_blocks(report, &taken->tally);
}

static winnow_status write_report(const explanation *self, winnow_report **out) {
    winnow_report *report = wn_report_new();
    const char *outcome = self->outcome ? self->outcome : "absent";
    wn_report_row(report, "result");
    wn_report_text(report, "outcome", outcome);
    if (strcmp(outcome, "found") == 0)
        wn_report_integer(report, "value_bytes", self->value_bytes);
    wn_report_integer(report, "probes", wn_tally_probes(&self->tally));
    report_blocks(report, &self->tally);
    const step *steps = self->steps.data;
    for (size_t i = 0; i < self->steps.size / sizeof *steps; i++)
        report_step(report, self->reading.view->version, &steps[i]);
    return wn_report_finish(report, out);
}

winnow_status winnow_explain(winnow_db *db, const winnow_read *read, winnow_slice key,
                             winnow_report **report) {
    if (!report)
        return wn_null_argument();
    *report = NULL;
    explanation self = {.key = key};
    winnow_status status = wn_check_key(key);
    if (!status)
        status = wn_reading_begin(&self.reading, db, read);
    if (status)
        return status;
    status = walk(&self);
    if (!status)
        status = write_report(&self, report);
    wn_reading_end(&self.reading);
    winnow_buffer_free(&self.steps);
    return status;
}
