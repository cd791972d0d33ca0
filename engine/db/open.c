/* Opening: find or create the manifest, open its tables, and replay its WALs into a memtable. */
#include "db/db.h"
#include "db/jobs.h"
#include "db/recovery.h"
#include "os/thread.h"
#include "version/load.h"

#include <stdlib.h>

/* The directory, the lock, the WALs, and what a flush and a compaction write at once. */
enum {
    DESCRIPTORS_BESIDES_TABLES = 12,
    FEWEST_DESCRIPTORS = 16
};

static winnow_status create(winnow_db *db) {
    wn_encoder kept = {0};
    wn_options_encode_kept(&db->options, &kept);
    wn_manifest manifest = {.generation = 1,
                            .next_file_number = 1,
                            .comparator = winnow_str(db->options.order.name),
                            .options = wn_buffer_slice(&kept.bytes)};
    bool in_doubt;
    winnow_status status = kept.status ? kept.status : wn_dir_sync_parent(&db->dir);
    if (!status)
        status = wn_manifest_write(&db->dir, &manifest, &in_doubt);
    winnow_buffer_free(&kept.bytes);
    return status ? status : wn_manifest_read(&db->dir, &db->opened.manifest);
}

static winnow_status look_for_database(winnow_db *db) {
    wn_manifest_deinit(&db->opened.manifest);
    winnow_status status = wn_find_manifest(&db->dir, &db->opened.manifest);
    if (status == WINNOW_OK && db->options.of[WN_OPTION_ERROR_IF_EXISTS])
        return wn_fail(WINNOW_INVALID, "there is a database in %s already", db->dir.path);
    return status == WINNOW_NOT_FOUND && !db->options.of[WN_OPTION_CREATE] ? WINNOW_IO : status;
}

static winnow_status lock_and_read_manifest(winnow_db *db) {
    /* Look before locking too, so that no lock file is left in a directory that is not ours. */
    winnow_status status = look_for_database(db);
    if (status && status != WINNOW_NOT_FOUND)
        return status;
    status = wn_lock_for_writing(&db->lock, &db->dir);
    if (!status)
        status = look_for_database(db);
    return status == WINNOW_NOT_FOUND ? create(db) : status;
}

static winnow_status check_comparator(winnow_db *db) {
    winnow_slice stored = db->opened.manifest.comparator;
    wn_order *order = &db->options.order;
    if (wn_same_bytes(stored, winnow_str(order->name)))
        return WINNOW_OK;
    wn_order its_own = {0};
    wn_copy(its_own.name, stored.data, stored.size);
    if (!db->options.of[WN_OPTION_IGNORE_COMPARATOR] || !db->options.of[WN_OPTION_READ_ONLY])
        return wn_fail(WINNOW_INVALID, "%s is ordered by the comparator '%s', not by '%s'",
                       db->dir.path, stored.size > 0 ? its_own.name : "(bytewise)",
                       order->name[0] ? order->name : "(bytewise)");
    *order = its_own;
    db->tables.unordered = true;
    return WINNOW_OK;
}

static winnow_status settle_options(winnow_db *db) {
    uint64_t *of = db->options.of;
    if (!wn_options_recall(&db->options, db->opened.manifest.options))
        return wn_fail(WINNOW_UNSUPPORTED, "%s/MANIFEST holds an option value that winnow %s lacks",
                       db->dir.path, WINNOW_VERSION);
    if (of[WN_OPTION_BACKGROUND_THREADS] == WN_AUTO)
        of[WN_OPTION_BACKGROUND_THREADS] = wn_min(wn_core_count(), WN_MOST_THREADS);
    if (of[WN_OPTION_MAX_OPEN_FILES] == WN_AUTO)
        of[WN_OPTION_MAX_OPEN_FILES] =
            wn_max(wn_min(wn_descriptor_budget(), INT32_MAX), FEWEST_DESCRIPTORS);
    return check_comparator(db);
}

/* Fails now, rather than at the first table, if the file system cannot do it. */
static winnow_status try_direct_io(const wn_dir *dir) {
    wn_file file;
    winnow_status status =
        wn_file_open(&file, dir, wn_file_name(WN_FILE_MANIFEST, 0), WN_OPEN_READ_DIRECT);
    wn_file_close(&file);
    return status;
}

static winnow_status prepare_for_tables(winnow_db *db) {
    const uint64_t *of = db->options.of;
    wn_descriptor_pool_init(&db->files, db->dir.fs, db->dir.handle,
                            of[WN_OPTION_DIRECT_IO] ? WN_OPEN_READ_DIRECT : WN_OPEN_READ,
                            of[WN_OPTION_MAX_OPEN_FILES] - DESCRIPTORS_BESIDES_TABLES);
    winnow_status status = of[WN_OPTION_DIRECT_IO] ? try_direct_io(&db->dir) : WINNOW_OK;
    if (!status && of[WN_OPTION_CACHE_SIZE] > 0)
        status = wn_cache_new(of[WN_OPTION_CACHE_SIZE], &db->tables.cache);
    return status;
}

static winnow_status replay_batch(void *context, uint64_t sequence, winnow_slice batch,
                                  uint64_t *count) {
    wn_unflushed *into = context;
    return wn_memtable_apply(into->memtable, &into->range_tombstones, sequence, batch, count);
}

static winnow_status load_first_view(winnow_db *db, wn_filter_room *filter_room) {
    const wn_manifest *manifest = &db->opened.manifest;
    wn_budget budget = wn_options_budget(&db->options);
    *filter_room = (wn_filter_room){budget.average.kind != WINNOW_FILTER_NONE, budget.cap, false};
    wn_view *view;
    winnow_status status = wn_view_draft(&view);
    if (status)
        return status;
    /* Nobody else has the handle yet, so the view can be filled in after it is published. */
    wn_views_begin(&db->views, view);
    wn_views_publish(&db->views, view);
    status = wn_memtable_new(db->tables.order, db->options.of[WN_OPTION_MEMTABLE_SIZE],
                             &view->active.memtable);
    if (!status)
        status = wn_wal_replay(&db->dir, manifest->wals, manifest->wal_count, manifest->sequence,
                               replay_batch, &view->active, &db->opened.replay);
    if (!status)
        status = wn_version_load(&db->tables, manifest, filter_room, &view->version);
    view->sequence = db->opened.replay.sequence;
    atomic_store(&db->views.sequence, view->sequence);
    wn_counters_add(&db->counters, 0, &manifest->tally);
    db->heated_lookups = manifest->tally.of[WN_LOOKUPS];
    return status;
}

static winnow_status start_writing(winnow_db *db) {
    wn_commit_adopt_view(db);
    winnow_status status = wn_work_start(db, db->options.of[WN_OPTION_BACKGROUND_THREADS]);
    if (status && wn_work_stop(db) != WINNOW_OK)
        return db->work.failure.status;
    return status;
}

winnow_status winnow_open(const char *dir, const winnow_options *options, winnow_db **db) {
    if (db)
        *db = NULL;
    if (!dir || !db)
        return wn_null_argument();
    winnow_db *opened = wn_db_new(options);
    if (!opened)
        return wn_no_memory();
    bool writing = !opened->options.of[WN_OPTION_READ_ONLY];
    winnow_status status = wn_dir_open(&opened->dir, opened->options.fs, dir,
                                       writing && opened->options.of[WN_OPTION_CREATE]);
    if (!status)
        status = writing ? lock_and_read_manifest(opened)
                         : wn_pin_manifest(&opened->dir, &opened->lock, &opened->opened.manifest);
    if (!status)
        status = settle_options(opened);
    if (!status)
        status = prepare_for_tables(opened);
    wn_filter_room filter_room = {0};
    if (!status)
        status = load_first_view(opened, &filter_room);
    if (!status)
        wn_log_unread_tails(opened);
    if (!status && writing)
        status = wn_take_over_files(opened);
    /* Under a cap that is lower than before, smaller filters do far better than fewer. */
    if (!status && filter_room.ran_out && !opened->tables.unordered)
        wn_refilter_to_budget(opened);
    if (!status && writing)
        status = start_writing(opened);
    if (status)
        wn_db_free(opened);
    else
        *db = opened;
    return status;
}
