/* The owner of the filter budget: the filter options, which are the only ones that change after
 * open, the probe weights, and the rebuilding of filters. A rebuild reads a table and rewrites
 * nothing. It publishes a new version, so a reader has the old filter or the new one, and either is
 * right. Calls that weigh or rebuild are for the holder of the compaction slot. */
#ifndef WINNOW_BUDGET_BUDGET_H
#define WINNOW_BUDGET_BUDGET_H

#include "base/metrics.h"
#include "budget/shares.h"
#include "version/version_set.h"

typedef struct {
    wn_version_set *versions;
    wn_metrics *metrics;
    uint64_t wasted_before;   /* the reads that earlier handles wasted */
    uint64_t weighed_lookups; /* how many the probe weights have taken in */
    wn_mutex lock;
    winnow_options options; /* guarded by the lock */
} wn_budget;

/* The version set must be loaded. */
void wn_budget_init(wn_budget *budget, const winnow_options *options, wn_version_set *versions,
                    wn_metrics *metrics);

/* Copies, which another thread's winnow_refilter cannot change. */
winnow_options wn_budget_options(wn_budget *budget);
wn_filter_policy wn_budget_policy(wn_budget *budget);

/* Brings the probe weights of the current version up to date. */
void wn_budget_weigh(wn_budget *budget);

typedef enum {
    WN_NO_REBUILD_NEEDED,
    WN_REBUILD_PUT_OFF, /* one may be due later, with no change to the tree */
    WN_REBUILD_TRIED,   /* and there may be more */
} wn_rebuild_outcome;

/* Does a batch of the most useful rebuilds. While writes come in, it is `thrifty`: it keeps to an
 * allowance of bytes to read. An unreadable table is logged, and left alone from then on. */
WN_MUST_USE winnow_status wn_budget_rebuild_next(wn_budget *budget, bool thrifty,
                                                 wn_rebuild_outcome *outcome);

/* Takes the filter options that are set in `changes`, and rebuilds every filter that it can. */
WN_MUST_USE winnow_status wn_budget_rebuild_all(wn_budget *budget, const winnow_options *changes);

#endif
