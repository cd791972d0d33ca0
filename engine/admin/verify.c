/* Verify pins a manifest as a reader does, and reads every byte of the files that it names. Damage
 * becomes a row of the report and the check goes on; any other failure ends it. */
#include "admin/database_dir.h"
#include "admin/inspect.h"
#include "base/report.h"
#include "version/load.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct {
    wn_database_dir directory;

    winnow_report *findings;
    wn_failure first_problem;
    uint64_t files, tables, entries, bytes, problems;
    bool order_skipped;
} verifier;

static void add_finding(verifier *self, const char *kind, wn_name file, const char *message) {
    wn_report_row(self->findings, kind);
    wn_report_text(self->findings, "file", file.text);
    wn_report_text(self->findings, "message", message);
}

/* Turns damage into a problem, and passes any other status on. */
static winnow_status record(verifier *self, wn_name file, winnow_status status) {
    if (status != WINNOW_CORRUPT)
        return status;
    if (self->problems++ == 0)
        wn_failure_keep(&self->first_problem, status);
    add_finding(self, "problem", file, winnow_error());
    return WINNOW_OK;
}

/* Counts a file, if it is there. Whoever reads it next says if it is not. */
static winnow_status count_file(verifier *self, wn_name name) {
    wn_file file;
    uint64_t size = 0;
    winnow_status status = wn_file_open(&file, &self->directory.dir, name, WN_OPEN_READ);
    if (!status)
        status = wn_file_size(&file, &size);
    wn_file_close(&file);
    self->files += !status;
    self->bytes += size;
    return status == WINNOW_CORRUPT ? WINNOW_OK : status;
}

/* ---- Tables and their filters ---- */

/* A filter that will not be used is no damage. One that would hide a key is. */
static winnow_status check_contents(verifier *self, wn_table *table) {
    wn_name name = wn_file_name(WN_FILE_FILTER, table->meta.number);
    wn_filter *filter = NULL;
    winnow_status status = count_file(self, name);
    if (!status)
        status = wn_filter_load(table, &filter);
    if (status == WINNOW_NO_MEMORY)
        return status;
    if (status && wn_options_filter_policy(&self->directory.options).average.bits_per_key > 0) {
        char message[WN_MESSAGE_SIZE + 64];
        (void)snprintf(message, sizeof message, "%s; filters are rebuilt as needed",
                       winnow_error());
        add_finding(self, "note", name, message);
    }
    bool hides_key;
    status = wn_inspect_table(table, table->env->unordered ? NULL : filter, &hides_key);
    wn_filter_release(filter);
    if (status || !hides_key)
        return status;
    return record(self, name, wn_fail_hiding_filter(table));
}

/* `listed` is NULL when there is no manifest. */
static winnow_status check_table(verifier *self, uint64_t number, const wn_manifest_table *listed) {
    wn_table_env *env = &self->directory.tables;
    wn_name name = wn_file_name(WN_FILE_TABLE, number);
    wn_table *table = NULL;
    self->tables++;
    winnow_status status = count_file(self, name);
    if (!status)
        status = wn_table_open(env, number, &table);
    if (!status && listed)
        status = wn_table_match_manifest(table, listed);
    if (status) {
        wn_table_release(table);
        return record(self, name, status);
    }
    env->unordered = !wn_same_bytes(table->meta.comparator, winnow_str(env->order->name));
    self->order_skipped |= env->unordered;
    self->entries += table->meta.entries;
    status = check_contents(self, table);
    if (!status && listed && table->meta.newest_sequence > self->directory.manifest.sequence)
        status =
            wn_fail_damaged(env->dir, name, "it holds writes that are newer than the manifest");
    wn_table_release(table);
    return record(self, name, status);
}

/* ---- The other files ---- */

static winnow_status check_range_file(verifier *self, uint64_t number,
                                      const wn_range_file *listed) {
    const wn_database_dir *directory = &self->directory;
    wn_name name = wn_file_name(WN_FILE_RANGES, number);
    wn_range_tombstones *range_tombstones = NULL;
    winnow_status status = count_file(self, name);
    if (!status)
        status = wn_range_file_read(&directory->dir, number, listed, &range_tombstones);
    wn_range_tombstones_release(range_tombstones);
    return record(self, name, status);
}

static winnow_status check_wal_header(verifier *self, uint64_t number) {
    wn_name name = wn_file_name(WN_FILE_WAL, number);
    wn_wal_reader reader = {0};
    winnow_status status = count_file(self, name);
    if (!status)
        status = wn_wal_reader_open(&reader, &self->directory.dir, number);
    wn_wal_reader_close(&reader);
    return record(self, name, status);
}

static winnow_status check_wal(verifier *self) {
    const wn_manifest *manifest = &self->directory.manifest;
    uint64_t earlier_problems = self->problems;
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < manifest->wal_count && !status; i++)
        status = check_wal_header(self, manifest->wals[i].number);
    if (status || self->problems > earlier_problems)
        return status;
    wn_replay replay;
    status = wn_manifest_check_wals(&self->directory.dir, manifest, &replay);
    for (size_t i = 0; i < manifest->wal_count && status == WINNOW_CORRUPT; i++) {
        if (replay.suspect[i])
            (void)record(self, wn_file_name(WN_FILE_WAL, manifest->wals[i].number), status);
    }
    for (size_t i = 0; i < manifest->wal_count && !status; i++) {
        if (replay.unread[i] && !wn_lock_has_writer(&self->directory.lock))
            add_finding(self, "note", wn_file_name(WN_FILE_WAL, manifest->wals[i].number),
                        "part of it is unreadable, as after a power cut: an open stops there and "
                        "sets it aside, and a repair keeps any later writes too");
    }
    return self->problems > earlier_problems ? WINNOW_OK : status;
}

/* ---- The whole ---- */

static winnow_status check_against_manifest(verifier *self) {
    wn_database_dir *directory = &self->directory;
    const wn_manifest *manifest = &directory->manifest;
    (void)wn_options_recall(&directory->options, manifest->options); /* only notes depend on them */
    directory->tables.unordered =
        !wn_same_bytes(manifest->comparator, winnow_str(directory->options.config.order.name));
    self->order_skipped = directory->tables.unordered;
    winnow_status status = record(self, wn_file_name(WN_FILE_MANIFEST, 0),
                                  wn_inspect_runs(&directory->tables, manifest));
    if (!status)
        status = check_wal(self);
    for (size_t i = 0; i < manifest->range_file_count && !status; i++)
        status = check_range_file(self, manifest->range_files[i].number, &manifest->range_files[i]);
    for (size_t i = 0; i < manifest->table_count && !status; i++)
        status = check_table(self, manifest->tables[i].number, &manifest->tables[i]);
    for (size_t i = 0; i < directory->listing.count; i++) {
        wn_listed_file file = directory->listing.files[i];
        if (file.ours && !file.named && (file.number > 0 || file.type == WN_FILE_DRAFT))
            add_finding(self, "note", file.name,
                        "the manifest does not name it: it is unfinished or no longer needed");
        if (file.type == WN_FILE_SET_ASIDE)
            add_finding(self, "note", file.name, "an open set it aside: it may hold lost writes");
    }
    return status;
}

static winnow_status check_each_alone(verifier *self) {
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < self->directory.listing.count && !status; i++) {
        wn_listed_file file = self->directory.listing.files[i];
        if (file.type == WN_FILE_TABLE)
            status = check_table(self, file.number, NULL);
        else if (file.type == WN_FILE_RANGES)
            status = check_range_file(self, file.number, NULL);
        else if (file.type == WN_FILE_WAL)
            status = check_wal_header(self, file.number);
    }
    return status;
}

static winnow_status check_all(verifier *self) {
    wn_database_dir *directory = &self->directory;
    wn_name name = wn_file_name(WN_FILE_MANIFEST, 0);
    winnow_status status = wn_pin_manifest(&directory->dir, &directory->lock, &directory->manifest);
    bool has_manifest = !status;
    status = record(self, name, status);
    if (!status)
        status = count_file(self, name);
    if (!status)
        status = wn_database_dir_list(directory);
    if (status)
        return status;
    return has_manifest ? check_against_manifest(self) : check_each_alone(self);
}

static winnow_status conclude(verifier *self, winnow_report **out) {
    winnow_report *report = self->findings;
    wn_report_row(report, "total");
    wn_report_integer(report, "files", self->files);
    wn_report_integer(report, "tables", self->tables);
    wn_report_integer(report, "entries", self->entries);
    wn_report_integer(report, "bytes", self->bytes);
    wn_report_integer(report, "problems", self->problems);
    wn_report_integer(report, "order_checked", !self->order_skipped);
    wn_report_move_to_front(report);
    winnow_status status = wn_report_finish(report, out);
    if (status || self->problems <= 1)
        return status ? status : wn_failure_raise(&self->first_problem);
    return wn_fail(WINNOW_CORRUPT, "%s (the first of %" PRIu64 " problems)",
                   self->first_problem.message, self->problems);
}

winnow_status winnow_verify(const char *dir, const winnow_options *options,
                            winnow_report **report) {
    if (report)
        *report = NULL;
    verifier self = {.findings = wn_report_new()};
    winnow_status status = wn_database_dir_init(&self.directory, dir, options);
    if (!status)
        status = check_all(&self);
    if (status)
        winnow_report_free(self.findings);
    else
        status = conclude(&self, report);
    wn_database_dir_deinit(&self.directory);
    return status;
}
