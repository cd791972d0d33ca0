/* Who may delete a file: only wn_files_purge, once the file has been named by a manifest. (A job
 * that fails removes its own outputs, an open removes drafts, and repair and destroy work on closed
 * databases. No manifest names a filter file: one goes with its table, or earlier if the options
 * want none or the disk is full.)
 *
 * A file is live while the manifest names it, and then obsolete. It is deleted when all these hold:
 *  - a manifest that does not name it is surely on the disk;
 *  - no reader in this process has the table in its version;
 *  - no reader in another process has pinned a generation of the manifest that names it. */
#ifndef WINNOW_VERSION_FILES_H
#define WINNOW_VERSION_FILES_H

#include "base/mutex.h"
#include "os/listing.h"
#include "os/lock.h"
#include "version/manifest.h"

typedef struct {
    wn_live_file file;
    uint64_t first_generation, last_generation; /* of the manifests that may name it; 0 for none */
} wn_tracked_file;

/* In order of their numbers. Start it zeroed, and free() `files`. */
typedef struct {
    wn_tracked_file *files;
    size_t count;
} wn_file_list;

/* Lists a manifest's live files. Those that are in `earlier` keep their first generation. If
 * that is NULL, any generation may have named them. */
WN_MUST_USE winnow_status wn_file_list_of(const wn_manifest *manifest, const wn_file_list *earlier,
                                          wn_file_list *list);

typedef struct {
    wn_mutex lock;
    winnow_buffer files; /* of wn_tracked_file; guarded by the lock */
} wn_obsolete_files;

void wn_obsolete_files_deinit(wn_obsolete_files *obsolete);

/* Retains the table. Without memory the file stays on the disk, until the next open finds it. */
void wn_obsolete_files_add(wn_obsolete_files *obsolete, wn_tracked_file file);

/* Adds the files that are in `from` and not in `kept`. */
void wn_obsolete_files_add_all(wn_obsolete_files *obsolete, const wn_file_list *from,
                               const wn_file_list *kept, uint64_t last_generation);

/* Deletes those that it may, a table's filter file with the table. Returns whether any is left. */
bool wn_files_purge(wn_obsolete_files *obsolete, const wn_dir *dir, const wn_lock *lock,
                    uint64_t durable_generation);

/* ---- Finding the manifest in a directory, and the files that belong to it ---- */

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
