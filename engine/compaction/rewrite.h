/* The heart of both flush and compaction: entries go in, and those that someone can still see come
 * out as tables with filters. */
#ifndef WINNOW_COMPACTION_REWRITE_H
#define WINNOW_COMPACTION_REWRITE_H

#include "version/snapshot.h"
#include "version/version.h"

/* The compaction iterator decides which entries survive.
 *
 * Snapshots cut a key's history into stripes. In each stripe only the newest entry can be seen: by
 * the snapshot that ends the stripe, or in the last one by the present. With snapshots at sequence
 * numbers 10 and 20:
 *
 *     entry           earliest snapshot that sees it      verdict
 *     put    at 27    the present                         kept
 *     put    at 23    the present                         dropped: 27 hides it from the present
 *     delete at 15    20                                  kept: snapshot 20 must not see 8
 *     put    at 8     10                                  kept for snapshot 10
 *     put    at 3     10                                  dropped: 8 hides it
 *
 * A range tombstone drops the older entries in its own stripe. A tombstone in the oldest
 * stripe is dropped too, unless an older run may have an entry for it to hide. */
typedef struct {
    const wn_order *order;
    wn_snapshot_list snapshots;
    uint64_t sequence;                           /* newer entries belong to a batch that failed */
    const wn_range_tombstones *range_tombstones; /* all up to `sequence` that still matter */
    const wn_leveled_run *older_runs;            /* those that are older than all the entries */
    size_t older_run_count;
    uint64_t stripe; /* the earliest snapshot of the key's last entry; 0 before its first */
} wn_compaction_iterator;

/* Judges each entry in turn, in order. The caller zeroes `stripe` at each new key. An entry
 * that has expired for every reader becomes a tombstone. */
bool wn_compaction_iterator_keeps(wn_compaction_iterator *iterator, wn_entry *entry);

typedef struct {
    const wn_table_env *env;
    _Atomic uint64_t *next_file_number;
    uint64_t table_size;
    bool compress;
    wn_filter_recipe recipe;
    wn_compaction_iterator survivors;
    wn_bounds bounds;          /* entries outside them are passed over */
    const atomic_bool *cancel; /* may be NULL */
} wn_rewrite_job;

/* Tables in key order. Start it zeroed. */
typedef struct {
    wn_table_ref *tables;
    size_t count;
    uint64_t bytes;
    uint64_t filter_nanoseconds;
    bool cancelled;
} wn_outputs;

/* Writes and syncs the tables, and appends them to the outputs. A key is never split between two.
 * If it fails or is cancelled, it discards all the outputs. */
WN_MUST_USE winnow_status wn_rewrite(const wn_rewrite_job *job, wn_iterator *entries,
                                     wn_outputs *outputs);

/* Releases the tables. _discard also removes their files. */
void wn_outputs_deinit(wn_outputs *outputs);
void wn_outputs_discard(wn_outputs *outputs);

#endif
