#include "version/manifest.h"

#include "memtable/batch.h"
#include "os/thread.h"

#include <stdlib.h>

enum {
    SMALLEST_TABLE_RECORD = 22 + WN_COUNT_KINDS,
    DEEPEST_LEVEL = 1 << 20,
    RANGE_FILE_FIELD = 1 /* each one after the first */
};

void wn_encode_tally(wn_encoder *out, const wn_tally *tally) {
    for (wn_count count = 0; count < WN_COUNT_KINDS; count++)
        wn_encode_varint(out, tally->of[count]);
}

static void decode_tally(wn_decoder *in, wn_tally *tally) {
    for (wn_count count = 0; count < WN_COUNT_KINDS; count++)
        tally->of[count] = wn_decode_varint(in);
}

static uint64_t decode_below(wn_decoder *in, uint64_t limit) {
    uint64_t value = wn_decode_varint(in);
    wn_decoder_require(in, value < limit);
    return in->failed ? 0 : value;
}

static void encode_table(wn_encoder *out, const wn_manifest_table *table) {
    wn_encode_varint(out, table->number);
    wn_encode_varint(out, table->size);
    wn_encode_u64(out, table->digest);
    wn_encode_varint(out, table->level);
    wn_encode_varint(out, table->starts_run);
    wn_encode_string(out, table->smallest);
    wn_encode_string(out, table->largest);
    wn_encode_tally(out, &table->tally);
    wn_encode_real(out, table->probe_weight);
}

static void decode_table(wn_decoder *in, uint64_t next_file_number, wn_manifest_table *table) {
    table->number = decode_below(in, next_file_number);
    table->size = wn_decode_varint(in);
    table->digest = wn_decode_u64(in);
    table->level = (uint32_t)decode_below(in, DEEPEST_LEVEL);
    table->starts_run = decode_below(in, 2);
    table->smallest = wn_decode_string(in, WINNOW_MAX_KEY_SIZE);
    table->largest = wn_decode_string(in, WINNOW_MAX_KEY_SIZE);
    decode_tally(in, &table->tally);
    table->probe_weight = wn_decode_real(in);
}

static void encode(wn_encoder *out, const wn_manifest *manifest) {
    wn_encode_varint(out, manifest->generation);
    wn_encode_varint(out, manifest->next_file_number);
    wn_encode_varint(out, manifest->sequence);
    wn_encode_u64(out, manifest->written_at);
    wn_encode_string(out, manifest->comparator);
    wn_encode_string(out, manifest->options);
    wn_encode_tally(out, &manifest->tally);
    wn_encode_varint(out, manifest->wal_count);
    for (size_t i = 0; i < manifest->wal_count; i++) {
        wn_encode_varint(out, manifest->wals[i].number);
        wn_encode_varint(out, manifest->wals[i].durable_size);
    }
    const wn_range_file *range_files = manifest->range_files;
    wn_encode_varint(out, range_files[0].number);
    wn_encode_u64(out, range_files[0].checksum);
    wn_encode_varint(out, manifest->table_count);
    for (size_t i = 0; i < manifest->table_count; i++)
        encode_table(out, &manifest->tables[i]);
    for (size_t i = 1; i < manifest->range_file_count; i++)
        wn_encode_field(out, RANGE_FILE_FIELD, range_files[i].number, range_files[i].checksum);
}

/* Returns the tag of a field that must be understood and is not, or 0. */
static uint64_t decode_fields(wn_decoder *in, wn_manifest *manifest) {
    uint64_t unknown = 0;
    for (wn_range_file file;
         wn_decode_field(in, RANGE_FILE_FIELD, &file.number, &file.checksum, &unknown);) {
        wn_decoder_require(in, file.number > 0 && file.number < manifest->next_file_number &&
                                   manifest->range_file_count > 0 &&
                                   manifest->range_file_count < WN_MOST_LAYERS);
        if (!in->failed)
            manifest->range_files[manifest->range_file_count++] = file;
    }
    return unknown;
}

static winnow_status decode(wn_decoder *in, wn_manifest *manifest) {
    manifest->generation = decode_below(in, WN_MAX_FILE_NUMBER);
    wn_decoder_require(in, manifest->generation > 0);
    manifest->next_file_number = decode_below(in, WN_MAX_FILE_NUMBER);
    manifest->sequence = decode_below(in, WN_MAX_SEQUENCE / 2);
    manifest->written_at = wn_decode_u64(in);
    manifest->comparator = wn_decode_string(in, WN_MAX_COMPARATOR_NAME);
    manifest->options = wn_decode_string(in, SIZE_MAX);
    decode_tally(in, &manifest->tally);
    manifest->wal_count = decode_below(in, WN_LIVE_WALS + 1);
    for (size_t i = 0; i < manifest->wal_count; i++) {
        manifest->wals[i].number = decode_below(in, manifest->next_file_number);
        manifest->wals[i].durable_size = wn_decode_varint(in);
    }
    manifest->range_files[0].number = decode_below(in, manifest->next_file_number);
    manifest->range_files[0].checksum = wn_decode_u64(in);
    manifest->range_file_count = manifest->range_files[0].number > 0;

    size_t count = wn_decode_count(in, SMALLEST_TABLE_RECORD);
    manifest->tables = calloc(count + 1, sizeof *manifest->tables);
    if (!manifest->tables)
        return wn_no_memory();
    manifest->table_count = count;
    for (size_t i = 0; i < count; i++) {
        wn_manifest_table *table = &manifest->tables[i];
        decode_table(in, manifest->next_file_number, table);
        wn_decoder_require(in, i == 0 ? table->starts_run : table->level >= table[-1].level);
    }
    return WINNOW_OK;
}

winnow_status wn_manifest_read(const wn_dir *dir, wn_manifest *manifest) {
    wn_name name = wn_file_name(WN_FILE_MANIFEST, 0);
    wn_small_file file;
    winnow_status status = wn_small_file_read(dir, name, WN_MAGIC_MANIFEST, &file);
    *manifest = (wn_manifest){.bytes = file.bytes};
    if (!status)
        status = decode(&file.body, manifest);
    if (status)
        return status;
    uint64_t unknown = decode_fields(&file.body, manifest);
    if (!wn_decoder_done(&file.body))
        return wn_fail_damaged(dir, name, "it is malformed");
    return unknown ? wn_fail_unknown_field(dir, name, unknown) : WINNOW_OK;
}

void wn_manifest_deinit(wn_manifest *manifest) {
    free(manifest->tables);
    winnow_buffer_free(&manifest->bytes);
    *manifest = (wn_manifest){0};
}

winnow_status wn_manifest_set_options(wn_manifest *manifest, const winnow_options *options) {
    wn_encoder kept = {0};
    wn_options_encode_kept(options, &kept);
    manifest->bytes = kept.bytes;
    manifest->options = wn_buffer_slice(&kept.bytes);
    manifest->comparator = winnow_str(options->config.order.name);
    manifest->written_at = wn_unix_time();
    return kept.status;
}

winnow_status wn_manifest_write(const wn_dir *dir, const wn_manifest *manifest, bool *in_doubt) {
    wn_name name = wn_file_name(WN_FILE_MANIFEST, 0);
    *in_doubt = false;
    /* The new files' names must reach the disk before a manifest that needs them can. */
    winnow_status status = wn_dir_sync(dir);
    if (status)
        return status;
    wn_encoder contents = wn_small_file_begin(WN_MAGIC_MANIFEST);
    encode(&contents, manifest);
    status = wn_small_file_write(dir, name, &contents, true, NULL);
    if (status)
        return status;
    status = wn_dir_publish(dir, name);
    if (!status)
        status = wn_dir_sync(dir);
    *in_doubt = status != WINNOW_OK;
    return status;
}

winnow_status wn_manifest_check_wals(const wn_dir *dir, const wn_manifest *manifest,
                                     wn_replay *replay) {
    return wn_wal_replay(dir, manifest->wals, manifest->wal_count, manifest->sequence,
                         wn_batch_count, NULL, replay);
}

size_t wn_manifest_run_length(const wn_manifest *manifest, size_t first) {
    size_t end = first + 1;
    while (end < manifest->table_count && !manifest->tables[end].starts_run)
        end++;
    return end - first;
}

bool wn_manifest_file(const wn_manifest *manifest, size_t index, wn_live_file *file) {
    size_t first_table = manifest->wal_count + manifest->range_file_count;
    if (index < manifest->wal_count) {
        *file = (wn_live_file){manifest->wals[index].number, WN_FILE_WAL, NULL};
    } else if (index < first_table) {
        *file = (wn_live_file){manifest->range_files[index - manifest->wal_count].number,
                               WN_FILE_RANGES, NULL};
    } else if (index < first_table + manifest->table_count) {
        const wn_manifest_table *table = &manifest->tables[index - first_table];
        *file = (wn_live_file){table->number, WN_FILE_TABLE, table->open};
    }
    return index < first_table + manifest->table_count;
}
