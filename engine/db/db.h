/* A database is a short list of parts, each with its own lock.
 *
 * Locks are taken in this order: commit, catalog, snapshots, work, then any one of the rest.
 * Readers take none of the first two. */
#ifndef WINNOW_DB_DB_H
#define WINNOW_DB_DB_H

#include "db/catalog.h"
#include "db/commit.h"
#include "db/metrics.h"
#include "db/options.h"
#include "db/snapshot.h"
#include "db/view.h"
#include "db/work.h"
#include "os/reserve.h"
#include "wal/journal.h"

/* A database's files as someone found them. */
typedef struct {
    wn_manifest manifest;
    wn_replay replay;
} wn_image;

struct winnow_db {
    wn_views views;
    wn_counters counters;

    winnow_options options;       /* in force; only the filter options ever change */
    pthread_mutex_t options_lock; /* for those */
    wn_dir dir;
    wn_lock lock;
    wn_reserve reserve;
    unsigned fork_depth; /* of the process that opened it */
    wn_descriptor_pool files;
    wn_table_env tables;
    wn_image opened;

    wn_commit commit;
    wn_wal wal;
    wn_snapshots snapshots;
    wn_catalog catalog;
    wn_work work;
    wn_metrics metrics;
    atomic_size_t cursor_count;
    _Atomic uint64_t seeks;
    uint64_t
        heated_lookups; /* how many the tables' probe weight has taken in; for whoever is tidying */
    _Atomic uint64_t optional_work_failed_in; /* that generation; it waits for another */
};

/* Copies that another thread's winnow_refilter cannot change. */
winnow_options wn_db_options(winnow_db *db);
wn_budget wn_db_budget(winnow_db *db);

/* The current version, to be released. */
wn_version *wn_db_version(winnow_db *db);

/* WINNOW_INVALID if the database was opened without its comparator. */
WN_MUST_USE winnow_status wn_db_check_ordered(const winnow_db *db);

/* WINNOW_INVALID in a forked child, which shares the parent's files and has none of its locks. */
WN_MUST_USE winnow_status wn_db_check_process(const winnow_db *db);

/* Makes the reserve of disk space as large as the database now needs. Fails only if it was spent,
 * and the disk is still full. */
winnow_status wn_db_fill_reserve(winnow_db *db);

/* Reads the manifest, or says why there is none. WINNOW_NOT_FOUND if the directory holds nothing
 * that a new database would disturb. Deinit the manifest in any case. */
WN_MUST_USE winnow_status wn_find_manifest(const wn_dir *dir, wn_manifest *manifest);

/* The same for a reader, whose lock then keeps that manifest's files in place. No database is
 * WINNOW_IO. Unlock in any case. */
WN_MUST_USE winnow_status wn_pin_manifest(const wn_dir *dir, wn_lock *lock, wn_manifest *manifest);

/* A handle with its parts initialised and nothing open, and the end of one. */
winnow_db *wn_db_new(const winnow_options *options);
void wn_db_free(winnow_db *db);

#endif
