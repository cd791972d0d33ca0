/* Flush: a memtable becomes the newest run, and its WAL is no longer needed. */
#include "base/merge.h"
#include "compaction/heat.h"
#include "db/db.h"
#include "db/jobs.h"
#include "os/thread.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    winnow_db *db;
    wn_view *view;
    wn_iterator *entries;
    wn_range_tombstones *range_tombstones;
    wn_outputs outputs;
    wn_flushed flushed;
} flush_job;

static winnow_status add_source(flush_job *self, wn_unflushed source) {
    if (!source.memtable)
        return WINNOW_OK;
    wn_iterator *cursor;
    winnow_status status = wn_memtable_iterator_open(source.memtable, &cursor);
    if (status)
        return status;
    wn_merge_add(self->entries, cursor);
    return wn_range_tombstones_absorb(&self->range_tombstones, self->db->tables.order,
                                      source.range_tombstones);
}

static winnow_status write_tables(flush_job *self) {
    const wn_version *version = self->view->version;
    wn_iterator *entries = self->entries;
    wn_newcomers newcomers = {.keys = wn_max(self->flushed.sequence - version->sequence, 1)};
    winnow_status status = entries->ops->seek(entries, NULL);
    if (status || !entries->entry)
        return status;
    newcomers.smallest = entries->entry->key; /* a memtable's keys stay where they are */
    status = entries->ops->seek_before(entries, NULL);
    if (status)
        return status;
    newcomers.largest = entries->entry->key;

    wn_rewrite_job job;
    status = wn_rewrite_job_init(&job, self->db, version, 0, &newcomers);
    job.retention.sequence = self->flushed.sequence;
    job.retention.range_tombstones =
        self->range_tombstones; /* those flushed before are older than every entry */
    if (!status)
        status = wn_rewrite(&job, entries, &self->outputs);
    free(job.retention.snapshots.sequences);
    if (!status)
        wn_inherit_heat(version, 0, &self->outputs);
    return status;
}

static winnow_status create_wal(flush_job *self, size_t count) {
    wn_flushed *flushed = &self->flushed;
    for (; flushed->new_log_count < count; flushed->new_log_count++) {
        winnow_db *db = self->db;
        uint64_t number = wn_dir_take_number(&db->dir, WN_FILE_WAL, &db->catalog.next_file_number);
        wn_wal_file **log = &flushed->new_wal[flushed->new_log_count];
        winnow_status status = wn_wal_file_create(&db->dir, number, log);
        if (wn_is_out_of_space(status) && wn_reserve_spend(&db->reserve))
            status = wn_wal_file_create(&db->dir, number, log);
        if (status)
            return status;
    }
    return WINNOW_OK;
}

/* Makes every new file. After a failure, none is left. */
static winnow_status prepare(flush_job *self, bool everything) {
    winnow_db *db = self->db;
    winnow_status status = wn_merge_open(db->tables.order, 2, &self->entries);
    if (!status)
        status = add_source(self, self->view->sealed);
    if (!status && everything)
        status = add_source(self, self->view->active);
    if (!status && everything)
        status = wn_memtable_new(db->tables.order, db->options.of[WN_OPTION_MEMTABLE_SIZE],
                                 &self->flushed.new_memtable);
    if (!status)
        status = write_tables(self);
    if (!status)
        status = create_wal(self, everything ? 2 : 1);
    if (status) {
        wn_outputs_discard(&self->outputs);
        for (size_t i = 0; i < self->flushed.new_log_count; i++)
            wn_dir_discard(&db->dir, self->flushed.new_wal[i]->file.name);
    }
    self->flushed.range_tombstones = self->range_tombstones;
    return status;
}

static winnow_status install(flush_job *self) {
    const wn_flushed *flushed = &self->flushed;
    wn_edit edit = {.added = self->outputs.tables, .added_count = self->outputs.count};
    winnow_status status =
        wn_catalog_change(self->db, &(wn_change){.edit = &edit, .flushed = flushed});
    if (status)
        return status;
    if (flushed->new_memtable)
        wn_wal_reset(&self->db->wal, flushed->new_wal[0], flushed->new_wal[1], flushed->sequence);
    else
        wn_wal_flushed(&self->db->wal, flushed->new_wal[0]);
    return WINNOW_OK;
}

static void announce(const flush_job *self, uint64_t nanoseconds) {
    uint64_t writes = self->flushed.sequence - self->view->version->sequence;
    if (writes == 0)
        return;
    wn_metrics *metrics = &self->db->metrics;
    wn_metrics_add(metrics, WN_FLUSHES, 1);
    wn_metrics_add(metrics, WN_FLUSH_BYTES_WRITTEN, self->outputs.bytes);
    wn_metrics_add(metrics, WN_FLUSH_TIME, nanoseconds);
    wn_metrics_add(metrics, WN_FILTER_BUILD_TIME, self->outputs.filter_nanoseconds);
    wn_log_event(&self->db->options.logger, WINNOW_EVENT_FLUSH,
                 "flushed %" PRIu64 " writes into %zu table%s of %" PRIu64 " bytes", writes,
                 self->outputs.count, self->outputs.count == 1 ? "" : "s", self->outputs.bytes);
}

winnow_status wn_flush(winnow_db *db, bool everything) {
    uint64_t start = wn_now();
    flush_job self = {.db = db, .view = wn_views_current(&db->views)};
    self.flushed.sequence =
        everything ? atomic_load(&db->views.sequence) : self.view->sealed_sequence;
    winnow_status status = prepare(&self, everything);
    if (!status)
        status = install(&self);
    if (!status)
        announce(&self, wn_now() - start);

    for (size_t i = 0; i < self.flushed.new_log_count; i++)
        wn_wal_file_release(self.flushed.new_wal[i]);
    wn_memtable_release(self.flushed.new_memtable);
    wn_outputs_deinit(&self.outputs);
    wn_range_tombstones_release(self.range_tombstones);
    wn_iterator_close(self.entries);
    wn_view_release(self.view);
    return status;
}
