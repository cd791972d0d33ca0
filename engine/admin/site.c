#include "admin/site.h"

#include "base/report.h"

#include <stdlib.h>

/* Tables are read one after another, or merged a block at a time. */
enum {
    OPEN_TABLES = 8
};

winnow_status wn_site_init(wn_site *site, const char *dir, const winnow_options *options) {
    *site = (wn_site){.options = wn_options_or_defaults(options)};
    site->tables =
        (wn_table_env){.dir = &site->dir, .order = &site->options.order, .files = &site->files};
    wn_fs *fs = site->options.fs;
    winnow_status status = dir ? wn_dir_open(&site->dir, fs, dir, false) : wn_null_argument();
    wn_descriptor_pool_init(&site->files, fs, site->dir.handle, WN_OPEN_READ, OPEN_TABLES);
    return status;
}

void wn_site_deinit(wn_site *site) {
    wn_manifest_deinit(&site->manifest);
    free(site->listing.files);
    wn_descriptor_pool_deinit(&site->files);
    wn_unlock(&site->lock);
    wn_dir_close(&site->dir);
}

winnow_status wn_site_list(wn_site *site) {
    free(site->listing.files);
    return wn_manifest_list_files(&site->dir, &site->manifest, &site->listing);
}

/* A lock file says nothing, unless it is all that an interrupted creation or destroy has left. */
static winnow_status check_ownership(const wn_site *site) {
    const wn_listing *listing = &site->listing;
    bool has_data = false;
    for (size_t i = 0; i < listing->count; i++) {
        const wn_listed_file *file = &listing->files[i];
        has_data |= file->type != WN_FILE_LOCK;
        if (file->ours &&
            (file->type != WN_FILE_LOCK || (listing->count == 1 && !*listing->foreign)))
            return WINNOW_OK;
    }
    if (!has_data)
        return wn_fail(WINNOW_NOT_FOUND, "there is no database in %s", site->dir.path);
    return wn_fail(WINNOW_INVALID, "%s is not a winnow database%s", site->dir.path,
                   wn_listing_is_leveldb(listing) ? ": it is LevelDB's or RocksDB's" : "");
}

winnow_status wn_site_take_over(wn_site *site) {
    if (site->options.of[WN_OPTION_READ_ONLY])
        return wn_fail(WINNOW_INVALID, "cannot change %s with read_only=true", site->dir.path);
    site->dir.salvaging = true;
    winnow_status status = wn_site_list(site);
    if (!status)
        status = check_ownership(site);
    if (!status)
        status = wn_lock_for_writing(&site->lock, &site->dir);
    if (!status)
        status = wn_lock_out_readers(&site->lock);
    return status ? status : wn_site_list(site);
}

winnow_status wn_site_check_comparator(const wn_site *site, winnow_slice stored) {
    if (wn_same_bytes(stored, winnow_str(site->options.order.name)))
        return WINNOW_OK;
    winnow_slice name = stored.size > 0 ? stored : winnow_str("(bytewise)");
    return wn_fail(WINNOW_INVALID, "%s can be repaired only with its comparator, '%.*s'",
                   site->dir.path, (int)name.size, (const char *)name.data);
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
