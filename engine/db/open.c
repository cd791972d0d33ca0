/* Opening: find or create the manifest, wire the parts together, and load the version set. */
#include "db/db.h"
#include "os/thread.h"

#include <stdlib.h>

/* The directory, the locks, the WAL, and what a flush and a compaction write at once. */
enum {
    DESCRIPTORS_BESIDES_TABLES = 12,
    FEWEST_DESCRIPTORS = 16
};

/* ---- Wiring ---- */

static winnow_status flush_job(void *context) {
    winnow_db *db = context;
    winnow_status status = wn_flush_unless_futile(db, false);
    if (!status)
        (void)wn_reserve_fill(&db->versions);
    return status;
}

static winnow_status compaction_job(void *context, wn_occasion occasion, wn_work_left *left) {
    winnow_db *db = context;
    *left = WN_NO_WORK;
    if (db->config.read_only)
        return WINNOW_OK;
    winnow_status status = wn_do_background_job(&db->compactor, occasion, left);
    /* Looking again and again, rather than at a set time, also copes with a clock that jumps. */
    if (!status && *left != WN_MORE_WORK && atomic_load(&db->versions.has_expiry)) {
        *left = WN_NO_WORK_FOR_NOW;
        if (occasion.activity == WN_WHILE_IDLE)
            wn_commit_flush_expired(&db->commit);
    }
    return status;
}

static bool purge_job(void *context) {
    return wn_version_set_purge(&((winnow_db *)context)->versions);
}

static void wake_scheduler(void *scheduler) {
    wn_scheduler_wake(scheduler);
}

static void wire(winnow_db *db, const winnow_options *options) {
    db->config = options->config;
    db->fork_depth = wn_fork_depth();
    db->tables =
        (wn_table_env){&db->dir, &db->config.order, &db->files, db->config.logger, NULL, false};
    wn_wal_init(&db->wal);
    wn_version_set_init(&db->versions, &db->config, &db->tables, &db->lock, &db->wal);
    db->compactor = (wn_compactor){&db->versions, &db->budget, &db->metrics, 0};
    wn_scheduler_init(&db->scheduler,
                      (wn_jobs){db, flush_job, compaction_job, wn_recover, purge_job,
                                &db->versions.sequence, db->config.logger, wn_publish_stats});
    db->reads = (wn_read_path){&db->versions, &db->metrics, wake_scheduler, &db->scheduler,
                               .lock = WN_MUTEX(WN_DEAD_RANGES_LOCK)};
    wn_commit_init(&db->commit, &db->reads, &db->scheduler);
}

void wn_db_free(winnow_db *db) {
    wn_commit_deinit(&db->commit);
    wn_read_path_deinit(&db->reads);
    wn_version_set_deinit(&db->versions);
    wn_wal_deinit(&db->wal);
    wn_manifest_deinit(&db->recovered.manifest);
    winnow_buffer_free(&db->writer.figures);
    wn_cache_free(db->tables.cache);
    wn_descriptor_pool_deinit(&db->files);
    wn_unlock(&db->lock);
    wn_dir_close(&db->dir);
    free(db);
}

/* ---- The manifest ---- */

static winnow_status create(winnow_db *db, const winnow_options *options) {
    wn_manifest manifest = {.generation = 1, .next_file_number = 1};
    winnow_status status = wn_manifest_set_options(&manifest, options);
    if (!status)
        status = wn_dir_sync_parent(&db->dir);
    if (!status)
        status = wn_manifest_write(&db->dir, &manifest, &(bool){false});
    wn_manifest_deinit(&manifest);
    return status ? status : wn_manifest_read(&db->dir, &db->recovered.manifest);
}

static winnow_status look_for_database(winnow_db *db) {
    wn_manifest_deinit(&db->recovered.manifest);
    winnow_status status = wn_find_manifest(&db->dir, &db->recovered.manifest);
    if (status == WINNOW_OK && db->config.error_if_exists)
        return wn_fail(WINNOW_INVALID, "there is a database in %s already", db->dir.path);
    return status == WINNOW_NOT_FOUND && !db->config.create ? WINNOW_IO : status;
}

static winnow_status lock_and_read_manifest(winnow_db *db, const winnow_options *options) {
    if (db->config.read_only)
        return wn_pin_manifest(&db->dir, &db->lock, &db->recovered.manifest);
    /* Look before locking too, so that no lock file is left in a directory that is not ours. */
    winnow_status status = look_for_database(db);
    if (status && status != WINNOW_NOT_FOUND)
        return status;
    status = wn_lock_for_writing(&db->lock, &db->dir);
    if (!status)
        status = look_for_database(db);
    return status == WINNOW_NOT_FOUND ? create(db, options) : status;
}

/* ---- The options ---- */

static winnow_status check_comparator(winnow_db *db, wn_order *order) {
    winnow_slice stored = db->recovered.manifest.comparator;
    if (wn_same_bytes(stored, winnow_str(order->name)))
        return WINNOW_OK;
    wn_order its_own = {0};
    wn_copy(its_own.name, stored.data, stored.size);
    if (!db->config.ignore_comparator || !db->config.read_only)
        return wn_fail(WINNOW_INVALID, "%s is ordered by the comparator '%s', not by '%s'",
                       db->dir.path, stored.size > 0 ? its_own.name : "(bytewise)",
                       order->name[0] ? order->name : "(bytewise)");
    *order = its_own;
    db->tables.unordered = true;
    return WINNOW_OK;
}

/* Fills in the options that the manifest remembers and those left to `auto`, and freezes them. */
static winnow_status freeze_config(winnow_db *db, winnow_options *options) {
    wn_config *config = &options->config;
    if (!wn_options_recall(options, db->recovered.manifest.options))
        return wn_fail(WINNOW_UNSUPPORTED, "%s/MANIFEST holds an option value that winnow %s lacks",
                       db->dir.path, WINNOW_VERSION);
    if (config->background_threads == WN_AUTO)
        config->background_threads = 1 + wn_min(wn_core_count(), 4);
    if (config->max_open_files == WN_AUTO)
        config->max_open_files =
            wn_max(wn_min(wn_descriptor_budget(), INT32_MAX), FEWEST_DESCRIPTORS);
    winnow_status status = check_comparator(db, &config->order);
    db->config = options->config;
    return status;
}

/* ---- Loading ---- */

static winnow_status prepare_for_tables(winnow_db *db) {
    const wn_config *config = &db->config;
    wn_open_mode mode = config->direct_io ? WN_OPEN_READ_DIRECT : WN_OPEN_READ;
    wn_descriptor_pool_init(&db->files, db->dir.fs, db->dir.handle, mode,
                            config->max_open_files - DESCRIPTORS_BESIDES_TABLES);
    winnow_status status = WINNOW_OK;
    if (config->direct_io) {
        /* Fail now, rather than at the first table, if the file system cannot do it. */
        wn_file file;
        status = wn_file_open(&file, &db->dir, wn_file_name(WN_FILE_MANIFEST, 0), mode);
        wn_file_close(&file);
    }
    if (!status && config->cache_size > 0)
        status = wn_cache_new(config->cache_size, &db->tables.cache);
    return status;
}

/* Under a cap that is lower than before, smaller filters do far better than fewer. */
static void rebuild_filters_to_fit(winnow_db *db) {
    wn_rebuild_outcome outcome = WN_REBUILD_TRIED;
    winnow_status status = WINNOW_OK;
    while (!status && outcome == WN_REBUILD_TRIED)
        status = wn_log_failure(&db->config.logger,
                                wn_budget_rebuild_next(&db->budget, false, &outcome));
}

static winnow_status start_background_work(winnow_db *db) {
    winnow_status status = wn_scheduler_start(&db->scheduler, db->config.background_threads);
    if (status)
        return status;
    wn_start_publishing(db);
    /* Each open after a crash adds a run, so opens must feel the backlog as writers do. */
    wn_stall_await_room(&db->commit.stall);
    return WINNOW_OK;
}

static winnow_status load(winnow_db *db, const winnow_options *options) {
    bool writing = !db->config.read_only;
    bool filters_left_out = false;
    if (!writing)
        wn_look_for_writer(db);
    winnow_status status = prepare_for_tables(db);
    if (!status)
        status = wn_version_set_load(&db->versions, options, &db->recovered.manifest,
                                     &db->recovered.replay, &filters_left_out);
    if (status)
        return status;
    wn_budget_init(&db->budget, options, &db->versions, &db->metrics);
    wn_log_unread_tails(db);
    if (writing)
        status = wn_take_over_files(db);
    if (!status && filters_left_out && !db->tables.unordered)
        rebuild_filters_to_fit(db);
    return status || !writing ? status : start_background_work(db);
}

winnow_status winnow_open(const char *dir, const winnow_options *options, winnow_db **db) {
    if (db)
        *db = NULL;
    if (!dir || !db)
        return wn_null_argument();
    winnow_db *opened = wn_alloc_lines(sizeof *opened);
    if (!opened)
        return wn_no_memory();
    winnow_options settings = wn_options_or_defaults(options);
    wire(opened, &settings);
    const wn_config *config = &opened->config;
    winnow_status status =
        wn_dir_open(&opened->dir, config->fs, dir, config->create && !config->read_only);
    if (!status)
        status = lock_and_read_manifest(opened, &settings);
    if (!status)
        status = freeze_config(opened, &settings);
    if (!status)
        status = load(opened, &settings);
    if (status)
        wn_db_free(opened);
    else
        *db = opened;
    return status;
}
