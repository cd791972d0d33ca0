/* A sorted run is a list of tables in key order that share no key, so a lookup probes at most one
 * of them. Immutable, counted, and never empty. */
#ifndef WINNOW_VERSION_RUN_H
#define WINNOW_VERSION_RUN_H

#include "base/iterator.h"
#include "sstable/filter.h"
#include "sstable/iterator.h"

/* A table with the filter that it has in this run. */
typedef struct {
    wn_table *table;
    wn_filter *filter;
} wn_table_ref;

/* Releases the tables and their filters, and frees the array. */
void wn_table_refs_free(wn_table_ref *tables, size_t count);

/* Sums over some tables. */
typedef struct {
    uint64_t tables, bytes, keys, entries, tombstones, filter_bytes;
    uint64_t expiring_tables;    /* those with an entry that expires */
    uint64_t range_filter_bytes; /* `filter_bytes` counts only point filters */
} wn_totals;

/* What filter_memory caps. */
static inline uint64_t wn_totals_filter_memory(const wn_totals *totals) {
    return totals->filter_bytes + totals->range_filter_bytes;
}

void wn_totals_add_table(wn_totals *totals, wn_table_ref ref);
void wn_totals_add(wn_totals *totals, const wn_totals *more);

typedef struct {
    wn_refs refs;
    wn_totals totals;
    wn_fences largest_keys;
    size_t count;
    wn_table_ref tables[];
} wn_run;

/* The tables [begin, end) of a run. An empty span still marks a place. */
typedef struct {
    size_t begin, end;
} wn_span;

static inline wn_span wn_whole_run(const wn_run *run) {
    return (wn_span){0, run->count};
}

/* Retains the tables, which are in key order. Gives NULL if there are none. */
WN_MUST_USE winnow_status wn_run_new(const wn_table_ref *tables, size_t count, wn_run **run);
wn_run *wn_run_retain(wn_run *run);
void wn_run_release(wn_run *run);

/* The table whose key range holds the key, or NULL. */
const wn_table_ref *wn_run_find(const wn_run *run, winnow_slice key);

/* The tables that meet the bounds; and those that meet [smallest, largest], both included. */
wn_span wn_run_within(const wn_run *run, wn_bounds bounds);
wn_span wn_run_touching(const wn_run *run, winnow_slice smallest, winnow_slice largest);

wn_totals wn_run_totals(const wn_run *run, wn_span span);

/* Adds an iterator over the span, unless that is empty, to a merge. The run must outlive it. */
WN_MUST_USE winnow_status wn_merge_add_run(wn_iterator *merge, const wn_run *run, wn_span span,
                                           wn_scan scan);

#endif
