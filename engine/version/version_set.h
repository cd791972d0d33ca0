/* The version set owns the state of the tree, and is the only part that publishes a new one.
 *
 * Readers see a read state: the memtables and a version. It is immutable, so they never wait for a
 * change. Every change to the tables takes the same steps, under the edit lock:
 *
 *     apply the edit to the version -> write the manifest -> publish a read state
 *                                   -> pass the files that it dropped to version/files.h
 *
 * If a step fails, memory is as it was, and it is the edit's new files that become obsolete. */
#ifndef WINNOW_VERSION_VERSION_SET_H
#define WINNOW_VERSION_VERSION_SET_H

#include "memtable/memtable.h"
#include "version/files.h"
#include "version/load.h"
#include "version/snapshot.h"
#include "wal/wal.h"

/* A memtable, with the range tombstones that were written beside its entries. */
typedef struct {
    wn_memtable *memtable;
    wn_range_tombstones *range_tombstones;
} wn_unflushed;

typedef struct {
    uint64_t sequence; /* its readers see at least the writes up to here */
    wn_unflushed active;
    wn_unflushed immutable;      /* full, and waiting for its flush; or empty */
    uint64_t immutable_sequence; /* the last write in that */
    wn_version *version;
    wn_refs refs;
} wn_read_state;

void wn_read_state_release(wn_read_state *state);

/* What a read without a snapshot sees. Load `sequence` from the version set *before* taking the
 * state: then the state has the range tombstones of all those writes, and if it is newer still, its
 * own sequence number makes up for what its compactions dropped. The range tombstones are borrowed
 * from the state. */
static inline wn_read_snapshot wn_present(const wn_read_state *state, uint64_t sequence,
                                          uint64_t time) {
    return (wn_read_snapshot){wn_max(sequence, state->sequence),
                              {state->active.range_tombstones, state->immutable.range_tombstones,
                               state->version->range_tombstones},
                              time};
}

typedef enum {
    WN_REACHED_NO_TABLE,
    WN_REACHED_ROW,
    WN_REACHED_BLOCK
} wn_get_depth;

/* To spare each get a shared lock and a shared count, a thread borrows a slot that keeps a
 * reference to the current read state, along with buffers to read into. */
typedef struct {
    _Alignas(WN_CACHE_LINE) atomic_bool busy; /* guards the rest */
    wn_read_state *state;                     /* may be NULL */
    wn_block_reader reader;
    wn_get_depth last_get; /* a guess at what the next will need */
} wn_slot;

enum {
    WN_SLOTS = 32
};

typedef struct {
    _Alignas(WN_CACHE_LINE) _Atomic uint64_t sequence; /* of the last write that readers may see */
    _Alignas(WN_CACHE_LINE) _Atomic(wn_read_state *) current;
    atomic_bool has_expiry;                      /* an entry may expire; once set, it stays */
    _Alignas(WN_CACHE_LINE) wn_mutex state_lock; /* held to swap or retain `current` */
    wn_slot slots[WN_SLOTS];
    wn_counters counters; /* of all lookups; the manifest keeps them */

    const wn_config *config;
    const wn_table_env *tables;
    const wn_lock *lock;
    wn_wal *wal;
    wn_snapshots snapshots;
    wn_obsolete_files obsolete;
    _Atomic uint64_t next_file_number;
    _Atomic uint64_t durable_generation; /* 0 until this handle has written a manifest */
    atomic_size_t l0_runs;

    /* For the one thread that writes, which holds the commit lock. */
    wn_unflushed active;
    uint64_t active_since; /* the last write before the active memtable's first */

    wn_mutex reserve_lock;     /* held while the reserve's file changes */
    atomic_bool reserve_spent; /* the disk was full, and the reserve has not fitted whole since */

    wn_mutex edit_lock;            /* guards the rest */
    uint64_t generation;           /* of the last manifest that was tried */
    wn_wal_ref wals[WN_LIVE_WALS]; /* of the last that was written */
    size_t wal_count;
    wn_file_list live;
    winnow_options options;
} wn_version_set;

/* The memory must be zeroed. The arguments must outlive it. */
void wn_version_set_init(wn_version_set *set, const wn_config *config, const wn_table_env *tables,
                         const wn_lock *lock, wn_wal *wal);
void wn_version_set_deinit(wn_version_set *set);

/* Replays the manifest's WALs into a memtable, opens its tables, and publishes them. Sets
 * *filters_left_out if stored filters did not fit under the options' cap. */
WN_MUST_USE winnow_status wn_version_set_load(wn_version_set *set, const winnow_options *options,
                                              wn_manifest *manifest, wn_replay *replay,
                                              bool *filters_left_out);

/* ---- Reading ---- */

/* The time by which to judge expiry; 0, and no look at the clock, if nothing can expire. */
static inline uint64_t wn_version_set_time(const wn_version_set *set) {
    return atomic_load(&set->has_expiry) ? set->config->clock() : 0;
}

/* Both are to be released. */
wn_read_state *wn_version_set_state(wn_version_set *set);
wn_version *wn_version_set_version(wn_version_set *set);

/* A slot that holds the current state. If all that it tries are busy, `spare` serves instead. */
wn_slot *wn_version_set_borrow(wn_version_set *set, unsigned thread, wn_slot *spare);
void wn_version_set_return(wn_version_set *set, wn_slot *slot, const wn_slot *spare);

WN_MUST_USE winnow_status wn_version_set_snapshot(wn_version_set *set, winnow_snapshot **snapshot);

/* ---- For the thread that writes ---- */

/* Finishes inserting a batch that is in the WAL into the active memtable, and shows it to readers.
 */
WN_MUST_USE winnow_status wn_version_set_insert(wn_version_set *set, wn_insertion *insertion);

/* Makes the active memtable immutable, and goes on with a new one and the spare WAL file. There
 * must be no immutable memtable. */
WN_MUST_USE winnow_status wn_version_set_rotate(wn_version_set *set);

/* ---- Edits ---- */

/* What a flush changes besides adding a run. */
typedef struct {
    uint64_t sequence;
    const wn_range_tombstones *range_tombstones;
    wn_wal_file *new_wals[WN_LIVE_WALS]; /* take the places of as many old ones, oldest first */
    size_t new_wal_count;
    wn_memtable *new_memtable; /* if the active one was flushed too */
} wn_flushed;

/* Makes an edit durable, and then visible. `flushed` is NULL for a compaction. */
WN_MUST_USE winnow_status wn_version_set_install(wn_version_set *set, const wn_edit *edit,
                                                 const wn_flushed *flushed);

/* Gives live tables other filters, and reorders the array. The manifest knows nothing of filters,
 * so this writes none. */
WN_MUST_USE winnow_status wn_version_set_swap_filters(wn_version_set *set, wn_table_ref *tables,
                                                      size_t count);

/* Enforces the options' cap on filters and, unless the database is read-only, stores them. */
WN_MUST_USE winnow_status wn_version_set_change_options(wn_version_set *set,
                                                        const winnow_options *options);

/* Writes a manifest with the counters as they are now. At a clean close, `wal_size` is the current
 * WAL file's, which is on the disk; otherwise 0. */
WN_MUST_USE winnow_status wn_version_set_save(wn_version_set *set, uint64_t wal_size);

/* ---- Files ---- */

/* Makes obsolete the listed files that are winnow's and that the loaded manifest does not name. */
void wn_version_set_adopt_leftovers(wn_version_set *set, const wn_listing *listing);

/* Deletes the obsolete files that can go. Returns whether any is left. */
bool wn_version_set_purge(wn_version_set *set);

/* WINNOW_CORRUPT if a live file is missing. An open one can be read after someone deletes it. */
WN_MUST_USE winnow_status wn_version_set_check_files(wn_version_set *set);

/* ---- The reserve (reserve.c) ----
 * Deleting data takes a little room before it gives any: for the deletes in the WAL, and for a new
 * manifest. So a database keeps a file that shrinks to make that room when the disk is full. */

/* Grows it to the size that the tree needs, or as far as it can. Fails only on a full disk. */
winnow_status wn_reserve_fill(wn_version_set *set);

/* Shrinks it, and returns whether that made room. Anything but a put may use the first half. `all`
 * is only for dropping deleted data, so that there is always room left for that; it may also remove
 * filter files. Leaves winnow_error() as it was. */
bool wn_reserve_spend(wn_version_set *set, bool all);

#endif
