/* A version is the LSM tree at one moment: its sorted runs, newest first, and the range tombstones
 * that still hide something in them. For any key, a newer run holds newer entries. It is immutable
 * once shared, and reference-counted. */
#ifndef WINNOW_VERSION_VERSION_H
#define WINNOW_VERSION_VERSION_H

#include "base/range_tombstones.h"
#include "version/run.h"

typedef struct {
    wn_run *run;
    uint32_t level; /* 0 for a flushed run; never less than the level of a newer run */
    uint64_t id;    /* stays the same through edits, and is never 0 */
} wn_leveled_run;

typedef struct {
    wn_refs refs;
    uint64_t sequence; /* every write up to here has been flushed */
    wn_range_tombstones *range_tombstones;
    uint64_t unpruned_bytes; /* of tables added and removed since those were last pruned whole */
    wn_totals totals;
    size_t count;
    wn_leveled_run runs[];
} wn_version;

/* An empty version with room for `capacity` runs. */
WN_MUST_USE winnow_status wn_version_new(size_t capacity, wn_version **version);

/* Adds a run, older than those before it, and takes over the reference. NULL adds nothing. */
void wn_version_append(wn_version *version, wn_run *run, uint32_t level);

wn_version *wn_version_retain(wn_version *version);
void wn_version_release(wn_version *version);

/* For walking all the tables, newest run first. Start it zeroed. */
typedef struct {
    wn_table_ref ref;
    size_t run, index; /* it is version->runs[run].run->tables[index] */
} wn_table_walk;

/* Moves to the next table, or returns false after the last. */
bool wn_version_next_table(const wn_version *version, wn_table_walk *at);

/* Some tables of a version: a span of each of the runs [first_run, first_run + run_count). */
typedef struct {
    size_t first_run, run_count;
    wn_span *spans;
    wn_totals totals;
    winnow_slice smallest, largest;
} wn_selection;

static inline size_t wn_selection_end(const wn_selection *selection) {
    return selection->first_run + selection->run_count;
}

/* Tables for a run that exists: in key order, with no table that stays in between. */
typedef struct {
    uint64_t run;
    const wn_table_ref *tables;
    size_t count;
} wn_addition;

/* A change to a version. It names tables and runs by id, so it still applies after another edit has
 * moved them. A table that is both removed and added has moved to another run. */
typedef struct {
    const uint64_t *removed; /* table numbers, in ascending order */
    size_t removed_count;
    const wn_table_ref *added; /* in key order, with no table that stays in between */
    size_t added_count;
    uint64_t into_run; /* the run that gets them; 0: a new one, the newest */
    uint32_t level;    /* of that run, afterwards */
    bool renumber;     /* afterwards, number the runs that are not level 0 as 1, 2, 3 and so on */
    const wn_addition *remainders; /* for other runs: what a slice left of tables that it cut */
    size_t remainder_count;
} wn_edit;

WN_MUST_USE winnow_status wn_version_edit(const wn_version *version, const wn_edit *edit,
                                          wn_version **edited);

/* For a version not yet shared: forgets range deletes that have nothing left to hide. */
WN_MUST_USE winnow_status wn_version_prune_range_tombstones(wn_version *version,
                                                            const wn_order *order);

/* For a version not yet shared: takes filters away until the rest fit. The oldest run's go first,
 * since few lookups reach each of its tables, and every lookup reaches a newly flushed one. Their
 * files must go too, or the next open would find more filters than fit, and rebuild them. */
WN_MUST_USE winnow_status wn_version_cap_filters(wn_version *version, uint64_t bytes,
                                                 bool remove_files);

/* For a version not yet shared: gives these tables these filters. Reorders the array. */
WN_MUST_USE winnow_status wn_version_swap_filters(wn_version *version, wn_table_ref *tables,
                                                  size_t count);

/* How many runs, from the newest on, are level 0. */
size_t wn_version_l0_runs(const wn_version *version);

uint64_t wn_version_bytes_within(const wn_version *version, wn_bounds bounds);

#endif
