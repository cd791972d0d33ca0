#include "admin/salvage.h"

#include "admin/inspect.h"
#include "base/report.h"
#include "memtable/batch.h"
#include "memtable/memtable.h"
#include "sstable/writer.h"
#include "version/load.h"

#include <inttypes.h>
#include <stdio.h>

/* NULL if there is no such file. */
static wn_listed_file *listed_file(const wn_salvage *salvage, wn_file_type type, uint64_t number) {
    return wn_listing_find(&salvage->directory.listing, type, number);
}

winnow_status wn_salvage_note_damage(wn_salvage *salvage, wn_file_type type, uint64_t number,
                                     const char *why) {
    const wn_listed_file *listed = listed_file(salvage, type, number);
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

winnow_status wn_salvage_check_comparator(const wn_salvage *salvage, winnow_slice stored) {
    if (wn_same_bytes(stored, winnow_str(salvage->directory.options.config.order.name)))
        return WINNOW_OK;
    winnow_slice name = stored.size > 0 ? stored : winnow_str("(bytewise)");
    return wn_fail(WINNOW_INVALID, "%s can be repaired only with its comparator, '%.*s'",
                   salvage->directory.dir.path, (int)name.size, (const char *)name.data);
}

winnow_status wn_salvage_rewrite(wn_salvage *salvage, wn_iterator *entries, bool all,
                                 wn_run **run) {
    const wn_database_dir *directory = &salvage->directory;
    /* A snapshot at sequence number 0 sees no entry, but keeps every tombstone from being dropped.
     */
    uint64_t before_every_write = 0;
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
        &salvage->range_tombstones, salvage->directory.tables.order, self->range_tombstones);
    if (!status)
        status = wn_memtable_iterator_open(self->memtable, &entries);
    if (!status)
        status = wn_salvage_rewrite(salvage, entries, false, run);
    wn_iterator_close(entries);
    return status;
}

winnow_status wn_salvage_wal(wn_salvage *salvage, uint64_t number, wn_run **run) {
    const wn_database_dir *directory = &salvage->directory;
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
        listed_file(salvage, WN_FILE_WAL, number)->ours = true;
    if (!status && self.damage.status)
        status = wn_salvage_note_damage(salvage, WN_FILE_WAL, number, self.damage.message);
    wn_range_tombstones_release(self.range_tombstones);
    wn_memtable_release(self.memtable);
    wn_wal_reader_close(&self.reader);
    return status;
}

/* ---- Carving: finding the blocks of a table whose index is lost ----
 *
 * A frame does not say how long it is. But a block ends with the four bytes of WN_BLOCK_END, and
 * LZ4 leaves the last bytes of its input as they are. So a frame can end only 8 bytes after those,
 * and its checksum says whether it does. */

/* Start it zeroed, with the first two set. */
typedef struct {
    winnow_slice file;
    uint64_t number;
    size_t start, end; /* of the frame found last */
    uint64_t wasted;   /* bytes checksummed in vain */
} block_carver;

enum {
    CHECKSUM_SIZE = 8,
    TAIL_SIZE = 4 + CHECKSUM_SIZE
};

/* Values may hold the pattern too, so the search is quadratic, and needs limits. A start is given
 * up after both so many ends and so many bytes. */
enum {
    ENDS_PER_START = 32
};
#define BYTES_PER_START (4 * WN_MIB)
#define BYTES_PER_FILE (32 * WN_GIB)

/* The first place after `after` where a frame could end, or 0. */
static size_t next_end(winnow_slice file, size_t after) {
    for (size_t end = wn_max(after + 1, TAIL_SIZE); end <= file.size; end++) {
        if (wn_load32(wn_bytes(file) + end - TAIL_SIZE) == WN_BLOCK_END)
            return end;
    }
    return 0;
}

static bool find_end(block_carver *carver) {
    const uint8_t *frame = wn_bytes(carver->file) + carver->start;
    uint64_t spent = 0;
    carver->end = carver->start + TAIL_SIZE;
    for (size_t tries = 0; tries < ENDS_PER_START || spent < BYTES_PER_START; tries++) {
        carver->end = next_end(carver->file, carver->end);
        if (carver->end == 0)
            break;
        winnow_slice covered = wn_slice(frame, carver->end - carver->start - CHECKSUM_SIZE);
        if (wn_checksum_matches(wn_load64(frame + covered.size),
                                wn_checksum(covered, carver->number, carver->start)))
            return true;
        spent += covered.size;
    }
    carver->wasted += spent;
    return false;
}

/* Moves to the next frame that passes its checksum. False when there is none, or when the search
 * has taken some seconds. */
static bool carve(block_carver *carver) {
    carver->start = carver->end;
    while (!find_end(carver)) {
        carver->start = next_end(carver->file, carver->start);
        if (carver->start == 0 || carver->wasted > BYTES_PER_FILE)
            return false;
    }
    return true;
}

/* ---- A table: its sound blocks are copied into a new one ----
 * What lay in the others is known only by its neighbours, so the keys from the last one before a
 * gap to the first one after it are at risk. */

#define LOST_ENTRIES "writes may be lost, and older values may show"

typedef struct {
    wn_salvage *salvage;
    uint64_t number;
    const winnow_slice *smallest, *largest; /* NULL if unknown */
    wn_failure damage;
    bool in_gap;
    wn_order_checker taken, trial;
    wn_table_writer writer;
    winnow_buffer stored, plain, key;
} table_salvager;

static void end_gap(table_salvager *self, const winnow_slice *to) {
    winnow_slice last = wn_buffer_slice(&self->taken.key);
    if (self->in_gap)
        wn_salvage_note_risk(self->salvage, self->taken.count > 0 ? &last : self->smallest, to,
                             LOST_ENTRIES, self->damage.message);
    self->in_gap = false;
}

/* WINNOW_CORRUPT unless all of the block decodes, and follows in order what was taken. */
static winnow_status try_block(table_salvager *self, wn_block_iterator entries) {
    wn_order_checker *trial = &self->trial;
    *trial =
        (wn_order_checker){.key = trial->key, .tag = self->taken.tag, .count = self->taken.count};
    winnow_status status = wn_buffer_assign(&trial->key, wn_buffer_slice(&self->taken.key));
    for (bool more = wn_block_first(&entries); more && !status; more = wn_block_next(&entries))
        status = wn_order_checker_add(trial, self->salvage->directory.tables.order, &entries.entry);
    return !status && (entries.damaged || trial->disorder) ? WINNOW_CORRUPT : status;
}

static winnow_status take_entry(table_salvager *self, const wn_entry *entry) {
    const wn_database_dir *directory = &self->salvage->directory;
    winnow_status status = WINNOW_OK;
    end_gap(self, &entry->key);
    if (self->taken.count == 0) {
        uint64_t number =
            wn_dir_take_number(&directory->dir, WN_FILE_TABLE, &self->salvage->next_file_number);
        status = wn_table_writer_init(&self->writer, &directory->tables, number,
                                      directory->options.config.compress);
    }
    if (!status)
        status = wn_order_checker_add(&self->taken, directory->tables.order, entry);
    return status ? status : wn_table_writer_add(&self->writer, entry, self->taken.new_key);
}

static winnow_status take_frame(table_salvager *self, winnow_slice frame, uint64_t offset) {
    winnow_slice block = {0};
    wn_block_iterator entries;
    winnow_status status = wn_frame_decode(frame, self->number, offset, &self->plain, &block);
    if (!status) {
        wn_block_iterator_init(&entries, block, self->key.data, WINNOW_MAX_KEY_SIZE);
        status = try_block(self, entries);
    }
    if (status) {
        self->in_gap = true;
        return status == WINNOW_CORRUPT ? WINNOW_OK : status;
    }
    for (bool more = wn_block_first(&entries); more && !status; more = wn_block_next(&entries))
        status = take_entry(self, &entries.entry);
    return status;
}

static winnow_status take_by_index(table_salvager *self, wn_table *table) {
    winnow_status status = WINNOW_OK;
    for (size_t block = 0; block < table->index.count && !status; block++) {
        winnow_slice frame;
        status = wn_table_read_frames(table, block, block + 1, &self->stored, &frame);
        if (!status)
            status = take_frame(self, frame, wn_block_offset(table, block));
    }
    return status;
}

static winnow_status take_by_carving(table_salvager *self) {
    block_carver carver = {.number = self->number};
    wn_file file;
    uint64_t size = 0;
    winnow_status status = wn_file_open(&file, &self->salvage->directory.dir,
                                        wn_file_name(WN_FILE_TABLE, self->number), WN_OPEN_READ);
    if (!status)
        status = wn_file_size(&file, &size);
    if (!status)
        status = wn_file_read(&file, 0, size, &self->stored, &carver.file);
    wn_file_close(&file);
    for (size_t expected = 0; !status && carve(&carver); expected = carver.end) {
        self->in_gap |= carver.start != expected;
        status = take_frame(
            self, wn_slice(wn_bytes(carver.file) + carver.start, carver.end - carver.start),
            carver.start);
    }
    /* Only reaching the largest key shows that no block is missing at the end. */
    self->in_gap = self->taken.count == 0 || !self->largest ||
                   !wn_same_bytes(wn_buffer_slice(&self->taken.key), *self->largest);
    return status;
}

/* `opened` is the table if its index can be read. A `foreign` one is another database's. */
static winnow_status copy_sound_blocks(table_salvager *self, wn_table *opened, bool foreign,
                                       wn_table **copy) {
    wn_listed_file *file = listed_file(self->salvage, WN_FILE_TABLE, self->number);
    winnow_status status = wn_buffer_reserve(&self->key, WINNOW_MAX_KEY_SIZE + WN_KEY_SLACK);
    if (foreign || !file)
        self->in_gap = true;
    else if (!status)
        status = opened ? take_by_index(self, opened) : take_by_carving(self);
    if (file)
        file->ours |= self->taken.count > 0;
    if (!file || file->ours)
        end_gap(self, self->largest);
    if (!status)
        status = wn_salvage_note_damage(self->salvage, WN_FILE_TABLE, self->number,
                                        self->damage.message);
    if (!status && self->taken.count > 0)
        status = wn_table_writer_finish(&self->writer, 0, 0, copy);

    wn_table_writer_deinit(&self->writer);
    winnow_buffer_free(&self->taken.key);
    winnow_buffer_free(&self->trial.key);
    winnow_buffer_free(&self->stored);
    winnow_buffer_free(&self->plain);
    winnow_buffer_free(&self->key);
    return status;
}

/* A filter that hides keys would be trusted at the next open, so it has to go. */
static winnow_status inspect(wn_salvage *salvage, wn_table *table) {
    wn_filter *filter = NULL;
    bool hides_key = false;
    winnow_status status = wn_salvage_check_comparator(salvage, table->meta.comparator);
    if (!status && wn_filter_load(table, &filter) == WINNOW_NO_MEMORY)
        status = WINNOW_NO_MEMORY;
    if (!status)
        status = wn_inspect_table(table, filter, &hides_key);
    wn_filter_release(filter);
    if (status || !hides_key)
        return status;
    (void)wn_fail_hiding_filter(table);
    return wn_salvage_note_damage(salvage, WN_FILE_FILTER, table->meta.number, winnow_error());
}

winnow_status wn_salvage_table(wn_salvage *salvage, uint64_t number,
                               const wn_manifest_table *listed, wn_table **table) {
    const wn_table_env *env = &salvage->directory.tables;
    wn_table *opened = NULL;
    *table = NULL;
    winnow_status status = wn_table_open(env, number, &opened);
    if (!status && listed)
        status = wn_table_match_manifest(opened, listed);
    bool foreign = status && opened;
    if (!status)
        status = inspect(salvage, opened);
    if (!status)
        *table = wn_table_retain(opened);
    if (status == WINNOW_CORRUPT) {
        table_salvager self = {.salvage = salvage, .number = number};
        wn_failure_keep(&self.damage, status);
        if (listed || opened) {
            self.smallest = listed ? &listed->smallest : &opened->meta.smallest;
            self.largest = listed ? &listed->largest : &opened->meta.largest;
        }
        status = copy_sound_blocks(&self, opened, foreign, table);
    }
    wn_table_release(opened);
    return status;
}
