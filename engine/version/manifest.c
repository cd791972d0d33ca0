#include "version/manifest.h"

#include "base/entry.h"
#include "wal/reader.h"

#include <stdlib.h>

enum {
    SMALLEST_TABLE_RECORD = 22 + WN_COUNT_KINDS,
    DEEPEST_LEVEL = 1 << 20
};

static void encode_tally(wn_encoder *out, const wn_tally *tally) {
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
    encode_tally(out, &table->tally);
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
    encode_tally(out, &manifest->tally);
    wn_encode_varint(out, manifest->wal_count);
    for (size_t i = 0; i < manifest->wal_count; i++) {
        wn_encode_varint(out, manifest->wals[i].number);
        wn_encode_varint(out, manifest->wals[i].durable_size);
    }
    wn_encode_varint(out, manifest->range_file);
    wn_encode_u64(out, manifest->range_file_checksum);
    wn_encode_varint(out, manifest->table_count);
    for (size_t i = 0; i < manifest->table_count; i++)
        encode_table(out, &manifest->tables[i]);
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
    manifest->range_file = decode_below(in, manifest->next_file_number);
    manifest->range_file_checksum = wn_decode_u64(in);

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
    if (!status && !wn_decoder_done(&file.body))
        status = wn_fail_damaged(dir, name, "it is malformed");
    return status;
}

void wn_manifest_deinit(wn_manifest *manifest) {
    free(manifest->tables);
    winnow_buffer_free(&manifest->bytes);
    *manifest = (wn_manifest){0};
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

static void mark(wn_listing *listing, wn_file_type type, uint64_t number) {
    wn_listed_file *file = wn_listing_find(listing, type, number);
    if (file)
        file->named = true;
}

void wn_manifest_mark_files(const wn_manifest *manifest, wn_listing *listing) {
    for (size_t i = 0; i < listing->count; i++)
        listing->files[i].named = false;
    if (manifest->generation > 0)
        mark(listing, WN_FILE_MANIFEST, 0);
    if (manifest->range_file > 0)
        mark(listing, WN_FILE_RANGES, manifest->range_file);
    for (size_t i = 0; i < manifest->wal_count; i++)
        mark(listing, WN_FILE_WAL, manifest->wals[i].number);
    for (size_t i = 0; i < manifest->table_count; i++) {
        mark(listing, WN_FILE_TABLE, manifest->tables[i].number);
        mark(listing, WN_FILE_FILTER, manifest->tables[i].number);
    }
}

winnow_status wn_manifest_list_files(const wn_dir *dir, const wn_manifest *manifest,
                                     wn_listing *listing) {
    winnow_status status = wn_dir_list(dir, listing);
    wn_manifest_mark_files(manifest, listing);
    return status ? status : wn_listing_identify(dir, listing);
}

/* WINNOW_OK if the WAL starts with a sound record, else WINNOW_NOT_FOUND. */
static winnow_status find_first_record(const wn_dir *dir, uint64_t number) {
    wn_wal_reader reader;
    wn_record record;
    winnow_status status = wn_wal_reader_open(&reader, dir, number);
    if (!status)
        status = wn_wal_read(&reader, &(uint64_t){WN_WAL_START}, &record);
    wn_wal_reader_close(&reader);
    return status == WINNOW_CORRUPT ? WINNOW_NOT_FOUND : status;
}

/* A WAL takes its first record only after a manifest that names it is on the disk. */
winnow_status wn_manifest_check_current(const wn_dir *dir, const wn_manifest *manifest,
                                        const wn_listing *listing) {
    for (size_t i = 0; i < listing->count; i++) {
        const wn_listed_file *file = &listing->files[i];
        if (file->type != WN_FILE_WAL || !file->ours || file->number < manifest->next_file_number)
            continue;
        winnow_status status = find_first_record(dir, file->number);
        if (status == WINNOW_NOT_FOUND)
            continue;
        wn_manifest now = {0}; /* a live writer may have replaced it since it was read */
        if (!status)
            status = wn_manifest_read(dir, &now);
        if (!status && now.generation == manifest->generation)
            status = wn_fail(WINNOW_CORRUPT, "%s/MANIFEST is out of date: %s holds later writes",
                             dir->path, file->name.text);
        wn_manifest_deinit(&now);
        return status;
    }
    return WINNOW_OK;
}
