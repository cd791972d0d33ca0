/* Finding a database in a directory: its manifest, and which of the other files belong to it. */
#ifndef WINNOW_VERSION_FIND_H
#define WINNOW_VERSION_FIND_H

#include "os/listing.h"
#include "os/lock.h"
#include "version/manifest.h"

/* Reads the manifest, or says why there is none. WINNOW_NOT_FOUND if the directory holds nothing
 * that a new database would disturb. Deinit the manifest in any case. */
WN_MUST_USE winnow_status wn_find_manifest(const wn_dir *dir, wn_manifest *manifest);

/* The same for a reader, whose lock then keeps that manifest's files in place. No database is
 * WINNOW_IO. Unlock in any case. */
WN_MUST_USE winnow_status wn_pin_manifest(const wn_dir *dir, wn_lock *lock, wn_manifest *manifest);

/* Lists the directory. Sets `named` for the manifest, its live files and their filters, and `ours`
 * for all that are winnow's. A zeroed manifest names nothing. free() the files in any case. */
WN_MUST_USE winnow_status wn_manifest_list_files(const wn_dir *dir, const wn_manifest *manifest,
                                                 wn_listing *listing);

/* WINNOW_CORRUPT if such a listing proves that there was a later manifest, as when an old copy has
 * been restored over it. */
WN_MUST_USE winnow_status wn_manifest_check_current(const wn_dir *dir, const wn_manifest *manifest,
                                                    const wn_listing *listing);

#endif
