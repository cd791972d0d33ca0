/* Flush: a memtable becomes the newest run, and its WAL file is no longer needed. */
#include "base/iterator.h"
#include "compaction/jobs.h"
#include "os/thread.h"

#include <inttypes.h>

typedef struct {
    wn_compactor *compactor;
    wn_version_set *versions;
    wn_read_state *state;
    wn_iterator *entries;
    wn_range_tombstones *range_tombstones;
    wn_outputs outputs;
    wn_flushed flushed;
} flush_job;

static winnow_status add_source(flush_job *self, wn_unflushed source) {
    winnow_status status = wn_merge_add_memtable(self->entries, source.memtable);
    return status
               ? status
               : wn_range_tombstones_absorb(&self->range_tombstones, self->versions->tables->order,
                                            source.range_tombstones);
}

static winnow_status write_tables(flush_job *self) {
    const wn_version *version = self->state->version;
    wn_iterator *entries = self->entries;
    wn_selection inputs = {.totals.keys = wn_max(self->flushed.sequence - version->sequence, 1)};
    winnow_status status = entries->ops->seek(entries, NULL);
    if (status || !entries->entry)
        return status;
    inputs.smallest = entries->entry->key; /* a memtable's keys stay where they are */
    status = entries->ops->seek_before(entries, NULL);
    if (status)
        return status;
    inputs.largest = entries->entry->key;
    /* The range tombstones that were flushed before are older than every entry. */
    wn_rewrite_job job = {.survivors = {.sequence = self->flushed.sequence,
                                        .range_tombstones = self->range_tombstones}};
    return wn_write_outputs(self->compactor, version, &inputs, job,
                            &(wn_subcompaction){.entries = entries}, 1, &self->outputs);
}

static winnow_status add_wal_file(flush_job *self) {
    wn_version_set *versions = self->versions;
    const wn_dir *dir = versions->tables->dir;
    uint64_t number = wn_dir_take_number(dir, WN_FILE_WAL, &versions->next_file_number);
    wn_wal_file **file = &self->flushed.new_wals[self->flushed.new_wal_count];
    winnow_status status = wn_wal_file_create(dir, number, file);
    if (wn_is_out_of_space(status) && wn_reserve_spend(versions, false))
        status = wn_wal_file_create(dir, number, file);
    self->flushed.new_wal_count += !status;
    return status;
}

/* Makes every new file. After a failure, none is left. */
static winnow_status prepare(flush_job *self, bool everything) {
    const wn_table_env *tables = self->versions->tables;
    winnow_status status = wn_merge_open(tables->order, 2, &self->entries);
    if (!status)
        status = add_source(self, self->state->immutable);
    if (!status && everything)
        status = add_source(self, self->state->active);
    if (!status && everything)
        status = wn_memtable_new(tables->order, self->versions->config->memtable_size,
                                 &self->flushed.new_memtable);
    if (!status)
        status = write_tables(self);
    while (!status && self->flushed.new_wal_count < (everything ? WN_LIVE_WALS : 1))
        status = add_wal_file(self);
    if (status) {
        wn_outputs_discard(&self->outputs);
        for (size_t i = 0; i < self->flushed.new_wal_count; i++)
            wn_dir_discard(tables->dir, self->flushed.new_wals[i]->file.name);
    }
    self->flushed.range_tombstones = self->range_tombstones;
    return status;
}

static void announce(const flush_job *self, bool recovery, uint64_t nanoseconds) {
    uint64_t writes = self->flushed.sequence - self->state->version->sequence;
    if (writes == 0)
        return;
    wn_metrics *metrics = self->compactor->metrics;
    wn_metrics_add(metrics, WN_FLUSHES, 1);
    wn_metrics_add(metrics, WN_FLUSH_BYTES_WRITTEN, self->outputs.bytes);
    wn_metrics_add(metrics, WN_FLUSH_TIME, nanoseconds);
    wn_metrics_add(metrics, WN_FILTER_BUILD_TIME, self->outputs.filter_nanoseconds);
    const wn_config *config = self->versions->config;
    bool full = wn_memtable_memory(self->state->immutable.memtable) >= config->memtable_size;
    const char *reason =
        self->range_tombstones ? "asked for, or due to range deletes" : "asked for";
    wn_log_event(&config->logger, WINNOW_EVENT_FLUSH,
                 "flushed %" PRIu64 " writes into %zu table%s of %" PRIu64 " bytes: %s", writes,
                 self->outputs.count, self->outputs.count == 1 ? "" : "s", self->outputs.bytes,
                 recovery ? "recovery, or closing"
                 : full   ? "the memtable is full"
                          : reason);
}

winnow_status wn_flush(wn_compactor *compactor, bool everything) {
    uint64_t start = wn_now();
    wn_version_set *versions = compactor->versions;
    flush_job self = {compactor, versions, .state = wn_version_set_state(versions)};
    self.flushed.sequence =
        everything ? atomic_load(&versions->sequence) : self.state->immutable_sequence;
    wn_snapshots_begin_job(&versions->snapshots);
    winnow_status status = prepare(&self, everything);
    wn_edit edit = {.added = self.outputs.tables, .added_count = self.outputs.count};
    if (!status)
        status = wn_version_set_install(versions, &edit, &self.flushed);
    wn_snapshots_end_job(&versions->snapshots);
    if (!status)
        announce(&self, everything, wn_now() - start);

    for (size_t i = 0; i < self.flushed.new_wal_count; i++)
        wn_wal_file_release(self.flushed.new_wals[i]);
    wn_memtable_release(self.flushed.new_memtable);
    wn_outputs_deinit(&self.outputs);
    wn_range_tombstones_release(self.range_tombstones);
    wn_iterator_close(self.entries);
    wn_read_state_release(self.state);
    return status;
}
