/* Between a version in memory and the files that hold it. */
#ifndef WINNOW_VERSION_LOAD_H
#define WINNOW_VERSION_LOAD_H

#include "version/manifest.h"
#include "version/version.h"

/* For a table just opened: checks that it is the one listed, and restores its counters. */
WN_MUST_USE winnow_status wn_table_match_manifest(wn_table *table, const wn_manifest_table *listed);

/* Whether a table that the manifest does not name has anything that the database lacks. */
WN_MUST_USE winnow_status wn_table_holds_writes_after(const wn_table_env *env, uint64_t number,
                                                      uint64_t sequence, bool *later);

/* The memory that filters may still take. */
typedef struct {
    wn_filter_recipe wanted;
    uint64_t bytes;
    bool ran_out; /* a filter was left out for want of it */
} wn_filter_room;

/* Opens all that the manifest names but the WALs. Loads the filters that are sound and fit, and
 * logs those that are there and cannot be used. */
WN_MUST_USE winnow_status wn_version_load(const wn_table_env *env, wn_manifest *manifest,
                                          wn_filter_room *filter_room, wn_version **version);

/* Sets the manifest's `sequence` and `tables`. The version must outlive their use. */
WN_MUST_USE winnow_status wn_version_describe(const wn_version *version, wn_manifest *manifest);

/* Each layer of a version's range tombstones has a file, NUMBER.ranges. For a version not yet
 * shared, _name numbers the new layers and lists all in the manifest. _write then writes and syncs
 * those that are not among the `stored`. */
void wn_range_files_name(const wn_dir *dir, wn_range_tombstones *range_tombstones,
                         _Atomic uint64_t *next_file_number, wn_manifest *manifest);
WN_MUST_USE winnow_status wn_range_files_write(const wn_dir *dir,
                                               wn_range_tombstones *range_tombstones,
                                               const wn_range_tombstones *stored,
                                               wn_manifest *manifest);

/* Unless `listed` is NULL, checks that it is the very file that a manifest lists. */
WN_MUST_USE winnow_status wn_range_file_read(const wn_dir *dir, uint64_t number,
                                             const wn_range_file *listed,
                                             wn_range_tombstones **layer);

#endif
