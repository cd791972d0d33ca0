#include "version/load.h"

#include <errno.h>
#include <stdlib.h>

#define NOT_THE_LISTED_FILE "it is not the file that the manifest names"

static winnow_status write_layer(const wn_dir *dir, wn_range_tombstones *layer) {
    wn_encoder contents = wn_small_file_begin(WN_MAGIC_RANGES);
    wn_range_tombstones_encode(layer, &contents);
    wn_name name = wn_file_name(WN_FILE_RANGES, layer->file.number);
    winnow_status status = wn_small_file_write(dir, name, &contents, true, &layer->file.checksum);
    return status ? status : wn_dir_publish(dir, name);
}

void wn_range_files_name(const wn_dir *dir, wn_range_tombstones *range_tombstones,
                         _Atomic uint64_t *next_file_number, wn_manifest *manifest) {
    manifest->range_file_count = range_tombstones ? range_tombstones->depth : 0;
    manifest->range_files[0] = (wn_range_file){0};
    for (wn_range_tombstones *layer = range_tombstones; layer; layer = layer->older) {
        if (layer->file.number == 0)
            layer->file.number = wn_dir_take_number(dir, WN_FILE_RANGES, next_file_number);
        manifest->range_files[layer->depth - 1] = layer->file;
    }
}

winnow_status wn_range_files_write(const wn_dir *dir, wn_range_tombstones *range_tombstones,
                                   const wn_range_tombstones *stored, wn_manifest *manifest) {
    winnow_status status = WINNOW_OK;
    for (wn_range_tombstones *layer = range_tombstones;
         layer && !status && !wn_range_tombstones_has(stored, layer); layer = layer->older) {
        status = write_layer(dir, layer);
        manifest->range_files[layer->depth - 1] = layer->file;
    }
    return status;
}

winnow_status wn_range_file_read(const wn_dir *dir, uint64_t number, const wn_range_file *listed,
                                 wn_range_tombstones **layer) {
    wn_name name = wn_file_name(WN_FILE_RANGES, number);
    wn_range_tombstones *decoded = NULL;
    wn_small_file file;
    winnow_status status = wn_small_file_read(dir, name, WN_MAGIC_RANGES, &file);
    if (!status)
        status = wn_range_tombstones_decode(&file.body, &decoded);
    if (!status && !wn_decoder_done(&file.body))
        status = wn_fail_damaged(dir, name, "it is malformed");
    if (!status && listed && !wn_checksum_matches(listed->checksum, file.checksum))
        status = wn_fail_damaged(dir, name, NOT_THE_LISTED_FILE);
    winnow_buffer_free(&file.bytes);
    if (status) {
        wn_range_tombstones_release(decoded);
        return status;
    }
    decoded->file = (wn_range_file){number, file.checksum};
    *layer = decoded;
    return WINNOW_OK;
}

winnow_status wn_table_match_manifest(wn_table *table, const wn_manifest_table *listed) {
    if (table->meta.size != listed->size ||
        !wn_checksum_matches(listed->digest, table->meta.digest))
        return wn_fail_damaged(table->env->dir, table->file.file.name, NOT_THE_LISTED_FILE);
    wn_counters_add(&table->stats.counters, 0, &listed->tally);
    atomic_init(&table->stats.probe_weight, listed->probe_weight);
    table->stats.weighed_probes = wn_tally_absent(&listed->tally);
    return WINNOW_OK;
}

static winnow_status load_filter(wn_table_ref *ref, wn_filter_room *room) {
    if (room->wanted.kind == WINNOW_FILTER_NONE && room->wanted.range_bits == 0)
        return WINNOW_OK;
    winnow_status status = wn_filter_load(ref->table, &ref->filter);
    wn_filter_keep_wanted(&ref->filter, room->wanted);
    if (wn_filter_memory(ref->filter) > room->bytes) {
        wn_filter_release(ref->filter);
        ref->filter = NULL;
        room->ran_out = true;
    }
    room->bytes -= wn_filter_memory(ref->filter);
    if (status == WINNOW_NO_MEMORY)
        return status;
    if (status && wn_error_cause() != ENOENT)
        wn_log_failure(&ref->table->env->logger, status);
    return WINNOW_OK;
}

static winnow_status load_run(const wn_table_env *env, wn_manifest_table *listed, size_t count,
                              wn_filter_room *filter_room, wn_run **run) {
    wn_table_ref *tables = calloc(count, sizeof *tables);
    if (!tables)
        return wn_no_memory();
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < count && !status; i++) {
        status = wn_table_open(env, listed[i].number, &tables[i].table);
        if (!status)
            status = wn_table_match_manifest(tables[i].table, &listed[i]);
        if (!status)
            status = load_filter(&tables[i], filter_room);
        listed[i].open = tables[i].table;
    }
    if (!status)
        status = wn_run_new(tables, count, run);
    wn_table_refs_free(tables, count);
    return status;
}

winnow_status wn_version_load(const wn_table_env *env, wn_manifest *manifest,
                              wn_filter_room *filter_room, wn_version **version) {
    wn_version *loaded;
    winnow_status status = wn_version_new(manifest->table_count, &loaded);
    if (status)
        return status;
    loaded->sequence = manifest->sequence;
    for (size_t i = 0; i < manifest->range_file_count && !status; i++) {
        const wn_range_file *listed = &manifest->range_files[i];
        wn_range_tombstones *layer = NULL;
        status = wn_range_file_read(env->dir, listed->number, listed, &layer);
        if (!status)
            wn_range_tombstones_stack(&loaded->range_tombstones, layer);
    }
    for (size_t first = 0, count; first < manifest->table_count && !status; first += count) {
        count = wn_manifest_run_length(manifest, first);
        wn_run *run = NULL;
        status = load_run(env, &manifest->tables[first], count, filter_room, &run);
        wn_version_append(loaded, run, manifest->tables[first].level);
    }
    if (status)
        wn_version_release(loaded);
    else
        *version = loaded;
    return status;
}

winnow_status wn_version_describe(const wn_version *version, wn_manifest *manifest) {
    manifest->sequence = version->sequence;
    manifest->table_count = 0;
    manifest->tables = malloc((version->totals.tables + 1) * sizeof *manifest->tables);
    if (!manifest->tables)
        return wn_no_memory();
    for (wn_table_walk at = {0}; wn_version_next_table(version, &at);) {
        wn_table *table = at.ref.table;
        manifest->tables[manifest->table_count++] = (wn_manifest_table){
            .number = table->meta.number,
            .size = table->meta.size,
            .digest = table->meta.digest,
            .level = version->runs[at.run].level,
            .starts_run = at.index == 0,
            .smallest = table->meta.smallest,
            .largest = table->meta.largest,
            .tally = wn_counters_read(&table->stats.counters),
            .probe_weight = atomic_load_explicit(&table->stats.probe_weight, memory_order_relaxed),
            .open = table,
        };
    }
    return WINNOW_OK;
}

winnow_status wn_table_holds_writes_after(const wn_table_env *env, uint64_t number,
                                          uint64_t sequence, bool *later) {
    wn_table *table = NULL;
    winnow_status status = wn_table_open(env, number, &table);
    *later = table && table->meta.newest_sequence > sequence;
    wn_table_release(table);
    return status;
}
