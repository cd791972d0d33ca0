#include "tree/load.h"

#include <errno.h>
#include <stdlib.h>

#define NOT_THE_LISTED_FILE "it is not the file that the manifest names"

winnow_status wn_ranges_file_write(const wn_dir *dir, uint64_t number, const wn_ranges *flat,
                                   uint64_t *checksum) {
    wn_encoder contents = wn_sealed_begin(WN_MAGIC_RANGES);
    wn_ranges_encode(flat, &contents);
    wn_name name = wn_file_name(WN_FILE_RANGES, number);
    winnow_status status = wn_sealed_write(dir, name, &contents, true, checksum);
    return status ? status : wn_dir_publish(dir, name);
}

winnow_status wn_ranges_file_read(const wn_dir *dir, uint64_t number, wn_ranges **flat,
                                  uint64_t *checksum) {
    wn_name name = wn_file_name(WN_FILE_RANGES, number);
    wn_ranges *decoded = NULL;
    wn_sealed file;
    winnow_status status = wn_sealed_read(dir, name, WN_MAGIC_RANGES, &file);
    if (!status)
        status = wn_ranges_decode(&file.body, &decoded);
    if (!status && !wn_decoder_done(&file.body))
        status = wn_fail_damaged(dir, name, "it is malformed");
    winnow_buffer_free(&file.bytes);
    *checksum = file.checksum;
    if (status)
        wn_ranges_release(decoded);
    else
        *flat = decoded;
    return status;
}

winnow_status wn_listed_table_open(const wn_table_env *env, const wn_manifest_table *listed,
                                   wn_table **table) {
    wn_table *opened;
    winnow_status status = wn_table_open(env, listed->number, &opened);
    if (status)
        return status;
    if (opened->size != listed->size || !wn_checksum_matches(listed->digest, opened->digest)) {
        status = wn_fail_damaged(env->dir, opened->file.file.name, NOT_THE_LISTED_FILE);
        wn_table_release(opened);
        return status;
    }
    wn_counters_add(&opened->counters, 0, &listed->tally);
    atomic_init(&opened->heat, listed->heat);
    opened->heated_probes = wn_tally_absent(&listed->tally);
    *table = opened;
    return WINNOW_OK;
}

static winnow_status load_filter(wn_member *member, wn_filter_room *room) {
    winnow_status status =
        room->wanted ? wn_filter_load(member->table, &member->filter) : WINNOW_OK;
    if (wn_filter_bytes(member->filter) > room->bytes) {
        wn_filter_release(member->filter);
        member->filter = NULL;
        room->ran_out = true;
    }
    room->bytes -= wn_filter_bytes(member->filter);
    if (status == WINNOW_NO_MEMORY)
        return status;
    if (status && wn_error_cause() != ENOENT)
        wn_log_failure(&member->table->env->logger, status);
    return WINNOW_OK;
}

static winnow_status load_run(const wn_table_env *env, const wn_manifest_table *listed,
                              size_t count, wn_filter_room *filter_room, wn_run **run) {
    wn_member *members = calloc(count, sizeof *members);
    if (!members)
        return wn_no_memory();
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < count && !status; i++) {
        status = wn_listed_table_open(env, &listed[i], &members[i].table);
        if (!status)
            status = load_filter(&members[i], filter_room);
    }
    if (!status)
        status = wn_run_splice(NULL, (wn_span){0}, members, count, run);
    for (size_t i = 0; i < count; i++) {
        wn_filter_release(members[i].filter);
        wn_table_release(members[i].table);
    }
    free(members);
    return status;
}

winnow_status wn_listed_ranges_read(const wn_dir *dir, const wn_manifest *manifest,
                                    wn_ranges **flat) {
    uint64_t checksum;
    winnow_status status = wn_ranges_file_read(dir, manifest->ranges_number, flat, &checksum);
    if (!status && !wn_checksum_matches(manifest->ranges_checksum, checksum))
        return wn_fail_damaged(dir, wn_file_name(WN_FILE_RANGES, manifest->ranges_number),
                               NOT_THE_LISTED_FILE);
    return status;
}

winnow_status wn_version_load(const wn_table_env *env, const wn_manifest *manifest,
                              wn_filter_room *filter_room, wn_version **version) {
    wn_version *loaded;
    winnow_status status = wn_version_new(manifest->table_count, &loaded);
    if (status)
        return status;
    loaded->sequence = manifest->sequence;
    if (manifest->ranges_number > 0)
        status = wn_listed_ranges_read(env->dir, manifest, &loaded->ranges);
    for (size_t first = 0, end = 1; end <= manifest->table_count && !status; end++) {
        if (end < manifest->table_count && !manifest->tables[end].starts_run)
            continue;
        wn_run *run = NULL;
        status = load_run(env, &manifest->tables[first], end - first, filter_room, &run);
        wn_version_append(loaded, run, manifest->tables[first].level);
        first = end;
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
    for (size_t r = 0; r < version->count; r++) {
        const wn_run *run = version->runs[r].run;
        for (size_t i = 0; i < run->count; i++) {
            const wn_table *table = run->members[i].table;
            manifest->tables[manifest->table_count++] = (wn_manifest_table){
                .number = table->number,
                .size = table->size,
                .digest = table->digest,
                .level = version->runs[r].level,
                .starts_run = i == 0,
                .smallest = table->properties.smallest,
                .largest = table->properties.largest,
                .tally = wn_counters_read(&table->counters),
                .heat = atomic_load_explicit(&table->heat, memory_order_relaxed),
            };
        }
    }
    return WINNOW_OK;
}

winnow_status wn_table_holds_writes_after(const wn_table_env *env, uint64_t number,
                                          uint64_t sequence, bool *later) {
    wn_table *table = NULL;
    winnow_status status = wn_table_open(env, number, &table);
    *later = table && table->properties.newest_sequence > sequence;
    wn_table_release(table);
    return status;
}
