/* What a database's directory holds, and which of it is winnow's.
 *
 * A name proves little: other programs have files called MANIFEST, LOCK and 20261229.log too. So
 * nothing is deleted unless a manifest named it, or it shows that winnow wrote it. */
#ifndef WINNOW_OS_LISTING_H
#define WINNOW_OS_LISTING_H

#include "os/file.h"

typedef struct {
    wn_file_type type;
    uint64_t number;
    wn_name name;
    bool named; /* by the manifest; see wn_manifest_list_files */
    bool ours;  /* see wn_listing_identify */
} wn_listed_file;

typedef struct {
    wn_listed_file *files; /* those with one of winnow's names, by number; free() them */
    size_t count;
    char foreign[64]; /* the start of one other name, or ""; lost+found is overlooked */
} wn_listing;

WN_MUST_USE winnow_status wn_dir_list(const wn_dir *dir, wn_listing *listing);

/* NULL if it is not listed. */
wn_listed_file *wn_listing_find(const wn_listing *listing, wn_file_type type, uint64_t number);

/* Sets `ours` for each file that is `named`, has "winnow" in its name, or has a sound file
 * header in its place; also for the filter of such a table, and for an empty lock file. */
WN_MUST_USE winnow_status wn_listing_identify(const wn_dir *dir, wn_listing *listing);

/* Whether an identified listing has a CURRENT that is not winnow's. */
bool wn_listing_is_leveldb(const wn_listing *listing);

/* Writes CURRENT, unless there is one. LevelDB takes a directory without that file for a new
 * database of its own, and deletes the WALs in it. */
WN_MUST_USE winnow_status wn_keep_leveldb_out(const wn_dir *dir);

#endif
