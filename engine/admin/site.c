#include "admin/site.h"

#include "base/report.h"
#include "os/lock.h"

#include <errno.h>
#include <stdlib.h>

/* Tables are read one after another, or merged a block at a time. */
enum {
    OPEN_TABLES = 8
};

winnow_status wn_site_init(wn_site *site, const char *dir, const winnow_options *options) {
    *site = (wn_site){.options = wn_options_or_defaults(options)};
    site->tables =
        (wn_table_env){.dir = &site->dir, .order = &site->options.order, .files = &site->files};
    wn_file_pool_init(&site->files, &site->dir, WN_OPEN_READ, OPEN_TABLES);
    return dir ? wn_dir_open(&site->dir, site->options.fs, dir, false) : wn_null_argument();
}

void wn_site_deinit(wn_site *site) {
    wn_manifest_deinit(&site->manifest);
    free(site->listing.files);
    wn_file_pool_deinit(&site->files);
    wn_unlock(&site->lock);
    wn_dir_close(&site->dir);
}

winnow_status wn_site_list(wn_site *site) {
    free(site->listing.files);
    site->listing = (wn_listing){0};
    return wn_dir_list(&site->dir, &site->listing);
}

/* Looks for the start that all of winnow's magic numbers share. */
static winnow_status look_for_stamp(const wn_dir *dir, wn_listed_file listed, bool *found) {
    wn_file file;
    uint64_t size = 0;
    winnow_buffer scratch = {0};
    winnow_slice start = {0};
    winnow_status status =
        wn_file_open(&file, dir, wn_file_name(listed.type, listed.number), WN_OPEN_READ);
    if (!status && listed.type == WN_FILE_TABLE)
        status = wn_file_size(&file, &size);
    if (!status)
        status = wn_file_read_some(&file, size - wn_min(size, WN_STAMP_SIZE), strlen("winnow."),
                                   &scratch, &start);
    *found = !status && wn_same_bytes(start, winnow_str("winnow."));
    winnow_buffer_free(&scratch);
    wn_file_close(&file);
    return status == WINNOW_CORRUPT ? WINNOW_OK : status; /* a writer has removed it since */
}

/* Other programs have files called MANIFEST, LOCK and 000003.log too. */
static winnow_status check_ownership(const wn_site *site) {
    const wn_listing *listing = &site->listing;
    bool has_data = listing->count > (wn_listing_has(listing, WN_FILE_LOCK) ? 1U : 0U);
    if (listing->count == 0 || (listing->foreign[0] && !has_data))
        return wn_fail(WINNOW_NOT_FOUND, "there is no database in %s", site->dir.path);
    bool ours = !listing->foreign[0];
    winnow_status status = WINNOW_OK;
    for (size_t i = 0; i < listing->count && !ours && !status; i++)
        status = look_for_stamp(&site->dir, listing->files[i], &ours);
    if (status || ours)
        return status;
    return wn_fail(WINNOW_INVALID, "%s is not a winnow database%s", site->dir.path,
                   listing->leveldb ? ": it is LevelDB's or RocksDB's" : "");
}

static winnow_status shut_out_readers(const wn_site *site) {
    wn_fs *fs = site->dir.fs;
    int error = fs->lock(fs, site->lock.handle, WN_LOCK_EXCLUSIVE, 0, 0);
    if (error == EAGAIN)
        return wn_fail(WINNOW_LOCKED, "%s is locked: a handle has it open for reading",
                       site->dir.path);
    return error ? wn_fail_io(&site->dir, site->lock.name.text, "lock", error) : WINNOW_OK;
}

winnow_status wn_site_take_over(wn_site *site) {
    if (site->options.of[WN_OPTION_READ_ONLY])
        return wn_fail(WINNOW_INVALID, "cannot change %s with read_only=true", site->dir.path);
    winnow_status status = wn_site_list(site);
    if (!status)
        status = check_ownership(site);
    if (!status)
        status = wn_lock_for_writing(&site->lock, &site->dir);
    if (!status)
        status = shut_out_readers(site);
    return status ? status : wn_site_list(site);
}

winnow_status wn_site_remove(const wn_site *site, wn_file_type type, uint64_t number) {
    const wn_dir *dir = &site->dir;
    wn_name name = wn_file_name(type, number);
    int error = dir->fs->remove(dir->fs, dir->handle, name.text);
    return error && error != ENOENT ? wn_fail_io(dir, name.text, "remove", error) : WINNOW_OK;
}

winnow_status wn_site_check_comparator(const wn_site *site, winnow_slice stored) {
    if (wn_same_bytes(stored, winnow_str(site->options.order.name)))
        return WINNOW_OK;
    winnow_slice name = stored.size > 0 ? stored : winnow_str("(bytewise)");
    return wn_fail(WINNOW_INVALID, "%s can be repaired only with its comparator, '%.*s'",
                   site->dir.path, (int)name.size, (const char *)name.data);
}

bool wn_manifest_names(const wn_manifest *manifest, uint64_t number) {
    bool named = number == manifest->ranges_number;
    for (size_t i = 0; i < manifest->log_count; i++)
        named |= number == manifest->logs[i].number;
    for (size_t i = 0; i < manifest->table_count && !named; i++)
        named = number == manifest->tables[i].number;
    return named;
}

static void copy_row(winnow_report *to, const winnow_report *from, size_t row) {
    wn_report_row(to, winnow_report_kind(from, row));
    for (size_t i = 0; winnow_report_at(from, row, i); i++) {
        const winnow_value *value = winnow_report_at(from, row, i);
        if (value->type == WINNOW_TEXT)
            wn_report_text(to, value->name, value->bytes.data);
        else
            wn_report_bytes(to, value->name, value->bytes);
    }
}

winnow_status wn_report_conclude(winnow_report *report, winnow_report *findings,
                                 winnow_report **out) {
    winnow_status status = wn_report_finish(findings, &findings);
    if (!status) {
        for (size_t row = 0; row < winnow_report_rows(findings); row++)
            copy_row(report, findings, row);
        winnow_report_free(findings);
    }
    if (!status && out)
        return wn_report_finish(report, out);
    winnow_report_free(report);
    return status;
}
