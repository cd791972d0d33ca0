/* The manifest names every file that a database needs. It is a small file, replaced whole at each
 * change, so a database is always in one of the states that were written. docs/format.md has the
 * layout. This is its contents as plain data; version/load.h turns that into a version. */
#ifndef WINNOW_VERSION_MANIFEST_H
#define WINNOW_VERSION_MANIFEST_H

#include "base/range_tombstones.h"
#include "options/options.h"
#include "sstable/table.h"
#include "wal/replay.h"

typedef struct {
    uint64_t number, size, digest;
    uint32_t level;
    bool starts_run;
    winnow_slice smallest, largest; /* so that a lost table's keys can be named */
    wn_tally tally;
    double probe_weight;
    wn_table *open; /* not stored: the table itself, where it is open */
} wn_manifest_table;

typedef struct {
    uint64_t generation; /* from 1; one more at each write */
    uint64_t next_file_number;
    uint64_t sequence; /* the tables hold the writes up to here, and the WALs the rest */
    uint64_t written_at;
    winnow_slice comparator; /* its name; empty for bytewise order */
    winnow_slice options;    /* "name=value\n" for each that is remembered */
    wn_tally tally;
    wn_wal_ref wals[WN_LIVE_WALS]; /* oldest first */
    size_t wal_count;
    wn_range_file range_files[WN_MOST_LAYERS]; /* oldest first */
    size_t range_file_count;
    wn_manifest_table *tables; /* newest run first, in key order within a run */
    size_t table_count;
    winnow_buffer bytes; /* what its slices point into */
} wn_manifest;

void wn_encode_tally(wn_encoder *out, const wn_tally *tally);

/* Deinit the manifest even after a failure. */
WN_MUST_USE winnow_status wn_manifest_read(const wn_dir *dir, wn_manifest *manifest);
void wn_manifest_deinit(wn_manifest *manifest);

/* For a manifest about to be written: sets the comparator, the remembered options and the time. The
 * options must outlive it. */
WN_MUST_USE winnow_status wn_manifest_set_options(wn_manifest *manifest,
                                                  const winnow_options *options);

/* Replaces the manifest, durably. The files that it names must have been synced, but not their
 * directory. After a failure, *in_doubt says whether it may yet turn out to have been replaced. */
WN_MUST_USE winnow_status wn_manifest_write(const wn_dir *dir, const wn_manifest *manifest,
                                            bool *in_doubt);

/* Reads the WALs as an open would, but applies nothing. */
WN_MUST_USE winnow_status wn_manifest_check_wals(const wn_dir *dir, const wn_manifest *manifest,
                                                 wn_replay *replay);

/* How many tables the run has that starts with tables[first]. */
size_t wn_manifest_run_length(const wn_manifest *manifest, size_t first);

typedef struct {
    uint64_t number; /* first, so that wn_compare_numbers orders files */
    wn_file_type type;
    wn_table *table; /* if it is an open table */
} wn_live_file;

/* The one list of live files: the WALs, the files of range tombstones, and the tables, each of
 * which may have a filter file. Gives the file at `index`, or false past the last. */
bool wn_manifest_file(const wn_manifest *manifest, size_t index, wn_live_file *file);

#endif
