/* The catalog is the manifest's counterpart in memory, and the one place where the tree changes:
 * edit the version, persist it, publish it, retire the files that it dropped. */
#ifndef WINNOW_DB_CATALOG_H
#define WINNOW_DB_CATALOG_H

#include "db/retired.h"
#include "db/view.h"
#include "version/manifest.h"
#include "wal/writer.h"

/* The files that a manifest names besides tables, and the generation that first named each. */
typedef struct {
    wn_wal_ref wals[WN_LIVE_WALS];
    uint64_t logs_since[WN_LIVE_WALS];
    size_t wal_count;
    uint64_t range_file, range_file_checksum, ranges_since;
} wn_named_files;

typedef struct {
    pthread_mutex_t lock; /* held through a change, its syncs included */
    uint64_t generation;  /* of the last manifest tried */
    wn_named_files named;
    _Atomic uint64_t durable_generation;
    _Atomic uint64_t next_file_number;
    _Atomic double backlog; /* wn_backlog of the current version */
    wn_retired retired;
} wn_catalog;

void wn_catalog_init(wn_catalog *catalog);
void wn_catalog_deinit(wn_catalog *catalog);

/* Takes up where a manifest left off, and retires winnow's files that it does not name. */
void wn_catalog_resume(wn_catalog *catalog, const wn_manifest *manifest, const wn_listing *listing);

/* What a flush changes besides adding a run. */
typedef struct {
    uint64_t sequence;
    const wn_range_tombstones *range_tombstones;
    wn_wal_file *new_wal[WN_LIVE_WALS]; /* take the places of as many old ones, oldest first */
    size_t new_log_count;
    wn_memtable *new_memtable; /* if the active one was flushed too */
} wn_flushed;

typedef struct {
    const wn_edit *edit;       /* may be NULL */
    bool same_tables;          /* the edit adds the very tables that it removes */
    const wn_flushed *flushed; /* NULL unless it is a flush */
    uint64_t closed_log_size;  /* at a clean close: the current WAL's size; else 0 */
} wn_change;

/* Makes the change durable, then visible. The change's new files are the catalog's from now on:
 * after a failure it retires them, and memory is as it was. */
WN_MUST_USE winnow_status wn_catalog_change(winnow_db *db, const wn_change *change);

/* Publishes an edit that changes only filters, which the manifest knows nothing of. */
WN_MUST_USE winnow_status wn_catalog_swap_filters(winnow_db *db, const wn_edit *edit);

/* Deletes the retired files that can go. Returns whether any is left. */
bool wn_catalog_sweep(winnow_db *db);

#endif
