/* Salvaging a table: its sound blocks are copied into a new one. What lay in the others is known
 * only by its neighbours, so the keys from the last one before a gap to the first one after it are
 * at risk. */
#include "admin/inspect.h"
#include "admin/salvage.h"
#include "base/bytes.h"
#include "sstable/block.h"
#include "sstable/writer.h"
#include "version/load.h"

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

/* ---- Copying the sound blocks ---- */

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
        status =
            wn_order_checker_add(trial, self->salvage->directory->tables.order, &entries.entry);
    return !status && (entries.damaged || trial->disorder) ? WINNOW_CORRUPT : status;
}

static winnow_status take_entry(table_salvager *self, const wn_entry *entry) {
    const wn_database_dir *directory = self->salvage->directory;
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
    winnow_status status = wn_file_open(&file, &self->salvage->directory->dir,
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

/* `opened` is the table if its index can be read. A `foreign` one is sound, but another database's.
 */
static winnow_status copy_sound_blocks(table_salvager *self, wn_table *opened, bool foreign,
                                       wn_table **copy) {
    wn_listed_file *file = wn_salvage_file(self->salvage, WN_FILE_TABLE, self->number);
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
    winnow_status status =
        wn_database_dir_check_comparator(salvage->directory, table->meta.comparator);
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
    const wn_table_env *env = &salvage->directory->tables;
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
