/* A running writer publishes its counters in the file winnow-stats, for readers in other processes.
 *
 * Once a second it looks whether any counter has moved, and only then writes. It overwrites the
 * file in place and never syncs it. That costs the disk next to nothing, and still works when the
 * disk is full, which is when an operator most wants to see in. A reader may meet a half-written
 * file, and then reads it again.
 *
 * A reader believes the file only while a writer vouches for it with a lock (os/lock.h). So it is
 * not misled by a writer that has died or could not write, or by a copy of the directory. Nothing
 * else depends on the file, and no failure here is an error. docs/format.md has the layout. */
#include "base/report.h"
#include "db/db.h"
#include "os/thread.h"

#include <stdlib.h>

#define PUBLISH_INTERVAL WN_SECOND

/* ---- The writer ---- */

/* A digest of the counters, never 0. Unlike the report, its cost does not grow with the tables. */
static uint64_t activity_of(winnow_db *db) {
    wn_failure failure;
    bool failed = wn_scheduler_last_error(&db->scheduler, &failure);
    uint64_t sum = failed + wn_hash(winnow_str(failure.message)) +
                   wn_cache_memory(db->tables.cache) + atomic_load(&db->versions.sequence) +
                   atomic_load(&db->wal.syncs);
    wn_tally tally = wn_counters_read(&db->versions.counters);
    uint64_t words[WN_METRIC_COUNT + 2] = {sum, wn_hash(wn_slice(&tally, sizeof tally))};
    for (wn_metric metric = 0; metric < WN_METRIC_COUNT; metric++)
        words[2 + metric] = wn_metrics_read(&db->metrics, metric);
    return wn_hash(wn_slice(words, sizeof words)) | 1;
}

static void encode_counters(wn_encoder *out, const wn_counters *counters) {
    wn_tally tally = wn_counters_read(counters);
    wn_encode_tally(out, &tally);
}

static winnow_status encode_stats(winnow_db *db, wn_encoder *out) {
    /* Room for an error message and longer numbers, so that they need no new disk block. */
    static const uint8_t padding[3 * WN_MESSAGE_SIZE];
    wn_encode_varint(out, wn_unix_time());
    winnow_status status = wn_encode_handle_stats(db, out);
    if (status)
        return status;
    size_t spare = sizeof padding - wn_min(out->bytes.size, sizeof padding);

    wn_encode_varint(out, WN_COUNT_KINDS);
    encode_counters(out, &db->versions.counters);
    wn_version *version = wn_version_set_version(&db->versions);
    wn_encode_varint(out, version->totals.tables);
    for (wn_table_walk at = {0}; wn_version_next_table(version, &at);) {
        wn_encode_varint(out, at.ref.table->meta.number);
        encode_counters(out, &at.ref.table->stats.counters);
    }
    wn_version_release(version);
    wn_encode_raw(out, padding, spare);
    (void)wn_small_file_end(out);
    return out->status;
}

/* Not if someone has removed or replaced the file, or a copy of the database shares it. */
static bool may_overwrite(const winnow_db *db, wn_stat *stat) {
    return wn_dir_stat(&db->dir, wn_file_name(WN_FILE_STATS, 0), stat) == WINNOW_OK &&
           stat->inode == db->publisher.inode && stat->links == 1;
}

static winnow_status write_stats(winnow_db *db, winnow_slice bytes) {
    wn_name name = wn_file_name(WN_FILE_STATS, 0);
    wn_stat stat = {0};
    winnow_status status;
    if (may_overwrite(db, &stat)) {
        wn_file file;
        status = wn_file_open(&file, &db->dir, name, WN_OPEN_WRITE);
        if (!status)
            status = wn_file_write(&file, 0, bytes);
        if (!status && stat.size > bytes.size)
            status = wn_file_truncate(&file, bytes.size);
        wn_file_close(&file);
        return status;
    }
    status = wn_write_draft(&db->dir, name, bytes, false);
    if (!status)
        status = wn_dir_publish(&db->dir, name);
    if (!status)
        status = wn_dir_stat(&db->dir, name, &stat);
    if (!status)
        db->publisher.inode = stat.inode;
    return status;
}

void wn_publish_stats(void *context) {
    winnow_db *db = context;
    uint64_t activity = activity_of(db); /* first, so that the file is at least as new */
    if (activity != db->publisher.activity) {
        wn_encoder contents = wn_small_file_begin(WN_MAGIC_STATS);
        bool written = encode_stats(db, &contents) == WINNOW_OK &&
                       write_stats(db, wn_buffer_slice(&contents.bytes)) == WINNOW_OK;
        winnow_buffer_free(&contents.bytes);
        bool vouched = wn_lock_vouch_for_stats(&db->lock, written) == WINNOW_OK;
        db->publisher.activity = written && vouched ? activity : 0;
    }
    wn_start_publishing(db);
}

/* Not at once, so that a brief process makes no file. */
void wn_start_publishing(winnow_db *db) {
    wn_scheduler_tick_by(&db->scheduler, wn_now() + PUBLISH_INTERVAL);
}

void wn_stop_publishing(winnow_db *db) {
    if (db->publisher.inode != 0)
        wn_dir_discard(&db->dir, wn_file_name(WN_FILE_STATS, 0));
}

/* ---- A reader ---- */

/* The file and the manifest come from one writer, whose counters only grow. Either may be newer. */
static void raise_counters(wn_decoder *in, uint64_t kinds, wn_tally *tally) {
    for (uint64_t count = 0; count < kinds; count++) {
        uint64_t published = wn_decode_varint(in);
        if (tally && count < WN_COUNT_KINDS)
            tally->of[count] = wn_max(tally->of[count], published);
    }
}

typedef struct {
    uint64_t number; /* first, so that wn_compare_numbers orders them */
    wn_tally *tally;
} listed_table;

static winnow_status raise_all_counters(wn_decoder *in, wn_manifest *manifest) {
    size_t count = manifest->table_count;
    listed_table *tables = calloc(count + 1, sizeof *tables);
    if (!tables)
        return wn_no_memory();
    for (size_t i = 0; i < count; i++)
        tables[i] = (listed_table){manifest->tables[i].number, &manifest->tables[i].tally};
    qsort(tables, count, sizeof *tables, wn_compare_numbers);

    size_t kinds = wn_decode_count(in, 1);
    raise_counters(in, kinds, &manifest->tally);
    for (size_t left = wn_decode_count(in, 1 + kinds); left > 0; left--) {
        uint64_t number = wn_decode_varint(in);
        listed_table *table = bsearch(&number, tables, count, sizeof *tables, wn_compare_numbers);
        raise_counters(in, kinds, table ? table->tally : NULL);
    }
    free(tables);
    return WINNOW_OK;
}

static winnow_status read_stats(winnow_db *db) {
    wn_small_file file;
    winnow_status status =
        wn_small_file_read(&db->dir, wn_file_name(WN_FILE_STATS, 0), WN_MAGIC_STATS, &file);
    wn_decoder *in = &file.body;
    uint64_t published_at = 0;
    if (!status) {
        published_at = wn_decode_varint(in);
        wn_decoder figures = *in;
        wn_report_decode_row(NULL, in);
        size_t size = wn_decoder_left(&figures) - wn_decoder_left(in);
        status = wn_buffer_assign(&db->writer.figures, wn_decode_raw(&figures, size));
    }
    if (!status)
        status = raise_all_counters(in, &db->recovered.manifest);
    if (!status && !in->failed)
        db->writer.published_at = published_at;
    winnow_buffer_free(&file.bytes);
    return status;
}

void wn_look_for_writer(winnow_db *db) {
    enum {
        MOST_READS = 3
    };
    db->writer.pid = wn_lock_writer_pid(&db->dir);
    db->writer.running = db->writer.pid != 0 || wn_lock_has_writer(&db->lock);
    if (!db->writer.running || !wn_lock_stats_are_vouched_for(&db->dir))
        return;
    for (int reads = 1; read_stats(db) == WINNOW_CORRUPT && reads < MOST_READS; reads++)
        wn_sleep(WN_MILLISECOND);
}
