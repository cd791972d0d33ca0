/* A version is the tree at one moment: its runs, newest first, and the range deletes that still
 * hide something in them. For any key, a newer run holds newer entries. Immutable once shared,
 * counted, with no lock and no pointer upward. */
#ifndef WINNOW_VERSION_VERSION_H
#define WINNOW_VERSION_VERSION_H

#include "base/range_tombstones.h"
#include "version/run.h"

typedef struct {
    wn_run *run;
    uint32_t level; /* 0 for a flushed run; never less than the level of a newer run */
} wn_leveled_run;

typedef struct {
    wn_refs refs;
    uint64_t sequence;                     /* every write up to here has been flushed */
    wn_range_tombstones *range_tombstones; /* a single layer, or NULL */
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

/* A change to a version: tables leave some neighbouring runs, and others take the place of those
 * that left the oldest of them. With no runs named, the added tables are a new run, the newest.
 *
 * Runs are counted from the oldest end, where a flush that ends meanwhile does not move them. */
typedef struct {
    size_t older_runs; /* how many lie beneath the runs that change */
    size_t run_count;
    const wn_span *removed; /* for each of those runs, newest first */
    const wn_table_ref *added;
    size_t added_count;
    uint32_t level; /* of the run that gets the added tables */
    bool renumber;  /* afterwards, number the runs that are not level 0 as 1, 2, 3 and so on */
} wn_edit;

WN_MUST_USE winnow_status wn_version_edit(const wn_version *version, const wn_edit *edit,
                                          wn_version **edited);

/* Whether a range delete may still hide entries of a table that it overlaps. */
static inline bool wn_may_hide_entries(const wn_table *table, uint64_t delete_sequence) {
    return delete_sequence > table->properties.oldest_sequence &&
           delete_sequence > table->properties.applied_sequence;
}

/* For a version not yet shared: forgets the range deletes that have nothing left to hide. */
WN_MUST_USE winnow_status wn_version_prune_ranges(wn_version *version);

/* For a version not yet shared: takes filters away, newest run first, until the rest fit. */
WN_MUST_USE winnow_status wn_version_cap_filters(wn_version *version, uint64_t bytes);

/* How many runs, from the newest on, are level 0. */
size_t wn_version_l0_runs(const wn_version *version);

uint64_t wn_version_bytes_within(const wn_version *version, wn_bounds bounds);

#endif
