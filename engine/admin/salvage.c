/* Taking notes of damage, and salvaging a WAL. */
#include "admin/salvage.h"

#include "base/report.h"
#include "memtable/batch.h"
#include "memtable/memtable.h"
#include "wal/record.h"

#include <inttypes.h>
#include <stdio.h>

wn_listed_file *wn_salvage_file(const wn_salvage *salvage, wn_file_type type, uint64_t number) {
    return wn_listing_find(&salvage->directory->listing, type, number);
}

winnow_status wn_salvage_note_damage(wn_salvage *salvage, wn_file_type type, uint64_t number,
                                     const char *why) {
    const wn_listed_file *listed = wn_salvage_file(salvage, type, number);
    if (!listed || (!listed->ours && type != WN_FILE_MANIFEST))
        return WINNOW_OK;
    wn_damaged_file file = {.file = *listed};
    (void)snprintf(file.why, sizeof file.why, "%s", why);
    return wn_buffer_append(&salvage->damaged, &file, sizeof file);
}

void wn_salvage_note_risk(wn_salvage *salvage, const winnow_slice *from, const winnow_slice *to,
                          const char *consequence, const char *why) {
    char message[WN_MESSAGE_SIZE + 128];
    (void)snprintf(message, sizeof message, "%s: %s", consequence, why);
    wn_report_row(salvage->findings, "at_risk");
    if (from)
        wn_report_bytes(salvage->findings, "from", *from);
    if (to)
        wn_report_bytes(salvage->findings, "to", *to);
    wn_report_text(salvage->findings, "message", message);
    salvage->ranges_at_risk++;
}

winnow_status wn_salvage_rewrite(wn_salvage *salvage, wn_iterator *entries, bool all,
                                 wn_run **run) {
    const wn_database_dir *directory = salvage->directory;
    uint64_t before_every_write = 0; /* a snapshot there keeps all tombstones, and nothing else */
    wn_rewrite_job job = {
        .env = &directory->tables,
        .next_file_number = &salvage->next_file_number,
        .table_size = directory->options.config.table_size,
        .compress = directory->options.config.compress,
        .recipe = {.kind = WINNOW_FILTER_NONE}, /* the next open builds them, within its budget */
        .survivors = {.order = directory->tables.order,
                      .snapshots = {.sequences = &before_every_write, .count = all ? 0 : 1},
                      .sequence = salvage->sequence,
                      .range_tombstones = salvage->range_tombstones},
    };
    wn_outputs outputs = {0};
    winnow_status status = wn_rewrite(&job, entries, &outputs);
    if (!status)
        status = wn_run_new(outputs.tables, outputs.count, run);
    wn_outputs_deinit(&outputs);
    return status;
}

/* ---- A WAL: every sound batch goes into a memtable, and that into tables ---- */

typedef struct {
    wn_wal_reader reader;
    wn_memtable *memtable;
    wn_range_tombstones *range_tombstones;
    uint64_t sequence; /* of the last write taken */
    wn_failure damage; /* the first that was met */
} wal_salvager;

static void note_unreadable(wal_salvager *self, uint64_t offset) {
    const wn_file *file = &self->reader.file;
    if (!self->damage.status)
        wn_failure_keep(&self->damage,
                        wn_fail(WINNOW_CORRUPT, "%s/%s is unreadable at offset %" PRIu64,
                                file->dir->path, file->name.text, offset));
}

/* Moves past bytes that are no record. Zeros at the end of the WAL are only its padding. */
static winnow_status skip_gap(wal_salvager *self, uint64_t *offset) {
    bool padding = false;
    winnow_status status = wn_wal_is_blank(&self->reader, *offset, &padding);
    if (status || padding)
        return status ? status : WINNOW_NOT_FOUND;
    note_unreadable(self, *offset);
    return wn_wal_search(&self->reader, offset);
}

static winnow_status take_batches(wal_salvager *self) {
    for (uint64_t offset = WN_WAL_START; offset < self->reader.size;) {
        uint64_t start = offset;
        wn_record record = {0};
        winnow_status status = wn_wal_read(&self->reader, &offset, &record);
        if (status == WINNOW_NOT_FOUND)
            status = skip_gap(self, &offset);
        if (status)
            return status == WINNOW_NOT_FOUND ? WINNOW_OK : status;
        if (record.sequence <= self->sequence)
            continue;
        uint64_t count = 0;
        if (wn_batch_count(NULL, 0, record.payload, &count) != WINNOW_OK) {
            note_unreadable(self, start);
            continue;
        }
        status = wn_memtable_apply(self->memtable, &self->range_tombstones, record.sequence,
                                   record.payload, &count);
        if (status)
            return status;
        self->sequence = record.sequence + count - 1;
    }
    return WINNOW_OK;
}

static winnow_status write_run(wn_salvage *salvage, const wal_salvager *self, wn_run **run) {
    salvage->sequence = wn_max(salvage->sequence, self->sequence);
    wn_iterator *entries = NULL;
    winnow_status status = wn_range_tombstones_absorb(
        &salvage->range_tombstones, salvage->directory->tables.order, self->range_tombstones);
    if (!status)
        status = wn_memtable_iterator_open(self->memtable, &entries);
    if (!status)
        status = wn_salvage_rewrite(salvage, entries, false, run);
    wn_iterator_close(entries);
    return status;
}

winnow_status wn_salvage_wal(wn_salvage *salvage, uint64_t number, wn_run **run) {
    const wn_database_dir *directory = salvage->directory;
    wal_salvager self = {0};
    *run = NULL;
    winnow_status status = wn_wal_reader_open(&self.reader, &directory->dir, number);
    if (status == WINNOW_CORRUPT) {
        wn_failure_keep(&self.damage, status); /* if it is missing, its size is 0 */
        status = WINNOW_OK;
    }
    if (!status)
        status = wn_memtable_new(directory->tables.order, 0, &self.memtable);
    if (!status)
        status = take_batches(&self);
    if (!status)
        status = write_run(salvage, &self, run);
    if (self.sequence > 0)
        wn_salvage_file(salvage, WN_FILE_WAL, number)->ours = true;
    if (!status && self.damage.status)
        status = wn_salvage_note_damage(salvage, WN_FILE_WAL, number, self.damage.message);
    wn_range_tombstones_release(self.range_tombstones);
    wn_memtable_release(self.memtable);
    wn_wal_reader_close(&self.reader);
    return status;
}
