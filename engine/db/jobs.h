/* The jobs that reshape the tree. Each is the same four steps: pick, rewrite, persist, publish.
 * db/work.h decides when they run: one flush at a time, and beside it one of the others. */
#ifndef WINNOW_DB_JOBS_H
#define WINNOW_DB_JOBS_H

#include "compaction/budget.h"
#include "compaction/rewrite.h"

/* Writes the sealed memtable out as a run. With `everything`, also the active one, and replaces
 * both WALs: that is recovery, and no write may run beside it. */
WN_MUST_USE winnow_status wn_flush(winnow_db *db, bool everything);

/* A rewrite with the database's settings, of entries that are newer than `beneath` and the runs
 * after it. free() its snapshot list, also after a failure. */
WN_MUST_USE winnow_status wn_rewrite_job_init(wn_rewrite_job *job, winnow_db *db,
                                              const wn_version *version, size_t beneath,
                                              const wn_newcomers *newcomers);

/* Carries out a plan. WINNOW_NOT_FOUND if `cancel`, which may be NULL, stopped it. */
WN_MUST_USE winnow_status wn_compact(winnow_db *db, const wn_plan *plan, const atomic_bool *cancel);

/* Drops the tables that range deletes cover, counting those that are not flushed yet. That frees
 * space without needing any, but for the manifest. No write may run beside it. */
WN_MUST_USE winnow_status wn_drop_deleted_tables(winnow_db *db);

/* Rebuilds one table's filter by reading the table. The version must be current but for flushes.
 * A failure to write the filter's file is only logged, unless it `must_be_saved`. */
WN_MUST_USE winnow_status wn_refilter_table(winnow_db *db, const wn_version *version,
                                            const wn_rebuild *rebuild, bool must_be_saved);

/* Rebuilds filters until they are within their shares. Failures are only logged. */
void wn_refilter_to_budget(winnow_db *db);

/* Brings the tables' probe weight up to date. */
void wn_update_heat(winnow_db *db, const wn_version *version);

typedef enum {
    WN_TIDY_THRIFTY, /* writes are coming in: rebuild filters only within their allowance */
    WN_TIDY_FULLY,
    WN_TIDY_QUICKLY, /* the database is closing: only short compactions */
} wn_tidy_mode;

typedef enum {
    WN_TIDY,         /* nothing to do until the tree changes */
    WN_TIDY_FOR_NOW, /* a reader leaving, or time passing, may make work */
    WN_UNTIDY,       /* it did one job, and there may be more */
} wn_tidiness;

/* Does the most useful compaction or filter rebuild, if there is one. Fails only if a
 * compaction does that writes depend on; other failures are logged. */
WN_MUST_USE winnow_status wn_tidy(winnow_db *db, wn_tidy_mode mode, wn_tidiness *tidiness);

#endif
