/* Disk space that a database keeps back for the day the disk is full. Deleting data takes a little
 * room before it gives any: for the deletes in the WAL, and for a new manifest. The reserve is a
 * file that is removed to make that room. Thread-safe. */
#ifndef WINNOW_OS_RESERVE_H
#define WINNOW_OS_RESERVE_H

#include "base/mutex.h"
#include "os/file.h"

typedef struct {
    const wn_dir *dir;
    wn_mutex lock;     /* held while the file changes */
    atomic_bool spent; /* it was removed, and has not fitted whole since */
} wn_reserve;

void wn_reserve_init(wn_reserve *reserve, const wn_dir *dir);

/* Makes the file about `size` bytes long. Fails only if it was spent, and does not fit again. */
WN_MUST_USE winnow_status wn_reserve_fill(wn_reserve *reserve, uint64_t size);

/* Removes the file. Returns whether there was one, so that it is worth trying again. */
bool wn_reserve_spend(wn_reserve *reserve);

#endif
