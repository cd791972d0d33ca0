/* Salvaging a whole database. With a manifest to go by, the tree keeps its shape: a damaged table
 * gives way to a copy of its sound blocks, and the WALs become the newest runs. Without one, all
 * that is found is merged into one run; entries keep their sequence numbers, so the newest wins. */
#include "admin/inspect.h"
#include "admin/salvage.h"
#include "base/iterator.h"
#include "memtable/batch.h"
#include "version/load.h"

#include <stdlib.h>

typedef struct {
    wn_salvage *salvage;
    wn_database_dir *directory;
    bool guided;           /* the manifest is sound and up to date */
    wn_failure wal_damage; /* why an open would not take all that the listed WALs hold */
    wn_version *version;
} gatherer;

/* ---- The manifest ---- */

/* Sets *sequence to the last write that an open would recover, if it would take the WALs whole. */
static winnow_status check_listed_wal(gatherer *self, uint64_t *sequence) {
    const wn_dir *dir = &self->directory->dir;
    const wn_manifest *manifest = &self->directory->manifest;
    wn_replay replay;
    winnow_status status = wn_manifest_check_wals(dir, manifest, &replay);
    for (size_t i = 0; i < manifest->wal_count && !status; i++) {
        if (replay.unread[i])
            status = wn_fail_damaged(dir, wn_file_name(WN_FILE_WAL, manifest->wals[i].number),
                                     "part of it is unreadable, as after a power cut");
    }
    *sequence = status ? WN_MAX_SEQUENCE : replay.sequence;
    if (status != WINNOW_CORRUPT)
        return status;
    wn_failure_keep(&self->wal_damage, status);
    return WINNOW_OK;
}

/* A manifest that was restored from an older copy does not name the newer files. Either those hold
 * later writes, or files that it does name are gone. */
static winnow_status check_up_to_date(gatherer *self) {
    const wn_database_dir *directory = self->directory;
    const wn_manifest *manifest = &directory->manifest;
    uint64_t sequence = 0;
    winnow_status status =
        wn_manifest_check_current(&directory->dir, manifest, &directory->listing);
    if (!status)
        status = check_listed_wal(self, &sequence);
    size_t present = 0;
    bool has_newer_files = false;
    bool has_later_writes = false;
    for (size_t i = 0; i < directory->listing.count && !has_later_writes && !status; i++) {
        const wn_listed_file *file = &directory->listing.files[i];
        if (!file->ours || (file->type != WN_FILE_TABLE && file->type != WN_FILE_WAL))
            continue;
        present += file->named;
        has_newer_files |= file->number >= manifest->next_file_number;
        if (file->type == WN_FILE_TABLE && !file->named)
            status = wn_table_holds_writes_after(&directory->tables, file->number, sequence,
                                                 &has_later_writes);
        if (status == WINNOW_CORRUPT)
            status = WINNOW_OK;
    }
    bool names_missing_files = present < manifest->table_count + manifest->wal_count;
    if (!status && (has_later_writes || (has_newer_files && names_missing_files)))
        return wn_fail(WINNOW_CORRUPT, "%s/MANIFEST is older than other files",
                       directory->dir.path);
    return status;
}

static winnow_status read_manifest(gatherer *self) {
    wn_database_dir *directory = self->directory;
    winnow_status status = wn_manifest_read(&directory->dir, &directory->manifest);
    if (status)
        wn_manifest_deinit(&directory->manifest);
    else
        status = wn_database_dir_check_comparator(directory, directory->manifest.comparator);
    if (!status)
        status = wn_database_dir_list(directory);
    if (!status) {
        (void)wn_options_recall(&directory->options, directory->manifest.options);
        status = wn_inspect_runs(&directory->tables, &directory->manifest);
    }
    if (!status)
        status = check_up_to_date(self);
    self->guided = !status;
    if (status != WINNOW_CORRUPT)
        return status;
    wn_salvage_note_risk(self->salvage, NULL, NULL,
                         "it cannot be told whether files are missing or left over",
                         winnow_error());
    return wn_salvage_note_damage(self->salvage, WN_FILE_MANIFEST, 0, winnow_error());
}

/* ---- Gathering runs ---- */

static winnow_status add_ranges(gatherer *self, uint64_t number, const wn_range_file *listed) {
    const wn_database_dir *directory = self->directory;
    wn_salvage *salvage = self->salvage;
    wn_range_tombstones *range_tombstones = NULL;
    winnow_status status = wn_range_file_read(&directory->dir, number, listed, &range_tombstones);
    if (status == WINNOW_CORRUPT) {
        wn_salvage_note_risk(salvage, NULL, NULL, "keys that were deleted by range may be back",
                             winnow_error());
        status = wn_salvage_note_damage(salvage, WN_FILE_RANGES, number, winnow_error());
    } else if (!status) {
        salvage->sequence = wn_max(salvage->sequence, range_tombstones->newest);
        status = wn_range_tombstones_absorb(&salvage->range_tombstones, directory->tables.order,
                                            range_tombstones);
    }
    wn_range_tombstones_release(range_tombstones);
    return status;
}

/* As the newest run. */
static winnow_status add_wal(gatherer *self, uint64_t number) {
    wn_run *run = NULL;
    winnow_status status = wn_salvage_wal(self->salvage, number, &run);
    if (!run)
        return status;
    wn_version *version = self->version;
    wn_version_append(version, run, 0);
    wn_leveled_run newest = version->runs[version->count - 1];
    memmove(version->runs + 1, version->runs, (version->count - 1) * sizeof *version->runs);
    version->runs[0] = newest;
    return status;
}

static winnow_status add_listed_wal(gatherer *self) {
    const wn_manifest *manifest = &self->directory->manifest;
    if (self->wal_damage.status)
        wn_salvage_note_risk(self->salvage, NULL, NULL, "recent writes to any key may be lost",
                             self->wal_damage.message);
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < manifest->wal_count && wn_salvage_met_damage(self->salvage) && !status;
         i++)
        status = add_wal(self, manifest->wals[i].number);
    return status;
}

/* Adds the run that is made of these tables. */
static winnow_status add_tables(gatherer *self, const wn_manifest_table *listed, size_t count) {
    wn_table_ref *tables = calloc(count, sizeof *tables);
    if (!tables)
        return wn_no_memory();
    size_t kept = 0;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < count && !status; i++) {
        wn_table *table;
        status = wn_salvage_table(self->salvage, listed[i].number, self->guided ? &listed[i] : NULL,
                                  &table);
        if (!table)
            continue;
        tables[kept++].table = table;
        self->salvage->sequence = wn_max(self->salvage->sequence, table->meta.newest_sequence);
    }
    wn_run *run = NULL;
    if (!status)
        status = wn_run_new(tables, kept, &run);
    wn_version_append(self->version, run, listed[0].level);
    wn_table_refs_free(tables, kept);
    return status;
}

static winnow_status gather_listed(gatherer *self) {
    const wn_manifest *manifest = &self->directory->manifest;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < manifest->range_file_count && !status; i++)
        status = add_ranges(self, manifest->range_files[i].number, &manifest->range_files[i]);
    for (size_t first = 0, end = 1; end <= manifest->table_count && !status; end++) {
        if (end == manifest->table_count || manifest->tables[end].starts_run) {
            status = add_tables(self, &manifest->tables[first], end - first);
            first = end;
        }
    }
    return status ? status : add_listed_wal(self);
}

static winnow_status merge_runs(gatherer *self) {
    const wn_version *pieces = self->version;
    wn_scan scan = {.read_ahead = wn_read_ahead_for(pieces->count), .whole = true};
    wn_iterator *entries = NULL;
    winnow_status status = wn_merge_open(self->directory->tables.order, pieces->count, &entries);
    for (size_t i = 0; i < pieces->count && !status; i++)
        status =
            wn_merge_add_run(entries, pieces->runs[i].run, wn_whole_run(pieces->runs[i].run), scan);
    wn_run *merged = NULL;
    if (!status)
        status = wn_salvage_rewrite(self->salvage, entries, true, &merged);
    wn_iterator_close(entries);
    wn_version_release(self->version);
    self->version = NULL;
    if (!status)
        status = wn_version_new(1, &self->version);
    if (status)
        wn_run_release(merged);
    else
        wn_version_append(self->version, merged, 1);
    return status;
}

static winnow_status gather_found(gatherer *self) {
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < self->directory->listing.count && !status; i++) {
        wn_listed_file file = self->directory->listing.files[i];
        if (file.type == WN_FILE_TABLE)
            status = add_tables(self, &(wn_manifest_table){.number = file.number}, 1);
        else if (file.type == WN_FILE_WAL)
            status = add_wal(self, file.number);
        else if (file.type == WN_FILE_RANGES && file.ours)
            status = add_ranges(self, file.number, NULL);
        self->directory->listing.files[i].named = self->directory->listing.files[i].ours;
    }
    return status ? status : merge_runs(self);
}

winnow_status wn_salvage_tree(wn_salvage *salvage, wn_version **version) {
    gatherer self = {.salvage = salvage, .directory = salvage->directory};
    const wn_listing *listing = &self.directory->listing;
    const wn_manifest *manifest = &self.directory->manifest;
    winnow_status status = read_manifest(&self);
    if (status)
        return status;
    salvage->first_new_number = wn_max(manifest->next_file_number, 1);
    for (size_t i = 0; i < listing->count; i++) {
        if (listing->files[i].ours)
            salvage->first_new_number =
                wn_max(salvage->first_new_number, listing->files[i].number + 1);
    }
    salvage->next_file_number = salvage->first_new_number;
    salvage->sequence = manifest->sequence;
    status = wn_version_new(listing->count + manifest->table_count, &self.version);
    if (!status)
        status = self.guided ? gather_listed(&self) : gather_found(&self);
    if (!status) {
        self.version->sequence = salvage->sequence;
        self.version->range_tombstones = wn_range_tombstones_retain(salvage->range_tombstones);
        status = wn_version_prune_range_tombstones(self.version, self.directory->tables.order);
    }
    if (status)
        wn_version_release(self.version);
    else
        *version = self.version;
    return status;
}
