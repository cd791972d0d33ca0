/* Repair salvages what is readable into new files, sets the damaged ones aside, and commits with a
 * new manifest. Before that it removes only damaged filters, so a repair that is cut short can be
 * run again. */
#include "admin/salvage.h"
#include "base/report.h"
#include "version/load.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    wn_database_dir directory;
    wn_salvage salvage;
    wn_dir side; /* the folder for damaged files */
    wn_version *version;
    bool committed; /* or it may be */
} repairer;

/* Each repair has a folder of its own. */
static winnow_status open_side_folder(const wn_dir *dir, wn_name *name, wn_dir *side) {
    int error = EEXIST;
    for (unsigned number = 1; error == EEXIST; number++) {
        (void)snprintf(name->text, sizeof name->text, "set-aside-%u", number);
        error = dir->fs->make_dir(dir->fs, dir->handle, name->text);
    }
    if (error)
        return wn_fail_io(dir, name->text, "create", error);
    size_t size = strlen(dir->path) + 1 + sizeof name->text;
    char *path = malloc(size);
    if (!path)
        return wn_no_memory();
    (void)snprintf(path, size, "%s/%s", dir->path, name->text);
    winnow_status status = wn_dir_open(side, dir->fs, path, false);
    free(path);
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
    winnow_status status = open_side_folder(&self->directory.dir, &folder, &self->side);
    for (size_t i = 0; i < wn_salvage_damaged_count(&self->salvage) && !status; i++) {
        wn_name name = damaged[i].file.name;
        char moved_to[2 * sizeof(wn_name)];
        (void)snprintf(moved_to, sizeof moved_to, "%s/%s", folder.text, name.text);
        wn_report_row(findings, "set_aside");
        wn_report_text(findings, "file", name.text);
        wn_report_text(findings, "moved_to", moved_to);
        wn_report_text(findings, "message", damaged[i].why);
        status = wn_share_file(&self->directory.dir, name, &self->side, name);
    }
    return status;
}

/* Their tables stay, so no manifest gets rid of them. */
static winnow_status remove_damaged_filters(const repairer *self) {
    const wn_damaged_file *damaged = self->salvage.damaged.data;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < wn_salvage_damaged_count(&self->salvage) && !status; i++) {
        if (damaged[i].file.type == WN_FILE_FILTER)
            status = wn_dir_remove(&self->directory.dir, damaged[i].file.name);
    }
    return status;
}

/* Removes the files that this repair wrote and, once it has committed, those that it salvaged;
 * unless `manifest` names them. What stays behind is found by the next open. */
static void discard_unnamed_files(const repairer *self, const wn_manifest *manifest) {
    const wn_database_dir *directory = &self->directory;
    wn_listing now;
    bool listed = wn_manifest_list_files(&directory->dir, manifest, &now) == WINNOW_OK;
    for (size_t i = 0; listed && i < now.count; i++) {
        const wn_listed_file *file = &now.files[i];
        const wn_listed_file *before =
            wn_listing_find(&directory->listing, file->type, file->number);
        bool salvaged = before && before->named && self->committed;
        bool written = file->ours && file->number >= self->salvage.first_new_number;
        if (file->number > 0 && !file->named && (salvaged || written))
            wn_dir_discard(&directory->dir, file->name);
    }
    free(now.files);
}

static winnow_status commit(repairer *self) {
    const wn_database_dir *directory = &self->directory;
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
    winnow_report *report = wn_report_new();
    wn_report_row(report, "total");
    wn_report_integer(report, "tables", self->version->totals.tables);
    wn_report_integer(report, "entries", self->version->totals.entries);
    wn_report_integer(report, "files_set_aside", wn_salvage_damaged_count(&self->salvage));
    wn_report_integer(report, "ranges_at_risk", self->salvage.ranges_at_risk);
    winnow_report *findings = self->salvage.findings;
    self->salvage.findings = NULL;
    return wn_report_conclude(report, findings, out);
}

static winnow_status repair(repairer *self, winnow_report **report) {
    winnow_status status = wn_database_dir_take_over(&self->directory);
    if (status)
        return status == WINNOW_NOT_FOUND ? WINNOW_IO : status;
    status = wn_salvage_tree(&self->salvage, &self->version);
    bool damaged = wn_salvage_met_damage(&self->salvage);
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
    if (status && !self->committed && self->salvage.first_new_number > 0)
        discard_unnamed_files(self, &(wn_manifest){0});
    return wn_failure_raise(&outcome);
}

winnow_status winnow_repair(const char *dir, const winnow_options *options,
                            winnow_report **report) {
    repairer self = {.salvage = {.directory = &self.directory, .findings = wn_report_new()}};
    winnow_report *made = NULL;
    winnow_status status = wn_database_dir_init(&self.directory, dir, options);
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
    wn_database_dir_deinit(&self.directory);
    return status;
}
