/* Repair salvages what is readable into new files, sets the damaged ones aside, and commits with a
 * new manifest. Before that it removes only damaged filters, so a repair that is cut short can be
 * run again.
 *
 * With a manifest to go by, the tree keeps its shape: a damaged table gives way to a copy of its
 * sound blocks, and the WALs become the newest runs. Without one, all that is found is merged into
 * one run; entries keep their sequence numbers, so the newest wins. */
#include "admin/inspect.h"
#include "admin/salvage.h"
#include "base/report.h"
#include "version/load.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    wn_salvage salvage;
    wn_database_dir *directory; /* the salvage's */
    bool trusts_manifest;       /* it is sound and up to date */
    wn_failure wal_damage;      /* why an open would not take all that the listed WALs hold */
    uint64_t first_new_number;  /* above every old file's; 0 until those are known */
    wn_version *version;        /* what has been salvaged */
    wn_dir side;                /* the folder for damaged files */
    bool committed;             /* or it may be */
} repairer;

static size_t damaged_count(const repairer *self) {
    return self->salvage.damaged.size / sizeof(wn_damaged_file);
}

static bool met_damage(const repairer *self) {
    return damaged_count(self) > 0 || self->salvage.ranges_at_risk > 0;
}

/* ---- The manifest ---- */

/* Sets *sequence to the last write that an open would recover, if it would take the WALs whole. */
static winnow_status check_listed_wals(repairer *self, uint64_t *sequence) {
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
static winnow_status check_up_to_date(repairer *self) {
    const wn_database_dir *directory = self->directory;
    const wn_manifest *manifest = &directory->manifest;
    uint64_t sequence = 0;
    winnow_status status =
        wn_manifest_check_current(&directory->dir, manifest, &directory->listing);
    if (!status)
        status = check_listed_wals(self, &sequence);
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

static winnow_status read_manifest(repairer *self) {
    wn_database_dir *directory = self->directory;
    winnow_status status = wn_manifest_read(&directory->dir, &directory->manifest);
    if (status)
        wn_manifest_deinit(&directory->manifest);
    else
        status = wn_salvage_check_comparator(&self->salvage, directory->manifest.comparator);
    if (!status)
        status = wn_database_dir_list(directory);
    if (!status) {
        (void)wn_options_recall(&directory->options, directory->manifest.options);
        status = wn_inspect_runs(&directory->tables, &directory->manifest);
    }
    if (!status)
        status = check_up_to_date(self);
    self->trusts_manifest = !status;
    if (status != WINNOW_CORRUPT)
        return status;
    wn_salvage_note_risk(&self->salvage, NULL, NULL,
                         "it cannot be told whether files are missing or left over",
                         winnow_error());
    return wn_salvage_note_damage(&self->salvage, WN_FILE_MANIFEST, 0, winnow_error());
}

/* ---- Gathering runs ---- */

static winnow_status add_range_file(repairer *self, uint64_t number, const wn_range_file *listed) {
    const wn_database_dir *directory = self->directory;
    wn_salvage *salvage = &self->salvage;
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
static winnow_status add_wal(repairer *self, uint64_t number) {
    wn_run *run = NULL;
    winnow_status status = wn_salvage_wal(&self->salvage, number, &run);
    if (!run)
        return status;
    wn_version *version = self->version;
    wn_version_append(version, run, 0);
    wn_leveled_run newest = version->runs[version->count - 1];
    memmove(version->runs + 1, version->runs, (version->count - 1) * sizeof *version->runs);
    version->runs[0] = newest;
    return status;
}

static winnow_status add_listed_wals(repairer *self) {
    const wn_manifest *manifest = &self->directory->manifest;
    if (self->wal_damage.status)
        wn_salvage_note_risk(&self->salvage, NULL, NULL, "recent writes to any key may be lost",
                             self->wal_damage.message);
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < manifest->wal_count && met_damage(self) && !status; i++)
        status = add_wal(self, manifest->wals[i].number);
    return status;
}

/* Adds the run that is made of these tables. */
static winnow_status add_tables(repairer *self, const wn_manifest_table *listed, size_t count) {
    wn_table_ref *tables = calloc(count, sizeof *tables);
    if (!tables)
        return wn_no_memory();
    size_t kept = 0;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < count && !status; i++) {
        wn_table *table;
        status = wn_salvage_table(&self->salvage, listed[i].number,
                                  self->trusts_manifest ? &listed[i] : NULL, &table);
        if (!table)
            continue;
        tables[kept++].table = table;
        self->salvage.sequence = wn_max(self->salvage.sequence, table->meta.newest_sequence);
    }
    wn_run *run = NULL;
    if (!status)
        status = wn_run_new(tables, kept, &run);
    wn_version_append(self->version, run, listed[0].level);
    wn_table_refs_free(tables, kept);
    return status;
}

static winnow_status gather_listed(repairer *self) {
    const wn_manifest *manifest = &self->directory->manifest;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < manifest->range_file_count && !status; i++)
        status = add_range_file(self, manifest->range_files[i].number, &manifest->range_files[i]);
    for (size_t first = 0, count; first < manifest->table_count && !status; first += count) {
        count = wn_manifest_run_length(manifest, first);
        status = add_tables(self, &manifest->tables[first], count);
    }
    return status ? status : add_listed_wals(self);
}

static winnow_status merge_runs(repairer *self) {
    const wn_version *pieces = self->version;
    wn_scan scan = {.read_ahead = wn_read_ahead_for(pieces->count), .whole = true};
    wn_iterator *entries = NULL;
    winnow_status status = wn_merge_open(self->directory->tables.order, pieces->count, &entries);
    for (size_t i = 0; i < pieces->count && !status; i++)
        status =
            wn_merge_add_run(entries, pieces->runs[i].run, wn_whole_run(pieces->runs[i].run), scan);
    wn_run *run = NULL;
    wn_version *merged = NULL;
    if (!status)
        status = wn_version_new(1, &merged);
    if (!status)
        status = wn_salvage_rewrite(&self->salvage, entries, true, &run);
    wn_version_append(merged, run, 1);
    wn_iterator_close(entries);
    wn_version_release(self->version);
    self->version = merged;
    return status;
}

static winnow_status gather_found(repairer *self) {
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < self->directory->listing.count && !status; i++) {
        wn_listed_file *file = &self->directory->listing.files[i];
        if (file->type == WN_FILE_TABLE)
            status = add_tables(self, &(wn_manifest_table){.number = file->number}, 1);
        else if (file->type == WN_FILE_WAL)
            status = add_wal(self, file->number);
        else if (file->type == WN_FILE_RANGES && file->ours)
            status = add_range_file(self, file->number, NULL);
        file->named = file->ours;
    }
    return status ? status : merge_runs(self);
}

/* If it meets no damage, the version is the manifest's, and the WALs are left as they are.
 * Afterwards, the files that were salvaged are those `named` in the directory's listing. */
static winnow_status salvage_all(repairer *self) {
    wn_salvage *salvage = &self->salvage;
    const wn_listing *listing = &self->directory->listing;
    const wn_manifest *manifest = &self->directory->manifest;
    winnow_status status = read_manifest(self);
    if (status)
        return status;
    self->first_new_number = wn_max(manifest->next_file_number, 1);
    for (size_t i = 0; i < listing->count; i++) {
        if (listing->files[i].ours)
            self->first_new_number = wn_max(self->first_new_number, listing->files[i].number + 1);
    }
    salvage->next_file_number = self->first_new_number;
    salvage->sequence = manifest->sequence;
    status = wn_version_new(listing->count + manifest->table_count, &self->version);
    if (!status)
        status = self->trusts_manifest ? gather_listed(self) : gather_found(self);
    if (status)
        return status;
    self->version->sequence = salvage->sequence;
    self->version->range_tombstones = wn_range_tombstones_retain(salvage->range_tombstones);
    return wn_version_prune_range_tombstones(self->version, self->directory->tables.order);
}

/* ---- Setting aside, and committing ---- */

/* Each repair has a folder of its own. */
static winnow_status open_side_folder(const wn_dir *dir, wn_name *name, wn_dir *side) {
    int error = EEXIST;
    for (unsigned number = 1; error == EEXIST; number++) {
        (void)snprintf(name->text, sizeof name->text, "set-aside-%u", number);
        error = dir->fs->make_dir(dir->fs, dir->handle, name->text);
    }
    if (error)
        return wn_fail_io(dir, name->text, "create", error);
    char path[PATH_MAX + sizeof name->text];
    (void)snprintf(path, sizeof path, "%s/%s", dir->path, name->text);
    winnow_status status = wn_dir_open(side, dir->fs, path, false);
    return status ? status : wn_dir_restrict_like(side, dir);
}

static void encode_escaped(wn_encoder *out, winnow_slice text) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = wn_bytes(text)[i];
        char shown[sizeof "\\xff"];
        bool plain = byte >= ' ' && byte <= '~' && byte != '\\';
        wn_encode_raw(out, shown,
                      (size_t)snprintf(shown, sizeof shown, plain ? "%c" : "\\x%02x", byte));
    }
}

/* If the repair is cut short after its commit, this is the only record of what may be lost. */
static winnow_status save_report(const wn_dir *side, const winnow_report *report) {
    wn_encoder out = {0};
    for (size_t row = 1; row < winnow_report_rows(report); row++) {
        encode_escaped(&out, winnow_str(winnow_report_kind(report, row)));
        const winnow_value *value;
        for (size_t i = 0; (value = winnow_report_at(report, row, i)) != NULL; i++) {
            wn_encode_raw(&out, "\t", 1);
            encode_escaped(&out, winnow_str(value->name));
            wn_encode_raw(&out, "=", 1);
            encode_escaped(&out, value->bytes);
        }
        wn_encode_raw(&out, "\n", 1);
    }
    wn_name name = {"REPORT"};
    winnow_status status =
        out.status ? out.status : wn_write_draft(side, name, wn_buffer_slice(&out.bytes), true);
    winnow_buffer_free(&out.bytes);
    if (!status)
        status = wn_dir_publish(side, name);
    return status ? status : wn_dir_sync(side);
}

/* Gives each damaged file a second name. It loses the first after the commit. */
static winnow_status set_aside(repairer *self) {
    const wn_damaged_file *damaged = self->salvage.damaged.data;
    winnow_report *findings = self->salvage.findings;
    wn_name folder;
    winnow_status status = open_side_folder(&self->directory->dir, &folder, &self->side);
    for (size_t i = 0; i < damaged_count(self) && !status; i++) {
        wn_name name = damaged[i].file.name;
        char moved_to[2 * sizeof(wn_name)];
        (void)snprintf(moved_to, sizeof moved_to, "%s/%s", folder.text, name.text);
        wn_report_row(findings, "set_aside");
        wn_report_text(findings, "file", name.text);
        wn_report_text(findings, "moved_to", moved_to);
        wn_report_text(findings, "message", damaged[i].why);
        status = wn_share_file(&self->directory->dir, name, &self->side, name);
    }
    return status;
}

/* No manifest names a filter file, so these would otherwise stay in use beside their tables. */
static winnow_status remove_damaged_filters(const repairer *self) {
    const wn_damaged_file *damaged = self->salvage.damaged.data;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < damaged_count(self) && !status; i++) {
        if (damaged[i].file.type == WN_FILE_FILTER)
            status = wn_dir_remove(&self->directory->dir, damaged[i].file.name);
    }
    return status;
}

/* Removes the files that this repair wrote and, once it has committed, those that it salvaged;
 * unless `manifest` names them. What stays behind is found by the next open. */
static void discard_unnamed_files(const repairer *self, const wn_manifest *manifest) {
    const wn_database_dir *directory = self->directory;
    wn_listing now;
    bool listed = wn_manifest_list_files(&directory->dir, manifest, &now) == WINNOW_OK;
    for (size_t i = 0; listed && i < now.count; i++) {
        const wn_listed_file *file = &now.files[i];
        const wn_listed_file *before =
            wn_listing_find(&directory->listing, file->type, file->number);
        bool salvaged = before && before->named && self->committed;
        bool written = file->ours && file->number >= self->first_new_number;
        if (file->number > 0 && !file->named && (salvaged || written))
            wn_dir_discard(&directory->dir, file->name);
    }
    free(now.files);
}

static winnow_status commit(repairer *self) {
    const wn_database_dir *directory = self->directory;
    wn_manifest manifest = {.generation = directory->manifest.generation + 1,
                            .tally = directory->manifest.tally};
    winnow_status status = wn_manifest_set_options(&manifest, &directory->options);
    if (directory->manifest.generation > 0)
        manifest.options = directory->manifest.options;
    if (!status)
        status = wn_version_describe(self->version, &manifest);
    wn_range_tombstones *range_tombstones = self->version->range_tombstones;
    wn_range_files_name(&directory->dir, range_tombstones, &self->salvage.next_file_number,
                        &manifest);
    if (!status)
        status = wn_range_files_write(&directory->dir, range_tombstones, NULL, &manifest);
    manifest.next_file_number = self->salvage.next_file_number;
    if (!status)
        status = wn_manifest_write(&directory->dir, &manifest, &self->committed);
    if (!status) {
        self->committed = true;
        discard_unnamed_files(self, &manifest);
    }
    wn_manifest_deinit(&manifest);
    return status;
}

static winnow_status conclude(repairer *self, winnow_report **out) {
    winnow_report *report = self->salvage.findings;
    self->salvage.findings = NULL;
    wn_report_row(report, "total");
    wn_report_integer(report, "tables", self->version->totals.tables);
    wn_report_integer(report, "entries", self->version->totals.entries);
    wn_report_integer(report, "files_set_aside", damaged_count(self));
    wn_report_integer(report, "ranges_at_risk", self->salvage.ranges_at_risk);
    wn_report_move_to_front(report);
    return wn_report_finish(report, out);
}

static winnow_status repair(repairer *self, winnow_report **report) {
    winnow_status status = wn_database_dir_take_over(self->directory);
    if (status)
        return status == WINNOW_NOT_FOUND ? WINNOW_IO : status;
    status = salvage_all(self);
    bool damaged = met_damage(self);
    if (!status && damaged)
        status = set_aside(self);
    if (!status)
        status = conclude(self, report); /* first: a loss must not be committed and go untold */
    if (!status && damaged)
        status = save_report(&self->side, *report);
    if (!status)
        status = remove_damaged_filters(self);
    if (!status && damaged)
        status = commit(self);
    wn_failure outcome;
    wn_failure_keep(&outcome, status);
    if (status && !self->committed && self->first_new_number > 0)
        discard_unnamed_files(self, &(wn_manifest){0});
    return wn_failure_raise(&outcome);
}

winnow_status winnow_repair(const char *dir, const winnow_options *options,
                            winnow_report **report) {
    repairer self = {.salvage.findings = wn_report_new(), .directory = &self.salvage.directory};
    winnow_report *made = NULL;
    winnow_status status = wn_database_dir_init(self.directory, dir, options);
    if (!status)
        status = repair(&self, &made);
    if (status || !report)
        winnow_report_free(made);
    if (report)
        *report = status ? NULL : made;
    wn_version_release(self.version);
    wn_range_tombstones_release(self.salvage.range_tombstones);
    winnow_buffer_free(&self.salvage.damaged);
    winnow_report_free(self.salvage.findings);
    wn_dir_close(&self.side);
    wn_database_dir_deinit(self.directory);
    return status;
}
