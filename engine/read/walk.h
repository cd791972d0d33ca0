/* A walk finds, among all the entries of its sources, each key's newest one as of a snapshot,
 * unless that is deleted. Going forward, that entry comes first of its key's, and the sources rest
 * on it. Going backward it comes last, so the sources have gone past it, and the walk keeps a copy.
 *
 * Dead entries lie in between, and their number must not set the cost. So after a few steps the
 * walk leaps: past the other versions of a key, and past all that a range tombstone hides.
 *
 * Single tombstones have to be stepped over, but only once. A walk that has passed many records a
 * dead range for all later walks: "no key in [a, b) was present at sequence number S". That says
 * just what a range tombstone at S + 1 does, so it is kept and used as one, in memory only. It
 * stays true whatever is written later, because a leap passes no entry that is newer than S.
 *
 * The shared dead ranges keep only the newest S for a key, which is of no use to an older reader.
 * So each cursor and snapshot also has its own: those shared when it was opened, and those
 * that it finds. */
#ifndef WINNOW_READ_WALK_H
#define WINNOW_READ_WALK_H

#include "read/read.h"

/* Start it zeroed, with the first four set. */
typedef struct {
    wn_read_path *path;
    const wn_order *order;
    wn_read_snapshot snapshot;
    wn_bounds bounds;
    wn_iterator *entries;
    bool sees_all_tables; /* none has an entry that is newer than the snapshot */
    bool is_plain;        /* the order is bytewise, and there is no range tombstone */

    winnow_buffer key; /* with the next two: what the last move found */
    winnow_slice value;
    uint64_t expiry;
    winnow_buffer value_copy;

    /* A leap over a dead range may pass a tombstone in one source, and not the value that it hides
     * in another. So until the walk has left that range, it judges entries by it. */
    wn_range_tombstones *in_use[2]; /* its own and the shared, retained; `inside` points into one */
    wn_bounds inside;
    uint64_t dead_before;    /* 0 outside any range */
    winnow_snapshot *origin; /* retained; if it is not NULL, it holds the walk's own dead ranges */
    wn_range_tombstones *dead_ranges; /* otherwise, these are they */

    winnow_buffer first_dead, last_dead, current; /* keys that a long move has met */
    uint64_t tombstones, versions;                /* passed, and not yet added to the metrics */
} wn_walk;

/* A new reader borrows the shared dead ranges before it takes its sequence number, so that none is
 * too new. Afterwards _keep returns them if they hold for it, and otherwise releases them. `path`
 * and `reader` may be NULL. */
wn_dead_ranges wn_dead_ranges_borrow(wn_read_path *path);
wn_range_tombstones *wn_dead_ranges_keep(wn_dead_ranges dead, const wn_read_snapshot *reader);

/* Sets walk->entries. It leaves out the memtables that are too new, and the tables that lie outside
 * the bounds or whose filters lack their prefix. Reads and skips are counted in the database's
 * metrics, or in `by_run` if that is given: one for each run of the state's version. */
WN_MUST_USE winnow_status wn_walk_open_sources(wn_walk *walk, const wn_read_state *state,
                                               wn_metrics *by_run);

/* These give WINNOW_NOT_FOUND at the end of the bounds. A seek forward with `after` leaves out
 * walk->key; one backward finds the last key before `key`. */
WN_MUST_USE winnow_status wn_walk_seek(wn_walk *walk, const winnow_slice *key, bool after);
WN_MUST_USE winnow_status wn_walk_seek_before(wn_walk *walk, const winnow_slice *key);
WN_MUST_USE winnow_status wn_walk_next(wn_walk *walk);
WN_MUST_USE winnow_status wn_walk_prev(wn_walk *walk);

/* Closes the entries, and releases the snapshot. */
void wn_walk_deinit(wn_walk *walk);

#endif
