/* The locks that let one writer and any number of readers share a database across processes.
 *
 * The writer locks byte 0 of the file LOCK. Since people delete lock files that they take for
 * stale, it also locks byte 0 of the directory itself. That one alone would not do: a network file
 * system does not show it to other machines.
 *
 * A reader shares the byte of LOCK that is numbered as the manifest generation it sees, and the
 * writer deletes nothing that such a generation needs. A writer cannot know which generations named
 * the files that it found at open. So a reader also shares byte 2^62 + N for each file number N in
 * use by its generation, and keeps no later file.
 *
 * The writer tells others about itself by two more bytes of the directory: byte 1 while its
 * published statistics are good, and byte 2 + its process id. Unlike a file's contents, these end
 * with the process, need no disk space, and do not pass to a copy of the database. */
#ifndef WINNOW_OS_LOCK_H
#define WINNOW_OS_LOCK_H

#include "os/file.h"

/* Zeroed, it holds nothing. Unlock it even after a failure. */
typedef struct {
    wn_file file, directory;
} wn_lock;

/* WINNOW_LOCKED if there is a writer already. */
WN_MUST_USE winnow_status wn_lock_for_writing(wn_lock *lock, const wn_dir *dir);

/* For a writer: WINNOW_LOCKED if there is a reader, and otherwise keeps readers out. */
WN_MUST_USE winnow_status wn_lock_out_readers(const wn_lock *lock);

/* Pins every generation, so that whichever manifest is read next keeps its files. Changes no
 * file: a database without a lock file is read without one. */
WN_MUST_USE winnow_status wn_lock_for_reading(wn_lock *lock, const wn_dir *dir);

/* For a reader: whether a writer is running. */
bool wn_lock_has_writer(const wn_lock *lock);

/* The writer's process id, as that process sees it. 0 if there is none, or it cannot be told. */
uint32_t wn_lock_writer_pid(const wn_dir *dir);

/* A writer says whether the statistics file is its own and up to date, and a reader asks. */
WN_MUST_USE winnow_status wn_lock_vouch_for_stats(const wn_lock *lock, bool good);
bool wn_lock_stats_are_vouched_for(const wn_dir *dir);

/* Lets go of all generations but one, and of the files that came after it. */
void wn_lock_keep_only(const wn_lock *lock, uint64_t generation, uint64_t next_file_number);

/* Whether a reader may need the file `number`, which only generations `first` to `last` can name;
 * `first` is at least 1. True when that cannot be told. */
bool wn_lock_is_pinned(const wn_lock *lock, uint64_t number, uint64_t first, uint64_t last);

void wn_unlock(wn_lock *lock);

#endif
