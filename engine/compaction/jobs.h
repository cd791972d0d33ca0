/* The jobs that reshape the tree: flush and compaction. Each picks its inputs, rewrites them, and
 * hands an edit to the version set. The scheduler decides when they run: one flush at a time, and
 * beside it whoever holds the compaction slot. */
#ifndef WINNOW_COMPACTION_JOBS_H
#define WINNOW_COMPACTION_JOBS_H

#include "budget/budget.h"
#include "compaction/plan.h"
#include "compaction/subcompaction.h"

typedef struct {
    wn_version_set *versions;
    wn_budget *budget;
    wn_metrics *metrics;
    /* Optional work is paused while the manifest has this generation, in which it last failed. */
    _Atomic uint64_t optional_work_failed_in;
} wn_compactor;

/* Writes the immutable memtable out as a run. With `everything`, also the active one, and replaces
 * both WAL files: that is for recovery and closing, and no write may run beside it. */
WN_MUST_USE winnow_status wn_flush(wn_compactor *compactor, bool everything);

/* Rewrites the ranges, whose entries are those of `inputs`, with the database's settings and
 * filters from its budget. The job needs only `cancel`, `survivors.sequence` and
 * `.range_tombstones` set. */
WN_MUST_USE winnow_status wn_write_outputs(wn_compactor *compactor, const wn_version *version,
                                           const wn_selection *inputs, wn_rewrite_job job,
                                           const wn_subcompaction *ranges, size_t count,
                                           wn_outputs *outputs);

/* ---- For the holder of the compaction slot ---- */

/* Carries out a plan. A merge changes nothing if `cancel`, which may be NULL, is set meanwhile. */
WN_MUST_USE winnow_status wn_execute(wn_compactor *compactor, const wn_plan *plan,
                                     const atomic_bool *cancel);

typedef enum {
    WN_WHILE_WRITING, /* rebuild filters only within their allowance */
    WN_WHILE_IDLE,
    WN_WHILE_CLOSING, /* only short compactions */
} wn_activity;

/* What the scheduler tells a job. */
typedef struct {
    wn_activity activity;
    const atomic_bool *closing; /* set once the database begins to close */
    /* For a job of many steps to call after each, with no version held. It purges obsolete files,
     * wakes stalled writers, and runs a flush that is waiting for a thread. */
    void (*step_done)(void *scheduler);
    void *scheduler;
} wn_occasion;

/* Merges all that overlaps the bounds into the last run. A failure may leave part of it done. */
WN_MUST_USE winnow_status wn_compact_range(wn_compactor *compactor, wn_occasion occasion,
                                           wn_bounds bounds);

/* Drops the tables that range tombstones cover, counting those that are not flushed yet. That frees
 * space without needing any, but for the manifest. The WAL must be sound. */
WN_MUST_USE winnow_status wn_drop_deleted_tables(wn_compactor *compactor);

typedef enum {
    WN_NO_WORK,         /* nothing to do until the tree changes */
    WN_NO_WORK_FOR_NOW, /* a reader leaving, or time passing, may make some */
    WN_MORE_WORK,       /* it did one job, and there may be more */
} wn_work_left;

/* Does the most useful compaction, filter rebuild or survey (victims.c), if there is one. A long
 * compaction is abandoned when the database closes. Only the failure of a compaction that writes
 * depend on is returned; others are logged. */
WN_MUST_USE winnow_status wn_do_background_job(wn_compactor *compactor, wn_occasion occasion,
                                               wn_work_left *left);

#endif
